"""Environments and shells that release 0.1.0 set up, with that release's own files, under today's hooks."""

import shutil
import subprocess
import sys

import pytest

from conda_gpu_env.activation import installation
from tests.support import released
from tests.support.checking import run_json
from tests.support.prefixes import tf211
from tests.support.pythons import FRAMEWORK, python, runnable
from tests.support.shells import Session, assert_whole, ours, sourced, view_of
from tests.support.tools import ROOT, USER_ENVIRON, tool
from tests.support.users import SYSTEM_PYTHON, become

OWN = {"LD_LIBRARY_PATH": "/own", "XLA_FLAGS": "--own", "CUDA_HOME": "/own/cuda"}
HOST = ("--driver", "535.104.05", "--gpu", "8.0")
INSTALL = {"package": "write_package", "fix": "install_hooks"}
SCRIPT = {"package": "zz-gpu-env-hooks", "fix": "zz-gpu-env-fix"}
OLD_FILES = ("bytecode", "answers-1", "imports-1", "_gpu_env_startup*", "trigger.py", "engine.sh")


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return released.check_out(tmp_path_factory.mktemp("released"))


def set_up_by(old, way, path, **settings):
    prefix = runnable(tf211(path, **settings).tensorflow(init=FRAMEWORK))
    released.call(old, INSTALL[way], prefix)
    return prefix


def upgrade(session, prefix, way):
    """The new files arrive. conda removes the old package's first."""
    if way == "package":
        session.program("rm", "-rf", prefix.path / "share/gpu-env-hooks")
    code = f"from conda_gpu_env.activation import installation; installation.{INSTALL[way]}({str(prefix)!r})"
    session.program("env", f"PYTHONPATH={ROOT}", sys.executable, "-c", code)


@pytest.mark.parametrize("shell", ["bash", "dash", "fish", "tcsh"])
@pytest.mark.parametrize("deactivates_first", [True, False], ids=["reactivation", "child shell"])
@pytest.mark.parametrize(("before", "after"), [("package", "package"), ("fix", "fix"), ("fix", "package")])
def test_an_active_shell_is_upgraded_and_deactivated(old, before, after, deactivates_first, shell, tmp_path):
    prefix = set_up_by(old, before, tmp_path / "env")
    undo_scripts = ["zz-gpu-env-undo", *(["zz-gpu-env-hooks"] if after == "package" else [])]
    session = Session(shell, tmp_path)
    session.set(**OWN)
    session.activate(prefix, SCRIPT[before])
    earlier = session.look()
    upgrade(session, prefix, after)
    if deactivates_first:
        session.deactivate(prefix, undo_scripts)
    for name in sorted({SCRIPT[before], SCRIPT[after]}):
        session.activate(prefix, name)
    active = session.look()
    session.deactivate(prefix, undo_scripts)
    left = session.look()
    session.run()

    assert view_of(active) != view_of(earlier) and str(view_of(earlier)) not in str(ours(active))
    assert_whole(view_of(active))
    assert_whole(view_of(earlier))  # A job may be running on it.
    assert ours(left) == OWN
    assert [path for pattern in OLD_FILES for path in prefix.path.rglob(pattern)] == []
    assert installation.hooks_state(prefix) == "current"
    assert python(prefix, "import tensorflow")[1]


@pytest.mark.parametrize("before", ["package", "fix"])
def test_the_older_start_up_hook_works_until_it_is_replaced(old, before, tmp_path):
    prefix = set_up_by(old, before, tmp_path / "env")
    if before == "package":
        sourced(prefix)
        shutil.rmtree(prefix.path / "share")
    prefix.hooks()
    assert (prefix.site / "_gpu_env_startup.py").exists()
    assert python(prefix, "import tensorflow")[1]
    assert not (prefix.site / "_gpu_env_startup.py").exists()
    assert python(prefix, "import tensorflow")[1]


def test_fix_updates_its_older_hooks_and_undo_brings_them_back(old, tmp_path, capsys):
    prefix = set_up_by(old, "fix", tmp_path / "env")
    assert run_json(capsys, "fix", "-p", prefix, "--yes", *HOST)[0] == 0
    assert (installation.hooks_state(prefix), released.call(old, "hooks_state", prefix)) == ("current", "outdated")
    assert run_json(capsys, "undo", "-p", prefix, "--yes")[0] == 0
    assert released.call(old, "hooks_state", prefix) == "current"
    assert python(prefix, "import tensorflow")[1]


def test_the_plugin_leaves_an_older_package_working(old, tmp_path, capsys):
    prefix = set_up_by(old, "package", tmp_path / "env")
    assert run_json(capsys, "fix", "-p", prefix, "--yes", *HOST)[0] == 0
    (note,) = run_json(capsys, "check", "-p", prefix, *HOST)[1]["findings"]
    assert note["severity"] == "note" and "conda update" in note["remedy"]
    assert python(prefix, "import tensorflow")[1]


def test_what_the_older_hooks_left_open_or_to_root_is_mended(old, cluster):
    prefix = set_up_by(old, "package", cluster / "env", python=SYSTEM_PYTHON)
    subprocess.run(["chown", "-hR", "2001:3000", prefix], check=True)
    subprocess.run(["chmod", "-R", "g+w", prefix], check=True)
    member, outsider = become(2002, 100, [3000]), become(2003, 100)
    open_to_outsiders = [*outsider, "find", prefix, "!", "-type", "l", "-writable"]
    sourced(prefix, member, HOME="/nonexistent")
    assert subprocess.check_output(open_to_outsiders)
    shutil.rmtree(prefix.path / "share")
    sourced(prefix.hooks(), member, HOME="/nonexistent")
    assert subprocess.check_output(open_to_outsiders) == b""


@pytest.mark.parametrize("manager", ["conda", "micromamba"])
def test_the_real_package_is_upgraded_while_active(old, built_channel, manager, tmp_path):
    channel = old / "channel"
    if not channel.exists():
        build = [old / "devtools/build_channel.sh", tool("rattler-build"), channel, "--test", "skip"]
        subprocess.run(build, env=USER_ENVIRON, check=True, capture_output=True)
    prefix = tmp_path / "env"
    only = ["--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel"]
    subprocess.run([tool("micromamba"), "create", *only, channel.as_uri(), "gpu-env-hooks"], check=True)
    history = (prefix / "conda-meta/history").read_text()
    tf211(prefix)
    for made_up in prefix.glob("conda-meta/cud*.json"):  # The solver would want them from a channel.
        made_up.unlink()
    (prefix / "conda-meta/history").write_text(history)

    session = Session("bash", tmp_path)
    hook = "shell.bash hook" if manager == "conda" else "shell hook -s bash"
    session.raw(f'exec >log; set -e; eval "$({tool(manager)} {hook})"')
    session.set(**OWN)
    session.raw(f"{manager} activate {prefix}")
    earlier = session.look()
    session.raw(f"{manager} update {' '.join(map(str, only))} {built_channel.as_uri()} gpu-env-hooks")
    active = session.look()
    session.raw(f"{manager} deactivate")
    left = session.look()
    assert "gpu-env" not in session.run(silent=False)
    assert (view_of(earlier).name[:2], view_of(active).name[:2], ours(left)) == ("v1", "v2", OWN)
    assert [path for pattern in OLD_FILES for path in prefix.rglob(pattern)] == []
