"""Failures that have nothing to do with a GPU set-up. Most have the very shapes that the rules read."""

# A case reads best on one line.
# ruff: noqa: E501

import subprocess
import sys

import pytest

from conda_gpu_env.logs import diagnose_text
from tests.logs.tracebacks import LINUX, on_windows, pip_builds, traceback

MODULE = "torch/nn/modules/module.py"
OWN_BUGS = [
    traceback("AttributeError: module 'torch' has no attribute 'tensr'"),
    traceback("AttributeError: module 'torch.cuda' has no attribute 'is_avaliable'"),
    traceback("AttributeError: module 'torch' has no attribute 'zeroes'", "torch/__init__.py").replace(
        "line 4, in <module>", "line 4, in __getattr__"
    ),
    traceback("AttributeError: module 'numpy' has no attribute 'float'"),
    traceback("AttributeError: module 'triton.language' has no attribute 'lod'"),
    traceback(f"ImportError: cannot import name 'Lineer' from 'torch.nn' ({LINUX}/torch/nn/__init__.py)"),
    traceback("ModuleNotFoundError: No module named 'jax.nunpy'"),
    traceback("ModuleNotFoundError: No module named 'torch'"),
    traceback("ModuleNotFoundError: No module named 'utils.cuda_helpers'"),
    traceback("ModuleNotFoundError: No module named 'models.yolo'", "torch/serialization.py"),
    traceback("ImportError: cannot import name 'Net' from 'model' (/home/ana/work/model.py)", "lightning/cli.py"),
    traceback("AttributeError: partially initialized module 'torch' has no attribute 'nn' (most likely circular)"),
    traceback("AttributeError: 'Net' object has no attribute 'fc3'", MODULE),
    traceback("RuntimeError: mat1 and mat2 shapes cannot be multiplied (4x8 and 16x2)", MODULE),
    traceback("TypeError: forward() got an unexpected keyword argument 'mask'", MODULE),
    traceback("ValueError: Expected input batch_size (3) to match target batch_size (4).", MODULE),
    traceback("RuntimeError: element 0 of tensors does not require grad and does not have a grad_fn", MODULE),
    traceback("FileNotFoundError: [Errno 2] No such file or directory: 'configs/gpu.yaml'", "torch/serialization.py"),
    traceback("KeyError: 'cuda'"),
    traceback("AttributeError: '_OpNamespace' 'aten' object has no attribute 'ad'"),
    traceback("NameError: name 'modle' is not defined"),
    traceback("TypeError: Trainer.__init__() got an unexpected keyword argument 'epoch'"),
    traceback("TypeError: Net.__init__() got an unexpected keyword argument 'dim'", "timm/a.py").replace("step()", "build(**options)"),
    traceback("AttributeError: 'list' object has no attribute 'shape'", "transformers/a.py"),
    traceback(f"ImportError: cannot import name 'AutoModell' from 'transformers' ({LINUX}/transformers/__init__.py)"),
    "mine.cu(7): error: expected a \";\"\n" + traceback("RuntimeError: Error building extension 'mine'", "torch/utils/cpp_extension.py"),
    traceback("ValueError: num_workers must be >= 0, and needs at least 1 sample", "torch/utils/data/loader.py"),
    traceback("NameError: name 'devise' is not defined").replace("step()", 'print("CUDA is not available")'),
    traceback("ZeroDivisionError: division by zero").replace("step()", 'assert ok, "No GPU found"'),
    "kernel.cu(12): error: identifier \"cudaMaloc\" is undefined\n1 error detected in the compilation of kernel.cu",
    "main.cpp:3:10: fatal error: my_layer.h: No such file or directory",
    "Successfully opened dynamic library libcudart.so.11.0\nCould not find the checkpoint",
    "The program falls back to the CPU if CUDA is not available.",
    traceback("ValueError: the GPU config is missing"),
    traceback("ValueError: gpu_id not found in the settings"),
    traceback("ValueError: Unsupported device 'gpu'"),
    traceback("ValueError: the GPU count does not match the number of shards"),
    traceback("RuntimeError: size mismatch between the CUDA tensors"),
    traceback("RuntimeError: Error(s) in loading state_dict for Net: Missing key(s) in state_dict: gpu", MODULE),
    traceback("TypeError: train() missing 1 required positional argument: gpu"),
    traceback("ValueError: Unsupported dtype float16 for this device"),
    traceback("AttributeError: 'MyConfig' object has no attribute 'step'", "transformers/a.py"),
    traceback("AttributeError: 'BertConfig' object has no attribute 'step'"),
    "AttributeError: module 'vllm' has no attribute 'LMM'. Did you mean: 'LLM'?",
    "train.py: error: argument --gpu: expected one argument",
    "train.py: error: the following arguments are required: --gpus",
    "Using the GPU, checkpoint not found, starting from scratch",
    "Error: the dataset was not found on the GPU node",
    "Loaded the model on the GPU with 3 missing weights",
    "INFO: moving the model to cuda, the cache is not available",
    "ValueError: the output of the GPU does not match the CPU",
    "This example requires a GPU with at least 16 GB",
    "NCCL INFO NET/IB : No device found.",
    "Error: Failed to build documentation",
    "nvcc fatal   : Unknown option '--use-fast-mth'",
    "nvcc fatal   : No input files specified; use option --help for more information",
    "nvcc fatal   : A single input file is required for a non-link phase when an outputfile is specified",
    "selenium.WebDriverException: this driver version is not supported",
]  # fmt: skip
OTHER_SOFTWARE = [
    traceback(f"ImportError: {LINUX}/lxml/etree.so: undefined symbol: xmlNovelCall", "lxml/__init__.py"),
    traceback("ModuleNotFoundError: No module named 'yaml'", "transformers/utils.py"),
    traceback("ModuleNotFoundError: No module named 'pandas._libs.novel'", "pandas/__init__.py"),
    traceback("ModuleNotFoundError: No module named '_sqlite3'"),
    on_windows("ImportError: DLL load failed while importing QtCore: The specified procedure could not be found.", "PyQt5/a.py"),
    traceback("sqlite3.OperationalError: out of memory"),
    "ERROR: No matching distribution found for reqeusts",
    "ERROR: Could not find a version that satisfies the requirement reqeusts (from versions: none)",
    traceback("ModuleNotFoundError: No module named 'models.ops.loss_ext'"),
    "AttributeError: 'Config' object has no attribute 'rate'",
    "WARNING: Retrying (Retry(total=0)) after NewConnectionError\nERROR: No matching distribution found for torch",
    "botocore 1.29.0 requires urllib3<1.27, but you have urllib3 2.2.0 which is incompatible.",
]  # fmt: skip
FAULTS_OF_OTHER_SOFTWARE = [
    pip_builds("psycopg2", "psycopg.h:35:10: fatal error: Python.h: No such file or directory"),
    pip_builds("regex", "error: command 'gcc' failed: No such file or directory"),
    pip_builds("regex", "error: Microsoft Visual C++ 14.0 or greater is required."),
    traceback("AttributeError: module 'numpy' has no attribute 'float'", "librosa/core.py"),
    traceback(f"ImportError: cannot import name 'url_quote' from 'werkzeug.urls' ({LINUX}/werkzeug/urls.py)", "flask/app.py"),
    traceback("ImportError: libGL.so.1: cannot open shared object file: No such file or directory", "cv2/__init__.py"),
    traceback("ImportError: libGL.so.1: cannot open shared object file: No such file", "ultralytics/a.py", "cv2/a.py"),
    "The conflict is caused by:\n  The user requested urllib3==2.2.0\n  botocore 1.29.0 depends on urllib3<1.27",
    on_windows("ImportError: DLL load failed while importing QtCore: The specified module could not be found.", "PyQt5/a.py"),
    "ERROR: No matching distribution found for pandas==0.20.1",
    "OMP: Error #15: Initializing libiomp5md.dll, but found libiomp5md.dll already initialized.",
    "ResolvePackageNotFound:\n  - readline==7.0=h7b6447c_5",
]  # fmt: skip
PROGRAMS = [
    "import jsn",
    "from os import pathh",
    "import os; os.pathh",
    "import ctypes; ctypes.CDLL('libnovel.so.3')",
    "import json; json.loads('{')",
    "import subprocess; subprocess.run(['no-such-program'])",
    "def f(): f()\nf()",
    "x = (",
]


@pytest.mark.parametrize("log", OWN_BUGS + OTHER_SOFTWARE, ids=range(len(OWN_BUGS + OTHER_SOFTWARE)))
def test_an_ordinary_failure_gives_no_finding(log):
    assert diagnose_text(log) == []


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_real_traceback_of_an_ordinary_bug_gives_no_finding(program):
    result = subprocess.run([sys.executable, "-I", "-S", "-c", program], capture_output=True, text=True)
    assert "Error" in result.stderr
    assert diagnose_text(result.stderr) == []


@pytest.mark.parametrize("log", FAULTS_OF_OTHER_SOFTWARE, ids=range(len(FAULTS_OF_OTHER_SOFTWARE)))
def test_a_fault_of_the_installation_that_stops_other_software_is_only_a_warning(log):
    findings = diagnose_text(log)
    assert findings[0].severity == "warning"
    assert "error" not in [finding.severity for finding in findings]
    assert "gpu-env" not in findings[0].remedy
