"""Lists of packages and descriptions of a machine, alone and amid a log. All are written from the tools' formats."""

# A case reads best on one line.
# ruff: noqa: E501

import json

import pytest

from conda_gpu_env.cli.main import main
from conda_gpu_env.logs.decode import BLOCK_SIZE
from tests.logs.forms import FORMS, NOISE
from tests.support.smi import smi_table

NO_IMAGE = "RuntimeError: CUDA error: no kernel image is available for execution on the device\n"
NO_GPU = "RuntimeError: Torch is not able to use GPU\n"
SOUND = "torch==2.4.1 torchvision==0.19.1 numpy==2.0.2"
SKEWED = "torch==2.2.2 torchvision==0.19.1 numpy==2.0.2 tqdm==4.66.5"
AMPERE = smi_table("535.104.05", "12.2", "NVIDIA A100-SXM4-40GB")


def pairs(specs):
    return [spec.split("==") for spec in specs.split()]


def pip_list(specs):
    return "Package            Version\n------------------ -------\n" + grepped(specs)


def grepped(specs):
    return "".join(f"{name:18} {version}\n" for name, version in pairs(specs))


def freeze(specs):
    return "\n".join(specs.split()) + "\n"


def conda_list(specs, *own_rows):
    rows = [f"{name:25} {version:16} pypi_0    pypi" for name, version in pairs(specs)]
    return "\n".join(["# Name                    Version          Build  Channel", *own_rows, *rows, ""])


def collect_env(torch, cuda, gpu="Could not collect", driver="Could not collect", rows=(), system="Ubuntu 24.04"):
    lines = [f"PyTorch version: {torch}", f"CUDA used to build PyTorch: {cuda}", f"OS: {system}"]
    lines += ["Python version: 3.11.9 (main) [GCC 11.2.0]", f"GPU models and configuration: {gpu}"]
    return "\n".join([*lines, f"Nvidia driver version: {driver}", "", "Versions of relevant libraries:", *rows, ""])


def jax_info(jax, jaxlib, device):
    return f"jax:    {jax}\njaxlib: {jaxlib}\nnumpy:  1.26.4\npython: 3.11.9 (main)\ndevice info: {device}-1, 1 local\n"


