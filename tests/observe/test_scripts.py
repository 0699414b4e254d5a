"""Hand-written activate.d scripts: what `check` makes of them, and which lines it offers to disable."""

import subprocess

import pytest

from conda_gpu_env.cures import DisableScriptLine
from tests.support.checking import findings_in
from tests.support.prefixes import library, tf211, write

LIB = "LD_LIBRARY_PATH=$CONDA_PREFIX/lib"
EXPORT = f"export {LIB}"


def verdicts(prefix, **variables):
    return {finding.id: finding.severity for finding in findings_in(prefix, **variables)}


def disables_a_line(prefix):
    (finding,) = findings_in(prefix.fixed())
    assert finding.id == "env-lib-on-path"
    return any(isinstance(cure, DisableScriptLine) for cure in finding.cures)


@pytest.mark.parametrize(
    ("script", "severity"),
    [
        (f"if [ -d $CONDA_PREFIX/lib ]; then\n  {EXPORT}\nfi", None),
        (f"if [ -d $CONDA_PREFIX/absent ]; then\n  {EXPORT}\nfi", "error"),
        (f'if [ -n "$UNSET" ]; then\n  :\nelse\n  {EXPORT}\nfi', None),
        (f"if hostname | grep -q gpu; then\n  {EXPORT}\nfi", "warning"),
        (LIB, "error"),
        (f"{LIB}\nexport LD_LIBRARY_PATH", None),
        (f"set -a\n{LIB}", None),
        ('source "$CONDA_PREFIX/mine.sh"', None),
        (". $CONDA_PREFIX/etc/conda/activate.d/env_vars.sh", "warning"),
        ("module load cuda/11.2", "warning"),
        ("source $(find_it)", "warning"),
    ],
)
def test_a_variable_counts_only_if_the_shell_would_export_it(tmp_path, script, severity):
    write(tmp_path / "mine.sh", EXPORT)
    found = verdicts(tf211(tmp_path).script(script))
    assert found.get("library-not-on-path") == severity
    assert ("check-skipped" in found) == (severity == "warning")


@pytest.mark.parametrize(
    ("before", "certain"),
    [
        ("return", True),
        ("  return 0  # off for now", True),
        ("exit 0", True),
        ('[ -z "$ON_GPU_NODE" ] && return', True),
        ('[ -n "$ON_GPU_NODE" ] && return', True),
        ("[ -d /no/such/folder ] || return 0", True),
        ('[ -d "$CONDA_PREFIX" ] || return 0', True),
        ('[[ -d /no/such/folder ]] || { echo "no CUDA"; return 1; }', True),
        ("if [ ! -d /no/such/folder ]; then return; fi", True),
        ("if [ -d /no/such/folder ]; then return; fi", True),
        ("if [ ! -d /no/such/folder ]; then\n  echo no\n  return\nfi", True),
        ("if [ -d /no/such/folder ]; then\n  return\nfi", True),
        ("if [ -d /no/such/folder ]; then\n  true || { echo no; }\n  A=(\n  b\n  )\n  return\nfi", True),
        ("helper() {\n  return 1\n}", True),
        ("function helper\n{\n  [ -z $A ] && return\n}", True),
        ("helper() { return 1; }", True),
        ('echo "done; return soon"  # then; exit', True),
        ("source $CONDA_PREFIX/returns.sh", True),
        ("cat >/dev/null <<EOF\nreturn\nEOF", True),
        (f": <<'OFF'\n{EXPORT}\nOFF\nreturn", True),
        ("command -v no-such-program || return", False),
        ("if hostname | grep -q no-such-host; then\n  return\nfi", False),
        ("case $- in *i*) ;; *) return ;; esac", False),
        ("[ -d /no/such/folder ] || {\n  return\n}", False),
        ("[ -d /no/such/folder ] &&", False),
        ("false && \\", False),
    ],
)
def test_an_export_counts_only_if_bash_reaches_it(tmp_path, before, certain):
    write(tmp_path / "returns.sh", "return\n")
    prefix = tf211(tmp_path).script(f"{before}\n{EXPORT}\n")
    activation = ["bash", "-c", ". $CONDA_PREFIX/etc/conda/activate.d/env_vars.sh; printenv LD_LIBRARY_PATH"]
    shell = subprocess.run(activation, env={"CONDA_PREFIX": str(prefix), "PATH": "/usr/bin:/bin"}, capture_output=True)
    found = verdicts(prefix)
    if certain:
        assert found.get("library-not-on-path") == (None if bytes(tmp_path / "lib") in shell.stdout else "error")
    else:
        assert (found["library-not-on-path"], found["check-skipped"]) == ("warning", "note")


def test_a_line_after_a_guard_is_still_blamed_in_the_activated_shell(tmp_path):
    prefix = tf211(tmp_path).script(f'[ -n "$DONE" ] && return\nexport DONE=1\n{EXPORT}\n')
    findings = findings_in(prefix, CONDA_PREFIX=prefix, DONE="1", LD_LIBRARY_PATH=tmp_path / "lib")
    (finding,) = (finding for finding in findings if finding.id == "env-lib-on-path")
    assert "env_vars.sh:3" in finding.evidence[0]


def test_a_line_that_hides_the_gpus_is_named_only_if_it_runs(tmp_path):
    prefix = tf211(tmp_path).fixed().script('if [ -n "$DEBUG_CPU" ]; then\n  export CUDA_VISIBLE_DEVICES=""\nfi')
    assert verdicts(prefix) == {}
    (finding,) = findings_in(prefix, DEBUG_CPU="1")
    assert (finding.id, finding.cures) == ("gpus-hidden", ())
    assert f"line 2 of {tmp_path}/etc/conda/activate.d/env_vars.sh" in finding.remedy


def test_a_sourced_file_is_pointed_at_and_left_alone(tmp_path):
    mine = write(tmp_path / "mine.sh", EXPORT)
    (finding,) = findings_in(tf211(tmp_path / "env").script(f"source {mine}").fixed())
    assert finding.cures == () and f"line 1 of {mine}" in finding.remedy


@pytest.mark.parametrize(("folder", "disabled"), [("$CONDA_PREFIX/gone", True), ("/on/compute/nodes", False)])
def test_a_folder_that_may_exist_elsewhere_is_kept(tmp_path, folder, disabled):
    assert disables_a_line(tf211(tmp_path).script(f"{EXPORT}:{folder}")) == disabled


@pytest.mark.parametrize(("value", "disabled"), [("$OLD_LD_LIBRARY_PATH", True), ("${LD_LIBRARY_PATH#*:}", False)])
def test_a_line_that_deactivation_counts_on_is_kept(tmp_path, value, disabled):
    write(tmp_path / "etc/conda/deactivate.d/env_vars.sh", f"export LD_LIBRARY_PATH={value}\n")
    assert disables_a_line(tf211(tmp_path).script(f"{EXPORT}:$LD_LIBRARY_PATH")) == disabled


@pytest.mark.parametrize("needed", ["libcups.so.2", "libstdc++.so.6"])
@pytest.mark.parametrize("runpath", ["$ORIGIN", ""])
def test_a_line_that_another_wheel_leans_on_is_kept(tmp_path, needed, runpath):
    prefix = tf211(tmp_path).script(EXPORT)
    library(tmp_path / "lib/libstdc++.so.6")
    prefix.distribution("other", "1", files=[library(prefix.site / "other/core.so", needed=[needed], runpath=runpath)])
    assert disables_a_line(prefix) == (not runpath)
