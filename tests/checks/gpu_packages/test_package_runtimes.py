"""Whether the C and C++ libraries are new enough for a package."""

import pytest

from conda_gpu_env.cures import InstallPackages
from tests.support.checking import findings_in, host_with
from tests.support.gpu_packages import USES_PRESENT, core, kinds, pytorch, system_library, wheel
from tests.support.prefixes import Prefix, library

LIBSTDCXX = "libstdc++.so.6"


def needing(prefix, versioned_library, requires=()):
    """Install a wheel that needs "NAME@VERSION". Its RUNPATH keeps the test's own Python out of the search."""
    binary = core(prefix, needed=[versioned_library], code=USES_PRESENT, runpath="$ORIGIN")
    return wheel(prefix, binary, requires=requires)


def test_a_newer_glibc_is_named_and_moves_the_package(tmp_path):
    system_library("libc.so.6", ["GLIBC_2.9", "GLIBC_2.28", "GLIBC_PRIVATE"])
    [finding] = findings_in(needing(Prefix(tmp_path), "libc.so.6@GLIBC_2.32"))
    assert (finding.id, finding.severity) == ("glibc-too-old", "error")
    assert finding.summary == "speedy 1.0 needs glibc 2.32, and this machine has 2.28."
    assert [cure.must_fit for cure in finding.cures] == ["speedy"]


@pytest.mark.parametrize(
    "needed", ["libc.so.6@GLIBC_2.9", "libc.so.6@GLIBC_2.28", "libgomp.so.1@GOMP_4.5", "libgcc_s.so.1@GCC_3.0"]
)
def test_other_versions_are_no_fault_of_glibc(tmp_path, needed):
    system_library("libc.so.6", ["GLIBC_2.9", "GLIBC_2.28"])
    assert findings_in(needing(Prefix(tmp_path), needed)) == []


def test_this_machines_glibc_says_nothing_of_another_host(tmp_path):
    system_library("libc.so.6", ["GLIBC_2.28"])
    prefix = needing(Prefix(tmp_path), "libc.so.6@GLIBC_2.32")
    assert findings_in(prefix, host_with()._replace(declared=True)) == []


def test_a_glibc_that_is_not_found_is_not_too_old(tmp_path):
    assert findings_in(needing(Prefix(tmp_path), "libc.so.6@GLIBC_2.32")) == []


@pytest.mark.parametrize(("offered", "expected"), [("3.4.19", [("glibcxx-too-old", "error")]), ("3.4.29", [])])
def test_libstdcxx_must_have_the_version(tmp_path, offered, expected):
    system_library(LIBSTDCXX, [f"GLIBCXX_{offered}"])
    prefix = Prefix(tmp_path)
    assert kinds(findings_in(needing(prefix, f"{LIBSTDCXX}@GLIBCXX_3.4.29"))) == expected


def test_a_newer_libstdcxx_and_the_hooks_cure_a_package_beside_a_framework(tmp_path):
    system_library(LIBSTDCXX, ["GLIBCXX_3.4.19"])
    prefix = needing(pytorch(tmp_path), f"{LIBSTDCXX}@GLIBCXX_3.4.29", requires=["torch"])
    [finding] = findings_in(prefix)
    assert finding.summary.startswith("speedy 1.0 needs GLIBCXX_3.4.29")
    assert finding.cures[0] == InstallPackages("conda", ("libstdcxx-ng>=11",))

    library(prefix.path / "lib" / LIBSTDCXX, versions=["GLIBCXX_3.4.29"])
    assert findings_in(prefix.fixed()) == []
