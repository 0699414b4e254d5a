"""What the checks of a build advise can be followed as it stands."""

import pytest

from conda_gpu_env.host.model import Host
from tests.checks.cases import jax_on_wheels
from tests.support.checking import findings_in, host_with
from tests.support.prefixes import Prefix, torch25


def only(findings, finding_id):
    [finding] = [finding for finding in findings if finding.id == finding_id]
    return finding


def test_a_build_solved_without_a_driver_gets_no_command_to_fill_in(tmp_path):
    prefix = Prefix(tmp_path).torch(cuda=None).distribution("torch", "2.5.1", installer="conda")
    prefix.conda_record("pytorch", "2.5.1", "cpu_mkl_0").conda_cuda()
    remedy = only(findings_in(prefix, Host("absent")), "cuda-virtual-package-missing").remedy
    assert "--driver and --gpu" in remedy
    assert "Run:" not in remedy and "VERSION" not in remedy


def test_pins_is_not_advised_for_a_framework_that_it_refuses(tmp_path):
    prefix = Prefix(tmp_path).conda_cuda("13.0").distribution("numba-cuda", "0.20.0")
    remedy = only(findings_in(prefix, host_with((6, 1))), "gpu-too-old").remedy
    assert remedy == "Install releases of numba-cuda and of CUDA that serve this host."


def test_a_cpu_build_that_may_be_meant_is_given_nothing_to_run(tmp_path):
    finding = only(findings_in(jax_on_wheels(tmp_path).torch(cuda=None)), "cpu-build")
    assert finding.severity == "note"
    assert "Run:" not in finding.remedy


@pytest.mark.parametrize(
    ("name", "version", "error"),
    [("torchvision", "0.22.1", "torchvision::nms"), ("torchaudio", "2.7.1", "undefined symbol")],
)
def test_each_companion_is_quoted_with_its_own_error(tmp_path, name, version, error):
    prefix = torch25(tmp_path).distribution(name, version, ["torch==2.7.1"])
    assert error in only(findings_in(prefix), "version-skew").consequence
