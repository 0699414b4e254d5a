"""Failures of each shape, written from the formats of the loader, Python, the compilers and the installers."""

# A case reads best on one line, and some are in other languages.
# ruff: noqa: E501, RUF001

import json

import pytest

from conda_gpu_env.logs import diagnose_text, find_hits
from conda_gpu_env.logs.reading import read_log
from conda_gpu_env.logs.signatures import load_catalogue
from tests.logs.forms import cut, prefixed, wrapped
from tests.logs.tracebacks import LINUX, VENV, WINDOWS, on_windows, pip_builds, traceback

NOT_FOUND = "cannot open shared object file: No such file or directory"
NO_MODULE = "The specified module could not be found."
TORCH_SYMBOL = "_ZN3c104cuda9SetDeviceEi"


def torch_dll(number, text, name):
    error = (
        f'OSError: [WinError {number}] {text} Error loading "{WINDOWS}\\torch\\lib\\{name}" or one of its dependencies.'
    )
    return on_windows(error, "torch/__init__.py")


def needs_symbol(file, symbol, words="undefined symbol"):
    return traceback(f"ImportError: {LINUX}/{file}: {words}: {symbol}", f"{file.partition('/')[0]}/__init__.py")


# Each case has a log, its first finding, and words that its summary or its remedy must have.
LOADING = [
    (traceback(f"ImportError: libcudart.so.12: {NOT_FOUND}", "vllm/a.py"), "library-missing", "cuda-cudart cuda-version=12"),
    (traceback(f"OSError: libcublas.so.12: {NOT_FOUND}", "ctranslate2/a.py", site=VENV), "library-missing", "pip install nvidia-cublas-cu12"),
    (traceback(f"OSError: libcudart.so.10.1: {NOT_FOUND}", "novel/a.py"), "library-missing", "cudatoolkit=10.1"),
    ("[asr] worker 3 died -> libcudnn_adv.so.9: impossibile aprire il file oggetto condiviso: File o directory non esistente", "cudnn-missing", "cuDNN 9"),
    ("my-app: couldn't preload the helper library `cublasLt64_12.dll`", "library-missing", "to PATH"),
    ("\tlibcufft.so.10 => not found", "library-missing", "libcufft.so.10"),
    ("ValueError: libcublas.so.*[0-9] not found in the system path", "library-missing", "libcublas.so"),
    (traceback(f"OSError: libavutil.so.58: {NOT_FOUND}", "torchaudio/a.py"), "library-missing", "conda-forge ffmpeg"),
    (traceback(f"ImportError: libmkl_intel_lp64.so.1: {NOT_FOUND}", "torch/a.py"), "dependency-too-new", "mkl"),
    (traceback(f"ImportError: libc10.so: {NOT_FOUND}", "simple_knn/a.py"), "version-skew", "Import torch before simple-knn"),
    (traceback(f"OSError: {LINUX}/torch/lib/libtorch_cuda.so: file too short", "torch/a.py"), "library-missing", "Uninstall torch"),
    ("OSError: /usr/lib/x86_64-linux-gnu/libcuda.so.1: file too short", "no-driver", "--gpus all"),
    (f"UserWarning: Failed to load image Python extension: Could not find module '{WINDOWS}\\torchvision\\image.pyd'", "version-skew", "torch and torchvision"),
    (traceback(f"OSError: Could not load this library: {LINUX}/torchaudio/lib/libtorchaudio.so", "torchaudio/a.py"), "version-skew", "torchaudio"),
    (torch_dll(126, "找不到指定的模块。", "fbgemm.dll"), "known-bad-release", "2.4.1"),
    ("torch version: 2.6.0+cu124\n" + torch_dll(126, NO_MODULE, "fbgemm.dll"), "library-missing", ""),
    (torch_dll(126, "Das angegebene Modul wurde nicht gefunden.", "c10.dll"), "library-missing", "Visual C++"),
    (torch_dll(127, "La procédure spécifiée est introuvable.", "cudnn_adv64_9.dll"), "library-shadowed", "belongs to torch"),
    (torch_dll(1114, "Une routine a échoué.", "c10.dll"), "library-shadowed", "Visual C++"),
    (torch_dll(1455, "页面文件太小。", "cufft64_10.dll"), "not-environment", "paging file"),
    (on_windows("ImportError: DLL load failed while importing flash_attn_2_cuda: Не найдена указанная процедура.", "flash_attn/a.py"), "version-skew", "wheel of flash-attn"),
    (on_windows(f"ImportError: DLL load failed while importing _ext: {NO_MODULE}", "mmcv/a.py"), "version-skew", "mim install mmcv"),
    (on_windows(f"ImportError: DLL load failed while importing novel_ext: {NO_MODULE}", "novel/cuda_ops.py"), "version-skew", "wheel of novel"),
    (on_windows("OSError: [WinError 127] Die Prozedur fehlt.", "torch_cluster/a.py", "torch/_ops.py"), "version-skew", "wheel of torch-cluster"),
    (on_windows(f"ImportError: DLL load failed: {NO_MODULE}", "tensorflow/python/a.py"), "library-missing", "If tensorflow still fails"),
    (f'onnxruntime-gpu==1.17.1\nLoadLibrary failed with error 126 "" when trying to load "{WINDOWS}\\onnxruntime\\capi\\onnxruntime_providers_cuda.dll"', "library-missing", "CUDA 11 and cuDNN 8 for onnxruntime-gpu 1.17.1"),
    (traceback(f"FileNotFoundError: Cannot find DGL C++ graphbolt library at {LINUX}/dgl/graphbolt/libgraphbolt_pytorch_2.4.0.so", "dgl/a.py"), "version-skew", "dgl"),
    (f"ImportError: /home/ana/.cache/torch_extensions/py311_cu118/fused/fused.so: {NOT_FOUND}", "host-compiler", "did not compile"),
    (traceback(f"ImportError: libpython3.9.so.1.0: {NOT_FOUND}", "tensorrt_llm/a.py"), "library-not-on-path", "Python's own shared"),
    ("ImportError: DLL load failed: The specified procedure could not be found.", "library-shadowed", ""),
    ("RuntimeError: bridge.cc:9 FAIL : LoadLibrary failed with error 126", "library-missing", "Windows doesn't say which"),
]  # fmt: skip
SYMBOLS = [
    (needs_symbol("mamba_ssm/ops.so", TORCH_SYMBOL), "version-skew", "--no-binary=mamba-ssm mamba-ssm"),
    (needs_symbol("novel/_C.so", TORCH_SYMBOL, "símbolo sin definir"), "version-skew", "wheel of novel"),
    ("PyTorch version: 2.3.1+cu118\n" + needs_symbol("torchaudio/lib/a.so", TORCH_SYMBOL), "version-skew", "/whl/cu118 torchaudio==2.3.1"),
    (needs_symbol("torch/lib/libtorch_python.so", "_ZN5torch3jit4passEv"), "library-shadowed", "LibTorch"),
    (needs_symbol("tensorflow_text/a.so", "_ZN4absl12lts_202301256StatusC1Ev"), "version-skew", "tensorflow-text whose"),
    (needs_symbol("tensorflow_text/a.so", "_ZN10tensorflow8OpKernelD2Ev"), "version-skew", "tensorflow-text"),
    (needs_symbol("novel/a.so", "cuGreenCtxCreate"), "driver-too-old", "cuGreenCtxCreate"),
    (needs_symbol("novel/a.so", "__cudaPopCallConfiguration"), "nvcc-version-mismatch", "novel"),
    (needs_symbol("torch/lib/a.so", "ncclCommSplit", "未定义的符号"), "wheels-overlap", "NCCL"),
    (needs_symbol("nvidia/a.so", "novelFunction, version libcudnn_graph.so.9"), "library-shadowed", "two cuDNN"),
    ("libcusparse.so.12: symbol __nvJitLinkAddData_12_1 version libnvJitLink.so.12 not defined in file libnvJitLink.so.12", "library-shadowed", "nvJitLink"),
    (f"python: {LINUX}/a.so: version `libcublas.so.11' not found", "library-shadowed", "two CUDA"),
    (needs_symbol("torch/lib/libtorch_cpu.so", "iJIT_NotifyEvent"), "dependency-too-new", "mkl<2024.1"),
    (needs_symbol("deepspeed/a.so", "_PyThreadState_UncheckedGet"), "version-skew", "Python 3.11"),
    (f"The procedure entry point ?zeros@at@@YA?AVTensor@1@XZ could not be located in the dynamic link library {WINDOWS}\\xformers\\_C.pyd", "version-skew", "torch and xformers"),
    (f"ImportError: /lib64/libc.so.6: Version »GLIBC_2.34« nicht gefunden (benötigt von {LINUX}/flash_attn_2_cuda.so)", "glibc-too-old", "earlier release of flash-attn"),
    (f"ImportError: /usr/lib64/libstdc++.so.6: version `CXXABI_1.3.13' not found (required by {LINUX}/a/b.so)", "glibcxx-too-old", "LD_PRELOAD=/home/ana/miniforge3/envs/work/lib/libstdc++.so.6"),
    ("ImportError: /opt/conda/lib/libstdc++.so.6: version `GLIBCXX_3.4.30' not found", "glibcxx-too-old", "Update the environment's copy"),
    (traceback("ImportError: /lib/x86_64-linux-gnu/libgio-2.0.so.0: undefined symbol: g_novel_call", "a/b.py"), "env-lib-on-path", ""),
    ("OSError: /opt/novel/libnovel.so: undefined symbol: novel_cuda_init", "cpu-build", "novel_cuda_init"),
]  # fmt: skip
IMPORTS = [
    (traceback(f"ImportError: cannot import name 'Novel' from 'transformers' ({LINUX}/transformers/__init__.py)", "peft/a.py"), "version-skew", "releases of peft and transformers"),
    (traceback("AttributeError: module 'jax.core' has no attribute 'Novel'", "novel/a.py"), "version-skew", "novel needs jax.core.Novel"),
    (traceback("ModuleNotFoundError: No module named 'triton.novel'", "torch/_inductor/a.py"), "version-skew", "the triton that torch requires"),
    (traceback(f"ImportError: cannot import name 'old' from 'pydantic' ({LINUX}/pydantic/__init__.py)", "deepspeed/a.py"), "dependency-too-new", "deepspeed and pydantic"),
    (traceback("ImportError: cannot import name 'cached_download' from 'huggingface_hub'", "diffusers/a.py"), "dependency-too-new", 'pip install "huggingface-hub<0.26"'),
    (traceback("ModuleNotFoundError: No module named 'torchvision.transforms.functional_tensor'"), "version-skew", "torchvision<0.17"),
    ("AttributeError: module 'numpy' has no attribute 'object'", "dependency-too-new", '"numpy<1.24"'),
    ("File ~/env/lib/python3.9/site-packages/flax/a.py:12, in <module>\n---> 12 x = jax.novel\nAttributeError: module 'jax' has no attribute 'novel'", "version-skew", "flax and jax"),
    ('  File "/opt/app/custom_nodes/painter/nodes.py", line 2, in <module>\nModuleNotFoundError: No module named \'diffusers.novel\'', "version-skew", "painter and diffusers"),
    (traceback("ImportError: cannot import name '_novel' from 'torch._C'", "torch/a.py"), "version-skew", "Uninstall torch"),
    (traceback("ModuleNotFoundError: No module named 'vllm._C'", "vllm/a.py"), "cpu-build", "vllm lacks vllm._C"),
    (traceback("NameError: name '_C' is not defined", "groundingdino/a.py"), "cpu-build", "FORCE_CUDA=1"),
    (on_windows("ModuleNotFoundError: No module named 'triton'", "sageattention/a.py"), "no-wheel", "triton-windows"),
    ("ImportError: cannot import name 'Novel' from 'torch.distributed'", "version-skew", "Unless that is a typing mistake"),
    ('  File "/app/run.py", line 1\n  File "/app/core/load.py", line 2\nImportError: cannot import name \'Novel\' from \'vllm\'', "version-skew", "vllm.Novel"),
    ('  File "ops.pyx", line 9, in novel.ops.add\nAttributeError: module \'cupy\' has no attribute \'old\'', "version-skew", "novel and cupy"),
    ("AttributeError: jax.tree_novel was removed in JAX v0.6.0.", "version-skew", "jax.tree_novel"),
    (traceback("NameError: name 'Novel' is not defined", "peft/a.py"), "version-skew", "another release of peft"),
    (traceback("TypeError: Helper.__init__() got an unexpected keyword argument 'old'", "trl/a.py"), "version-skew", "release of trl"),
    (traceback("TypeError: 'type' object is not subscriptable", "flax/a.py", "etils/b.py").replace("step()", "import flax", 1), "version-skew", "etils"),
    (traceback("ImportError: This needs a newer version of bitsandbytes, so please update it", "transformers/a.py"), "version-skew", "transformers and bitsandbytes"),
    (traceback("AssertionError: MMCV==2.2.0 is used but incompatible. Please install mmcv>=2.0.0, <2.1.0.", "mmdet/a.py"), "version-skew", "mmdet needs mmcv>=2.0.0,<2.1.0"),
    ("ImportError: cannot import name 'novel' from 'huggingface_hub'", "dependency-too-new", "huggingface_hub.novel"),
    ("AttributeError: module 'torch._C' has no attribute '_novel'", "version-skew", "torch._C._novel"),
    ('  File "/app/run.py", line 1\n  File "/app/core/load.py", line 2\nModuleNotFoundError: No module named \'diffusers.models.novel\'', "version-skew", "diffusers"),
    (traceback("AttributeError: 'StaticCache' object has no attribute 'step'", "peft/a.py"), "version-skew", "release of peft"),
    ("AttributeError: 'NovelTokenizer' object has no attribute 'pad'", "version-skew", "Unless that is a mistake"),
    ("ImportError: cannot import name '_C' from 'novel'", "cpu-build", "novel"),
    ("ImportError: cannot import name 'pool_ext' from 'mmdet.ops.pool'", "cpu-build", "mmdet"),
    (traceback("AttributeError: module 'tensorflow' has no attribute 'Session'"), "version-skew", "tensorflow<2"),
]  # fmt: skip
BUILDS = [
    (pip_builds("gsplat", "ext.cpp:3:10: 致命错误：cusolverDn.h：没有那个文件或目录"), "cuda-home-wrong", "libcusolver-dev"),
    (pip_builds("gsplat", "a.cu:3:10: fatal error: cudnn.h: No such file or directory"), "cudnn-missing", ""),
    (pip_builds("horovod", "a.cc:3:10: fatal error: nccl.h: No such file or directory"), "library-missing", "nccl.h"),
    (pip_builds("novel", "a.cu:5:10: fatal error: THC/THC.h: No such file or directory"), "version-skew", "novel includes THC/THC.h"),
    (traceback("/tmp/t/main.c:5:10: schwerwiegender Fehler: Python.h: Datei oder Verzeichnis nicht gefunden", "triton/a.py"), "host-compiler", "python3.11-dev"),
    (on_windows("a.c(4): fatal error C1083: 无法打开包括文件: “corecrt.h”", "triton/a.py"), "host-compiler", "Build Tools"),
    (on_windows("LINK : fatal error LNK1104: cannot open file 'python311.lib'", "torch/a.py"), "host-compiler", "include and libs"),
    (on_windows("subprocess.CalledProcessError: Command '['where', 'cl']' returned non-zero exit status 1.", "torch/a.py"), "host-compiler", "Build Tools"),
    (traceback("gcc: fatal error: cannot execute 'cc1plus': execvp: No such file or directory", "torch/a.py"), "host-compiler", "conda-forge gcc gxx"),
    (traceback("subprocess.CalledProcessError: Command '['/usr/bin/gcc', '/tmp/t/cuda_utils.c', '-lcuda']' returned 1.", "triton/a.py"), "host-compiler", "Python's headers"),
    (pip_builds("gsplat", "#error -- unsupported GNU version! gcc versions later than 12 are not supported!"), "host-compiler", "gcc=12 gxx=12"),
    (pip_builds("gsplat", "/usr/include/c++/11/bits/std_function.h:435:145: error: parameter packs not expanded"), "host-compiler", ""),
    (pip_builds("gsplat", f"{LINUX}/torch/include/pybind11/cast.h:45:120: error: expected template-name"), "host-compiler", "own headers"),
    (pip_builds("gsplat", 'a.cu(40): error: identifier "cudaNovelCall" is undefined'), "nvcc-version-mismatch", ""),
    (pip_builds("novel", 'a.cu(40): error: identifier "AT_CHECK" is undefined'), "version-skew", "later source"),
    (pip_builds("gsplat", "error: [Errno 2] No such file or directory: '/usr/local/cuda:/opt/bin/nvcc'"), "cuda-home-wrong", "/usr/local/cuda:/opt/bin/nvcc"),
    ("bash: nvcc: Kommando nicht gefunden.", "cuda-home-unset", "fix --build"),
    ("'nvcc' 不是内部或外部命令，也不是可运行的程序", "cuda-home-unset", ""),
    ("/usr/bin/ld: no se puede encontrar -lcudart", "library-missing", ""),
    ("/bin/sh: 1: ninja: not found\nRuntimeError: Error building the CUDA extension", "host-compiler", "pip install ninja"),
    (pip_builds("gsplat", "RuntimeError: Error compiling objects for extension"), "host-compiler", "That extension is gsplat"),
    (pip_builds("flash-attn", "exit code: 1"), "no-wheel", "flash-attn"),
    (pip_builds("llama-cpp-python", "exit code: 1"), "host-compiler", "llama-cpp-python"),
    (pip_builds("tokenizers", "exit code: 1"), "no-wheel", "tokenizers"),
    ("Collecting deepspeed\n  Preparing metadata (setup.py) ... error\nerror: metadata-generation-failed", "no-wheel", ""),
    (pip_builds("gsplat", "error: command '/usr/bin/g++' failed with exit code 1"), "host-compiler", "gsplat"),
    ('Setting up PyTorch plugin "novel_plugin"... Failed!', "host-compiler", ""),
    ("Error building extension 'novel'", "host-compiler", ""),
    ("-- The CUDA compiler identification is unknown", "cuda-home-wrong", "CMake"),
    ('novel.cu(4): error: identifier "THCudaMalloc" is undefined', "version-skew", ""),
    ('/usr/include/x86_64-linux-gnu/bits/mathcalls.h(79): error: exception specification is incompatible with that of "cospi" (declared in /opt/cuda/include/crt/math_functions.h)', "host-compiler", "doesn't accept"),
    (pip_builds("tensorflow-gpu", 'Exception:\nThe "tensorflow-gpu" package has been removed!'), "known-bad-release", "tensorflow[and-cuda]"),
    (pip_builds("flash-attn", "g++: fatal error: Killed signal terminated program cc1plus"), "not-environment", "MAX_JOBS"),
    (pip_builds("pytorch3d", f"{LINUX}/torch/include/ATen/ATen.h:4:2: error: #error C++17 or later compatible compiler is required to use ATen."), "host-compiler", "-std=c++"),
    ("#error C++17 or later compatible compiler is required to use PyTorch.", "host-compiler", "-std=c++"),
    ("CMake Error at CMakeDetermineCompilerId.cmake:491 (message):\n  No CUDA toolset found.", "host-compiler", "Visual Studio Integration"),
]  # fmt: skip
NVCC = [
    ("nvcc fatal   : Cannot find compiler 'cl.exe' in PATH", "host-compiler", "Build Tools"),
    (on_windows("pycuda.driver.CompileError: nvcc preprocessing failed\n[stdout:\nnvcc fatal   : Cannot find compiler 'cl.exe' in PATH\n]", "pycuda/a.py"), "host-compiler", "Build Tools"),
    ("nvcc fatal   : Could not set up the environment for Microsoft Visual Studio using 'vcvars64.bat'", "host-compiler", "Build Tools"),
    ("nvcc fatal   : Host compiler targets unsupported OS.", "host-compiler", "doesn't accept"),
    ("nvcc fatal   : Cannot compile in the 64-bit mode when the host compiler targets x86.", "host-compiler", "doesn't accept"),
    ("nvcc fatal   : Path to libdevice library not specified", "cuda-home-wrong", "whole toolkit"),
    ("nvcc fatal   : Value 'c++17' is not defined for option 'std'", "nvcc-version-mismatch", "-std=c++17"),
    ("nvcc fatal   : Unknown option '--generate-dependencies-with-compile'", "nvcc-version-mismatch", "too old"),
    (pip_builds("gsplat", "nvcc fatal   : Unknown option '--novel-option'"), "nvcc-version-mismatch", "--novel-option"),
    (pip_builds("flash-attn", "nvcc error   : 'cicc' died due to signal 9 (Kill signal)"), "not-environment", "MAX_JOBS"),
    ("1>CUDACOMPILE : nvcc error : 'cudafe++' died with status 0xC0000005 (ACCESS_VIOLATION)", "host-compiler", "x64 Native Tools"),
    ("nvcc error   : 'cudafe++' died due to signal 11 (Invalid memory reference)", "host-compiler", "another release"),
]  # fmt: skip
INSTALLS = [
    ("ERROR: No matching distribution found for tensorflow==2.10.1", "no-wheel", "Python 3.7 to 3.10"),
    ("ERROR: No matching distribution found for torch==2.1.2+cu118", "no-wheel", "/whl/cu118 torch==2.1.2+cu118"),
    (r"C:\app> pip install vllm" "\nERROR: No matching distribution found for vllm", "no-wheel", "Use WSL2"),
    ("ERROR: xformers-0.0.28-cp310-cp310-win_amd64.whl is not a supported wheel on this platform.", "no-wheel", "Python 3.10 on Windows"),
    ("error: Distribution `triton==3.1.0 @ registry+x` can't be installed because it has no wheel for this platform", "no-wheel", "triton==3.1.0"),
    ("Unable to find installation candidates for nvidia-nccl-cu12 (2.21.5)", "no-wheel", "nvidia-nccl-cu12"),
    ("PackagesNotFoundError: The following packages are not available from current channels:\n  - cudatoolkit=12.1", "no-wheel", "cudatoolkit"),
    (pip_builds("mamba-ssm", 'File "/tmp/pip-build-env-1/a.py", line 1', "ModuleNotFoundError: No module named 'torch'"), "no-wheel", "pip install --no-build-isolation mamba-ssm"),
    ("The conflict is caused by:\n  The user requested torch==2.6.0\n  xformers 0.0.28 depends on torch==2.4.1", "requirements-conflict", "you asked for torch==2.6.0; xformers needs torch==2.4.1"),
    ("Could not solve for environment specs\n└─ pytorch-cuda 12.1** is not installable", "requirements-conflict", "pytorch-cuda"),
    ("tensorflow 2.15.0 requires numpy<2.0.0,>=1.23.5, but you have numpy 2.1.0 which is incompatible.", "requirements-conflict", 'pip install "numpy<2.0.0,>=1.23.5"'),
    ("ERROR: Could not find a version that satisfies the requirement novel (from painter) (from versions: none)", "no-wheel", "novel"),
]  # fmt: skip
COMPLAINTS = [
    ("painter.errors.SetupError: No compatible NVIDIA GPU was detected.", "cpu-build", "sees no GPU"),
    (traceback("RuntimeError: this copy was not built with GPU support", "novel_cuda/a.py"), "cpu-build", "novel_cuda"),
    ("ValueError: this model needs a GPU of compute capability 8.0 or higher", "gpu-too-old", ""),
    ("RuntimeError: Unsupported CUDA architecture sm_120", "gpu-too-new", "12.8"),
    ("Error: could not locate the CUDA toolkit", "cuda-home-unset", ""),
    ("Error: your NVIDIA driver is outdated", "driver-too-old", ""),
    ("runner: CUDA could not start, failure 803", "driver-library-mismatch", ""),
    ("render failed: not enough GPU memory", "not-environment", ""),
    ("You don't have enough GPU memory for this model", "not-environment", ""),
    (traceback("ImportError: torch.utils.novel is deprecated.", "torch/utils/novel/__init__.py"), "version-skew", "torch.utils.novel"),
    (f'  File "{LINUX}/torch_cluster/__init__.py", line 9, in <module>\n    load(spec.name)\nAttributeError: no name', "version-skew", "torch-cluster"),
    ("RuntimeError: the buffer must be on device cuda:0, but it is on cuda:1", "not-environment", "one device"),
    ("RuntimeError: CUDA driver error: novel trouble", "not-environment", "does not show its cause"),
    (traceback("AttributeError: '_OpNamespace' 'novel' object has no attribute 'add'", "vllm/ops.py"), "version-skew", "vllm"),
    (traceback("RuntimeError: this kernel requires CUDA 12.3 or higher", "gsplat/a.py"), "nvcc-version-mismatch", "CUDA>=12.3"),
    (traceback("ValueError: Please upgrade torch, for this needs it.", "transformers/a.py"), "version-skew", "transformers and torch"),
    (traceback("ValueError: We require users to upgrade torch to at least v2.6 to load this.", "transformers/a.py"), "version-skew", "torch>=2.6"),
    (traceback("OSError: Could not find a compatible extension for compute capability 120.", "tinycudann/a.py"), "gpu-too-new", "12.8"),
    (traceback('openmm.OpenMMException: There is no registered Platform called "CUDA"', "openmm/a.py"), "library-missing", ""),
    ("NotImplementedError: Painter only works on NVIDIA GPUs.", "cpu-build", "sees no GPU"),
    (traceback("AttributeError: 'builtin_function_or_method' object has no attribute '_tf_api_names'", "tensorflow/python/util/tf_export.py"), "dependency-too-new", "NumPy 2.6"),
    ("CUDA Error: unknown error", "driver-stuck", ""),
    ("Cuda check failed (35 vs. 0)", "driver-too-old", ""),
]  # fmt: skip
STATEMENTS = [
    (sentence, cause, "")
    for cause, sentences in {
        "not-environment": ["The scene exceeds the available VRAM.", "Error: the model does not fit in GPU memory", "worker: cuda error: novel trouble"],
        "driver-too-old": ["Please update your graphics driver.", "fatal: nvidia driver 470.1 is not compatible with this release", "Painter requires an NVIDIA driver of at least 535"],
        "no-driver": ["painter: the nvidia driver isn't installed", "RuntimeError: Unable to initialize CUDA", "Error: CUDA initialization failed"],
        "cudnn-missing": ["OSError: cuDNN could not be located on this machine"],
        "cudnn-version-mismatch": ["RuntimeError: the installed cudnn 8.1 is incompatible with this build"],
        "library-missing": ["Error: some CUDA libraries are missing", "painter: failed to load cublas"],
        "cuda-home-unset": ["Exception: nvcc is not installed"],
        "nvcc-version-mismatch": ["RuntimeError: CUDA 13.0 is not supported by this package", "Error: nvcc 11.2 is too old"],
        "host-compiler": ["CMake Error: No CMAKE_CXX_COMPILER could be found for the CUDA project", "RuntimeError: gcc 14 is incompatible with torch"],
        "cpu-build": ["RuntimeError: the CUDA extension is not installed", "Error: this wheel has no GPU support", "RuntimeError: this package doesn't have NCCL built in", "painter: couldn't see any gpus"],
        "gpu-too-old": ["ValueError: Your GPU does not support bf16", "Error: your graphics card is too old", "Error: the NVIDIA Tesla K80 GPU is unsupported", "Error: A GPU with Volta (Compute Capability 7.0) or newer architecture is required.", "[E] Target GPU SM 61 is not supported by this release."],
        "gpu-too-new": ["RuntimeError: Blackwell is not supported yet", "Error: this GPU is not compatible with the kernels"],
        "version-skew": ["Exception: your version of diffusers is out of date", "RuntimeError: failed to load the custom ops", "RuntimeError: the plug-in does not support torch 2.7"],
        "no-wheel": ["RuntimeError: Python 3.13 is not supported by torch.novel", "Triton is not yet supported on Python 3.14"],
    }.items()
    for sentence in sentences
]  # fmt: skip
CASES = [*LOADING, *SYMBOLS, *IMPORTS, *BUILDS, *NVCC, *INSTALLS, *COMPLAINTS, *STATEMENTS]


