"""One line of each kind, written from the message's format, and the healthy lines that resemble them."""

import pytest

from conda_gpu_env.logs import diagnose_text
from tests.logs.forms import NOISE

NO_IMAGE = "CUDA error: no kernel image is available for execution on the device"
NO_GPU_0 = "node add was explicitly assigned to /device:GPU:0 but available devices are [ /device:CPU:0"
NO_NVML = "UserWarning: Can't initialize NVML"
NO_CONVOLUTION = "Failed to get convolution algorithm. This is probably because cuDNN failed to initialize"

FAULTS = {
    "no-driver": [
        "docker: Error response from daemon: Unknown runtime specified nvidia.",
        "Error: setting up CDI devices: unresolvable CDI devices nvidia.com/gpu=0",
        "RuntimeError: Failed to infer device type",
        "RuntimeError: 0 active drivers ([]). There should only be one.",
        NO_NVML,
    ],
    "driver-too-old": [
        "package cudatoolkit-11.8.0-h0_1 has constraint __cuda >=11 conflicting with __cuda-10.1-0",
        "pynvml.NVMLError_FunctionNotFound: Function Not Found",
        f"{NO_NVML}\nThe NVIDIA driver on your system is too old (found version 11020).",
    ],
    "driver-library-mismatch": [f"{NO_NVML}\nNVML_SUCCESS == DriverAPI::get()->nvmlInit_v2_() INTERNAL ASSERT FAILED"],
    "ptx-newer-than-driver": ["LinkerError: [218] Call to cuLinkAddData results in UNKNOWN_CUDA_ERROR"],
    "wsl-driver": [
        "Unexpected error from cudaGetDeviceCount(). Error 500: named symbol not found",
        "mount error: file creation failed: /merged/usr/lib/libnvidia-ml.so.1: file exists: unknown",
    ],
    "cuda-virtual-package-missing": [
        "nothing provides __cuda >=12 needed by cuda-version-12.4",
        "└─ __cuda >=11.8,<12.0a0 , which is missing on the system",
        "└─ __cuda =* *, which is missing on the system",
    ],
    "cpu-build": [
        "ModuleNotFoundError: No module named 'torch_sparse.spspmm_cuda'",
        "AssertionError: Invalid CUDA '--device 0,1' requested",
        "DGLError: Check failed: allow_missing: Device API cuda is not enabled.",
        "RuntimeError: CUDA is not available",
        "GradScaler is enabled, but CUDA is not available. Disabling.",
        f"{NO_GPU_0} ]",
    ],
    "gpu-too-new": [
        "requires device with capability <= (9, 0) but your GPU has capability (10, 0) (too new)",
        "RuntimeError: cuBLAS failed with status CUBLAS_STATUS_NOT_SUPPORTED",
        f"Device: NVIDIA GeForce GTX 1660\n{NO_IMAGE}",
        "GeForce GTX 1080 with CUDA capability sm_61 is not compatible with the current PyTorch installation.\n"
        "The current PyTorch install supports CUDA capabilities sm_35 sm_50.",
    ],
    "gpu-too-old": [
        "The quantization method awq is not supported for the current GPU. Minimum capability: 75.",
        f"Device: NVIDIA GeForce GTX 1060 6GB\n{NO_IMAGE}",
    ],
    "library-missing": [f"{NO_GPU_0}, /device:XLA_GPU:0 ]"],
    "cudnn-version-mismatch": [f"{NO_CONVOLUTION}\nLoaded runtime CuDNN library: 7.1.4"],
    "cudnn-missing": [f"{NO_CONVOLUTION}\nCould not load dynamic library 'libcudnn.so.7'"],
    "library-not-on-path": ["ld: libdemo.so: undefined reference to `cudaFree@libcudart.so.12'"],
    "library-shadowed": [
        "Error compiling program: builtins: link error: Invalid value",
        "CUDA error: CUBLAS_STATUS_INVALID_VALUE when calling `cublasSgemm(handle)`",
        r'OSError: [WinError 127] Error loading "C:\env\Lib\site-packages\torch\lib\cudnn_cnn64_9.dll"',
    ],
    "host-compiler": ["#error -- unsupported GNU version! gcc versions later than 13 are not supported!"],
    "nvcc-version-mismatch": [
        '#error "CUDA compiler and CUDA toolkit headers are incompatible"',
    ],
    "version-skew": [
        "ImportError: cannot import name 'triton_key' from 'triton.compiler.compiler'",
        "AttributeError: module 'jaxlib.gpu_solver' has no attribute 'potrf'",
        "Configured CUDA binary not found at libbitsandbytes_cuda130.so\nCUDA Setup failed despite GPU being available",
    ],
    "dependency-too-new": [
        "AttributeError: 'MessageFactory' object has no attribute 'GetPrototype'",
        "AttributeError: module 'scipy.linalg' has no attribute 'tril'",
    ],
    "known-bad-release": ["ImportError: libtorch_cpu.so: cannot enable executable stack as shared object requires"],
    "not-environment": [
        "The call failed with CUDA error status: out of memory",
        f"Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR\n{NO_CONVOLUTION}",
        "ValueError: No available memory for the cache blocks.",
        "OutOfResources: out of resource: shared memory, Required: 131072, Hardware limit: 65536.",
        "Duplicate GPU detected : rank 1 and rank 0 both on CUDA device 1000",
        f"{NO_NVML}\nCUDA out of memory. Tried to allocate 1.00 GiB",
    ],
    "harmless": [
        "UserWarning: Plan failed with a cudnnException: cudnn_status: CUDNN_STATUS_NOT_SUPPORTED",
        "NCCL INFO NET/Plugin: libnccl-net.so: cannot open shared object file: No such file or directory",
        "[WARNING] async_io requires the dev libaio .so object and headers but these were not found.",
    ],
}

