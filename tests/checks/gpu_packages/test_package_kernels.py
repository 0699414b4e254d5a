"""A package's kernels, its CUDA and its NVRTC, held to the GPUs and the driver."""

import pytest

from conda_gpu_env.cures import InstallPackages
from conda_gpu_env.host.model import Host
from tests.support.checking import findings_in, host_with
from tests.support.gpu_packages import calling, conda_package, core, extension, kinds, pytorch, wheel
from tests.support.kernels import LTO_IR, container, entry, with_containers, with_kernels
from tests.support.prefixes import Prefix, library

CUDA_11_8_DRIVER = "520.61.05"
CUDA_12_2_DRIVER = "535.104.05"
CUDA_12_4_DRIVER = "550.54.15"
H100 = (9, 0)
TOO_NEW = [("gpu-too-new", "error")]


@pytest.mark.parametrize(
    ("binaries", "ptx", "capability", "fault"),
    [
        (["80"], [], (8, 0), None),
        (["80"], [], (8, 9), None),
        (["80"], [], (9, 0), "gpu-too-new"),
        (["80"], [], (7, 5), "gpu-too-old"),
        (["86"], [], (8, 0), "gpu-too-old"),
        (["80"], ["80:8.4"], (12, 0), None),
        (["80"], ["80:8.4"], (7, 5), "gpu-too-old"),
        ([], ["80:8.4"], (9, 0), None),
        (["90a"], [], (9, 0), None),
        (["80", "90a"], ["90a:8.4"], (10, 0), "gpu-too-new"),
        (["80", "100a"], [], (10, 3), "gpu-too-new"),
        (["100f"], [], (10, 3), None),
        (["100f"], ["100f:8.8"], (12, 0), "gpu-too-new"),
        (["103f"], [], (10, 0), "gpu-too-old"),
    ],
)
def test_which_gpus_the_targets_serve(tmp_path, binaries, ptx, capability, fault):
    prefix = Prefix(tmp_path)
    findings = findings_in(wheel(prefix, core(prefix, binaries, ptx)), host_with(capability))
    assert kinds(findings) == ([(fault, "error")] if fault else [])


@pytest.mark.parametrize("install", [wheel, conda_package])
def test_the_finding_names_the_package_the_binary_and_the_gpu(tmp_path, install):
    prefix = Prefix(tmp_path)
    binary = core(prefix, ["70", "80"])
    [finding] = findings_in(install(prefix, binary), host_with(H100))
    assert finding.severity == "error"
    assert finding.summary == (
        "speedy 1.0, built for CUDA 12.4, has kernels for capabilities 7.0 to 8.0, "
        "and none that runs on the GPU 0 (capability 9.0)."
    )
    assert finding.evidence[0] == str(binary)


@pytest.mark.parametrize(("tag", "severity"), [("manylinux_2_28_x86_64", "note"), ("linux_x86_64", "error")])
def test_kernels_for_special_gpus_alone_are_optional_only_in_a_published_wheel(tmp_path, tag, severity):
    prefix = Prefix(tmp_path)
    [finding] = findings_in(wheel(prefix, core(prefix, ["90a"]), tag=tag))
    assert (finding.id, finding.severity, finding.cures) == ("gpu-too-old", severity, ())


def test_a_cuda_that_the_binary_does_not_show_is_not_made_up(tmp_path):
    prefix = Prefix(tmp_path)
    [finding] = findings_in(wheel(prefix, core(prefix, cuda="")), host_with(H100))
    assert finding.id == "gpu-too-new"
    assert "CUDA 0" not in finding.summary


def test_an_extension_is_held_to_a_gpu_that_its_pytorch_serves(tmp_path):
    prefix = pytorch(tmp_path)
    [finding] = findings_in(wheel(prefix, extension(prefix)), host_with(H100))
    assert finding.id == "gpu-too-new"
    assert finding.summary.startswith("speedy 1.0")


def test_a_gpu_that_pytorch_does_not_serve_either_is_reported_once(tmp_path):
    prefix = pytorch(tmp_path)
    [finding] = findings_in(wheel(prefix, extension(prefix)), host_with((12, 0)))
    assert finding.summary.startswith("PyTorch 2.5.1")


