import itertools

import pytest
from conda.models.match_spec import MatchSpec
from packaging.requirements import Requirement
from ruamel.yaml import YAML

from conda_gpu_env.activation.reading.versions import numbers
from conda_gpu_env.cli.main import main
from conda_gpu_env.pins.demands import read_demands
from conda_gpu_env.pins.shortlist import NoPins
from conda_gpu_env.pins.specs import pins_for
from conda_gpu_env.rules.replacement import replacement_for
from conda_gpu_env.table.versions import pair
from tests.support.checking import run_json
from tests.support.dated_table import DATED_TABLE as TABLE
from tests.support.pins import host, machine

pytestmark = pytest.mark.usefixtures("dated_table")

AMPERE = ("--driver", "535.104.05", "--gpu", "RTX 3090")
CU126 = "https://download.pytorch.org/whl/cu126"


def choose(specs, *where, **settings):
    return pins_for(TABLE, read_demands(specs.split()), machine(*where, **settings))


def test_pytorch_on_arm_with_a_cuda_12_driver():
    assert choose("torch", "550.54.15", "GH200", platform="linux-aarch64").pip[0].endswith("+cu126")


def test_pytorch_on_a_gtx_1080_keeps_pascal_kernels(capsys):
    code, pins = run_json(capsys, "pins", "pytorch", "--driver", "535", "--gpu", "GTX 1080")
    build = TABLE.build("torch", pins["frameworks"]["torch"], pair(pins["cuda"]))
    assert code == 0
    assert build.cuda[0] == 12 and (6, 0) in build.architectures.binary
    assert (pins["pip"], pins["pip_options"]) == (["torch==2.14.1+cu126"], [f"--extra-index-url {CU126}"])
    assert any("GTX 1080" in reason for reason in pins["reasons"])


def test_jax_on_a_v100_gets_cudnn_below_9_11():
    pins = choose("jax", "580.95.05", "V100")
    assert (9, 10, 1) <= numbers(pins.cudnn) < (9, 11)
    assert f"nvidia-cudnn-cu12=={pins.cudnn}" in pins.pip
    assert numbers(choose("jax", "580.95.05", "T4").cudnn) > (9, 11)


def test_tensorflow_2_11_gets_all_that_its_metadata_omits():
    pins = choose("tensorflow=2.11")
    assert pins.conda == ["python=3.10", "cudatoolkit=11.2", "cudnn=8.1", "pip"]
    assert pins.pip == ["tensorflow==2.11.1", "nvidia-cuda-nvcc-cu11==11.8.89", "numpy<2"]
    assert choose("tensorflow=2.11", "535", "H100").conda[1:3] == ["cudatoolkit=11.8", "cudnn=8.9"]


@pytest.mark.parametrize(
    ("specs", "chosen"),
    [
        ("jax<=0.4.35", "jax[cuda12]==0.4.34"),
        ("tensorflow<2.15.0.post1", "tensorflow==2.14.1"),
        ("tensorflow=2.14 python=3.11", "tensorflow==2.14.1"),  # without the extra that can't be installed
        ("tensorflow<=2.16.1", "tensorflow[and-cuda]==2.16.1"),  # the hooks cure this one
    ],
)
def test_a_fault_that_the_hooks_do_not_cure_is_passed_over(specs, chosen):
    assert choose(specs).pip[0] == chosen


def test_no_ceiling_lands_on_an_uncured_fault():
    uncured = [row for _, row in TABLE.rows_of("faults") if row["hooks_cure"] == "no"]
    for row, python in itertools.product(uncured, ("3.10", "3.11")):
        pins = choose(f"{row['framework']}<={row['last']} python={python}")
        for fault in TABLE.faults(row["framework"], pins.frameworks[row["framework"]]):
            assert fault.hooks_cure or (fault.extra and fault.extra not in pins.pip[0])


