"""Where JAX's XLA finds libdevice and ptxas without the hooks."""

import pytest

from tests.checks.cases import jax_on_wheels
from tests.support.checking import findings_in
from tests.support.prefixes import Prefix, write


def ids_in(prefix):
    return [finding.id for finding in findings_in(prefix)]


def test_cuda_12_jax_reaches_its_nvcc_wheel_beside_a_cuda_13_wheel(tmp_path):
    prefix = jax_on_wheels(tmp_path, "0.10.2", "9.10.2").wheels("13.0", cudnn=None, only=["cudart"])
    assert ids_in(prefix) == []


def test_cuda_13_jax_does_not_reach_the_nvcc_wheel_of_cuda_12(tmp_path):
    prefix = Prefix(tmp_path).jax("0.10.2", 13, "9.12").wheels("13.0", "9.12.0").nvcc_wheel("12.9")
    assert ids_in(prefix) == ["libdevice-not-found", "ptxas-missing"]


@pytest.mark.parametrize(
    ("version", "number", "ids"),
    [
        ("0.4.32", 205, ["libdevice-not-found"]),
        ("0.4.34", 200, ["libdevice-not-found"]),
        ("0.4.34", 201, []),
        ("0.5.0", 200, []),
    ],
)
def test_conda_forge_patched_jaxlib_to_search_its_prefix(tmp_path, version, number, ids):
    prefix = Prefix(tmp_path).conda_cuda("12.6").conda_cudnn("9.7.1").jax(version)
    for installer in prefix.site.glob("jax*.dist-info/INSTALLER"):
        write(installer, "conda\n")
    prefix.conda_record("jaxlib", version, f"cuda126py312h0_{number}", ["cudnn >=9.3"])
    assert [found for found in ids_in(prefix) if found == "libdevice-not-found"] == ids
