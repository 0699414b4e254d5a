"""A terminal gets colour if it wants it, and never a control sequence from anyone's files."""

import os
import pty
import subprocess
import sys

import pytest

from conda_gpu_env.cli.main import main
from tests.support.prefixes import library, tf211
from tests.support.tools import ROOT

HOST = ("--driver", "580.95.05", "--gpu", "8.0")
COMMAND = (sys.executable, ROOT / "devtools/run_checkout.py", "gpu-env")


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(tmp_path, variables, coloured):
    ours, theirs = pty.openpty()
    environ = {**os.environ, "TERM": "xterm", **variables}
    subprocess.run([*COMMAND, "-q", "-p", tf211(tmp_path, ptxas=False).fixed(), *HOST], stdout=theirs, env=environ)
    output = os.read(ours, 1 << 16)
    os.close(ours), os.close(theirs)
    assert b"ptxas-missing" in output
    assert (b"\x1b[" in output) == coloured


def test_a_files_name_cannot_drive_the_terminal(tmp_path, capsys):
    prefix = tf211(tmp_path / "\x1b[31mred")
    library(prefix.site / "nvidia/\x1b]0;title\x07/lib/libcunovel.so.1")
    for command in ("check", "status"):
        main([command, "-v", "-p", str(prefix)])
        output = capsys.readouterr().out
        assert "\\x1b[31mred" in output
        assert "\x1b" not in output