def test_a_k80_is_refused_the_newest_pytorch_and_told_the_last_that_served_it(capsys):
    newest = TABLE.releases_of("torch")[-1].version
    code, answer = run_json(capsys, "pins", f"torch={newest}", "--driver", "470.82.01", "--gpu", "K80")
    (finding,) = answer["findings"]
    assert (code, finding["id"]) == (1, "gpu-too-old")
    assert answer["collision"] == [f"torch={newest}", "the K80 (capability 3.7)"]
    assert finding["remedy"].startswith("The last release that fits is PyTorch 2.3.1 for CUDA 11.8")
    assert choose("torch", "470.82.01", "K80").pip == ["torch==2.3.1+cu118"]


@pytest.mark.parametrize(
    ("specs", "demands", "way_out"),
    [
        ("tf=2.11 python=3.12", ("tf=2.11", "python=3.12"), "tensorflow=2.16.2"),
        ("tf=2.11 torch=2.5", ("tf=2.11", "torch=2.5"), "torch=2.3.1"),
        ("tf=2.11 numpy>=2", ("tf=2.11", "numpy>=2"), "tensorflow=2.18.1"),
        ("jax[cuda13]", ("jax[cuda13]", "driver 535.104.05"), "JAX 0.12.1 for CUDA 12.9"),
        ("jax==0.4.35", ("jax==0.4.35", "a known fault"), "jax=0.4.38"),
        ("torch>=9", ("torch>=9", "the table"), "torch=2.14.1"),
        ("torch=1.4", ("torch=1.4", "the table"), "torch=1.7.1"),
        ("torch cuda=13", ("cuda=13", "driver 535.104.05"), "Leave out cuda=13: PyTorch 2.14.1 for CUDA 12.6"),
        ("torch cuda=12.2", ("torch", "cuda=12.2"), "Leave out cuda=12.2"),
        ("torch=2.5 torchvision=0.15", ("torch=2.5", "torchvision=0.15"), "torch=2.0.1"),
    ],
)
def test_a_refusal_names_two_demands_and_a_way_out(specs, demands, way_out):
    with pytest.raises(NoPins) as refusal:
        choose(specs)
    assert refusal.value.demands == demands
    assert way_out in refusal.value.way_out


def test_several_frameworks_share_one_cuda_in_any_order():
    answers = [choose(" ".join(order), "580.95.05") for order in itertools.permutations(["tf", "jax", "torch"])]
    assert all(answer == answers[0] for answer in answers)
    assert answers[0].pip == ["tensorflow==2.22.0", "torch==2.14.1+cu126", "jax[cuda12]==0.12.1", "numpy<2.6"]
    assert choose("jax torch", "580.95.05").pip == ["torch==2.16.0", "jax[cuda13]==0.12.1"]


def test_every_gpu_of_a_host_must_be_served():
    assert choose("torch", "580.95.05", "V100", "RTX 5090").pip == ["torch==2.10.0"]


@pytest.mark.parametrize("typed", ["TF=2.11", "tensorflow==2.11.*", "tensorflow 2.11", "Tensorflow_GPU~=2.11.0"])
def test_specs_as_people_type_them(typed):
    assert pins_for(TABLE, read_demands([typed]), machine()).frameworks == {"tensorflow": "2.11.1"}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["torch", "python", "3.10"], "torch python=3.10"),
        (["torch2.4", "python3.10", "cu118"], "torch=2.4 python=3.10 cuda=11.8"),
        (["tf-2.11", "py39", "cuda11.8"], "tf=2.11 python=3.9 cuda=11.8"),
        (["torch>=2.1,<2.5,torchvision", "torchaudio,"], "torch>=2.1,<2.5 torchvision torchaudio"),
        (["torch torchvision"], "torch torchvision"),
        (["ort[cuda, cudnn]"], "ort"),
        (["torch=latest"], "torch"),
        (["tensorflow=2.x"], "tensorflow"),
        (["jax-cuda12-plugin==0.6.2"], "jax[cuda12]==0.6.2"),
    ],
)
def test_specs_run_together_or_split_apart(typed, meant):
    pins, expected = pins_for(TABLE, read_demands(typed), machine()), choose(meant)
    assert (pins.conda, pins.pip) == (expected.conda, expected.pip)


