"""The findings for hosts that are given as records. tests/host has those for hosts that are measured."""

import pytest

from conda_gpu_env.host.model import DriverLibrary, Gpu, Host
from conda_gpu_env.rules.host import host_findings

SOUND = Host("ok", "535.104.05", (12, 2), (Gpu("GeForce RTX 4090", (8, 9)),), kernel_module="535.104.05")


def with_libcuda(version):
    return SOUND._replace(libcuda=DriverLibrary(f"/opt/compat/libcuda.so.{version}", version))


@pytest.mark.parametrize(
    ("host", "finding_id", "summary"),
    [
        (
            with_libcuda("470.57.02"),
            "driver-library-mismatch",
            "Programs load a libcuda that is older than the driver's kernel module.",
        ),
        (
            with_libcuda("570.86.15"),
            "forward-compat-unsupported",
            "Programs load a libcuda that is newer than the driver, such as the one from cuda-compat. "
            "The GeForce RTX 4090 does not allow that.",
        ),
        (
            with_libcuda("570.86.15")._replace(wsl=True),
            "wsl-driver",
            "NVIDIA's Linux driver 570.86.15 is installed inside WSL2, where only the driver from Windows works.",
        ),
        (Host("hung"), "check-skipped", "The NVIDIA driver did not answer when it was asked about its GPUs."),
        (Host("absent", container=True), "no-driver", "This container was given no NVIDIA driver."),
    ],
)
def test_a_faulty_driver_gets_one_finding(host, finding_id, summary):
    assert [(finding.id, finding.summary) for finding in host_findings(host, {})] == [(finding_id, summary)]


def test_this_shells_variables_count_only_for_this_machine():
    hiding = {"CUDA_VISIBLE_DEVICES": ""}
    assert [finding.id for finding in host_findings(SOUND, hiding)] == ["gpus-hidden"]
    assert host_findings(SOUND._replace(declared=True), hiding) == []