NO_CUDA_FAULT = [
    "ModuleNotFoundError: No module named 'pycuda'",
    "ModuleNotFoundError: No module named 'mmcv'",
    "AttributeError: module 'cupy' has no attribute 'zeroes'",
    "nothing provides cudatoolkit 8.0.* needed by pytorch-0.4.1",
    "nothing provides cuda-version >=12.9 needed by cupy",
    "nothing provides cuda 11.7.* needed by pytorch-cuda-11.7",
    "cudatoolkit 11.8 would require\n└─ __glibc >=2.17 , which is missing on the system",
    "ModuleNotFoundError: No module named 'triton'",
    "ImportError: cannot import name 'Mapping' from 'collections'",
    "AttributeError: module 'scipy' has no attribute 'misc'",
    "arch_list[-1] += '+PTX'\nKeyboardInterrupt",
    "IndexError: list index out of range",
    r'OSError: [WinError 127] Error loading "C:\env\Lib\site-packages\cv2\cv2.pyd"',
    "Using NVIDIA GeForce GTX 1080 Ti; CUDA is available: True",
    "Triton is installed and 1 active driver was found",
    "virtual packages : __cuda=12.4=0",
    "Available devices: /device:CPU:0, /device:XLA_GPU:0, /device:GPU:0",
]


@pytest.mark.parametrize(("expected", "log"), [(cause, log) for cause, logs in FAULTS.items() for log in logs])
def test_each_kind_puts_its_cause_first(expected, log):
    assert diagnose_text(log)[0].id == diagnose_text(f"{NOISE}{log}\n{NOISE}")[0].id == expected


@pytest.mark.parametrize("log", NO_CUDA_FAULT)
def test_a_line_that_only_resembles_a_fault_gives_nothing(log):
    assert diagnose_text(log) == []


def test_the_classic_solver_is_not_taken_at_its_word():
    report = "The following specifications were found to be incompatible with your CUDA driver:\n"
    assert diagnose_text(f"{report}Your installed CUDA driver is: 12.2")[0].severity == "warning"
    assert diagnose_text(f"{report}Your installed CUDA driver is: not available")[0].severity == "error"
