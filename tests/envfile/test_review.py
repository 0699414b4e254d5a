"""What `check -f` finds in a file, and what `fix -f` makes of it."""

import pytest

from tests.support.pins import environment, errors_of, findings_of, fixed, machine

AMPERE = machine()
VOLTA = machine("580.95.05", "V100")
BLACKWELL = machine("580.95.05", "RTX 5090")
TORCH = "https://download.pytorch.org/whl"
TF_211 = ["tensorflow==2.11.1", "numpy<2", "nvidia-cuda-nvcc-cu11"]
CUDA_11 = ["python=3.9", "cudatoolkit=11.2", "cudnn=8.1"]

# Each case is conda's lines, pip's lines, and the ids of the errors on AMPERE.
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
    "NumPy 2.6": (["python=3.12"], ["tensorflow[and-cuda]==2.21.0"], ["dependency-too-new"]),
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
    "PyTorch's channel by its build": (
        ["python=3.7", "pytorch=1.10.0=py3.7_cuda10.2_cudnn7.6.5_0", "cudatoolkit=10.2.89=hfd86e86_1"],
        [],
        ["gpu-too-new"],
    ),
    "index after a package": (["python=3.8"], [f"torch==1.10.0 -i {TORCH}/cu113"], ["gpu-too-new"]),
    "PyTorch's channel": (
        ["python=3.8", "pytorch::pytorch=1.10.0", "cudatoolkit=10.2", "numpy<2"],
        [],
        ["gpu-too-new"],
    ),
}
# Each case is conda's lines and pip's lines.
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
    "pip replaces conda's NumPy": (["python=3.10", "numpy=2.0.1"], ["torch==2.1.2", "numpy==1.26.4"]),
    "NumPy of no stated version": (["python=3.10"], ["torch==2.1.2", "numpy @ file:///build/work"]),
    "protobuf capped by a patch": (CUDA_11, ["tensorflow==2.9.1", *TF_211[1:]]),
    "cuDNN a patch behind": (
        ["python=3.10"],
        ["torch==2.1.2", "tensorflow==2.15.0", "nvidia-cuda-nvcc-cu12"],
    ),
    "an earlier rebuild": (["python=3.11", "pytorch=2.5.1=cuda126_py311_300", "cudnn=9.3.0.75"], []),
    "NVIDIA's label": (["python=3.10", "nvidia/label/cuda-11.8.0::cuda-toolkit", "cudnn=8.9"], ["tensorflow==2.13.1"]),
    "selectors in comments": (["python=3.11", "pytorch=2.5.1  # [unix]", "pytorch=2.1  # [not linux]"], []),
    "options on one line": (["python=3.11"], [f"--pre -i {TORCH}/cu126", "torch"]),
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


def test_another_projects_page_selects_no_variant_and_holds_pytorch_to_its_release():
    text = environment(["python=3.8"], ["torch==1.10.0", "-f https://a.example/wheels/cu113/torch1.10/index.html"])
    assert errors_of(text, AMPERE) == ["gpu-too-new"]
    assert fixed(text, AMPERE) == text


@pytest.mark.parametrize(
    ("text", "severity", "name"),
    [
        (environment(["python=3.11"], ["pytorch"]), "error", "torch"),
        (environment(["python=3.11"], ["pytorch-gpu==2.1.0"]), "error", "torch"),
        (environment(["python=3.11", "torch=2.5.1"]), "error", "pytorch"),
        (environment(["python=3.11", "torch=2.5.1"], channel="our-lab"), "warning", "pytorch"),
    ],
)
def test_the_other_installers_name_is_reported_and_gets_no_version(text, severity, name):
    [finding] = findings_of(text, AMPERE)
    assert (finding.id, finding.severity) == ("no-wheel", severity)
    assert finding.remedy.startswith(f"Write {name} in its place")
    assert fixed(text, AMPERE) == text


@pytest.mark.parametrize("text", ["pytorch==2.5.1\npython=3.11\n", "python=3.11.9=h1_0\ntorch=2.5.1=pypi_0\n"])
def test_condas_own_lists_have_no_misnamed_line(text):
    assert "no-wheel" not in [each.id for each in findings_of(text, AMPERE, "r.txt")]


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


def test_a_control_character_that_pip_takes_for_a_space():
    assert findings_of("jax[cuda12]==\x1c0.4.34\n", AMPERE, "r.txt") == []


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


