"""`pins`, `check` and `check -f` agree on which builds run on which GPUs, platforms and indexes."""

import pytest

from conda_gpu_env.cures import InstallPackages
from conda_gpu_env.host.model import Gpu, Host
from conda_gpu_env.pins.demands import read_demands
from conda_gpu_env.pins.shortlist import NoPins
from conda_gpu_env.pins.specs import pins_for
from conda_gpu_env.rules.machine import machine_of, with_assumptions
from conda_gpu_env.table import Architectures
from conda_gpu_env.table.fit import gpu_fit
from tests.checks.cases import jax_on_wheels
from tests.support.checking import findings_in, host_with
from tests.support.pins import TABLE, environment, errors_of, findings_of, fixed, machine
from tests.support.prefixes import Prefix, torch25, write

RTX_5090 = machine("580.95.05", "RTX 5090")
PUBLISHED = ["sm_60", "sm_70", "sm_80", "sm_89", "compute_90"]


def pins(where, *specs):
    return pins_for(TABLE, read_demands(specs), where)


def tensorflow(path, version, capabilities=PUBLISHED):
    prefix = Prefix(path, version="3.12").tensorflow(version, "12.5", "9").wheels("12.9", "9.10.2").nvcc_wheel("12.9")
    info = {"is_cuda_build": True, "cuda_version": "12.5", "cudnn_version": "9"}
    info["cuda_compute_capabilities"] = capabilities
    write(prefix.site / "tensorflow/python/platform/build_info.py", f"build_info = dict({list(info.items())})")
    return prefix


def fit_findings(prefix, host):
    return [finding for finding in findings_in(prefix, host) if finding.id.startswith(("gpu-", "driver-"))]


@pytest.mark.parametrize("gpu", ["RTX 5090", "B200"])
@pytest.mark.parametrize(("version", "runs"), [("2.18.1", False), ("2.20.0", False), ("2.21.0", True)])
def test_tensorflow_runs_on_blackwell_from_2_21(tmp_path, gpu, version, runs):
    where, expected = machine("580.95.05", gpu), [] if runs else ["gpu-too-new"]
    text = environment(["python=3.12"], [f"tensorflow[and-cuda]=={version}", "numpy<2.6"])
    assert errors_of(text, where) == expected
    findings = fit_findings(tensorflow(tmp_path, version), host_with(TABLE.capability(gpu)))
    assert [finding.id for finding in findings if finding.severity == "error"] == expected
    if runs:
        assert pins(where, f"tensorflow=={version}").frameworks == {"tensorflow": version}
    else:
        with pytest.raises(NoPins, match=r"ask for tensorflow=2\.21\.0"):
            pins(where, f"tensorflow=={version}")


def test_a_tensorflow_that_blackwell_refuses_is_moved_to_the_first_that_runs(tmp_path):
    assert "[and-cuda]==2.21.0" in fixed(environment(["python=3.12"], ["tensorflow[and-cuda]==2.20.0"]), RTX_5090)
    [finding] = fit_findings(tensorflow(tmp_path, "2.20.0"), host_with((12, 0)))
    install = next(cure for cure in finding.cures if isinstance(cure, InstallPackages))
    assert install.specs[0] == "tensorflow[and-cuda]==2.21.0"


def test_pins_says_so_where_no_tensorflow_for_that_python_runs_on_blackwell():
    with pytest.raises(NoPins, match=r"python=3\.9"):
        pins(RTX_5090, "tensorflow", "python=3.9")


def test_ptx_for_one_generation_still_serves_it_and_a_rebuild_is_believed(tmp_path):
    assert fit_findings(tensorflow(tmp_path / "published", "2.20.0"), host_with((9, 0))) == []
    assert fit_findings(tensorflow(tmp_path / "rebuilt", "2.20.0", ["sm_90", "compute_120"]), host_with((12, 0))) == []


def test_pins_refuses_a_toolkit_whose_ptxas_does_not_know_the_gpu():
    with pytest.raises(NoPins, match=r"no CUDA before 12\.8"):
        pins(RTX_5090, "conda-forge::jax=0.5.0", "cuda=12.6")