def test_other_packages_go_to_the_installer_that_has_them():
    pins = choose("torch=2.5 cuda-nvcc pip tf2onnx")
    assert pins.conda == ["python=3.13", "cuda-version=12.4", "cuda-nvcc", "pip"]
    assert pins.pip == ["torch==2.5.1", "tf2onnx"]
    assert pins.reasons[-1] == "Passed on to pip unchecked: tf2onnx."


def test_conda_forges_jaxlib_comes_with_jax():
    assert choose("conda-forge::jax=0.7.2").conda[1:3] == ["jaxlib=0.7.2=*cuda129*", "jax"]


def test_a_driver_too_old_for_everything_is_told_the_least_upgrade():
    with pytest.raises(NoPins) as refusal:
        choose("torch", "470.82.01", "RTX 5090")
    assert refusal.value.way_out == "Upgrade the driver to 525.60.13 or later."


def test_reasons_name_what_stopped_the_next_release():
    assert "PyTorch 2.4.0 for CUDA 11.8 needs cudnn 9.1.0.70, and TensorFlow 2.10.1 needs cudnn>=8.1,<9." in (
        choose("tf=2.10 torch").reasons
    )


def test_companions_variants_and_other_packages():
    pins = choose("torch==2.5.1+cu118 torchaudio pandas=2.2 bioconda::samtools python==3.10")
    assert pins.pip == ["torch==2.5.1+cu118", "torchaudio==2.5.1+cu118", "pandas==2.2.*"]
    assert pins.conda == ["python=3.10", "bioconda::samtools", "pip"]


def test_conda_forge_builds_on_request():
    pins = choose("conda-forge::pytorch=2.10", "580.95.05", "V100")
    assert (pins.conda[1:], pins.pip) == (["pytorch=2.10.0=*cuda129*", "cuda-version=12.9", "cudnn=9.10.2.21"], [])


def test_platforms():
    assert choose("tensorflow", platform="win-64").frameworks == {"tensorflow": "2.10.1"}
    assert choose("torch=2.5", platform="win-64").pip == ["torch==2.5.1+cu121"]
    with pytest.raises(NoPins, match="platform win-64"):
        choose("jax", platform="win-64")


def test_without_a_gpu_it_says_what_it_assumed(capsys):
    code, pins = run_json(capsys, "pins", "jax", "--driver", "535")
    assert code == 0 and "capability 8.0 is assumed; give yours with --gpu" in pins["reasons"][0]
    assert main(["pins", "jax", "--driver", "535", "--require-gpu"]) == 2


@pytest.mark.parametrize(
    ("specs", "message"),
    [
        (["tensorflw"], "did you mean tensorflow?"),
        (["3.10", "torch"], "python=3.10"),
        (["torch=2.4", "torch=2.5"], "rule each other out"),
        (["jax[cpu]"], "not for an NVIDIA GPU"),
        (["pytorch", "cpuonly"], "not for an NVIDIA GPU"),
        (["torch>=>2"], "not a version constraint"),
        (["torch; rm x"], "is not a spec"),
        (["torch==2.5.1+cpu"], "not a CUDA build"),
    ],
)
def test_bad_specs(capsys, specs, message):
    assert main(["pins", *specs, *AMPERE]) == 2
    assert message in capsys.readouterr().err


def test_installers_read_each_format(capsys):
    def lines(form):
        assert main(["pins", "tf=2.11", "torch", "--format", form, *AMPERE]) == 0
        return [line for line in capsys.readouterr().out.splitlines() if not line.startswith("#")]

    *conda, pip = YAML(typ="safe").load("\n".join(lines("yaml")))["dependencies"]
    assert [MatchSpec(line).name for line in lines("pinned")] == ["python", "cudatoolkit", "cudnn"]
    assert conda == [*lines("pinned"), "pip"]
    assert pip["pip"] == lines("requirements")
    assert pip["pip"][0] == "--extra-index-url https://download.pytorch.org/whl/cu118"
    assert [Requirement(line).name for line in pip["pip"][1:3]] == ["tensorflow", "torch"]


