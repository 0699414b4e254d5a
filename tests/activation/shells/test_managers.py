"""The built package, under the real package managers."""

import json
import shlex
import subprocess
import sys

import pytest

from conda_gpu_env.activation import installation
from tests.support.prefixes import tf211, write
from tests.support.shells import Session, assert_whole, ours, sourced, view_of
from tests.support.tiny_packages import add_conda_package
from tests.support.tools import tool

MANAGERS = ("conda", "conda-23.11", "mamba", "micromamba")
OWN = {"LD_LIBRARY_PATH": "/own", "XLA_FLAGS": "--own"}
# These come in a real package, so that clones and archives have them too.
CUDA_FILES = ("lib/libcudart.so.11.0", "lib/libcudnn.so.8", "lib/libdevice.10.bc")


@pytest.fixture(autouse=True)
def channels(built_channel, tmp_path, monkeypatch, system_root):
    local = tmp_path / "channel"
    add_conda_package(local, "cudatoolkit", "11.2.2", dict.fromkeys(CUDA_FILES, "content"))
    add_conda_package(local, "assembler", "1", {"bin/ptxas": "#!/bin/sh\n"})
    urls = [built_channel.as_uri(), local.as_uri()]
    write(f"{tmp_path}/condarc", f"channels: {urls}\ndefault_channels: []\nnotify_outdated_conda: false\n")
    monkeypatch.setenv("CONDARC", str(tmp_path / "condarc"))
    monkeypatch.setenv("MAMBA_ROOT_PREFIX", str(tmp_path / "root"))
    (system_root / "usr/bin").mkdir(parents=True)
    (system_root / "usr/bin/python3").symlink_to(sys.executable)
    return urls


def run(*command, **settings):
    result = subprocess.run(command, capture_output=True, text=True, **settings)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def create(prefix, *packages):
    run(tool("micromamba"), "create", "--yes", "--prefix", prefix, "cudatoolkit", *packages)
    return prefix


def session_of(manager, shell, folder):
    """A session with the manager's shell function, and a way to call that."""
    session = Session(shell, folder)
    name = manager.partition("-")[0]
    kind = {"dash": "posix", "pwsh": "powershell"}.get(shell, shell)
    words = [f"shell.{kind}", "hook"] if name == "conda" else ["shell", "hook", "-s", kind]
    hook = write(folder / f"hook.{session.dialect.extension}", run(tool(manager), *words).stdout)
    session.raw(f"execx(open({str(hook)!r}).read())" if shell == "xonsh" else session.dialect.source.format(hook))
    session.set(**OWN)
    return session, lambda *words: session.raw(f"{name} {shlex.join(map(str, words))}")


def assert_active(variables, prefix):
    view = view_of(variables)
    assert view.is_relative_to(prefix) and (view / "lib64/libcudart.so.11.0").samefile(prefix / CUDA_FILES[0])
    assert variables["LD_LIBRARY_PATH"] == f"{view}/lib64:/own"
    assert variables["XLA_FLAGS"] == f"--own --xla_gpu_cuda_data_dir={view}"


@pytest.mark.parametrize(
    ("manager", "shell"),
    [
        *((manager, "bash") for manager in MANAGERS),
        *(("conda", shell) for shell in ("zsh", "dash", "fish", "tcsh", "pwsh", "xonsh")),
        *(("micromamba", shell) for shell in ("zsh", "fish", "pwsh")),
    ],
)
def test_a_to_b_and_stacking(manager, shell, tmp_path):
    a, b = (create(tmp_path / "envs" / name, "gpu-env-hooks") for name in "ab")
    session, call = session_of(manager, shell, tmp_path)
    steps = [(("activate", a), a), (("activate", b), b), (("deactivate",), a)]
    if shell != "xonsh":  # conda can't stack there.
        stack = "-Stack" if (manager, shell) == ("conda", "pwsh") else "--stack"
        steps += [(("activate", stack, b), b), (("deactivate",), a)]
    looks = []
    for words, prefix in steps:
        call(*words)
        looks.append((session.look(), prefix))
    call("deactivate")
    after = session.look()
    session.run()
    for variables, prefix in looks:
        assert_active(variables, prefix)
    assert ours(after) == OWN


@pytest.mark.parametrize("manager", ["conda", "micromamba"])
def test_by_way_of_an_environment_that_sets_the_same_variables(manager, tmp_path):
    """The manager saves their values with our text in them, and restores them after our record is gone."""
    a, b = create(tmp_path / "a", "gpu-env-hooks"), create(tmp_path / "b")
    write(b / "conda-meta/state", json.dumps({"env_vars": dict.fromkeys([*OWN, "CUDA_HOME"], "/b")}))
    session, call = session_of(manager, "bash", tmp_path)
    call("activate", a)
    call("activate", b)
    call("deactivate")
    back = session.look()
    call("deactivate")
    after = session.look()
    assert "gpu-env-hooks:" not in session.run(silent=False)
    assert_active(back, a)
    assert ours(after) == OWN