@pytest.mark.parametrize(("log", "cause", "words"), CASES, ids=range(len(CASES)))
def test_a_failure_gives_its_cause_and_real_names(log, cause, words):
    first = diagnose_text(log)[0]
    assert first.id == cause
    assert words in f"{first.summary}\n{first.remedy}"


@pytest.mark.parametrize(
    "form",
    [
        lambda text: prefixed("(Worker pid=7) ERROR 02-03 04:05:06 [core.py:12] ", text),
        lambda text: prefixed("painter[error] >> ", text),
        lambda text: json.dumps({"message": text}),
        lambda text: cut(text, 80),
        lambda text: prefixed("> ", wrapped(text, 200)),
    ],
    ids=["launcher", "unknown prefix", "json", "cut", "reply"],
)
def test_the_wrapping_changes_no_cause(form):
    cases = [(log, cause) for log, cause, _ in CASES if log.startswith("Traceback")]
    assert [log for log, cause in cases if [finding.id for finding in diagnose_text(form(log))][:1] != [cause]] == []


def test_each_signature_without_wordings_is_reached_by_a_case():
    reached = {hit.signature.name for log, _, _ in CASES for hit in read_log([log.encode()]).hits}
    tested_elsewhere = {"cpu-build", "carries-on-without-gpu", "ptxas-missing"}
    unreached = [each.name for each in load_catalogue().signatures if not each.messages and not each.libraries]
    assert set(unreached) - reached - tested_elsewhere == set()


