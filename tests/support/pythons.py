"""Real Pythons that nobody activated, in made-up environments."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.prefixes import write
from tests.support.shells import ours, sourced
from tests.support.tools import tool

REPORT = """
import json, os
with open("/proc/self/maps", "rb") as maps:
    paths = {os.fsdecode(line).split(None, 5)[-1].strip() for line in maps if b"/libcu" in line or b"/libnv" in line}
print(json.dumps([dict(os.environ), sorted(paths)]))
"""
# Opens libraries by name, as TensorFlow does.
FRAMEWORK = "import ctypes\nfor name in ('cudart.so.11.0', 'cusolver.so.11', 'cudnn.so.8'): ctypes.CDLL('lib' + name)\n"


def interpreter(which):
    newest = which == "newest" and tool("xonsh").with_name("python")
    python = newest or (sys.executable if which == "own" else tool(which))
    version = subprocess.check_output([python, "-c", "import sys; print('%d.%d' % sys.version_info[:2])"], text=True)
    return {"python": os.path.realpath(python), "version": version.strip()}


def runnable(prefix):
    """pyvenv.cfg makes the linked interpreter take the prefix for its own."""
    write(prefix.path / "pyvenv.cfg", f"home = {os.path.dirname(os.readlink(prefix.path / 'bin/python'))}\n")
    return prefix


def activated_once(prefix):
    sourced(runnable(prefix).hooks())
    return prefix


every_python = pytest.mark.parametrize("prefix", ["python3.6", "python3.9", "own", "newest"], indirect=True)


def run_python(prefix, code, *options, **variables):
    """The process's variables, and its NVIDIA libraries after the code, and its standard error."""
    command = [prefix.path / "bin/python", "-X", "dev", "-W", "error", *options, "-c", f"{code}\n{REPORT}"]
    result = subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return *json.loads(result.stdout), result.stderr


def python(prefix, code, *options, **variables):
    """The same for a process that must be silent, warnings included."""
    after, loaded, said = run_python(prefix, code, *options, **variables)
    assert said == ""
    return after, loaded


def assert_untouched(result):
    assert (ours(result[0]), result[1]) == ({}, [])
