"""The environment's lock on a file system that gives none."""

import errno
import fcntl
import os

import pytest

from conda_gpu_env.errors import GpuEnvError
from conda_gpu_env.repair import lock


def test_without_locks_nothing_may_be_changed_and_check_is_not_held_up(tmp_path, monkeypatch):
    def flock(descriptor, mode):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(fcntl, "flock", flock)
    with pytest.raises(GpuEnvError, match=r"gives no locks .*so it can't be changed safely"), lock.changing(tmp_path):
        pytest.fail("the block ran without the lock")
    with lock.if_idle(tmp_path) as idle:
        assert idle
    assert os.listdir(tmp_path) == []

    older = tmp_path / lock.LOCK_FILE
    older.parent.mkdir(parents=True)
    older.touch()
    with pytest.raises(GpuEnvError, match="gives no locks"), lock.changing(tmp_path):
        pytest.fail("the block ran without the lock")
    assert older.exists()


def test_a_dangling_link_in_the_lock_files_place_is_an_error_and_not_a_wait(tmp_path):
    path = tmp_path / lock.LOCK_FILE
    path.parent.mkdir(parents=True)
    path.symlink_to("nowhere")
    with pytest.raises(OSError, match=path.name), lock.changing(tmp_path):
        pass
