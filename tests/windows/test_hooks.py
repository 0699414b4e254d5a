"""The hooks for Windows, run here by a real Python and a real PowerShell. cmd.exe runs them in tests/real/windows/."""

import io
import json
import os
import subprocess
import sys

import pytest
from conda.activate import CmdExeActivator
from hypothesis import given, settings
from hypothesis import strategies as st

from conda_gpu_env.activation.variables import xla_flags
from conda_gpu_env.activation.windows import installation, record, shells
from conda_gpu_env.activation.windows.decision import Layout, decide
from conda_gpu_env.activation.windows.paths import folders_on_path
from conda_gpu_env.windows.programs import command_line, find_program
from tests.support.prefixes import write
from tests.support.shells import QUIET
from tests.support.tools import tool
from tests.support.windows_prefixes import WindowsPrefix, tree

ODD_NAME = "a & b 100%OS% !x! $y 'é 日本'"


def settings_for(prefix, **variables):
    return {name: value for name, _, action, value in decide(Layout(str(prefix.path)), variables) if action}


def test_an_environment_without_cuda_gets_nothing(prefix):
    assert settings_for(prefix.torch()) == {}


def test_condas_dlls_come_first_and_pytorchs_before_the_wheels(prefix):
    prefix.cudatoolkit().torch(cuda="12.4").cudnn_wheel().nvcc_wheel()
    folders = [prefix.library, prefix.site / "torch/lib", prefix.site / "nvidia/cudnn/bin"]
    assert settings_for(prefix)["PATH"].split(";") == list(map(str, folders))


@pytest.mark.parametrize("following", ["other", "same"])
def test_conda_takes_our_folders_off_path_when_it_goes_on_to_an_environment(prefix, tmp_path, monkeypatch, following):
    path = str(prefix.cudatoolkit().cudnn_wheel().path)
    of_conda = folders_on_path(path)
    activated = {"CONDA_PREFIX": path, "PATH": ";".join([*of_conda, "mine"])}
    hooked = activated | shells.changes_for("activate", path, activated)
    assert hooked["PATH"].split(";") == [*of_conda[:4], str(prefix.site / "nvidia/cudnn/bin"), *of_conda[4:], "mine"]
    assert record.undone(hooked) == activated

    next_prefix = path if following == "same" else str(tmp_path / "other")
    activator = CmdExeActivator()
    monkeypatch.setattr(activator, "_get_path_dirs", folders_on_path)
    new_path = activator._replace_prefix_in_path(path, next_prefix, starting_path_dirs=hooked["PATH"].split(";"))
    assert list(new_path) == [*folders_on_path(next_prefix), "mine"]


def test_cuda_path_is_set_only_where_it_can_mislead_no_build(prefix, tmp_path):
    root = str(prefix.cudatoolkit().library.parent)
    assert settings_for(prefix)["CUDA_PATH"] == settings_for(prefix, CUDA_PATH="C:\\gone")["CUDA_PATH"] == root
    assert "CUDA_PATH" not in settings_for(prefix, CUDA_PATH=str(tmp_path))
    assert "CUDA_PATH" not in settings_for(prefix.torch())
    write(prefix.library / "nvcc.exe")
    assert settings_for(prefix)["CUDA_PATH"] == root


def test_xla_is_sent_to_a_root_with_ptxas_unless_the_user_has_chosen_one(prefix, tmp_path):
    root = prefix.cudatoolkit().nvcc_wheel().site / "nvidia/cuda_nvcc"
    assert xla_flags.parse(settings_for(prefix)["XLA_FLAGS"]).data_dir == str(root)
    write(tmp_path / "my cuda/nvvm/libdevice/libdevice.10.bc")
    for own in (f'--xla_gpu_cuda_data_dir="{tmp_path}/my cuda" --x', "flags.txt", '--xla_dump_to="open'):
        assert "XLA_FLAGS" not in settings_for(prefix, XLA_FLAGS=own)


_TEXT = st.text('ab; "%!&é', max_size=12)


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(record.VARIABLES), _TEXT.filter(bool)))
def test_what_was_applied_is_undone_exactly(own):
    added = [
        ("PATH", "", "path", "C:\\x;a"),
        ("XLA_FLAGS", "", "append", '--d="a b"'),
        ("CUDA_PATH", "", "set", "C:\\y"),
    ]
    assert record.undone(record.applied(own, added, "C:\\env")) == own