def test_one_unserved_gpu_of_two_is_a_warning_that_changes_no_package(tmp_path):
    prefix = Prefix(tmp_path)
    wheel(prefix, core(prefix))
    [finding] = findings_in(prefix, host_with((8, 0), (6, 1)))
    assert (finding.id, finding.severity, finding.cures) == ("gpu-too-old", "warning", ())
    assert findings_in(prefix, host_with((8, 0), (6, 1)), CUDA_VISIBLE_DEVICES="0") == []


def test_a_login_node_says_nothing_of_the_kernels(tmp_path):
    prefix = Prefix(tmp_path)
    findings = findings_in(wheel(prefix, core(prefix, ["35"])), Host("absent"))
    assert [finding.id for finding in findings] == ["no-driver"]


def test_a_library_for_one_architecture_says_nothing_of_other_gpus(tmp_path):
    prefix = Prefix(tmp_path)
    hopper = core(prefix, ["90a", "90a", "90a"], file="_hopper.so")
    assert findings_in(wheel(prefix, hopper, core(prefix))) == []


def test_a_container_that_a_sample_would_miss_serves_the_gpu(tmp_path):
    prefix = Prefix(tmp_path)
    containers = [container(ptx=["100:8.7"])] * 40
    containers[1] = container(["90"], cuda="12.8")
    wheel(prefix, with_containers(prefix.site / "speedy/_core.so", containers))
    assert findings_in(prefix, host_with(H100)) == []
    assert kinds(findings_in(prefix, host_with((8, 0)))) == [("gpu-too-old", "error")]


def test_code_of_an_unknown_kind_may_run_on_any_gpu(tmp_path):
    prefix = Prefix(tmp_path)
    containers = [container(["80"], cuda="12.4", others=[entry(LTO_IR, "80")])]
    wheel(prefix, with_containers(prefix.site / "speedy/_core.so", containers))
    assert findings_in(prefix, host_with(H100)) == []


def test_the_kernels_of_a_bundled_nvidia_library_are_not_the_packages(tmp_path):
    prefix = Prefix(tmp_path)
    bundled = with_kernels(prefix.site / "speedy.libs/libcublas-0123abcd.so.12", ["80", "90"], [])
    assert kinds(findings_in(wheel(prefix, core(prefix), bundled), host_with(H100))) == TOO_NEW


def test_optional_gpu_code_in_a_conda_package_gives_a_note_with_no_cure(tmp_path):
    prefix = Prefix(tmp_path)
    conda_package(prefix, core(prefix), build="h0_0", depends=["cuda-version >=12"])
    [finding] = findings_in(prefix, host_with(H100))
    assert (finding.id, finding.severity, finding.cures) == ("gpu-too-new", "note", ())


@pytest.mark.parametrize(
    ("isa", "capability", "driver", "expected"),
    [
        ("8.4", H100, CUDA_12_2_DRIVER, [("ptx-newer-than-driver", "error")]),
        ("8.4", H100, CUDA_12_4_DRIVER, []),
        ("8.2", H100, CUDA_12_2_DRIVER, []),
        ("8.4", (8, 0), CUDA_12_2_DRIVER, []),
    ],
)
def test_ptx_helps_only_if_the_driver_knows_its_isa(tmp_path, isa, capability, driver, expected):
    prefix = Prefix(tmp_path)
    wheel(prefix, core(prefix, ["80"], [f"80:{isa}"]))
    assert kinds(findings_in(prefix, host_with(capability, driver=driver))) == expected


def test_a_later_cuda_with_the_drivers_isa_is_no_fault(tmp_path):
    """CUDA 12.6 writes ISA 8.5, as 12.5 does."""
    prefix = Prefix(tmp_path)
    wheel(prefix, core(prefix, ["80"], ["80:8.5"], cuda="12.6"))
    assert findings_in(prefix, host_with(H100, driver="555.42.06")) == []


