"""Which cause comes first, and what is read out of the line. The lines are written from the messages' formats."""

import pytest

from conda_gpu_env.coverage import Coverage
from conda_gpu_env.cures import InstallHooks
from conda_gpu_env.findings import Finding
from conda_gpu_env.logs import advice, diagnose_text, find_hits
from conda_gpu_env.logs.reason import findings_from
from conda_gpu_env.target import Target
from tests.logs.forms import NOISE

DNN = "XlaRuntimeError: UNIMPLEMENTED: DNN library is not found."
OLD_CUDNN = "E cuda_dnn.cc:421] Loaded runtime CuDNN library: 8.2.4 but source was compiled with: 8.6.0."
NO_PLUGIN = "An NVIDIA GPU may be present on this machine, but a CUDA-enabled jaxlib is not installed."
NO_IMAGE = "RuntimeError: CUDA error: no kernel image is available for execution on the device"
NO_DEVICE = "failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected"
OUT_OF_MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 MiB."
GPU_WORKS = "Created device /job:localhost/replica:0/task:0/device:GPU:0 with 9000 MB memory"


def dlopen(library):
    return f"Could not load dynamic library '{library}'; dlerror: {library}: cannot open shared object file: No such"


def unsupported(gpu, built):
    return (
        f"GPU with CUDA capability {gpu} is not compatible with the current PyTorch installation.\n"
        f"The current PyTorch install supports CUDA capabilities {built}.\n"
    )


def ids(*lines):
    return [finding.id for finding in diagnose_text("\n".join(lines))]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([DNN, OLD_CUDNN], "cudnn-version-mismatch"),
        (["Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR", OUT_OF_MEMORY], "not-environment"),
        ([NO_PLUGIN, "RuntimeError: Unable to load cuBLAS. Is it installed?"], "library-shadowed"),
        ([NO_PLUGIN, "RuntimeError: Unable to load cuDNN. Is it installed?"], "cudnn-missing"),
        ([NO_PLUGIN, "bash: libtinfo.so.6: no version information available"], "cpu-build"),
        ([dlopen("libcudart.so.11.0"), dlopen("libcudnn.so.8"), dlopen("libcuda.so.1")], "no-driver"),
        ([dlopen("libcudnn.so.8"), "Cannot dlopen some GPU libraries."], "cudnn-missing"),
        ([dlopen("libcuda.so.1"), "kernel reported version is: 535.54.3"], "library-not-on-path"),
        ([dlopen("libcuda.so.1"), dlopen("libcudart.so.11.0"), "Initializing the TPU system: local"], "harmless"),
        ([NO_DEVICE, "kernel version 535.54.3 does not match DSO version 535.86.5"], "driver-library-mismatch"),
        ([NO_DEVICE, "kernel driver does not appear to be running on this host (login1)"], "no-driver"),
        ([NO_DEVICE, "Linux 5.15.90.1-microsoft-standard-WSL2"], "wsl-driver"),
        ([NO_DEVICE], "gpus-hidden"),
        (["Could not find cuda drivers on your machine, GPU will not be used.", GPU_WORKS], "harmless"),
        ([NO_IMAGE, "name: Tesla K80, compute capability: 3.7"], "gpu-too-old"),
        ([NO_IMAGE, "name: NVIDIA H100, compute capability: 9.0"], "gpu-too-new"),
        ([unsupported("sm_70", "sm_37 sm_50 sm_60")], "gpu-too-new"),
        ([unsupported("sm_75", "sm_80 sm_90 sm_100")], "gpu-too-old"),
        (["nvcc fatal   : Unsupported gpu architecture 'compute_35'"], "gpu-too-old"),
        (["nvcc fatal   : Unsupported gpu architecture 'compute_120'"], "gpu-too-new"),
        (["Could not load library libcudnn.so.8. libnvrtc.so: cannot open shared object file"], "library-missing"),
        (["Could not load library libcudnn_adv.so.9. Error: undefined symbol: _ZN5cudnn3ops"], "library-shadowed"),
        (["ImportError: libcufft.so.11: 无法打开共享对象文件: 没有那个文件或目录"], "library-missing"),
        (["ImportError: libnvinfer.so.10: cannot open shared object file"], "library-missing"),
        (["ptxas application ptx input, line 9; fatal : Unsupported .version 8.4"], "ptx-newer-than-driver"),
        (["ptxas /tmp/a.ptx, line 5; fatal : Unsupported .version 8.4; current version is '8.2'"], "ptxas-too-old"),
        (["cudaGetDeviceCount returned 35", "2 tests failed"], "driver-too-old"),
        (["Unable to initialize backend 'tpu': module 'jaxlib.xla_extension' has no attribute 'get_tpu'"], "harmless"),
    ],
)  # fmt: skip
def test_the_root_cause_comes_first_in_either_order(lines, expected):
    assert ids(*lines)[0] == ids(*lines[::-1])[0] == expected


