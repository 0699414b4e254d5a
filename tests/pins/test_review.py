"""What `check -f` finds in a file, and what `fix -f` makes of it."""

import pytest

from tests.support.pins import environment, errors_of, findings_of, fixed, machine

AMPERE, VOLTA = machine(), machine("580.95.05", "V100")
TORCH = "https://download.pytorch.org/whl"
TF_211 = ["tensorflow==2.11.1", "numpy<2", "nvidia-cuda-nvcc-cu11"]
CUDA_11 = ["python=3.9", "cudatoolkit=11.2", "cudnn=8.1"]

FAULTY = {
    "toolkit too old": (["python=3.9", "cudatoolkit=10.1", "cudnn=8.1"], TF_211, ["library-missing"]),
    "toolkit left open": (
        ["python=3.8", "cudatoolkit", "cudnn=8"],
        ["tensorflow==2.4.4", "protobuf<3.21"],
        ["library-missing"],
    ),
    "no cuDNN": (CUDA_11[:2], TF_211, ["cudnn-missing"]),
    "cuDNN left open": ([*CUDA_11[:2], "cudnn"], TF_211, ["cudnn-version-mismatch"]),
    "no ptxas": (CUDA_11, TF_211[:2], ["ptxas-missing"]),
    "NumPy 2": (CUDA_11, [TF_211[0], "numpy==2.0.2", TF_211[2]], ["dependency-too-new"]),
    "protobuf 4": (["python=3.7", *CUDA_11[1:]], ["tensorflow==2.8.0"], ["dependency-too-new"]),
    "extra forgotten": (["python=3.11"], ["tensorflow==2.17.1"], ["library-missing"]),
    "Python too new": (["python=3.12", *CUDA_11[1:]], TF_211, ["version-skew"]),
    "retired name": (["python=3.11"], ["tensorflow-gpu"], ["known-bad-release"]),
    "bad release": (["python=3.11"], ["tensorflow[and-cuda]==2.15.0"], ["known-bad-release"]),
    "bad extra": (["python=3.11"], ["tensorflow[and-cuda]==2.14.1"], ["known-bad-release"]),
    "before Ampere": (["python=3.8"], ["torch==1.12.1", "numpy<2"], ["gpu-too-new"]),
    "after the driver": (["python=3.12"], ["torch"], ["driver-too-old"]),
    "variant by index": (["python=3.8"], [f"--index-url {TORCH}/cu102", "torch==1.12.1", "numpy<2"], ["gpu-too-new"]),
    "variant by URL": (
        ["python=3.8"],
        [f"{TORCH}/cu102/torch-1.12.1%2Bcu102-cp38-cp38-linux_x86_64.whl"],
        ["gpu-too-new"],
    ),
    "companion": (["python=3.11"], ["torch==2.5.1", "torchvision==0.15.2"], ["version-skew"]),
    "companion's variant": (["python=3.11"], ["torch==2.5.1", "torchvision==0.20.1+cu118"], ["version-skew"]),
    "plugin": (["python=3.11"], ["jaxlib==0.5.3", "jax-cuda12-plugin[with_cuda]==0.6.2"], ["version-skew"]),
    "jaxlib ahead": (["python=3.11"], ["jax[cuda12]==0.5.3", "jaxlib==0.6.2"], ["version-skew"]),
    "jaxlib behind": (["python=3.11"], ["jax[cuda12]==0.6.2", "jaxlib==0.6.0"], ["version-skew"]),
    "uncapped cuDNN": (["python=3.11"], ["jax[cuda12]==0.4.23", "numpy<2"], ["cudnn-version-mismatch"]),
    "JAX for the CPU": (["python=3.11", "cuda-toolkit=12.4"], ["jax==0.6.2"], ["cpu-build"]),
    "two pins": (["python=3.11"], ["tensorflow[and-cuda]==2.19.1", "torch==2.8.0"], ["version-skew"]),
    "two majors": (["python=3.11"], ["jax[cuda12]==0.6.2", "torch==2.0.1", "numpy<2"], ["wheels-overlap"]),
    "conda's build": (["python=3.12", "pytorch=2.10.0=cuda130*"], [], ["driver-too-old"]),
    "PyTorch's channel": (
        ["python=3.8", "pytorch::pytorch=1.10.0", "cudatoolkit=10.2", "numpy<2"],
        [],
        ["gpu-too-new"],
    ),
}
HEALTHY = {
    "TensorFlow's recipe": (CUDA_11, TF_211),
    "no NumPy 2 on this Python": (["python=3.8", *CUDA_11[1:]], [TF_211[0], TF_211[2]]),
    "CPU on purpose": (["pytorch-cpu", "tensorflow=2.15=cpu*"], ["jax[cpu]", "onnxruntime"]),
    "CPU by index": (["python=3.8"], [f"--extra-index-url {TORCH}/cpu", "torch==1.10.0"]),
    "variant by index": (["python=3.11"], [f"-i {TORCH}/cu126", "torch", "torchvision"]),
    "companion decides": (["python=3.11"], ["torch", "torchvision==0.20.1"]),
    "pip can backtrack": (["python=3.11"], ["torch<2.8", "jax[cuda12]"]),
    "conda's solver": (["python=3.12", "pytorch-gpu", "jax", "jaxlib=*=*cuda*"], []),
    "jax one ahead": (["python=3.11"], ["jax[cuda12]==0.5.2", "jaxlib==0.5.1"]),
    "local CUDA": (["python=3.11", "cuda-toolkit=12.6", "cudnn=9"], ["jax[cuda12_local]==0.4.34"]),
    "another platform's line": (
        ["python=3.11"],
        ["torch==1.10.0 ; sys_platform == 'darwin'", "-e .", "git+https://a.example/b"],
    ),
    "odd lines": ([], ["a==v1.0", "b==1!2.0", "c>=1.0.*", "d (>=1)", "e @ file:///tmp/e", "./f", "'g==1 # note'"]),
    "no framework": (["python", "tzdata=2023c", "jpeg=9e=h5eee18b_1", "x264=1!164.3095", "_libgcc_mutex=0.1=main"], []),
}


