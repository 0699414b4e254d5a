"""The real files of release 0.1.0, taken from the project's history."""

import subprocess
import sys

import pytest

from tests.support.tools import ROOT, USER_ENVIRON

COMMIT = "5ea17d9"


def check_out(folder):
    """Where the history is missing, as in a shallow clone, the test is skipped; in CI it fails."""
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True)
    if archive.returncode:
        (pytest.fail if USER_ENVIRON.get("CI") else pytest.skip)(f"this clone lacks the released commit {COMMIT}")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


def call(checkout, function, prefix):
    """Call one of that release's functions for installing the hooks, and return what it returns, as text."""
    code = f"import sys; from conda_gpu_env.activation import installation; print(installation.{function}(sys.argv[1]))"
    return subprocess.check_output([sys.executable, "-B", "-c", code, prefix], cwd=checkout, text=True).strip()