@pytest.fixture
def explain(tmp_path, capsys):
    def run(text, *options):
        (tmp_path / "report.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        code = main(["explain", str(tmp_path / "report.txt"), "--json", *map(str, options)])
        document = json.loads(capsys.readouterr().out)
        assert code == any(finding["severity"] == "error" for finding in document["findings"])
        assert not any(finding["fixable"] for finding in document["findings"])
        return document

    return run


def faults(document):
    return [finding["id"] for finding in document["findings"] if finding["severity"] != "note"]


def export(specs):
    return "dependencies:\n  - python=3.11.9=h955ad1f_0\n  - pip:\n" + "".join(f"    - {s}\n" for s in specs.split())


@pytest.mark.parametrize("listed", [pip_list, grepped, freeze, conda_list, export])
def test_each_kind_of_list_meets_the_rules(explain, listed):
    assert faults(explain(listed(SKEWED))) == ["version-skew", "dependency-too-new"]
    assert faults(explain(NOISE + listed(SKEWED) + NOISE)) == ["version-skew", "dependency-too-new"]
    sound = explain(listed(SOUND))
    assert faults(sound) == []
    assert "torch" in sound["judged"]


@pytest.mark.parametrize("form", ["crlf", "utf-16", "timestamps", "ranks", "quoted reply", "box", "forum", "json"])
def test_a_list_is_read_however_it_was_wrapped(explain, form):
    assert faults(explain(FORMS[form](f"It fails.\n{pip_list(SKEWED)}Thanks"))) == [
        "version-skew",
        "dependency-too-new",
    ]


def test_a_long_list_is_read_across_blocks(explain):
    others = " ".join(f"package-{number}==1.{number}" for number in range(3000))
    text = "a step went well\n" * (BLOCK_SIZE // 18) + pip_list(f"numpy==2.0.2 {others} torch==2.2.2")
    document = explain(text)
    assert faults(document) == ["dependency-too-new"]
    assert sum(name.startswith("package-") for name in document["not_judged"]) == 3000


def test_a_later_list_replaces_an_earlier_one(explain):
    assert faults(explain(f"Before:\n{pip_list(SKEWED)}After:\n{pip_list('torch==2.4.1')}")) == []


def test_a_wheels_address_gives_its_version(explain):
    text = "torch @ https://example.org/torch-2.2.2%2Bcu121-cp311-cp311-linux_x86_64.whl\nnumpy==2.0.2\n"
    assert faults(explain(text)) == ["dependency-too-new"]


def test_a_table_of_other_numbers_is_no_list(explain):
    assert explain("loss 0.25\naccuracy 0.91\ngpu_memory 10.5\nversion: 1.2\n") == {"schema": 1, "findings": []}


def test_nvidia_smi_alone_is_a_host_and_no_fault(explain):
    document = explain(smi_table("470.82.01", "11.4", "Tesla K80"))
    assert document["findings"] == []
    assert (document["host"]["driver"], document["host"]["gpus"][0]["capability"]) == ("470.82.01", "3.7")


def test_the_options_add_to_the_texts_host_and_replace_it(explain, tmp_path):
    (tmp_path / "smi.txt").write_text(smi_table("470.82.01", "11.4", "Tesla T4"))
    text = pip_list(SOUND) + AMPERE
    assert faults(explain(text)) == []
    assert faults(explain(text, "--gpu", "RTX 5090")) == ["gpu-too-new"]
    assert faults(explain(text, "--driver", "470.82.01")) == ["driver-too-old"]
    assert faults(explain(pip_list(SOUND), "--host", tmp_path / "smi.txt")) == ["driver-too-old"]


def test_this_machine_is_not_measured_for_a_paste(explain, stand_in_driver):
    stand_in_driver("470.82.01", cuda="11.4")
    assert faults(explain(pip_list(SOUND))) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (collect_env("2.4.1+cu121", "12.1", "GPU 0: NVIDIA GeForce RTX 5080", "575.57.08"), ["gpu-too-new"]),
        (collect_env("2.4.1", "11.8", "\nGPU 0: Tesla T4\nGPU 1: Tesla T4", "470.82.01"), []),
        (collect_env("2.4.1", "12.4", "\nGPU 0: Tesla T4\nGPU 1: Tesla T4", "470.82.01"), ["driver-too-old"]),
        (collect_env("2.4.1", "None", "GPU 0: NVIDIA L4", "550.78"), ["cpu-build"]),
        (collect_env("2.4.1+cu121", "12.1", rows=["[pip3] torchaudio==2.1.0"]), ["version-skew"]),
        (collect_env("2.4.1", "12.1", rows=["[pip3] torch==2.4.1", "[conda] pytorch 2.4.1 py3.11_cuda12.1_cudnn9.1.0_0 pytorch"]), []),
        (collect_env("2.4.1+cu121", "12.1", rows=["[conda] pytorch 1.12.1 py3.9_cpu_0 pytorch"]), []),
        (collect_env("2.4.1+cu121", "12.1", "GPU 0: NVIDIA L4", "470.82.01").replace(": ", "   : "), ["driver-too-old"]),
        (jax_info("0.4.35", "0.4.30", "NVIDIA A100-SXM4-40GB") + AMPERE, ["version-skew"]),
        (jax_info("0.4.30", "0.4.30", "NVIDIA A100-SXM4-40GB") + AMPERE, []),
        (jax_info("0.4.30", "0.4.30", "cpu") + AMPERE, ["cpu-build"]),
    ],
    ids=range(11),
)  # fmt: skip
def test_a_frameworks_own_report_meets_the_rules(explain, text, expected):
    assert faults(explain(text)) == expected