def test_the_users_later_changes_stay():
    added = [("PATH", "", "path", "A;B"), ("XLA_FLAGS", "", "append", "--ours"), ("CUDA_PATH", "", "set", "ours")]
    active = record.applied({"PATH": "C"}, added, "C:\\env")
    active |= {"PATH": "new;A;between;B;C", "XLA_FLAGS": "--ours --mine", "CUDA_PATH": "mine"}
    assert record.undone(active) == {"PATH": "new;between;C", "XLA_FLAGS": "--mine", "CUDA_PATH": "mine"}


def test_the_record_of_format_windows_1_opens_and_a_newer_one_is_left():
    stored = {"_GPU_ENV_RECORD": "windows-1", "_GPU_ENV_PREFIX": "C:\\env", "PATH": "A;C", "_GPU_ENV_ADDED_PATH": "A"}
    stored |= {"CUDA_PATH": "ours", "_GPU_ENV_ADDED_CUDA_PATH": "ours", "_GPU_ENV_BEFORE_CUDA_PATH": "gone"}
    assert record.undone(stored) == {"PATH": "C", "CUDA_PATH": "gone"}
    newer = stored | {"_GPU_ENV_RECORD": "windows-2"}
    assert record.undone(newer) == newer


@pytest.mark.parametrize(
    ("value", "written"),
    [
        ("100% & more!", "100%% & more!"),
        ('--x="a & b" c|d', '--x="a ^& b" c|d'),
        ("C:\\日本\\本é", "C:\\%P:~3,2%\\%P:~4,1%%P:~0,1%"),
    ],
)
def test_a_statement_for_cmd_is_ascii_and_keeps_text(value, written):
    assert shells.set_statement("V", value, {"P": "é😀日本"}) == f'@set "V={written}"'


@pytest.mark.parametrize(("value", "why"), [("x" * 9000, "too long"), ("a!", "delayed"), ("é", "no variable holds")])
def test_cmd_is_given_nothing_that_it_could_not_hold(value, why):
    with pytest.raises(ValueError, match=why):
        shells.cmd_script({"PATH": value}, {}, delayed=True)


@pytest.mark.parametrize(
    ("name", "probe", "is_refused"),
    [("a & é!", "!OS!", False), ("a!", "Windows_NT", True), ("100%", "!OS!", True), ("a^b", "!OS!", True)],
)
def test_no_script_is_left_in_a_folder_whose_name_cmd_would_misread(
    prefix, tmp_path, monkeypatch, capsys, name, probe, is_refused
):
    folder = tmp_path / name
    folder.mkdir()
    variables = {"CONDA_PREFIX": str(prefix.cudatoolkit().path), "TEMP": str(folder), "_GPU_ENV_PROBE": probe}
    monkeypatch.setattr(os, "environ", variables)
    number = shells.main("activate", "cmd")
    assert os.listdir(folder) == ([] if is_refused else [f"gpu-env-{number}.bat"])
    assert ("in TEMP" in capsys.readouterr().err) == is_refused


def test_the_command_describes_a_path_that_its_pipe_cannot_spell(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(WindowsPrefix(tmp_path / "é 日").cudatoolkit().path))
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
    assert shells.main("describe", "cmd") == 0
    assert f"PATH gets {tmp_path}/é \\u65e5/Library/bin\r\n" in sys.stdout.buffer.getvalue().decode("cp1252")


def test_the_hooks_are_installed_once_and_removed_whole(prefix):
    before = tree(prefix.cudatoolkit())
    path = str(prefix.path)
    assert installation.hooks_state(path) == "absent"
    installation.install_hooks(path)
    assert installation.hooks_state(path) == "current"
    assert (prefix.path / "var/gpu-env/views/windows-1/nvvm/libdevice/libdevice.10.bc").read_text() == "bitcode"
    assert not any(file.is_symlink() for file in prefix.path.rglob("*"))
    (prefix.site / "gpu-env-hooks.pth").unlink()
    assert installation.hooks_state(path) == "outdated"
    installation.remove_hooks(path)
    assert tree(prefix) == before


