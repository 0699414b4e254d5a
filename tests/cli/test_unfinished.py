"""A `fix` that is killed leaves a finding until its work is taken back."""

import os
import shlex
import signal
import subprocess
import sys

import pytest

from conda_gpu_env.cli.main import main
from tests.support.checking import run_json
from tests.support.prefixes import tf211, write
from tests.support.tools import ROOT

HOST = ("--driver", "580.95.05", "--gpu", "8.0")
# The real command, which stops itself as it is about to put an activation script in place.
PAUSING_FIX = """
import signal, sys
from conda_gpu_env.cli.main import main

def pause(event, arguments):
    if event == "os.rename" and "/activate.d/" in str(arguments[1]):
        signal.raise_signal(signal.SIGSTOP)

sys.addaudithook(pause)
sys.exit(main())
"""


def ids(capsys, prefix):
    return [finding["id"] for finding in run_json(capsys, "check", "-p", prefix, *HOST)[1]["findings"]]


def kill_fix(prefix, capsys):
    child = subprocess.Popen([sys.executable, "-c", PAUSING_FIX, "fix", "-p", prefix, "--yes", *HOST], cwd=ROOT)
    try:
        assert os.WIFSTOPPED(os.waitpid(child.pid, os.WUNTRACED)[1])
        assert "fix-unfinished" not in ids(capsys, prefix), "a fix that is still at work was not cut off"
    finally:
        child.kill()
    assert child.wait() == -signal.SIGKILL
    return prefix


@pytest.fixture
def killed(tmp_path, capsys):
    return kill_fix(tf211(tmp_path / "my env"), capsys)


def test_check_reports_it_first_and_its_advice_cures_it(killed, capsys):
    code, document = run_json(capsys, "check", "-p", killed, *HOST)
    first = document["findings"][0]
    assert (code, first["id"], first["severity"]) == (1, "fix-unfinished", "error")
    assert first["evidence"] == ["add the activation and start-up hooks"]

    advised = shlex.split(first["remedy"].removeprefix("Run: gpu-env ").partition("     ")[0])
    assert run_json(capsys, *advised, "--yes")[0] == 0
    assert "fix-unfinished" not in ids(capsys, killed)


def test_the_next_fix_says_that_it_took_the_work_back(killed, capsys):
    assert main(["fix", "-p", str(killed), "--dry-run", *HOST]) == 1
    assert "still half changed" in capsys.readouterr().out

    assert main(["fix", "-p", str(killed), "--yes", *HOST]) == 0
    output = capsys.readouterr().out
    assert "Repaired fix-unfinished, library-not-on-path" in output
    assert "Changed: what the interrupted run had left and the hooks." in output
    assert ids(capsys, killed) == []


def test_a_step_that_cannot_be_taken_back_is_not_called_repaired(tmp_path, capsys):
    script = write(tmp_path / "etc/conda/activate.d/env_vars.sh", "export LD_LIBRARY_PATH=$CONDA_PREFIX/lib\n")
    kill_fix(tf211(tmp_path), capsys)
    write(script, "export EDITED_SINCE=1\n")
    main(["fix", "-p", str(tmp_path), "--yes", *HOST])
    output = capsys.readouterr().out
    assert "Not judged: the interrupted step that had to stay (disable line 1" in output
    assert "fix-unfinished" not in output
