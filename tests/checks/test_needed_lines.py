"""A user's LD_LIBRARY_PATH stays where a binary relies on it. The real loader says which do."""

import os
import subprocess

import pytest

from conda_gpu_env.checks.advice import with_remedy
from conda_gpu_env.cures import DisableScriptLine, UnsetConfigVariable
from conda_gpu_env.findings import Finding
from conda_gpu_env.observe.snapshot import observe
from conda_gpu_env.target import Target
from tests.support.checking import findings_in
from tests.support.prefixes import library, link, tf211, write
from tests.support.tools import tool

EXPORT = "export LD_LIBRARY_PATH=$CONDA_PREFIX/lib\n"
RPATH, RUNPATH = (f"-Wl,--{switch}-new-dtags,-rpath,$ORIGIN/../lib" for switch in ("disable", "enable"))
DLOPEN = 'void *dlopen(const char *, int); int main() { return !dlopen("libplugin.so.1", 2); }'


def build_program(path, *arguments, code="int main() { return 0; }"):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = [tool("gcc"), "-o", path, "-Wl,--no-as-needed", *arguments, "-x", "c", "-", "-ldl"]
    subprocess.run(command, input=code, text=True, check=True)
    return path


def runs(program, *library_path):
    environ = {"LD_LIBRARY_PATH": ":".join(map(str, library_path))}
    return subprocess.run([program], env=environ, capture_output=True).returncode == 0


def the_finding(prefix, finding_id="env-lib-on-path", **variables):
    return next(finding for finding in findings_in(prefix, **variables) if finding.id == finding_id)


def disables_the_setting(finding):
    return any(isinstance(cure, (DisableScriptLine, UnsetConfigVariable)) for cure in finding.cures)


@pytest.mark.parametrize("search", ["-s", RPATH, RUNPATH], ids=["no-rpath", "rpath", "runpath"])
@pytest.mark.parametrize("way", ["linked", "through-another-library", "dlopen"])
def test_the_line_stays_exactly_where_the_program_would_stop_working(tmp_path, way, search):
    prefix = tf211(tmp_path).script(EXPORT)
    lib = tmp_path / "lib"
    plugin = library(lib / "libplugin.so.1")
    outer = library(lib / "libouter.so.1", needed=[plugin.name])
    program = tmp_path / "bin/simulate"
    if way == "dlopen":
        build_program(program, search, code=DLOPEN)
    else:
        build_program(program, search, f"-Wl,-rpath-link,{lib}", plugin if way == "linked" else outer)
    assert runs(program, lib)

    finding = the_finding(prefix)
    assert disables_the_setting(finding) == runs(program)
    if not runs(program):
        assert f"{program} gets {plugin} only through this setting" in finding.evidence or way != "linked"
        assert f"because {program} relies on it" in finding.remedy


def test_a_program_that_the_hooks_serve_does_not_keep_the_line(tmp_path):
    prefix = tf211(tmp_path).script(EXPORT)
    program = build_program(tmp_path / "bin/simulate", tmp_path / "lib/libcudart.so.11.0")
    assert disables_the_setting(the_finding(prefix))
    prefix.fixed()
    (view,) = tmp_path.glob("var/gpu-env/views/*/lib64")
    assert runs(program, view) and not runs(program)
    assert not disables_the_setting(the_finding(prefix, GPU_ENV_HOOKS="off"))


@pytest.mark.parametrize("other_copy_has", ["SSL_3.0", "SSL_3.2"])
def test_another_copy_serves_only_if_it_has_the_symbol_versions(tmp_path, other_copy_has):
    prefix = tf211(tmp_path / "env").script(EXPORT.rstrip() + ":$LD_LIBRARY_PATH\n")
    other = tmp_path / "other"
    own = library(prefix.path / "lib/libsecure.so.3", versions=["SSL_3.2"])
    library(other / own.name, versions=[other_copy_has])
    program = build_program(prefix.path / "bin/fetch", own, code="extern int present; int main() { return present; }")
    assert runs(program, own.parent, other)
    assert disables_the_setting(the_finding(prefix, LD_LIBRARY_PATH=other)) == runs(program, other)


@pytest.mark.parametrize(
    "place",
    [
        "libexec/tool/helper",
        "bin/tool-1.2.x",
        "{site}/tool/bin/helper",
        "{site}/tool/sim.bin",
        "share/tool-1.0-0/sim",
        "opt/tool/sim.x",
    ],
)
def test_a_program_counts_wherever_it_is_and_whoever_installed_it(tmp_path, place):
    prefix = tf211(tmp_path).config_vars(LD_LIBRARY_PATH=str(tmp_path / "lib"))
    link(tmp_path / "lib/loop", "..")
    write(tmp_path / "bin/script", "#!/bin/sh\n", 0o755)
    os.mkfifo(tmp_path / "bin/pipe")
    assert disables_the_setting(the_finding(prefix))
    build_program(tmp_path / place.format(site=prefix.site), library(tmp_path / "lib/libplugin.so.1"))
    assert not disables_the_setting(the_finding(prefix))


def test_a_needed_line_stays_whichever_finding_would_disable_it(tmp_path):
    plugin = library(tmp_path / "opt/libplugin.so.1")
    line = f"export LD_LIBRARY_PATH={plugin.parent}"
    prefix = tf211(tmp_path / "env").script(line)
    cure = DisableScriptLine(f"{prefix}/etc/conda/activate.d/env_vars.sh", 1, line)
    finding = Finding(id="library-shadowed", severity="error", summary="It hides another.", cures=(cure,))
    assert disables_the_setting(with_remedy(finding, observe(Target(str(prefix)), os.environ)))
    build_program(prefix.path / "bin/simulate", plugin)
    assert not disables_the_setting(with_remedy(finding, observe(Target(str(prefix)), os.environ)))


def test_a_program_that_is_linked_to_the_driver_does_not_keep_the_stubs_on_the_path(tmp_path):
    stub = library(tmp_path / "lib/stubs/libcuda.so.1")
    prefix = tf211(tmp_path).script("export LD_LIBRARY_PATH=$CONDA_PREFIX/lib/stubs")
    build_program(tmp_path / "bin/simulate", stub)
    assert disables_the_setting(the_finding(prefix, "stub-libcuda"))


def test_two_spellings_of_the_folder_do_not_excuse_each_other(tmp_path):
    prefix = (
        tf211(tmp_path).script(EXPORT).script("export LD_LIBRARY_PATH=$CONDA_PREFIX/lib/:$LD_LIBRARY_PATH\n", "z.sh")
    )
    build_program(tmp_path / "bin/simulate", library(tmp_path / "lib/libplugin.so.1"))
    findings = [finding for finding in findings_in(prefix) if finding.id == "env-lib-on-path"]
    assert len(findings) == 2 and not any(map(disables_the_setting, findings))


@pytest.mark.parametrize(("requires", "stays"), [([], True), (["other"], False)])
def test_a_copy_that_another_wheel_bundles_serves_only_its_dependants(tmp_path, requires, stays):
    prefix = tf211(tmp_path).script(EXPORT)
    plugin = library(tmp_path / "lib/libplugin.so.1")
    extension = library(prefix.site / "tool/ext.so", needed=[plugin.name], runpath="$ORIGIN")
    prefix.distribution("tool", "1.0", requires, [extension])
    prefix.distribution("other", "1.0", files=[library(prefix.site / "other" / plugin.name)])
    assert disables_the_setting(the_finding(prefix)) != stays