def test_a_title_that_quotes_the_error_does_not_hide_its_traceback():
    error = "AttributeError: module 'jax.core' has no attribute 'Novel'"
    assert "flax needs" in diagnose_text(f"{error}\n\n{traceback(error, 'flax/a.py')}")[0].summary


def test_a_sentence_is_an_error_only_if_its_line_says_so():
    sentence = "the cudnn library could not be located"
    assert diagnose_text(f"RuntimeError: {sentence}")[0].severity == "error"
    assert diagnose_text(f"UserWarning: Error in the probe: {sentence}")[0].severity == "warning"


def test_a_sentence_gives_way_to_a_failure_that_names_its_cause():
    log = f"Error: this wheel has no GPU support\n{needs_symbol('novel/_C.so', TORCH_SYMBOL)}"
    assert [finding.id for finding in diagnose_text(log)] == ["version-skew"]


def test_windows_gets_no_command_of_linux():
    for log, _, _ in CASES:
        if WINDOWS in log:
            remedy = diagnose_text(log)[0].remedy
            assert not any(word in remedy for word in ("sudo", "export", "LD_", "gpu-env fix", "--no-binary")), remedy


def test_pip_is_never_told_to_fetch_a_name_that_only_the_log_gives():
    for package in ("novel", "apex", "simple_knn"):
        assert "pip install" not in diagnose_text(needs_symbol(f"{package}/_C.so", TORCH_SYMBOL))[0].remedy


def test_a_flood_of_different_failures_does_not_hide_the_last():
    names = ("".join(chr(97 + int(digit)) for digit in str(number)) for number in range(20_000))
    flood = "".join(f"ImportError: lib{name}.so: {NOT_FOUND}\n" for name in names)
    assert diagnose_text(flood + needs_symbol("novel/_C.so", TORCH_SYMBOL))[0].id == "version-skew"


@pytest.mark.parametrize("log", ["RuntimeError: CUDA error: novel trouble", f"ImportError: libnovel.so.1: {NOT_FOUND}"])
def test_a_mild_failure_is_not_offered_as_the_cause_of_a_failed_step(log):
    assert diagnose_text(log)
    assert find_hits([log.encode()]) == []
