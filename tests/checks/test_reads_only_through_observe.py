"""checks/, resolve/ and rules/ learn about files only from observe/ and from the table.

tests/test_layers.py reads their source, so it can't see a file that is opened for them by a method or a lazy property
of another layer. This test runs them, and watches each call that touches the file system.
"""

import builtins
import io
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import conda_gpu_env
from conda_gpu_env.checks import run
from tests.checks.cases import CASES, builds, libraries, packages, setup  # noqa: F401 - they register their cases
from tests.support.checking import findings_in
from tests.support.prefixes import library, tf211, torch25

PACKAGE = os.path.dirname(conda_gpu_env.__file__)
PURE = tuple(f"{PACKAGE}/{folder}/" for folder in ("checks", "resolve", "rules"))
READERS = (f"{PACKAGE}/observe/", f"{PACKAGE}/table/files.py", "<frozen importlib.")
FILE_FUNCTIONS = (open, os.open, os.listdir, os.scandir, os.stat, os.lstat, os.readlink, os.access)


def pure_caller(frame):
    """The nearest line of a pure layer that led to this frame, or None if a reader is nearer or there is none."""
    while frame:
        path = frame.f_code.co_filename
        if path.startswith(READERS):
            return None
        if path.startswith(PURE):
            return f"{os.path.relpath(path, PACKAGE)}:{frame.f_lineno}"
        frame = frame.f_back
    return None


@contextmanager
def watching_files():
    """Gives a dict that gains each line of a pure layer that touches a file by itself, with its first such call."""
    bypasses = {}

    def watched(function):
        def call(*arguments, **keywords):
            if caller := pure_caller(sys._getframe(1)):
                bypasses.setdefault(caller, (function.__name__, *arguments[:1]))
            return function(*arguments, **keywords)

        return call

    # The project's modules are patched too, because `from os import stat` keeps a reference of its own.
    own_modules = [module for name, module in sys.modules.items() if name.startswith("conda_gpu_env.")]
    with pytest.MonkeyPatch.context() as patch:
        for module in (builtins, io, os, *own_modules):
            for name, value in list(vars(module).items()):
                if any(value is function for function in FILE_FUNCTIONS):
                    patch.setitem(vars(module), name, watched(value))
        yield bypasses


@pytest.mark.parametrize("faulty", [True, False], ids=["fault", "near-miss"])
@pytest.mark.parametrize(("finding_id", "severity", "scenario"), CASES)
def test_no_case_bypasses_observe(tmp_path, finding_id, severity, scenario, faulty):
    with watching_files() as bypasses:
        findings = scenario(tmp_path, faulty)
    assert bypasses == {}
    assert [finding.id for finding in findings] == ([finding_id] if faulty else [])  # No check crashed half-way.


@pytest.mark.parametrize("has_hooks", [False, True])
def test_the_search_for_binaries_that_rely_on_a_line_does_not_bypass_observe(tmp_path, has_hooks):
    """It follows the requirements of wheels with binaries. With the hooks, no earlier check has read those."""
    prefix = tf211(tmp_path).script("export LD_LIBRARY_PATH=$CONDA_PREFIX/lib\n")
    plugin = library(tmp_path / "lib/libplugin.so.1")
    extension = library(prefix.site / "tool/ext.so", needed=[plugin.name], runpath="$ORIGIN")
    prefix.distribution("tool", "1.0", ["helper"], [extension]).distribution("helper", "1.0")
    prefix.distribution("other", "1.0", files=[library(prefix.site / "other" / plugin.name)])
    if has_hooks:
        prefix.fixed()
    with watching_files() as bypasses:
        findings = findings_in(prefix)
    assert bypasses == {}
    assert any(f"because {extension} relies on it" in finding.remedy for finding in findings)


def bypasses_of_a_check_that_runs(statement, prefix, monkeypatch):
    """What the watch sees of a check that is compiled as if it were in checks/."""
    source = f"def check(snapshot, path={str(prefix)!r}):\n    {statement}\n    return []"
    namespace = {"os": os, "Path": Path}
    exec(compile(source, f"{PACKAGE}/checks/made_up.py", "exec"), namespace)
    monkeypatch.setattr(run, "_ENVIRONMENT_CHECKS", (namespace["check"],))
    with watching_files() as bypasses:
        assert findings_in(prefix) == []
    return bypasses


@pytest.mark.parametrize(
    ("statement", "function"),
    [
        ("open(os.devnull).close()", "open"),
        ("Path(os.devnull).read_bytes()", "open"),
        ("os.listdir(path)", "listdir"),
        ("list(os.walk(path))", "scandir"),
        ("os.path.exists(path)", "stat"),
        ("os.path.realpath(path)", "lstat"),
        ("os.access(path, os.R_OK)", "access"),
        ("snapshot.survey.environment.distributions['torch'].record()", "open"),
        ("snapshot.survey.environment.python", "stat"),
    ],
)
def test_the_watch_catches_a_deliberate_bypass(tmp_path, monkeypatch, statement, function):
    bypasses = bypasses_of_a_check_that_runs(statement, torch25(tmp_path), monkeypatch)
    assert {line: call[0] for line, call in bypasses.items()} == {"checks/made_up.py:2": function}


def test_the_watch_lets_a_check_ask_the_disk(tmp_path, monkeypatch):
    statement = "assert 'conda-meta' in snapshot.disk.names(path)"
    assert bypasses_of_a_check_that_runs(statement, torch25(tmp_path), monkeypatch) == {}