@pytest.mark.parametrize(
    ("conda", "pip"),
    [
        ([], ["tensorflow[and-cuda]==2.21.0", "nvidia-cuda-nvcc-cu12==12.5.82"]),
        (["cuda-toolkit=12.5", "cudnn=9.10"], ["tensorflow==2.21.0"]),
        (["jaxlib=0.5.0=cuda*", "cuda-version=12.6"], []),
    ],
)
def test_a_pinned_ptxas_must_know_the_gpu(conda, pip):
    text = environment(["python=3.12", *conda], [*pip, "numpy<2.6"])
    assert errors_of(text, machine("580.95.05", "H100")) == []
    assert errors_of(text, RTX_5090) == ["ptxas-too-old"]
    assert errors_of(fixed(text, RTX_5090), RTX_5090) == []


@pytest.mark.parametrize(
    "lines",
    [
        ["cu128", "torch==2.11.0+cu128", "nvidia-cudnn-cu12==9.19.0.56"],
        # These wheels bundle their libraries, so the cuDNN is someone else's.
        ["cu117", "torch==2.0.1+cu117", "nvidia-cudnn-cu11==8.6.0.163", "numpy<2"],
        ["cu118", "torch==2.1.2+cu118", "nvidia-cudnn-cu11==8.9.6.50", "numpy<2"],
        ["cu121", "torch==2.1.2", "nvidia-cudnn-cu12==8.9.7.29", "numpy<2"],
        *(["cu129", f"torch=={version}+cu129"] for version in ("2.9.1", "2.10.0", "2.11.0", "2.13.0")),
    ],
    ids=lambda lines: lines[1],
)
def test_a_right_freeze_from_pytorchs_index_is_left_alone(lines):
    variant, *requirements = lines
    text = "\n".join([f"--extra-index-url https://download.pytorch.org/whl/{variant}", *requirements, ""])
    assert findings_of(text, machine("580.95.05"), "requirements.txt") == []


def test_pypis_wheel_of_the_same_release_does_pin_its_cudnn():
    text = "torch==2.1.2\nnvidia-cudnn-cu12==8.9.7.29\nnumpy<2\n"
    assert errors_of(text, machine(), "requirements.txt") == ["cudnn-version-mismatch"]


def test_a_companion_is_not_fetched_from_a_neighbouring_variants_index(tmp_path):
    prefix = Prefix(tmp_path).torch("2.14.0", "12.9").wheels("12.9", "9.1.0")
    prefix.distribution("torchvision", "0.20.1", ["torch==2.5.1"])
    [finding] = findings_in(prefix)
    assert (finding.id, finding.cures) == ("version-skew", ())


@pytest.mark.parametrize(
    ("platform", "gpu", "spec", "chosen"),
    [
        ("linux-aarch64", "GB200", "torch=2.9", "torch==2.9.1+cu128"),
        ("linux-aarch64", "GB200", "torch=2.7", "torch==2.7.1+cu128"),
        ("win-64", "GTX 1080", "torch==2.7.1+cu128", "torch==2.7.1+cu128"),
        ("linux-64", "GTX 1080", "torch==2.7.1+cu128", None),
        ("linux-aarch64", "T4", "torch==2.10.0+cu126", None),
        ("linux-64", "T4", "torch==2.10.0+cu126", "torch==2.10.0+cu126"),
    ],
)
def test_each_platform_has_its_own_architectures(platform, gpu, spec, chosen):
    where = machine("570.124.06", gpu, platform=platform)
    if chosen:
        assert pins(where, spec, "cuda<12.9").pip[0] == chosen
    else:
        with pytest.raises(NoPins, match="none that runs"):
            pins(where, spec)


