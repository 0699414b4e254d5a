"""An environment's path may hold a character that the loader or the hooks can't take. The real loader is the judge."""

import os
import subprocess
import sys

import pytest

from conda_gpu_env.cli.main import main
from tests.support.checking import findings_in, run_json
from tests.support.prefixes import Prefix, tf211, torch25, write

HOST = ("--driver", "580.95.05", "--gpu", "8.0")
ACTIVATE = 'for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$script"; done'


def loading_tensorflow(path):
    """TensorFlow 2.11's environment, with a Python of its own and an import that asks the loader for CUDA."""
    prefix = tf211(path).tensorflow(init="import ctypes; ctypes.CDLL('libcudart.so.11.0')")
    write(prefix.path / "pyvenv.cfg", f"home = {os.path.dirname(os.path.realpath(sys.executable))}\n")
    return prefix


def imports(prefix):
    command = ["bash", "-c", f'{ACTIVATE}; "$CONDA_PREFIX/bin/python" -c "import tensorflow"']
    return subprocess.run(command, env={**os.environ, "CONDA_PREFIX": str(prefix)}).returncode == 0


@pytest.mark.parametrize(
    ("name", "character"),
    [
        ("a:b", "a colon"),
        ("a;b", "a semicolon"),
        ("a\nb", "a newline"),
        ("a$LIB", "$LIB"),
        ("a$PLATFORM-b", "$PLATFORM"),
        ("a${ORIGIN}b", "${ORIGIN}"),
        ("a$LIBRARY", None),
    ],
)
def test_the_character_is_named_and_repaired_is_said_only_if_it_then_works(tmp_path, capsys, name, character):
    prefix = loading_tensorflow(tmp_path / name)
    ids = {finding.id for finding in findings_in(prefix)}
    assert "library-not-on-path" in ids
    assert not ids & {"library-missing", "cudnn-missing", "cudnn-version-mismatch"}

    code = main(["fix", "-p", str(prefix), "--yes", *HOST])
    output = capsys.readouterr().out
    works = imports(prefix)
    assert (code == 0, "\nRepaired" in output) == (works, works)
    assert (f"path holds {character}," in output) == bool(character)


def test_a_library_that_is_really_missing_is_still_found_out(tmp_path):
    prefix = Prefix(tmp_path / "a:b").cudatoolkit().nvcc_wheel().tensorflow().fixed()
    assert [finding.id for finding in findings_in(prefix) if finding.severity == "error"] == ["cudnn-missing"]


@pytest.mark.parametrize("name", ["a:b", "a\nb"])
def test_a_framework_that_needs_no_hooks_has_no_error_there(tmp_path, name):
    assert not [finding for finding in findings_in(torch25(tmp_path / name)) if finding.severity == "error"]


def test_nothing_counts_as_judged_where_the_checks_stop(tmp_path, capsys):
    report = run_json(capsys, "check", "-p", tf211(tmp_path / "$LIB"), "--driver", "535.104.05", "--gpu", "8.0")[1]
    assert (report["judged"], report["not_judged"]) == ([], ["tensorflow"])