def started_in(prefix, code, python=sys.executable, arguments=(), **variables):
    """The variables of a Python that has read the prefix's .pth file, and has then run this code."""
    program = (
        f"import json, os, site; site.addsitedir({str(prefix.site)!r}); {code}; print(json.dumps(dict(os.environ)))"
    )
    result = subprocess.run(
        [python, "-S", "-c", program, *arguments], env=QUIET | variables, capture_output=True, text=True
    )
    assert result.stderr == ""
    return json.loads(result.stdout)


@pytest.mark.parametrize("python", [sys.executable, "python3.6"])
def test_the_start_up_hook_sets_the_variables_and_again_before_tensorflow(tmp_path, python):
    prefix = WindowsPrefix(tmp_path / ODD_NAME).tensorflow().cudatoolkit()
    installation.install_hooks(str(prefix.path))
    python = python if os.path.isabs(python) else tool(python)
    variables = started_in(prefix, "os.environ['XLA_FLAGS'] = '--mine'; import tensorflow", python, PATH="mine")
    assert variables["PATH"] == f"{prefix.library};mine"
    assert variables["XLA_FLAGS"].startswith("--mine ")
    assert xla_flags.parse(variables["XLA_FLAGS"]).data_dir == str(prefix.path / "var/gpu-env/views/windows-1")
    assert "XLA_FLAGS" not in started_in(prefix, "pass", python, GPU_ENV_HOOKS="off")


def test_the_start_up_hook_drops_what_another_environment_left(prefix, tmp_path):
    installation.install_hooks(str(prefix.cudatoolkit().path))
    other = WindowsPrefix(tmp_path / "other")
    installation.install_hooks(str(other.path))
    inherited = started_in(prefix, "pass", PATH="mine")
    assert started_in(other, "pass", **inherited) == started_in(other, "pass", PATH="mine") != inherited


def test_the_start_up_hook_leaves_condas_activator_alone(prefix):
    installation.install_hooks(str(prefix.cudatoolkit().path))
    assert "CUDA_PATH" not in started_in(prefix, "pass", arguments=["shell.cmd.exe", "activate"])


def test_a_start_up_hook_whose_files_are_gone_is_silent(prefix):
    installation.install_hooks(str(prefix.cudatoolkit().path))
    (prefix.path / "var").rename(prefix.path / "gone")
    assert "CUDA_PATH" not in started_in(prefix, "pass")


def test_powershell_activates_and_deactivates_exactly(tmp_path):
    prefix = WindowsPrefix(tmp_path / ODD_NAME).cudatoolkit()
    (prefix.path / "python.exe").unlink()
    (prefix.path / "python.exe").symlink_to(tool("python3.6"))
    installation.install_hooks(str(prefix.path))
    show = "[Environment]::GetEnvironmentVariables() | ConvertTo-Json -Compress"
    run = '. "$env:CONDA_PREFIX/etc/conda/{}.d/zz-gpu-env-fix.ps1"'.format
    lines = ["Set-StrictMode -Version Latest", show, run("activate"), show, run("deactivate"), show]
    script = write(tmp_path / "session.ps1", "\n".join(lines))
    variables = (
        os.environ | QUIET | {"OS": "Windows_NT", "CONDA_PREFIX": str(prefix.path), "XLA_FLAGS": '--mine="é $x"'}
    )
    result = subprocess.run(
        [tool("pwsh"), "-NoProfile", "-File", script], env=variables, capture_output=True, text=True
    )
    assert result.stderr == ""
    before, active, after = map(json.loads, result.stdout.splitlines())
    assert active["PATH"] == f"{prefix.library};{before['PATH']}"
    assert xla_flags.parse(active["XLA_FLAGS"]).flags == (
        ("--mine", "é $x"),
        ("--xla_gpu_cuda_data_dir", str(prefix.path / "var/gpu-env/views/windows-1")),
    )
    assert after == before


def test_a_command_is_quoted_for_cmd():
    words = ["fix", "-p", "C:\\envs\\tf", "numpy<2", "C:\\a & b\\", "100%OS%"]
    assert command_line(words) == 'fix -p C:\\envs\\tf "numpy<2" "C:\\a & b\\\\" "100"^%"OS"^%""'


def test_conda_is_never_started_through_its_bat(tmp_path):
    bat = write(tmp_path / "condabin/conda.bat")
    assert find_program("conda", str(bat.parent)) is None
    program = str(write(tmp_path / "Scripts/conda.exe"))
    assert find_program("conda", f'C:\\nowhere;"{bat.parent}"') == find_program(str(bat), None) == program