@pytest.mark.parametrize(
    "line",
    [
        "",
        "ZeroDivisionError: division by zero",
        "Successfully opened dynamic library libcudart.so.11.0",
        "Using device cuda:0 with cuDNN 9.1; CUDA error rate 0.35",
        "CUDA error 350",
        "Running on TPU",
        "module 'jaxlib.xla_extension' has no attribute 'GpuAllocatorConfig'",
    ],
)
def test_nothing_known_gives_no_guess(line):
    assert diagnose_text(line) == []


def test_harmless_lines_come_last_as_one_note():
    findings = diagnose_text(NOISE + OUT_OF_MEMORY)
    assert [(each.id, each.severity) for each in findings] == [("not-environment", "note"), ("harmless", "note")]
    assert len(findings[1].evidence) == 6
    assert "batch size" in findings[0].remedy


def test_a_warning_that_ends_in_its_failure_is_an_error():
    fallback = "INTERNAL: Failed to launch ptxas\nRelying on driver to perform ptx compilation."
    assert diagnose_text(fallback)[0][:2] == ("ptxas-missing", "warning")
    assert diagnose_text(fallback + "\nUNKNOWN: JIT compilation failed.")[0][:2] == ("ptxas-missing", "error")


def test_separate_faults_are_all_reported_in_the_order_of_check():
    assert ids("libdevice not found at ./libdevice.10.bc", "Driver/library version mismatch") == [
        "driver-library-mismatch",
        "libdevice-not-found",
    ]


def test_source_lines_shown_around_the_failing_one_are_no_errors():
    traceback = """\
    293     raise RuntimeError(
    294         "Cannot re-initialize CUDA in forked subprocess. To use CUDA with "
    297     raise AssertionError("Torch not compiled with CUDA enabled")
│   298 │   │   raise AssertionError("Torch not compiled with CUDA enabled")    │
--> 302 torch._C._cuda_init()
RuntimeError: Found no NVIDIA driver on your system."""
    assert ids(traceback) == ["no-driver"]


@pytest.mark.parametrize(
    ("log", "fact"),
    [
        (dlopen("libcudart.so.11.0"), "wants CUDA 11."),
        (dlopen("libcusparse.so.12"), "wants CUDA 12 or 13."),
        (dlopen("libcudart.so.11.0") + "\n" + dlopen("libcusolver.so.10"), "wants CUDA 11.0."),
        (dlopen("libcudnn_ops_infer.so.8"), "wants cuDNN 8."),
        ("Could not load dynamic library 'cudart64_101.dll'; dlerror: cudart64_101.dll not found", "wants CUDA 10.1."),
        ("Unable to load any of {libcudnn_ops.so.9\n2 workers died", "Not loaded: libcudnn_ops.so.9."),
        ("The NVIDIA driver on your system is too old (found version 110\n40).", "is 11.4; CUDA 12 needs driver 525"),
        ("requirement error: unsatisfied condition: cuda>=12.4, please update", "CUDA 12.4 came with driver 550"),
        (OLD_CUDNN + "\n1234 more lines", "It loaded 8.2.4, and needs 8.6.0 or"),
        ("cuDNN version incompatibility: PyTorch was compiled against (9, 1, 0) but linked against (8, 9, 2)", "8.9.2"),
        (unsupported("sm_120", "sm_80 sm_90"), "12.0 came with CUDA 12.8."),
        (unsupported("sm_61", "sm_75 sm_80"), "The last CUDA for compute capability 6.1 is 12.9."),
        (dlopen("libcublas.so.11") + "; LD_LIBRARY_PATH: /usr/lib/R/lib", "the loader ignores it"),
        (dlopen("libcuda.so.1") + "\nRunning on TPU", "TPU host"),
    ],
)  # fmt: skip
def test_what_the_line_tells_is_said(log, fact):
    assert fact in diagnose_text(log)[0].summary


def test_the_remedy_names_the_environment_in_the_log():
    log = f'File "/home/a/miniforge3/envs/flax/lib/python3.11/site-packages/jax/api.py", line 1\n{DNN}'
    remedy = findings_from(find_hits([log.encode()]), "conda gpu-env")[0].remedy
    assert remedy == "Run: conda gpu-env fix -p /home/a/miniforge3/envs/flax"


@pytest.mark.parametrize(
    ("log", "ending"),
    [
        ("AssertionError: Torch not compiled with CUDA enabled", "run: gpu-env pins torch"),
        (f'File "/envs/torch/lib/python3.11/site-packages/jax/api.py"\n{NO_IMAGE}', "run: gpu-env pins jax"),
        (f'File "C:\\a\\Lib\\site-packages\\torch\\nn.py"\n{NO_IMAGE}', "run: gpu-env pins torch --platform win-64"),
        (f'File "C:\\a\\Lib\\site-packages\\jax\\api.py"\n{NO_PLUGIN}', "use WSL2."),
        (NO_IMAGE, "run: gpu-env check"),
    ],
)
def test_pins_is_asked_for_the_logs_framework_and_platform(log, ending):
    assert diagnose_text(log)[0].remedy.endswith(ending)


