"""An installer's output goes to the caller, and never to the terminal."""

import os

import pytest

from conda_gpu_env.installers.process import InstallerError, Runner

TALKATIVE = ["sh", "-c", "echo first; echo; echo https://me:hunter2@example.org/simple >&2"]


def test_progress_is_relayed_without_secrets(capfd):
    lines = []
    Runner(os.environ, relay=lines.append).show("tool", TALKATIVE)
    first, second = lines
    assert first == "    first"
    assert "example.org/simple" in second and "hunter2" not in second
    assert capfd.readouterr() == ("", "")


def test_a_quiet_runner_relays_nothing():
    lines = []
    Runner(os.environ, quiet=True, relay=lines.append).show("tool", TALKATIVE)
    assert lines == []


def test_with_no_relay_only_the_error_quotes_the_output(capfd):
    with pytest.raises(InstallerError, match="tool failed with exit code 3:\n  no such package"):
        Runner(os.environ).show("tool", ["sh", "-c", "echo no such package; exit 3"])
    assert capfd.readouterr() == ("", "")