@pytest.mark.parametrize(("conda", "pip", "ids"), FAULTY.values(), ids=FAULTY)
def test_a_fault_is_found_and_cured(conda, pip, ids):
    text = environment(conda, pip)
    assert errors_of(text, AMPERE) == ids
    cured = findings_of(fixed(text, AMPERE), AMPERE)
    assert [each.id for each in cured if each.severity == "error" or each.id == "not-verified"] == []


@pytest.mark.parametrize(("conda", "pip"), HEALTHY.values(), ids=HEALTHY)
def test_a_healthy_file_is_left_alone(conda, pip):
    text = environment(conda, pip)
    assert findings_of(text, AMPERE) == []
    assert fixed(text, AMPERE) == text


def test_cudnn_is_capped_for_an_old_gpu():
    text = environment(["python=3.12"], ["jax[cuda12]"])
    assert errors_of(text, VOLTA) == ["gpu-too-old"]
    assert fixed(text, VOLTA) == text + "      - nvidia-cudnn-cu12==9.10.2.21\n"


def test_a_release_newer_than_the_table_is_not_verified():
    assert [each.id for each in findings_of("torch==9.0.0\n", AMPERE, "r.txt")] == ["not-verified"]


def test_another_channels_build_is_not_judged_by_conda_forges():
    text = environment(["pytorch=2.10.0=cuda130*"], channel="defaults")
    assert [each.id for each in findings_of(text, AMPERE)] == ["not-verified"]


def test_python_left_open_is_pinned_for_an_old_wheel():
    text = environment(["python>=3.8", *CUDA_11[1:]], TF_211)
    assert [(each.id, each.severity) for each in findings_of(text, AMPERE)] == [("version-skew", "warning")]
    assert fixed(text, AMPERE) == text.replace("python>=3.8", "python=3.10")


def test_old_jax_goes_with_a_jaxlib_of_another_series():
    assert "version-skew" not in errors_of("jax==0.2.25\njaxlib==0.1.73+cuda11.cudnn82\n", AMPERE, "r.txt")


def test_native_windows_has_no_recent_tensorflow():
    text = environment(["python=3.10"], ["tensorflow==2.15.1"])
    assert errors_of(text, machine(platform="win-64")) == ["cpu-build"]


def test_a_requirements_file_may_get_its_toolkit_elsewhere():
    findings = findings_of("tensorflow==2.11.1\nnumpy<2\n", AMPERE, "r.txt")
    assert {(each.id, each.severity) for each in findings} == {
        ("library-missing", "warning"),
        ("cudnn-missing", "warning"),
        ("ptxas-missing", "warning"),
    }


def test_frameworks_that_no_edit_reconciles_are_left_as_they_are():
    text = environment(["python=3.8"], ["tensorflow==2.4.4", "torch==2.8.0"])
    assert errors_of(text, AMPERE).count("version-skew") == 1
    assert "python=3.8" in fixed(text, AMPERE)