@pytest.mark.parametrize(
    "text",
    [
        "torch @ file:///build/work\n",
        "torch==2.1.0a0+32f93b1\n",
        f"torch==1.10.0\n-f {TORCH}/torch_stable.html\n",
        "onnxruntime-gpu==1.18.0\n--extra-index-url https://a.example/onnxruntime-cuda-12/pypi/simple/\n",
    ],
)
def test_a_build_outside_the_table_is_neither_judged_nor_replaced(text):
    assert [each.id for each in findings_of(text, AMPERE, "r.txt")] == ["not-verified"]
    assert fixed(text, AMPERE, "r.txt") == text


def test_a_move_frees_what_an_export_pinned_for_the_old_build():
    kept = ["nvidia-ml-py==12.535.133", "nvidia-cuda-nvcc-cu12==12.9.86"]
    old = ["torch==2.4.1", "triton==3.0.0", *kept, "nvidia-cublas-cu12==12.1.3.1  # why"]
    new = ["torch==2.7.1+cu128", "triton", *kept, f"# {old[-1]}", f"--extra-index-url {TORCH}/cu128"]
    assert fixed("\n".join(old), BLACKWELL, "r.txt") == "\n".join(new)
    as_yaml = environment(["python=3.11"], new).replace("- #", "# -")
    assert fixed(environment(["python=3.11"], old), BLACKWELL) == as_yaml
    in_brackets = "dependencies: [python=3.11, {pip: [torch==2.4.1, nvidia-cublas-cu12==12.1.3.1]}]\n"
    assert fixed(in_brackets, BLACKWELL) == in_brackets


def test_a_move_frees_tensorflows_own_packages():
    mended = fixed("tensorflow==2.3.0\ntensorflow-estimator==2.3.0\nkeras==2.4.3\n", AMPERE, "r.txt")
    assert mended.splitlines()[:3] == ["tensorflow==2.4.4", "tensorflow-estimator", "keras==2.4.3"]


def test_a_toolkit_added_for_one_framework_moves_no_other():
    pip = ["torch==2.0.1", "tensorflow==2.12.0", "jax==0.4.13"]
    assert fixed(environment(["python=3.10"], pip), AMPERE).splitlines()[-4:-1] == [f"      - {each}" for each in pip]


@pytest.mark.parametrize(
    ("lines", "found"),
    [(["pytorch"], ["cpu-build"]), (["pytorch=1.12.1"], []), (["pytorch", "torchvision=0.13"], [])],
)
def test_cudatoolkit_selects_no_recent_build_of_pytorchs_channel(lines, found):
    text = environment(["python=3.8", "cudatoolkit=11.3", *lines], channel="pytorch")
    assert [each.id for each in findings_of(text, AMPERE)] == found


@pytest.mark.parametrize(
    ("conda", "pip", "finding"),
    [
        (["python=3.10", "pytorch=2.4.1", "pytorch-cuda=12.1"], ["onnxruntime-gpu==1.19.2"], "cudnn-missing"),
        (["python=3.10", "numpy=2.0.1"], ["tensorflow[and-cuda]==2.17.1"], "dependency-too-new"),
    ],
)
def test_what_can_work_as_it_is_gets_only_a_warning(conda, pip, finding):
    findings = findings_of(environment(conda, pip, channel="pytorch"), AMPERE)
    assert [(each.id, each.severity) for each in findings] == [(finding, "warning")]


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (
            "toolkit too old",
            "TensorFlow 2.11.1 needs CUDA 11.2 or a later 11, and the file gives another version. "
            "It will not find its CUDA libraries. Change cudatoolkit=10.1 to cudatoolkit=11.2.",
        ),
        (
            "Python too new",
            "TensorFlow 2.11.1 is built only for Python 3.8 to 3.10, which the file rules out. "
            "pip will not find that release, and will stop with an error. Change python=3.12 to python=3.10.",
        ),
        (
            "JAX for the CPU",
            "Without a CUDA extra or plugin, pip installs JAX for the CPU. If you want that, write jax[cpu]. "
            "JAX will not use the GPU. Change jax==0.6.2 to jax[cuda12]==0.6.2.",
        ),
    ],
)
def test_a_finding_gives_the_fact_the_consequence_and_the_cure(case, words):
    conda, pip, _ = FAULTY[case]
    findings = findings_of(environment(conda, pip), AMPERE)
    assert [f"{each.summary} {each.consequence} {each.remedy}" for each in findings] == [words]