@pytest.mark.parametrize(
    ("built", "cuda", "gpu", "runs"),
    [
        ("8.0", (13, 0), (8, 7), False),
        ("8.6", (12, 6), (8, 7), False),
        ("8.0", (13, 2), (8, 7), True),
        ("8.7", (12, 6), (8, 7), True),
        ("8.7", (13, 2), (8, 9), False),
        ("5.0", (10, 2), (5, 3), False),
        ("6.1", (10, 2), (6, 2), False),
        ("7.0", (11, 4), (7, 2), False),
        ("7.2", (11, 4), (7, 5), False),
        ("10.0", (12, 8), (10, 1), False),
        ("10.1", (12, 8), (11, 0), True),
    ],
)
def test_a_jetson_shares_no_machine_code_with_other_cards(built, cuda, gpu, runs):
    assert (gpu_fit(TABLE, cuda, Architectures.parse([built]), gpu) == "binary") is runs


def test_pytorch_for_orin_is_the_cuda_13_2_build():
    orin = machine("595.45.04", "Orin (nvgpu)", platform="linux-aarch64")
    assert pins(orin, "torch=2.14").pip[0].endswith("+cu132")
    assert errors_of("torch==2.14.1\n", orin, "requirements.txt") == ["gpu-too-new"]


def test_on_a_jetson_only_a_builds_own_files_make_an_error(tmp_path):
    orin = host_with((8, 7))
    assert [finding.severity for finding in fit_findings(torch25(tmp_path / "torch"), orin)] == ["error"]
    assert [finding.severity for finding in fit_findings(jax_on_wheels(tmp_path / "jax"), orin)] == ["warning"]


def test_a_driver_that_states_only_its_cuda_still_limits_the_builds(tmp_path):
    jetpack_5 = Host("ok", None, (11, 4), (Gpu("Orin", (8, 7)),))
    [finding] = fit_findings(Prefix(tmp_path).torch(architectures=["87"]).wheels("12.4", "9.1.0"), jetpack_5)
    assert "needs a driver for CUDA 12, and this one is for CUDA 11.4" in finding.summary
    where, assumed = with_assumptions(TABLE, machine_of(TABLE, jetpack_5, "linux-aarch64"))
    assert assumed == []
    assert pins(where, "cupy").pip[0].startswith("cupy-cuda11x")


@pytest.mark.parametrize(
    ("version", "cuda", "cudnn", "gpus", "refused"),
    [
        ("0.6.2", "12.9", "9.8.0", 2, True),
        ("0.6.2", "12.9", "9.8.0", 1, False),
        ("0.6.2", "12.8", "9.8.0", 2, False),
        ("0.6.2", "12.9", "9.10.2", 2, False),
        ("0.6.1", "12.9", "9.8.0", 2, False),
    ],
)
def test_jax_wants_a_later_cudnn_on_several_gpus(tmp_path, version, cuda, cudnn, gpus, refused):
    expected = ["cudnn-version-mismatch"] if refused else []
    prefix = Prefix(tmp_path).jax(version, cudnn="9.8").wheels(cuda, cudnn).nvcc_wheel(cuda)
    findings = findings_in(prefix, host_with(*[(8, 0)] * gpus))
    assert [finding.id for finding in findings] == expected
    assert all(finding.cures[0].specs[0].startswith("nvidia-cudnn-cu12>=9.10.1,") for finding in findings)

    where = machine("580.95.05", *["A100"] * gpus)
    lines = [f"jax[cuda12]=={version}", f"nvidia-cublas-cu12=={cuda}.*", f"nvidia-cudnn-cu12=={cudnn}.*"]
    text = environment(["python=3.12"], lines)
    assert errors_of(text, where) == expected
    assert errors_of(fixed(text, where), where) == []


def test_pins_keeps_jax_on_several_gpus_from_that_cudnn():
    assert pins(machine("580.95.05", "A100"), "jax==0.6.2", "cudnn=9.8").cudnn.startswith("9.8.")
    with pytest.raises(NoPins, match=r"9\.10\.1"):
        pins(machine("580.95.05", "A100", "A100"), "jax==0.6.2", "cudnn=9.8")


def test_conda_forges_pytorch_2_8_serves_a_v100():
    assert pins(machine("580.95.05", "V100"), "conda-forge::pytorch=2.8").frameworks == {"torch": "2.8.0"}