@pytest.mark.parametrize(
    ("reader", "ending"),
    [
        ("linux-64", "run: gpu-env pins torch"),
        ("linux-aarch64", "run: gpu-env pins torch"),
        ("win-64", "run: gpu-env pins torch --platform linux-64"),
        ("linux-riscv64", "The compatibility table has no GPU build of PyTorch for linux-riscv64."),
    ],
)
def test_a_log_from_linux_is_taken_to_be_for_the_readers_processor(monkeypatch, reader, ending):
    monkeypatch.setattr(advice, "this_platform", lambda: reader)
    log = f'File "/envs/a/lib/python3.11/site-packages/torch/nn.py"\n{NO_IMAGE}'
    assert diagnose_text(log)[0].remedy.endswith(ending)


def test_fix_is_promised_only_for_a_library_that_a_framework_asked_for():
    remedy = diagnose_text(f"W tensorflow/dso_loader.cc:64] {dlopen('libcublas.so.11')}")[0].remedy
    assert remedy.splitlines()[0] == "Run: gpu-env fix"
    other = (
        'File "/a/site-packages/torch/nn.py"\nRuntimeError: Library libcublas.so.12 is not found or cannot be loaded'
    )
    assert "If the error comes from a package in a Python environment, run: " in diagnose_text(other)[0].remedy


def test_windows_is_not_sent_to_fix():
    assert "win-64" in diagnose_text("Could not locate cudnn_ops64_9.dll.")[0].remedy


def test_alone_the_causes_are_listed_by_likelihood():
    findings = diagnose_text(DNN)
    assert [(finding.id, finding.severity, finding.evidence) for finding in findings] == [
        ("cudnn-missing", "error", (DNN,)),
        ("cudnn-version-mismatch", "note", (DNN,)),
        ("library-not-on-path", "note", (DNN,)),
    ]


def judged(log, *diagnosis, coverage=None):
    return findings_from(find_hits([log.encode()]), "gpu-env", Target("/envs/tf", "-n tf"), diagnosis, coverage)


@pytest.mark.parametrize("cause", ["cudnn-missing", "cudnn-version-mismatch", "library-not-on-path"])
def test_the_environment_decides(cause):
    other = Finding("xla-flags-invalid", "error", "unrelated")
    fault = Finding(
        cause, "error", "from the files", ("a file",), remedy="Run: gpu-env fix -n tf", cures=(InstallHooks(),)
    )
    findings = judged(NOISE + DNN, other, fault)
    assert findings[:2] == [fault._replace(evidence=("a file", f"log: {DNN}")), other]
    assert [finding.id for finding in findings[2:]] == ["harmless"]


def test_fix_is_not_advised_for_a_fault_that_the_checks_did_not_find():
    (finding,) = judged(DNN)
    assert (finding.id, finding.severity) == ("cudnn-missing", "error")
    assert "gpu-env" not in finding.remedy
    assert "does not rule it out" in finding.consequence


def test_a_line_with_other_causes_is_put_down_to_the_program_only_where_everything_was_judged():
    line = "FAILED_PRECONDITION: DNN library initialization failed."
    whole = Coverage({"jax": "JAX"}, {})
    assert judged(line, coverage=whole)[0][:2] == ("not-environment", "note")
    (finding,) = judged(line, coverage=whole._replace(not_judged={"novel": "novel 1.2"}))
    assert finding.id == "cudnn-version-mismatch"
    assert "did not judge novel" in finding.consequence
    assert "judged no package" in judged(line, coverage=Coverage({}, {}))[0].consequence


def curable(finding_id, summary):
    return Finding(finding_id, "error", summary, remedy="Run: gpu-env fix -n tf", cures=(InstallHooks(),))


@pytest.mark.parametrize(("package", "confirmed"), [("torchaudio", True), ("xformers", False)])
def test_a_fault_of_one_package_does_not_confirm_that_of_another(package, confirmed):
    line = f"OSError: /envs/tf/lib/python3.11/site-packages/{package}/_C.so: undefined symbol: _ZN3c104cuda"
    first, *others = judged(line, curable("version-skew", "torchaudio 2.1.0 is built for torch==2.1.0."))
    assert (bool(first.cures), len(others)) == (confirmed, 0 if confirmed else 1)
    assert ("did not confirm this" in first.consequence) != confirmed


@pytest.mark.parametrize(("library", "confirmed"), [("libcublas.so.11", True), ("libcublas.so.12", False)])
def test_one_missing_library_does_not_confirm_another(library, confirmed):
    fault = curable("library-missing", "TensorFlow 2.11.1 needs libcudart.so.11.0, libcublas.so.11.")
    first = judged(f"RuntimeError: Library {library} is not found or cannot be loaded", fault)[0]
    assert ("gpu-env fix" in first.remedy) == confirmed
