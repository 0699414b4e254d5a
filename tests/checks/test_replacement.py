"""The builds that a cure offers in the place of one that doesn't fit."""

from conda_gpu_env.cures import InstallPackages, RemovePackages
from tests.support.checking import findings_in, host_with
from tests.support.prefixes import Prefix


def candidates(finding):
    """The builds that the finding's cure would try to install, in order."""
    (best,) = [cure for cure in finding.cures if isinstance(cure, InstallPackages)]
    return [best, *(cures[-1] for cures in best.fallbacks)]


def conda_cpu_builds(path, jax=True):
    prefix = Prefix(path, version="3.12").torch("2.10.0", cuda=None).conda_record("pytorch", "2.10.0", "cpu_mkl_py312")
    prefix.distribution("torch", "2.10.0", installer="conda")
    if jax:
        prefix.jax("0.9.0", major=None).conda_record("jaxlib", "0.9.0", "cpu_py312")
        prefix.distribution("jaxlib", "0.9.0", installer="conda")
    return prefix


def found(prefix, finding_id, host):
    return [finding for finding in findings_in(prefix, host) if finding.id == finding_id]


def test_other_variants_come_before_other_versions(tmp_path):
    (finding,) = found(conda_cpu_builds(tmp_path, jax=False), "cpu-build", host_with())
    first, second, *others = (cure.specs[0] for cure in candidates(finding))
    assert (first, second) == ("pytorch=2.10.0=*cuda130*", "pytorch=2.10.0=*cuda129*")
    assert others and not any("2.10.0" in spec for spec in others)


def test_two_frameworks_are_offered_the_same_major(tmp_path):
    findings = found(conda_cpu_builds(tmp_path), "cpu-build", host_with())
    best = {candidates(finding)[0].specs[0] for finding in findings}
    assert best == {"pytorch=2.10.0=*cuda129*", "jaxlib=0.9.0=*cuda129*"}


def test_a_framework_that_works_keeps_the_other_on_its_major(tmp_path):
    prefix = Prefix(tmp_path, version="3.12").torch("2.5.1").wheels("12.8", "9.8.0")
    (alone,) = found(prefix, "gpu-too-new", host_with((12, 0)))
    assert {cure.cuda for cure in candidates(alone)} >= {12, 13}
    (beside_jax,) = found(prefix.jax("0.6.2").nvcc_wheel("12.8"), "gpu-too-new", host_with((12, 0)))
    assert {cure.cuda for cure in candidates(beside_jax)} == {12}


def test_a_cure_that_needs_an_index_says_so_and_has_others_behind_it(tmp_path):
    prefix = Prefix(tmp_path, version="3.12").torch("2.11.0", "13.0", "9.19.0")
    (finding,) = found(prefix, "driver-too-old", host_with(driver="570.124.06"))
    best, *others = candidates(finding)
    assert best.index_url and f"needs the index {best.index_url}" in finding.remedy
    assert next(cure.specs[0] for cure in others if not cure.index_url) == "torch==2.10.0"
    removal, from_conda = best.fallbacks[-1]
    assert (removal, from_conda.installer) == (RemovePackages("pip", ("torch",), "torch"), "conda")
