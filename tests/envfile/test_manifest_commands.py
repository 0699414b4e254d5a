"""`check -f` and `fix -f` on pyproject.toml and pixi.toml, however they were spelt or saved, and on bad files."""

import subprocess
import sys

import pytest

from conda_gpu_env.cli.main import main
from tests.support.checking import run_json
from tests.support.encodings import ENCODINGS
from tests.support.tools import ROOT

BLACKWELL = ("--driver", "580.95.05", "--gpu", "RTX 5090")

OLD_TORCH = {
    "PEP 621": ("pyproject.toml", '[project]\nname = "café"\ndependencies = ["torch==2.1.2"]\n', 3),
    "literal strings": ("pyproject.toml", "[project]\ndependencies = [\n\t# torch\n\t'Torch == 2.1.2', # a\n]\n", 4),
    "dotted keys": ("pyproject.toml", 'project.name = "a"\n"project".\'dependencies\' = ["torch==2.1.2"]\n', 2),
    "inline table": ("pyproject.toml", 'project = { name = "a", dependencies = ["torch==2.1.2"] }\n', 1),
    "long strings": ("pyproject.toml", '[project]\na = """\n["x"] #\n"""\ndependencies = ["""\ntorch==2.1.2"""]\n', 5),
    "escapes": ("pyproject.toml", '[project]\na = "\\"\\\\"\ndependencies = ["\\u0074orch==2.1.2"]\n', 3),
    "TOML 1.1": ("pixi.toml", '[pypi-dependencies]\ntorch = {\n  version = "==2.1.2",\n}\n', 3),
    "Poetry": ("pyproject.toml", '[tool.poetry.dependencies]\npython = "^3.10"\ntorch = "~2.1.2"\n', 3),
    "a header for one line": ("pyproject.toml", '[tool.poetry.dependencies.torch]\nversion = "2.1.2"\n', 2),
    "pixi's old table": (
        "pixi.toml",
        '[project]\nchannels = ["pytorch", "nvidia"]\n[dependencies]\npytorch = "2.3.*"\npytorch-cuda = "12.1.*"\n',
        4,
    ),
    "another name": ("gpu.txt", '# ours\n[project]\ndependencies = ["torch==2.1.2"]\n', 3),
}
SAVINGS = {
    **ENCODINGS,
    "no last line end": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize(("name", "text", "line"), OLD_TORCH.values(), ids=OLD_TORCH)
def test_each_spelling_gives_the_finding_and_its_line_however_it_was_saved(tmp_path, capsys, name, text, line):
    path = tmp_path / name
    for saving, save in SAVINGS.items():
        path.write_bytes(save(text))
        code, answer = run_json(capsys, "check", "-f", path, *BLACKWELL)
        errors = [finding for finding in answer["findings"] if finding["severity"] == "error"]
        assert (code, [error["id"] for error in errors]) == (1, ["gpu-too-new"]), saving
        assert errors[0]["evidence"][0].startswith(f"{path}:{line}: "), saving


def _project(dependencies):
    return f"[project]\ndependencies = [{dependencies}]\n"


REFUSED = {
    "Dockerfile": ("FROM python:3.11\nENV A=1\n", "is a Dockerfile, which -f does not read"),
    "gpu.Dockerfile": ("ARG A=1\n", "is a Dockerfile"),
    "image": ("# syntax=1\nFROM python:3.11\n", "is a Dockerfile"),
    "setup.py": ("setup(install_requires=['torch'])\n", "is a Python script"),
    "setup.cfg": ("[options]\ninstall_requires =\n  torch\n", "is a file of settings"),
    "Pipfile": ('[packages]\ntorch = "*"\n', "is Pipenv's manifest"),
    "poetry.lock": ('[[package]]\nname = "torch"\n', "is Poetry's lock file"),
    "conda-lock.yml": ("package:\n- dependencies: {}\n", "is conda-lock's lock file"),
    "meta.yaml": ("{% set a = 1 %}\n", "is a conda recipe"),
    "train.ipynb": ('{"cells": []}', "is a notebook"),
    "ruff.toml": ("line-length = 100\n", "is a TOML file with no project in it"),
    "settings/pyproject.toml": ("[tool.black]\nline-length = 100\n", "lists no dependencies"),
    "empty/pixi.toml": ("# Nothing yet.\n", "is empty"),
    "open/pyproject.toml": ('[project]\ndependencies = ["torch"\nname = "a"\n', ":3: malformed TOML"),
    "late/pyproject.toml": ('# a\n\n[project]  # b\n\na = """\n\n"""\n# c\nb = ?\n', ":9: malformed TOML"),
    "twice/pyproject.toml": ('[project]\nname = "a"\nname = "b"\n', "malformed TOML"),
    "fence/pyproject.toml": ("```toml\n[project]\n```\n", ":1: malformed TOML: a Markdown fence"),
    "merge/pixi.toml": ('[dependencies]\n<<<<<<< HEAD\na = "1"\n', ":2: malformed TOML: a merge conflict"),
    "type/pyproject.toml": ('[project.dependencies]\ntorch = "2"\n', ":2: project.dependencies must be a list of text"),
    "number/pixi.toml": ("[dependencies]\npython = 3.10\n", "dependencies.python must be text in quotes"),
    "line/pyproject.toml": (_project('"jax=0.6"'), ":2: 'jax=0.6' is not a pip requirement"),
    "option/pyproject.toml": (_project('"-r more.txt"'), ":2: '-r more.txt' is not a requirement"),
    "caret/pyproject.toml": ('[tool.poetry.dependencies]\ntorch = "^two"\n', ":2: '^two' is not a version"),
    "index/pyproject.toml": (_project('"a"') + '[tool.uv.sources]\na.index = "b"\n', "names the index 'b', which no"),
    "mac/pixi.toml": ('[workspace]\nplatforms = ["osx-arm64", "win-64"]\n', "win-64); add --platform win-64"),
    "size/pyproject.toml": ("#" * 5_000_001, "over 5 MB"),
    "lists/pyproject.toml": ("a = " + "[" * 100_000, ":1: nested more than 20 deep"),
    "tables/pixi.toml": ("a = " + "{a = " * 100_000, ":1: nested more than 20 deep"),
    "keys/pixi.toml": ("[" + "a." * 100_000 + "a]", ":1: nested more than 20 deep"),
    "both/pixi.toml": (f"[{'a.' * 15}a]\n{'a.' * 15}a = 1\n", "nested more than 20 deep"),
    "lock/uv.lock": ("version = " + "[" * 100_000, "nested more than 20 deep"),
    "lock/pixi.lock": ("environments: " + "[" * 100_000, "nested more than 20 deep"),
    "many/pyproject.toml": (_project('"a",' * 20_001), "over 20,000 values"),
    "dots/pixi.toml": ("".join(f"a.b{number} = 1\n" for number in range(2_001)), "over 2,000 dotted keys"),
    "groups/pyproject.toml": ("[dependency-groups]\n" + "".join(f"g{n} = []\n" for n in range(501)), "over 500 extras"),
    "long/pyproject.toml": (_project(f'"{"a" * 3000}"'), "over 2,000 characters"),
    "marker/pyproject.toml": (_project(f"\"torch; {'(' * 600}os_name == 'a'{')' * 600}\""), "nested too deep"),
    "marker/requirements.txt": (f"torch; {'(' * 600}os_name == 'a'{')' * 600}\n", "nested too deep"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_or_one_of_another_kind_is_refused_with_its_cause(tmp_path, capsys, name):
    text, message = REFUSED[name]
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    assert main(["fix", "-f", str(path), "--yes", *BLACKWELL]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert str(path) in line and message in line
    assert path.read_text() == text


@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
def test_fix_changes_only_the_lines_at_fault(tmp_path, capsys, save):
    broken = "# Café\n[project]\ndependencies = [\n\t'torch==2.1.2',  # ours\n]\n[tool.uv]\n"
    path = tmp_path / "pyproject.toml"
    path.write_bytes(save(broken))
    code, answer = run_json(capsys, "fix", "-f", path, "--yes", "--driver", "535.104.05", "--gpu", "A100")
    assert (code, answer["findings"]) == (0, [])
    assert path.read_bytes() == save(broken.replace("# ours\n", '# ours\n\t"numpy<2",\n'))


def test_a_manifest_is_corrected_on_windows(tmp_path):
    path = tmp_path / "pixi.toml"
    path.write_text('[dependencies]\npython = "3.11.*"\n[pypi-dependencies]\ntorch = "==2.1.2"\n')
    pretend = "import platformdirs, shutil, subprocess, sys; sys.platform = 'win32'; sys.modules['fcntl'] = None"
    command = [sys.executable, "-c", f"{pretend}; from conda_gpu_env.cli.main import main; sys.exit(main())"]
    subprocess.run([*command, "fix", "-f", path, "--yes", "--platform", "linux-64", *BLACKWELL], cwd=ROOT, check=True)
    assert "2.1.2" not in path.read_text()
