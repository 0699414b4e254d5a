"""The start-up hook says what activation would say, once. Otherwise the program can't tell that it is there."""

import os
import shlex
import shutil
import subprocess

import pytest

from tests.support.prefixes import tf211, write
from tests.support.pythons import FRAMEWORK, activated_once, assert_untouched, every_python, python, run_python
from tests.support.shells import count_engine_runs, ours, sourced
from tests.support.tools import tool


def forget_decisions(prefix):
    shutil.rmtree(prefix.path / "var/gpu-env/decisions-2")


def hold_up_the_engine(prefix):
    """Returns a named pipe. The engine starts only once that is opened for writing."""
    gate = prefix.path / "gate"
    script = prefix.path / "share/gpu-env-hooks/activation/run.sh"
    os.mkfifo(gate)
    write(script, f": <{shlex.quote(str(gate))}\nrm {shlex.quote(str(gate))}\n{script.read_text()}")
    forget_decisions(prefix)
    return gate


def test_the_line_of_activation_is_printed_once(tmp_path):
    prefix = activated_once(tf211(tmp_path / "env", ptxas=False).jax("0.4.34", None))
    active, line = sourced(prefix)
    child = "import subprocess, sys; subprocess.run([sys.executable, '-c', 'import tensorflow'], check=True)"
    assert "has no ptxas" in line
    assert run_python(prefix, f"import tensorflow, jax; {child}")[2] == line
    assert run_python(prefix, "import tensorflow", **ours(active))[2] == ""


def test_a_job_is_told_what_its_login_shell_could_not_know(tmp_path, system_root):
    prefix = activated_once(tf211(tmp_path / "env", ptxas=False))
    on_login_node = ours(sourced(prefix)[0])
    write(system_root / "sys/module/nvidia/version", "535.104.05\n")
    assert "so it will abort" in run_python(prefix, "import tensorflow", **on_login_node)[2]


def test_an_old_driver_gets_no_libraries(prefix, system_root):
    write(prefix.site / "tensorflow/__init__.py")
    write(system_root / "sys/module/nvidia/version", "440.33.01\n")
    variables, loaded, said = run_python(prefix, "import tensorflow")
    assert ("LD_LIBRARY_PATH" in variables, loaded, said) == (False, [], sourced(prefix)[1])
    assert "440.33.01" in said


def test_after_an_activation_it_starts_no_process(tmp_path):
    prefix = activated_once(tf211(tmp_path / "env").tensorflow(init=FRAMEWORK))
    sourced(prefix, PATH=f"{prefix}/bin:{os.environ['PATH']}")
    trace = [tool("strace"), "-f", "-qq", "-e", "trace=%process", "-o", tmp_path / "trace"]
    subprocess.run([*trace, prefix.path / "bin/python", "-c", "import tensorflow"], check=True)
    assert (tmp_path / "trace").read_text().count("execve(") == 1


@every_python
@pytest.mark.parametrize("error", ["TimeoutError", "RuntimeError"])
def test_a_signal_handlers_exception_reaches_the_program(prefix, error):
    hold_up_the_engine(prefix)
    code = f"""
import os, signal
def expire(*_): raise {error}("the program's own")
signal.signal(signal.SIGALRM, expire)
signal.setitimer(signal.ITIMER_REAL, 0.2)
try:
    import tensorflow
except {error}:
    try: raise SystemExit(os.waitpid(-1, os.WNOHANG))
    except ChildProcessError: pass
else:
    raise SystemExit("swallowed")
"""
    python(prefix, code)


def test_giving_up_is_said_and_the_engine_still_finishes(prefix):
    write(prefix.site / "tensorflow/__init__.py")
    gate = hold_up_the_engine(prefix)
    *result, said = run_python(prefix, "import tensorflow", GPU_ENV_STARTUP_TIMEOUT="0")
    assert_untouched(result)
    assert said.count("\n") == 1 and "took more than 0 s" in said
    gate.open("w").close()
    wait = 'until [ -e "$0" ]; do sleep 0.05; done'
    subprocess.run(["sh", "-c", wait, prefix.path / "var/gpu-env/decisions-2/0"], check=True, timeout=120)
    assert python(prefix, "import tensorflow", GPU_ENV_STARTUP_TIMEOUT="0")[1]


@every_python
def test_mocks_see_nothing_and_break_nothing(prefix):
    forget_decisions(prefix)
    code = """
import ctypes, contextlib, subprocess
from unittest import mock
names = "subprocess.run subprocess.Popen os.system os.fork os.path.exists os.listdir builtins.open".split()
with contextlib.ExitStack() as stack:
    mocks = [stack.enter_context(mock.patch(name)) for name in names]
    import tensorflow
assert [item.mock_calls for item in mocks] == [[]] * len(names)
"""
    assert python(prefix, code)[1]


@every_python
def test_running_the_engine_leaves_no_signal_child_file_or_module(prefix):
    forget_decisions(prefix)
    code = """
import ctypes, os, select, signal, sys
signals = []
signal.signal(signal.SIGCHLD, lambda *_: signals.append(1))
descriptors, modules = os.listdir("/proc/self/fd"), set(sys.modules)
import tensorflow
assert (signals, os.listdir("/proc/self/fd"), set(sys.modules) - modules) == ([], descriptors, {"tensorflow"})
assert not signal.pthread_sigmask(signal.SIG_BLOCK, [])
try: raise SystemExit(os.wait())
except ChildProcessError: pass
"""
    assert python(prefix, code)[1]
    assert list(prefix.path.rglob("*gpu*.pyc")) == list((prefix.path / "share").rglob("*.pyc")) == []


def test_a_failing_import_compiles_opens_and_starts_nothing(prefix):
    code = """
import sys
def fail():
    try: import torch
    except ImportError: pass
fail()
events = []
sys.addaudithook(lambda event, _: events.append(event))
fail()
assert set(events) <= {"import", "sys._getframe", "object.__getattr__"}, events
"""
    assert_untouched(python(prefix, code))


def test_packages_that_were_there_before_never_start_the_engine(tmp_path):
    prefix = tf211(tmp_path / "env")
    write(prefix.site / "older/__init__.py")
    activated_once(prefix).distribution("newer", "1.0")
    real_python = os.readlink(prefix.path / "bin/python")
    (prefix.path / "bin/python3").symlink_to(real_python)
    runs = count_engine_runs(prefix)
    subprocess.run([prefix.path / "bin/python3", "-c", "import older, json"], check=True)
    assert runs() == 0
    subprocess.run([prefix.path / "bin/python3", "-c", "import tensorflow"], check=True)
    assert runs() == 1


def test_as_a_containers_first_process_it_is_left_no_child(prefix):
    forget_decisions(prefix)
    code = "import os, tensorflow\ntry: raise SystemExit(os.wait())\nexcept ChildProcessError: assert os.getpid() == 1"
    private = [tool("unshare"), "--pid", "--fork", "--mount-proc", *(["--map-root-user"] if os.geteuid() else [])]
    subprocess.run([*private, prefix.path / "bin/python", "-c", code], check=True)


def test_an_impossible_import_does_not_put_it_off(prefix):
    write(prefix.site / "changes-the-time")
    code = "try: __import__('a\\0b')\nexcept (ImportError, ValueError): pass\nimport tensorflow"
    assert python(prefix, code)[1]
