"""Package records, and packages that must keep in step."""

import shutil

from tests.checks.cases import case, jax_on_wheels
from tests.support.checking import findings_in
from tests.support.prefixes import Prefix, tf211, torch25, write


@case("damaged-metadata", "warning")
def half_written_record(path, faulty):
    record = next(tf211(path).fixed().path.glob("conda-meta/cudnn-*.json"))
    write(record, record.read_text()[:40] if faulty else record.read_text() + "\n")
    return findings_in(path)


@case("duplicate-distributions", "warning")
def two_records_of_one_package(path, faulty):
    prefix = Prefix(path).torch("2.4.0", init="older") if faulty else Prefix(path)
    return findings_in(prefix.torch().wheels("12.4", "9.1.0"))


@case("duplicate-distributions")
def two_cupys(path, faulty):
    prefix = Prefix(path).distribution("cupy-cuda12x", "13.3.0").conda_cuda(headers=True).fixed()
    return findings_in(prefix.distribution("cupy-cuda11x", "13.3.0") if faulty else prefix)


@case("duplicate-distributions", "warning")
def hidden_by_the_users_site(path, faulty):
    prefix = torch25(path / "env", version="3.11").distribution("numpy", "2.1.0")
    prefix.distribution("numpy", "2.0.0", site=path / "user/lib/python3.11/site-packages")
    return findings_in(prefix, PYTHONUSERBASE=path / "user", PYTHONNOUSERSITE="" if faulty else "1")


@case("version-skew")
def jax_plugin_of_another_release(path, faulty):
    return findings_in(jax_on_wheels(path, plugin_version="0.4.33" if faulty else "0.4.34"))


@case("version-skew")
def jax_ahead_of_jaxlib(path, faulty):
    prefix = jax_on_wheels(path)
    floor = "0.4.35" if faulty else "0.4.34"
    write(prefix.site / "jax-0.4.34.dist-info/METADATA", f"Version: 1\nRequires-Dist: jaxlib>={floor}\n")
    (prefix.site / "jax-0.4.34.dist-info").rename(prefix.site / "jax-0.4.36.dist-info")
    return findings_in(prefix)


@case("version-skew")
def torchvision_of_another_release(path, faulty):
    return findings_in(
        torch25(path).distribution("torchvision", "0.20.1", ["torch==2.4.0" if faulty else "torch (==2.5.1)"])
    )


@case("version-skew")
def torchvision_for_another_cuda(path, faulty):
    prefix = torch25(path).distribution("torchvision", "0.20.1", ["torch==2.5.1"])
    write(prefix.site / "torchvision/version.py", f"cuda = {11080 if faulty else 12010}\n")
    return findings_in(prefix)


@case("wheels-overlap")
def overwritten_by_another_major(path, faulty):
    prefix = Prefix(path).torch()
    order_of_install = ("12.4", "13.0") if faulty else ("13.0", "12.4")
    for cuda in order_of_install:
        prefix.wheels(cuda, "9.1.0")
    return findings_in(prefix)


@case("wheels-overlap")
def taken_away_by_uninstalling_the_other(path, faulty):
    prefix = torch25(path)
    (prefix.site / ("nvidia/cudnn/lib/libcudnn.so.9" if faulty else "nvidia/cufft/lib/libcufft.so.11")).unlink()
    return findings_in(prefix)


@case("dependency-too-new")
def numpy_2(path, faulty):
    return findings_in(tf211(path).distribution("numpy", "2.0.2" if faulty else "1.26.4").fixed())


@case("dependency-too-new")
def numpy_beyond_the_frameworks_own_bound(path, faulty):
    prefix = Prefix(path).tensorflow("2.15.1", "12.2", requires=["numpy (<2.0.0,>=1.23.5)"]).wheels().nvcc_wheel("12.3")
    return findings_in(prefix.distribution("numpy", "2.0.0" if faulty else "1.26.4").fixed())


@case("dependency-too-new")
def protobuf_4(path, faulty):
    prefix = Prefix(path).tensorflow("2.8.0").cudatoolkit().conda_cudnn().nvcc_wheel()
    return findings_in(prefix.distribution("protobuf", "4.21.0" if faulty else "3.20.3").fixed())


@case("known-bad-release")
def jax_0_4_35(path, faulty):
    prefix = jax_on_wheels(path, "0.4.35")
    return findings_in(prefix if faulty else prefix.fixed())


def as_jax_0_4_35_installs(path, plugins=">=0.4.34,<=0.4.35"):
    """The environment that jax[cuda12]==0.4.35 makes. That extra brings the jaxlib of the release before."""
    prefix = jax_on_wheels(path, plugin_version="0.4.35")
    shutil.rmtree(prefix.site / "jax-0.4.34.dist-info")
    return prefix.distribution("jax", "0.4.35", ["jaxlib>=0.4.34", f"jax-cuda12-plugin{plugins}; extra == 'cuda12'"])


@case("known-bad-release")
def jax_0_4_35_on_an_older_jaxlib(path, faulty):
    prefix = as_jax_0_4_35_installs(path)
    return findings_in(prefix if faulty else prefix.fixed())


@case("version-skew")
def plugin_one_release_ahead(path, faulty):
    prefix = as_jax_0_4_35_installs(path, plugins="==0.4.35") if faulty else as_jax_0_4_35_installs(path)
    return findings_in(prefix.fixed())