@pytest.fixture
def pinned(tmp_path):
    (tmp_path / "conda-meta").mkdir()
    return tmp_path / "conda-meta/pinned"


def test_write_keeps_the_users_lines_and_replaces_its_own(tmp_path, pinned, capsys):
    from conda.core.prefix_data import PrefixData

    pinned.write_bytes(b"# mine\r\nscipy 1.10.*\r\npython=3.9")
    assert main(["pins", "tf=2.11", "--write", "-p", str(tmp_path), *AMPERE]) == 0
    notes = capsys.readouterr().err
    assert "'python=3.9' stays" in notes and "do not bind pip" in notes
    assert {"scipy", "cudatoolkit"} < {spec.name for spec in PrefixData(tmp_path).get_pinned_specs()}

    pinned.write_bytes(pinned.read_bytes() + b"zlib 1.2.*\r\n")
    assert main(["pins", "tf=2.16", "--write", "-p", str(tmp_path), *AMPERE]) == 0
    kept = [line for line in pinned.read_bytes().split(b"\r\n") if b"conda-gpu-env" not in line]
    assert kept == [b"# mine", b"scipy 1.10.*", b"python=3.9", b"python=3.9", b"zlib 1.2.*", b""]
    assert (tmp_path / "etc/gpu-env/constraints.txt").read_text().splitlines()[1:-1] == ["tensorflow==2.16.2"]


@pytest.mark.parametrize(("typed", "python", "torch"), [([], "3.9", "2.8.0"), (["python=3.12"], "3.12", "2.14.1")])
def test_write_keeps_to_the_installed_python(tmp_path, pinned, capsys, typed, python, torch):
    (tmp_path / "conda-meta/python-3.9.18-h0_0.json").write_text("{}")
    _, answer = run_json(capsys, "pins", "torch", *typed, "--write", "-p", tmp_path, *AMPERE)
    assert (answer["python"], answer["frameworks"]) == (python, {"torch": torch})
    assert f"python={python}" in pinned.read_text().splitlines()


@pytest.mark.parametrize(
    ("text", "flags", "code"),
    [
        ("a=1\n", ["--dry-run"], 0),
        ("# <<< conda-gpu-env pins <<<\na=1\n", [], 2),
        ("# >>> conda-gpu-env pins, format 2 >>>\n# <<< conda-gpu-env pins <<<\n", [], 2),
    ],
)
def test_write_leaves_the_file_alone(tmp_path, pinned, text, flags, code):
    pinned.write_text(text)
    assert main(["pins", "jax", "--write", "-p", str(tmp_path), *flags, *AMPERE]) == code
    assert pinned.read_text() == text and not (tmp_path / "etc").exists()


def test_a_replacement_is_another_variant_before_it_is_another_version():
    pascal = replacement_for(TABLE, "torch", "2.14.1", "pypi", "3.11", host("535", "GTX 1080"), ["torchvision"])
    assert (pascal.specs, pascal.index_url) == (("torch==2.14.1+cu126", "torchvision==0.29.1+cu126"), CU126)
    assert replacement_for(TABLE, "torch", "2.16.0", "pypi", "3.12", host()).specs == ("torch==2.14.1+cu126",)
    volta = replacement_for(TABLE, "jax", "0.10.2", "pypi", "3.11", host("580", "V100"))
    assert volta.specs == ("jax[cuda12]==0.10.2", "nvidia-cudnn-cu12>=9.8,!=9.10.0.*,<9.11")
    assert replacement_for(TABLE, "torch", "2.9.0", "pypi", "3.13", host("470.82", "K80")) is None
