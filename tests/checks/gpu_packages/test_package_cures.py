"""What is offered for a package whose own binaries don't fit: another release, a rebuild, or word that it has ended."""

import subprocess

import pytest

from conda_gpu_env.diagnosis import diagnose, objection_to_release
from conda_gpu_env.target import Target
from tests.support.checking import findings_in, host_with
from tests.support.gpu_packages import (
    IN_ANOTHER_TORCH,
    built_from,
    conda_package,
    core,
    extension,
    kinds,
    pytorch,
    table_says,
    wheel,
)
from tests.support.kernels import with_kernels
from tests.support.prefixes import Prefix, write

H100 = host_with((9, 0))
PIP_INSTALL = ["-m", "pip", "install", "--force-reinstall", "--no-deps", "--no-cache-dir"]
ODD_NAME = 'it\'s a "b" & $c; (d) 100% é#1'


def as_the_shell_runs(remedy, prefix):
    """The architecture settings and the arguments that the environment's Python gets from the remedy's command."""
    write(prefix.path / "bin/python", '#!/bin/sh\nprintf "%s\\n" "$TORCH_CUDA_ARCH_LIST|$CUDAARCHS" "$@"\n', 0o755)
    command = remedy.partition("Run: ")[2]
    result = subprocess.run(["sh", "-c", command], cwd=prefix.path, env={}, capture_output=True, text=True, check=True)
    settings, *arguments = result.stdout.splitlines()
    return settings, arguments


def test_a_wheel_from_an_index_is_moved_and_the_framework_is_not(tmp_path):
    prefix = pytorch(tmp_path)
    [finding] = findings_in(wheel(prefix, extension(prefix, IN_ANOTHER_TORCH), requires=["torch==2.7.0"]))
    [cure] = finding.cures
    assert (cure.installer, cure.specs, cure.must_fit, cure.moves_framework) == ("pip", ("speedy!=1.0",), "speedy", "")
    assert "moves speedy to a release that fits" in finding.remedy
    _, arguments = as_the_shell_runs(cure.otherwise, prefix)
    assert arguments == [*PIP_INSTALL, "--no-build-isolation", "--no-binary", "speedy", "speedy==1.0"]


@pytest.mark.parametrize("origin", [{"tag": "linux_x86_64"}, {"version": "1.0+cu124"}])
def test_a_wheel_that_pypi_can_not_have_served_is_not_moved(tmp_path, origin):
    prefix = Prefix(tmp_path)
    [finding] = findings_in(wheel(prefix, core(prefix), **origin), H100)
    assert finding.cures == ()
    assert as_the_shell_runs(finding.remedy, prefix)[1][-1] == "speedy==1.0"


def test_a_local_extension_is_rebuilt_from_its_folder_for_every_gpu(tmp_path):
    prefix = pytorch(tmp_path / "my env's (new)")
    project = tmp_path / ODD_NAME
    built_from(project, prefix, extension(prefix, IN_ANOTHER_TORCH))
    [finding] = findings_in(prefix, host_with((9, 0), (8, 6)))
    assert finding.cures == ()
    assert as_the_shell_runs(finding.remedy, prefix) == (
        "8.6;9.0|",
        [*PIP_INSTALL, "--no-build-isolation", str(project)],
    )


def test_a_rebuild_starts_without_what_setuptools_would_reuse(tmp_path):
    """pip builds in the project's folder, and setuptools skips an extension whose sources have not changed."""
    prefix = pytorch(tmp_path / "env")
    project = tmp_path / ODD_NAME
    for name in ("lib.linux-x86_64-cpython-311/_core.so", "temp.linux-x86_64-cpython-311/core.o", "release.sh"):
        write(project / "build" / name)
    [finding] = findings_in(built_from(project, prefix, extension(prefix)), H100)
    assert as_the_shell_runs(finding.remedy, prefix) == ("9.0|", [*PIP_INSTALL, "--no-build-isolation", str(project)])
    assert [path.name for path in (project / "build").iterdir()] == ["release.sh"]


def test_a_package_with_no_framework_is_rebuilt_with_cmakes_variable(tmp_path):
    prefix = Prefix(tmp_path / "env")
    [finding] = findings_in(built_from(tmp_path / "project", prefix, core(prefix)), H100)
    assert as_the_shell_runs(finding.remedy, prefix) == ("|90", [*PIP_INSTALL, str(tmp_path / "project")])


