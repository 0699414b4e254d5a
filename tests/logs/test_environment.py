"""The environment that a log names: finding it, and looking at its files. Real imports make the logs."""

import json
import subprocess
import sys

import pytest

from conda_gpu_env.cli.main import main
from tests.logs.tracebacks import traceback
from tests.support.prefixes import Prefix, library, torch25, write
from tests.support.tools import USER_ENVIRON

HOST = ("--driver", "580.95.05", "--gpu", "8.0")
SYMBOL = "_ZN3c104cuda5novelEv"


@pytest.fixture
def explain(tmp_path, capsys):
    def run(log, *options):
        (tmp_path / "run.log").write_text(log)
        main(["explain", str(tmp_path / "run.log"), *map(str, options)])
        return capsys.readouterr().out

    return run


@pytest.fixture
def first_finding(explain):
    return lambda log, prefix: json.loads(explain(log, "-p", prefix, "--json", *HOST))["findings"][0]


def failed_import(prefix, name, code):
    """What Python prints when it imports a package of the environment that has this code."""
    write(prefix.site / name / "__init__.py", code)
    command = [sys.executable, "-B", "-S", "-c", f"import sys; sys.path.insert(0, {str(prefix.site)!r}); import {name}"]
    result = subprocess.run(command, capture_output=True, text=True, env=USER_ENVIRON)
    assert result.returncode == 1
    return result.stderr


def loading(prefix, name, **settings):
    """The error of a package whose binary is built with these settings."""
    binary = library(prefix.site / name / "_C.so", **settings)
    return failed_import(prefix.distribution(name, "1.2"), name, f"import ctypes\nctypes.CDLL({str(binary)!r})\n")


@pytest.mark.parametrize("folder", ["envs/work", "project/.venv", "a folder/anything"])
def test_an_environment_that_exists_here_is_named_with_its_command(tmp_path, explain, folder):
    prefix = torch25(tmp_path / folder)
    log = traceback("RuntimeError: CUDNN_STATUS_NOT_INITIALIZED", "torch/a.py", site=str(prefix.site))
    (note,) = json.loads(explain(log, "--json"))["notes"]
    assert f"{tmp_path / folder}, exists on this machine" in note
    assert note in explain(log)
    command = note.partition("run: gpu-env ")[2]
    words = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {command}"], text=True).splitlines()
    assert words == ["explain", str(tmp_path / "run.log"), "-p", str(tmp_path / folder)]


def test_an_environment_of_another_machine_is_not_said_to_exist(explain):
    assert "exists on this machine" not in explain(traceback("libdevice not found", "jax/a.py"))


def test_a_library_that_the_environment_holds_is_only_off_the_path(tmp_path, first_finding):
    prefix = torch25(tmp_path / "env")
    log = loading(prefix, "novel_gpu", needed=["libhelper.so.3"])
    missing = first_finding(log, prefix)
    assert (missing["id"], missing["consequence"]) == ("library-missing", "The environment's files bear this out.")
    assert "novel-gpu 1.2" in missing["summary"]
    library(prefix.site / "helper/lib/libhelper.so.3")
    found = first_finding(log, prefix)
    assert found["id"] == "library-not-on-path"
    assert f"export LD_LIBRARY_PATH={prefix.site}/helper/lib$" in found["remedy"]


def test_on_windows_no_library_is_sought_in_the_folders_of_linux(tmp_path, first_finding, monkeypatch):
    monkeypatch.setattr("conda_gpu_env.logs.inspection.IS_WINDOWS", True)
    finding = first_finding("Could not load dynamic library 'cudart64_110.dll'", torch25(tmp_path / "env"))
    assert finding["id"] == "library-missing"
    assert "The environment holds no" not in finding["summary"]
    assert "LD_LIBRARY_PATH" not in finding["remedy"]


def test_the_file_that_the_log_names_is_asked_for_its_symbol(tmp_path, first_finding):
    prefix = torch25(tmp_path / "env")
    log = loading(prefix, "novel", code=f"extern int {SYMBOL}; int *use = &{SYMBOL};")
    assert "novel/_C.so needs that symbol, and torch 2.5.1" in first_finding(log, prefix)["summary"]
    library(prefix.site / "novel/_C.so")
    assert "has changed since the log was written" in first_finding(log, prefix)["summary"]
    (prefix.site / "novel/_C.so").unlink()
    assert "has no novel/_C.so" in first_finding(log, prefix)["summary"]


def test_a_failed_import_is_held_against_the_installed_releases(tmp_path, first_finding):
    prefix = Prefix(tmp_path / "env").distribution("diffusers", "0.20.0").distribution("huggingface_hub", "0.30.0")
    write(prefix.site / "huggingface_hub/__init__.py", "")
    finding = first_finding(failed_import(prefix, "diffusers", "from huggingface_hub import cached_download"), prefix)
    assert "huggingface-hub 0.30.0, and huggingface-hub<0.26 is needed" in finding["summary"]
    assert finding["remedy"] == f'Run: {tmp_path}/env/bin/python -m pip install "huggingface-hub<0.26"'


def test_a_log_of_a_build_has_the_environment_checked_for_building(tmp_path, first_finding):
    log = "OSError: CUDA_HOME environment variable is not set. Please set it to your CUDA install root."
    finding = first_finding(log, torch25(tmp_path / "env"))
    assert (finding["id"], finding["evidence"][-1]) == ("cuda-home-unset", f"log: {log}")
    assert "fix --build" in finding["remedy"]
