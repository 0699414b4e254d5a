"""Children are waited for no longer than their time limit, and leave nothing running."""

import os
import signal
import time

import pytest

from conda_gpu_env.posix.processes import run_in_own_group
from conda_gpu_env.posix.spawn import ReportingChild


def reporting(script):
    return ReportingChild(["/bin/sh", "-c", script], os.environ)


def test_a_child_that_dies_leaves_its_report_so_far_and_its_exit_code():
    child = reporting("echo noise; echo first >&3; exit 7")
    assert child.read_report(b"done\n", time.monotonic() + 60) == b"first\n"
    assert child.closed_its_pipe
    assert child.wait() == 7


@pytest.mark.parametrize(("script", "seconds", "report"), [("echo done >&3", 60, b"done\n"), ("true", 0.1, b"")])
def test_a_child_that_lingers_is_not_waited_for(script, seconds, report):
    child = reporting(f"{script}; exec sleep 100")
    assert child.read_report(b"done\n", time.monotonic() + seconds) == report
    child.kill()
    assert child.wait() == -signal.SIGKILL


def test_what_a_child_has_started_ends_with_it(tmp_path):
    reader, writer = os.pipe()
    with open(reader, "rb") as output:
        with open(writer, "wb") as log:
            code = run_in_own_group(["sh", "-c", "(sleep 30; echo alive) & exit 3"], os.environ, tmp_path, log, 60)
        assert (code, output.read()) == (3, b"")