def test_an_editable_package_is_judged_in_its_folder_and_stays_editable(tmp_path):
    prefix = Prefix(tmp_path / "env")
    project = tmp_path / ODD_NAME
    binary = with_kernels(project / "src/speedy/_core.so", ["80"], [], cuda="12.4")
    for leftover in ("build/lib/speedy/_core.so", "venv/other/_core.so"):
        with_kernels(project / leftover, ["90"], [], cuda="12.4")
    write(project / "venv/pyvenv.cfg")
    built_from(project, prefix, editable=True)
    assert findings_in(prefix) == []

    [finding] = findings_in(prefix, H100)
    assert (finding.id, finding.evidence[0], finding.cures) == ("gpu-too-new", str(binary), ())
    assert as_the_shell_runs(finding.remedy, prefix)[1] == [*PIP_INSTALL, "--editable", str(project)]


def test_a_package_from_a_repository_is_rebuilt_from_the_same_commit(tmp_path):
    prefix = Prefix(tmp_path)
    origin = {"url": "https://example.org/a.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}, "subdirectory": "ops"}
    [finding] = findings_in(wheel(prefix, core(prefix), direct_url=origin), H100)
    assert finding.cures == ()
    assert as_the_shell_runs(finding.remedy, prefix)[1][-1] == "git+https://example.org/a.git@abc#subdirectory=ops"


def test_a_conda_package_is_left_to_conda(tmp_path):
    prefix = Prefix(tmp_path / "my env")
    [finding] = findings_in(conda_package(prefix, core(prefix)), H100)
    assert finding.cures == ()
    assert finding.remedy.startswith(f"Run: conda update -p '{prefix}' speedy ")


def test_an_ended_package_is_said_to_have_ended_and_is_not_rebuilt(tmp_path):
    table_says(ended="its repository was archived in 2024")
    ended = "speedy has ended: its repository was archived in 2024. Remove it, or give it an environment of its own."
    prefix = Prefix(tmp_path)
    [finding] = findings_in(wheel(prefix, core(prefix)), H100)
    assert finding.cures[0].otherwise == ended
    [finding] = findings_in(wheel(prefix, core(prefix), tag="linux_x86_64"), H100)
    assert finding.remedy == ended


def test_an_ended_package_that_fits_gives_nothing(tmp_path):
    table_says(ended="its repository was archived in 2024")
    prefix = Prefix(tmp_path)
    assert findings_in(wheel(prefix, core(prefix))) == []


def test_no_package_is_moved_to_suit_a_framework_that_is_about_to_be_replaced(tmp_path):
    prefix = pytorch(tmp_path)
    findings = findings_in(wheel(prefix, extension(prefix, IN_ANOTHER_TORCH)), host_with((12, 0)))
    assert sorted(kinds(findings)) == [("gpu-too-new", "error"), ("version-skew", "error")]
    [skew] = [finding for finding in findings if finding.id == "version-skew"]
    assert skew.cures == ()
    assert skew.remedy.startswith("Replace PyTorch 2.5.1+cu124 first")


@pytest.mark.parametrize(
    ("build", "objection"),
    [
        (extension, ""),
        (lambda folder: core(folder, needed=["libcufft.so.10"], cuda="11.8"), ""),
        (lambda folder: extension(folder, IN_ANOTHER_TORCH), "speedy 2.0 is built for another PyTorch"),
        (lambda folder: extension(folder, binaries=["90"]), "speedy 2.0, built for CUDA 12.4, has kernels for"),
        (lambda folder: core(folder, needed=["libcudnn.so.8"]), "speedy 2.0 needs cuDNN 8"),
        (lambda folder: write(folder.site / "speedy/_core.so", "\x7fELF"), "speedy 2.0 can't be judged"),
        (lambda folder: write(folder.site / "speedy/cpu.py"), "speedy 2.0 can't be judged"),
    ],
    ids=["fits", "lacks what can be supplied", "skewed", "other GPU", "other cuDNN", "damaged", "no GPU code"],
)
def test_a_candidate_is_proved_from_its_unpacked_wheel(tmp_path, build, objection):
    prefix = pytorch(tmp_path / "env")
    wheel(prefix, extension(prefix, IN_ANOTHER_TORCH))
    unpacked = Prefix(tmp_path / "unpacked")
    wheel(unpacked, build(unpacked), version="2.0")
    snapshot = diagnose(Target(str(prefix)), host_with(), {}).snapshot
    found = objection_to_release(str(unpacked.site), "speedy", snapshot, host_with())
    assert found.startswith(objection)
    assert bool(found) is bool(objection), found
