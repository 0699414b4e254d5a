"""Every command starts on a system that lacks what only POSIX has."""

import subprocess
import sys

import pytest

from tests.support.tools import ROOT

AS_ON_WINDOWS = """
import os, platformdirs, select, shutil, signal, subprocess, sys, urllib.request
sys.platform = "win32"
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource"]))
del signal.SIGHUP, signal.SIGKILL, select.poll, os.chown, os.getuid, os.killpg, os.posix_spawn, os.WNOHANG
from conda_gpu_env.cli.main import main
sys.exit(main())
"""


def on_windows(*arguments):
    return subprocess.run([sys.executable, "-c", AS_ON_WINDOWS, *arguments], cwd=ROOT, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["explain", "libdevice-not-found"], "libdevice"),
        (["pins", "torch=2.5", "--driver", "570.124.06", "--gpu", "A100", "--platform", "linux-64"], "torch==2.5"),
    ],
)
def test_a_command_that_needs_no_environment_works(arguments, words):
    result = on_windows(*arguments)
    assert result.returncode == 0, result.stderr
    assert words in result.stdout


@pytest.mark.parametrize("arguments", [["check"], ["list"], ["undo"], ["create", "torch", "-n", "new"]])
def test_a_command_about_an_environment_says_that_macos_is_not_supported(arguments):
    code = AS_ON_WINDOWS.replace('"win32"', '"darwin"')
    result = subprocess.run([sys.executable, "-c", code, *arguments], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 2
    assert "Windows and Linux only, not on macOS" in result.stderr


def test_a_file_is_corrected(tmp_path):
    path = tmp_path / "requirements.txt"
    path.write_text("torch==1.12.1\n")
    result = on_windows("fix", "-f", path, "--yes", "--driver", "535.104.05", "--gpu", "8.6", "--platform", "linux-64")
    assert "torch==1.12.1+cu116" in path.read_text(), result.stderr
