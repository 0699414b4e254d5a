"""The engine needs nothing installed, and the layers between the two ends don't touch the machine."""

import ast
import subprocess
import sys

import pytest

from tests.support.tools import ROOT, tool

PACKAGE = ROOT / "conda_gpu_env"
ENGINE = sorted((PACKAGE / "activation").rglob("*.py"))
PURE = [
    *(path for folder in ("checks", "resolve", "rules") for path in sorted((PACKAGE / folder).rglob("*.py"))),
    *(PACKAGE / name for name in ("findings.py", "cures.py", "report/redact.py", "report/status.py")),
    *(PACKAGE / name for name in ("report/status_text.py", "table/fit.py", "table/lookup.py", "table/rows.py")),
    *(PACKAGE / "observe" / name for name in ("shell_text.py", "shell_lines.py", "shell_words.py")),
]
STRING_FUNCTIONS = {f"os.path.{name}" for name in ("basename", "dirname", "isabs", "join", "normpath", "relpath")}
STRING_FUNCTIONS.add("os.path")
IMPURE_MODULES = {"ctypes", "glob", "pathlib", "shutil", "socket", "subprocess", "sys", "tempfile", "time"}
IMPURE_NAMES = {"open", "print", "input", "list_folder", "read_bytes", "read_text", "read_elf", "write_file"}


def nodes(path):
    return list(ast.walk(ast.parse(path.read_text())))


def absolute_imports(path):
    names = {alias.name for node in nodes(path) if isinstance(node, ast.Import) for alias in node.names}
    names |= {node.module for node in nodes(path) if isinstance(node, ast.ImportFrom) and not node.level}
    return {name.partition(".")[0] for name in names}


def name_of(path):
    return str(path.relative_to(PACKAGE))


@pytest.mark.parametrize("path", ENGINE, ids=name_of)
def test_the_engine_imports_only_itself_and_the_standard_library(path):
    assert absolute_imports(path) <= sys.stdlib_module_names
    depth = len(path.relative_to(PACKAGE / "activation").parts)
    assert all(node.level <= depth for node in nodes(path) if isinstance(node, ast.ImportFrom))


@pytest.mark.parametrize("path", PURE, ids=name_of)
def test_pure_layers(path):
    assert not absolute_imports(path) & IMPURE_MODULES
    assert not {node.id for node in nodes(path) if isinstance(node, ast.Name)} & IMPURE_NAMES
    spelt = {ast.unparse(node) for node in nodes(path) if isinstance(node, ast.Attribute)}
    assert {text for text in spelt if text.startswith("os.") and "(" not in text} <= STRING_FUNCTIONS


def test_every_module_imports_on_python_3_9():
    scripts = ("__main__",)  # importing it would run it
    paths = (path.relative_to(ROOT).with_suffix("") for path in PACKAGE.rglob("*.py") if path.stem not in scripts)
    code = "; ".join(f"import {'.'.join(path.parts)}" for path in paths)
    result = subprocess.run([tool("python3.9"), "-B", "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