@pytest.mark.parametrize(
    ("line", "paste", "expected"),
    [
        (NO_IMAGE, smi_table("535.104.05", "12.2", "NVIDIA GeForce GTX 1070"), "gpu-too-old"),
        (NO_IMAGE, smi_table("580.95.05", "13.0", "NVIDIA GeForce RTX 5070"), "gpu-too-new"),
        (NO_IMAGE, freeze("torch==1.10.0 numpy==1.21.6") + AMPERE, "gpu-too-new"),
        (NO_GPU, freeze("torch==2.4.1+cpu"), "cpu-build"),
        (NO_GPU, freeze("torch==2.4.1+cu121"), "no-driver"),
        (NO_GPU, freeze("torch==2.4.1+cu121") + smi_table("470.82.01", "11.4", "Tesla T4"), "driver-too-old"),
        (NO_GPU, freeze("torch==2.4.1+cu121") + AMPERE, "gpus-hidden"),
        ("OSError: libcublas.so.12: cannot open shared object file\n", pip_list("nvidia-cublas-cu12==12.4.5.8"), "library-not-on-path"),
        ("OSError: libcublas.so.12: cannot open shared object file\n", pip_list("nvidia-cublas-cu11==11.11.3.6"), "library-missing"),
        ("DNN library is not found.\n", conda_list("tensorflow==2.10.1 numpy==1.23.5", "cudatoolkit 11.2.2 h0_1 conda-forge", "cudnn 7.6.5.32 h0_1 conda-forge"), "cudnn-version-mismatch"),
    ],
    ids=range(10),
)  # fmt: skip
def test_the_paste_settles_an_ambiguous_line(explain, line, paste, expected):
    assert explain(line + paste)["findings"][0]["id"] == explain(paste + line)["findings"][0]["id"] == expected


def test_the_logs_own_error_comes_before_an_unrelated_fault_of_the_list(explain):
    document = explain(pip_list(SKEWED) + "libdevice not found at ./libdevice.10.bc")
    assert faults(document) == ["libdevice-not-found", "version-skew", "dependency-too-new"]


def test_a_list_can_not_prove_that_a_library_is_missing(explain):
    assert faults(explain(grepped("tensorflow==2.17.0"))) == []
    assert {finding["severity"] for finding in explain(pip_list("tensorflow==2.17.0"))["findings"]} == {"warning"}


def test_a_build_that_may_be_condas_is_not_judged_as_pypis(explain):
    text = f"mkl-service==2.4.0\ntorch==1.10.0\n{AMPERE}"
    assert [(each["id"], each["severity"]) for each in explain(text)["findings"]] == [("gpu-too-new", "warning")]


def test_the_commands_replace_the_build_and_do_not_undo_each_other(explain):
    (cpu,) = explain(collect_env("2.4.1+cpu", "None", "GPU 0: NVIDIA L4", "550.78"))["findings"]
    assert cpu["remedy"] == "Run: pip uninstall torch\nThen run: pip install torch==2.4.1"
    windows = collect_env("2.4.1+cpu", "None", "GPU 0: NVIDIA L4", "560.94", system="Microsoft Windows 11 Pro")
    assert "torch==2.4.1+cu1" in explain(windows)["findings"][0]["remedy"]
    first, second = explain(freeze("torch==2.4.1 torchvision==0.21.0"), "--gpu", "12.0")["findings"]
    assert "torchvision" in first["remedy"]
    assert second["remedy"] == "The command for gpu-too-new cures this too."
    (twins,) = explain(freeze("torch==2.4.1 onnxruntime==1.20.1 onnxruntime-gpu==1.20.1"))["findings"]
    assert twins["remedy"].endswith("onnxruntime\nThen run: pip install onnxruntime-gpu==1.20.1")


def test_pins_is_advised_for_the_pastes_host(explain):
    remedy = explain(f"site-packages/torch/a.py\n{NO_IMAGE}{AMPERE}")["findings"][0]["remedy"]
    assert remedy.endswith("gpu-env pins torch --driver 535.104.05 --gpu 8.0")
