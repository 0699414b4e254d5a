"""One process at a time gets a claim, also on a file system that gives no locks."""

import errno
import fcntl
import os
import subprocess

import pytest

from conda_gpu_env.posix.claims import claim


def take_locks_away(monkeypatch):
    def flock(descriptor, mode):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr(fcntl, "flock", flock)


@pytest.fixture(params=["with locks", "without locks"])
def path(request, tmp_path, monkeypatch):
    if request.param == "without locks":
        take_locks_away(monkeypatch)
    return tmp_path / "claim"


def test_a_second_claim_is_refused_until_the_first_has_ended(path):
    with claim(path) as first:
        with claim(path) as second:
            assert (first, second) == (True, False)
        assert path.exists()
    assert not path.exists()
    with claim(path) as third:
        assert third


def test_the_claim_of_a_killed_process_is_taken_over(path):
    ended = subprocess.Popen(["true"])
    ended.wait()
    path.write_text(f"{os.uname().nodename} {ended.pid}\n")
    with claim(path) as taken:
        assert taken


def test_without_locks_a_claim_from_another_node_holds(tmp_path, monkeypatch):
    take_locks_away(monkeypatch)
    (tmp_path / "claim").write_text("another-node 999999999\n")
    with claim(tmp_path / "claim") as taken:
        assert not taken