@pytest.mark.parametrize(
    ("cuda", "driver", "too_old"),
    [
        ("12.4", CUDA_11_8_DRIVER, True),
        ("13.0", CUDA_12_4_DRIVER, True),
        ("12.9", CUDA_12_2_DRIVER, False),
        ("11.8", CUDA_12_4_DRIVER, False),
        ("", CUDA_11_8_DRIVER, False),
    ],
)
def test_the_cuda_major_is_held_to_the_driver(tmp_path, cuda, driver, too_old):
    prefix = Prefix(tmp_path)
    findings = findings_in(wheel(prefix, core(prefix, cuda=cuda)), host_with(driver=driver))
    assert kinds(findings) == ([("driver-too-old", "error")] if too_old else [])


def compiling_at_run_time(prefix, *calls):
    """A plugin that links NVRTC and has no kernels, as OpenMM's does."""
    path = prefix.path / "lib/plugins/libSpeedyCUDA.so"
    return library(path, needed=["libnvrtc.so.12"], rpath="$ORIGIN/..", code=calling(*calls))


def test_an_nvrtc_that_is_newer_than_the_driver_is_replaced(tmp_path):
    prefix = Prefix(tmp_path).conda_cuda("12.9", only=["nvrtc"], tools=False)
    conda_package(prefix, compiling_at_run_time(prefix, "nvrtcGetPTX"))
    [finding] = findings_in(prefix, host_with(driver=CUDA_12_2_DRIVER))
    assert (finding.id, finding.severity) == ("ptx-newer-than-driver", "error")
    assert finding.summary.startswith("speedy 1.0 hands the driver PTX from NVRTC 12.9,")
    assert finding.cures == (InstallPackages("conda", ("cuda-nvrtc=12.2", "cuda-version=12.2")),)


@pytest.mark.parametrize(
    ("nvrtc", "calls"),
    [("12.2", ["nvrtcGetPTX"]), ("12.9", ["nvrtcGetPTX", "nvrtcGetCUBIN"]), ("12.9", ["nvrtcVersion"])],
)
def test_an_nvrtc_whose_ptx_the_driver_knows_or_never_sees_is_no_fault(tmp_path, nvrtc, calls):
    prefix = Prefix(tmp_path).conda_cuda(nvrtc, only=["nvrtc"], tools=False)
    conda_package(prefix, compiling_at_run_time(prefix, *calls))
    assert findings_in(prefix, host_with(driver=CUDA_12_2_DRIVER)) == []


def test_nvrtc_beside_compiled_kernels_gives_a_note_with_no_cure(tmp_path):
    prefix = Prefix(tmp_path).conda_cuda("12.9", only=["nvrtc"], tools=False)
    conda_package(prefix, compiling_at_run_time(prefix, "nvrtcGetPTX"), core(prefix))
    [finding] = findings_in(prefix, host_with(driver=CUDA_12_2_DRIVER))
    assert (finding.id, finding.severity, finding.cures) == ("ptx-newer-than-driver", "note", ())


def test_an_nvrtc_of_a_later_major_needs_a_later_driver(tmp_path):
    prefix = Prefix(tmp_path).conda_cuda("12.9", only=["nvrtc"], tools=False)
    conda_package(prefix, compiling_at_run_time(prefix, "nvrtcGetPTX"))
    assert kinds(findings_in(prefix, host_with(driver=CUDA_11_8_DRIVER))) == [("driver-too-old", "error")]


def with_nvrtc_from_a_wheel(prefix):
    """Install a wheel that hands the driver PTX from the NVRTC of NVIDIA's wheel."""
    binary = library(
        prefix.site / "speedy/_jit.so",
        needed=["libnvrtc.so.12"],
        rpath="$ORIGIN/../nvidia/cuda_nvrtc/lib",
        code=calling("nvrtcGetPTX"),
    )
    return wheel(prefix, binary).fixed()


def test_an_nvrtc_from_a_wheel_is_replaced_by_pip(tmp_path):
    prefix = with_nvrtc_from_a_wheel(Prefix(tmp_path).wheels("12.4", cudnn="", only=["nvrtc"]))
    [finding] = findings_in(prefix, host_with(driver=CUDA_12_2_DRIVER))
    assert finding.cures == (InstallPackages("pip", ("nvidia-cuda-nvrtc-cu12==12.2.*",)),)