@pytest.mark.parametrize("manager", MANAGERS)
def test_run(manager, tmp_path):
    prefix = create(tmp_path / "env", "gpu-env-hooks")
    session = Session("bash", tmp_path)
    session.set(**OWN)
    child = session.child()
    session.lines[-1] = f"{tool(manager)} run --prefix {prefix} {session.lines[-1]}"
    inside = child.look()
    session.run()
    assert_active(inside, prefix)


@pytest.mark.parametrize("manager", MANAGERS)
def test_installing_and_removing_while_active(manager, tmp_path):
    prefix = create(tmp_path / "env")
    session, call = session_of(manager, "bash", tmp_path)
    session.raw("exec >log; set -e")
    call("activate", prefix)
    looks = []
    for verb, package in (("install", "gpu-env-hooks"), ("install", "assembler"), ("remove", "gpu-env-hooks")):
        call(verb, "--yes", package)
        looks.append(session.look())
    call("deactivate")
    call("activate", prefix)
    later = session.look()
    assert "gpu-env-hooks:" not in session.run(silent=False)
    installed, extended, removed = looks
    assert_active(installed, prefix)
    assert_whole(view_of(extended))
    assert not (view_of(installed) / "bin/ptxas").exists()
    assert ours(removed) == ours(later) == OWN


def test_pixi(channels, tmp_path):
    manifest = f'[workspace]\nchannels = {channels}\nplatforms = ["linux-64", "linux-aarch64"]\n'
    write(tmp_path / "pixi.toml", manifest + '[dependencies]\ncudatoolkit = "*"\ngpu-env-hooks = "*"\n')
    session = Session("bash", tmp_path)
    session.set(**OWN)
    child = session.child()
    session.lines[-1] = f"{tool('pixi')} run --quiet {session.lines[-1]}"
    inside = child.look()
    session.raw(f'eval "$({tool("pixi")} shell-hook)"')
    active = session.look()
    assert "gpu-env-hooks:" not in session.run(silent=False)
    for variables in (inside, active):
        assert_active(variables, tmp_path / ".pixi/envs/default")


@pytest.mark.parametrize("source", ["package", "fix"])
@pytest.mark.parametrize("way", ["clone", "rename", "pack"])
def test_a_moved_environment_works(way, source, tmp_path):
    packages = ["gpu-env-hooks"] if source == "package" else []
    old = create(tmp_path / "old", *packages)
    new = tmp_path / "new"
    installation.install_hooks(old)  # With the package there, this only builds the view.
    if way == "clone":
        run(tool("conda"), "create", "--yes", "--clone", old, "--prefix", new)
    elif way == "rename":
        run(tool("conda"), "rename", "--yes", "--prefix", old, new)
    else:
        run(tool("conda-pack"), "--prefix", old, "--output", new, "--format", "no-archive")
    run("rm", "-rf", old)
    session, call = session_of("micromamba", "bash", tmp_path)
    if way == "pack":
        session.raw(f". {new}/bin/activate")
    else:
        call("activate", new)
    active = session.look()
    session.run()
    assert_active(active, new)


@pytest.mark.parametrize("manager", ["conda", "micromamba"])
def test_the_package_takes_over_from_fix(manager, tmp_path):
    prefix = create(tmp_path / "env")
    installation.install_hooks(prefix)
    session, call = session_of(manager, "bash", tmp_path)
    session.raw("exec >log; set -e")
    call("activate", prefix)
    fixed = session.look()
    call("install", "--yes", "gpu-env-hooks")
    taken_over = session.look()
    call("remove", "--yes", "gpu-env-hooks")
    removed = session.look()
    said = session.run(silent=False)
    assert "gpu-env-hooks:" not in said and "clobber" not in said.lower()
    assert_active(fixed, prefix)
    assert (ours(taken_over), ours(removed)) == (ours(fixed), OWN)
    assert installation.hooks_state(prefix) == "absent"


def test_the_command_says_what_activation_sets(tmp_path):
    prefix = tf211(tmp_path / "env").hooks()
    said = run(prefix.path / "bin/gpu-env-hooks").stdout
    assert not (prefix.path / "var").exists()
    assert f"CUDA_HOME = {view_of(sourced(prefix)[0])}\n" in said
