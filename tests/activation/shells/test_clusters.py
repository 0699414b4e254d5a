"""Shared and read-only environments, and many jobs at once."""

import os
import shutil
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import platformdirs
import pytest

from conda_gpu_env.activation.cache.inputs import Inputs
from conda_gpu_env.activation.views import store
from tests.support.prefixes import Prefix, tf211, write
from tests.support.shells import assert_whole, ours, sourced, view_of
from tests.support.users import OTHER, SYSTEM_PYTHON, become

PLANTED = "set\tCUDA_HOME\t/theirs\nend\t1\tset\tCUDA_HOME\t/theirs\n"


def as_other(prefix, home, **variables):
    return sourced(prefix, become(OTHER), HOME=home, **variables)


def shared(cluster, **settings):
    """An environment with the hooks, which belongs to root and which the other user can only read."""
    return tf211(cluster / "env", python=SYSTEM_PYTHON, **settings).hooks()


def test_another_user_gets_a_private_view_and_caches_the_decision(cluster):
    prefix = shared(cluster)
    variables, said = as_other(prefix, cluster / "home")
    cache = cluster / "home/.cache/conda-gpu-env"
    assert said == "" and view_of(variables).is_relative_to(cache)
    assert_whole(view_of(variables))
    assert (stat.S_IMODE(cache.stat().st_mode), cache.stat().st_uid) == (0o700, OTHER)
    assert ours(as_other(prefix, cluster / "home", PATH="/nowhere")[0]) == ours(variables)
    assert not (prefix.path / "var").exists()


def test_another_user_shares_the_owners_view_whatever_the_owners_umask(cluster):
    prefix = shared(cluster)
    owners = view_of(sourced(prefix, ["/bin/sh", "-c", 'umask 077 && exec "$@"', "sh"])[0])
    for home in (cluster / "home", "/nonexistent"):
        variables, said = as_other(prefix, home)
        assert (view_of(variables), said) == (owners, "")


def test_with_nowhere_to_write_what_exists_is_used(cluster):
    prefix = shared(cluster, ptxas=False)
    variables, said = as_other(prefix, "/nonexistent")
    assert ours(variables) == {} and said.count("\n") == 1 and "nothing is set" in said
    older = view_of(sourced(prefix)[0])
    prefix.nvcc_wheel()
    variables, said = as_other(prefix, "/nonexistent")
    assert view_of(variables) == older and said.count("\n") == 1 and "an older view is in use" in said


def test_a_cache_that_is_someone_elses_is_neither_read_nor_written(cluster):
    prefix = shared(cluster)
    planted = write(f"{cluster}/common/conda-gpu-env/prefixes{prefix}/@/decisions-2/0", PLANTED)
    subprocess.run(["chmod", "-R", "a+rwX", cluster / "common"], check=True)
    assert ours(as_other(prefix, "/nonexistent", XDG_CACHE_HOME=cluster / "common")[0]) == {}
    assert os.listdir(planted.parent.parent) == ["decisions-2"]


def test_root_leaves_nothing_in_the_callers_home(cluster):
    assert store.prepare_user_state("/env", Inputs("/env", {"HOME": str(cluster / "home")})) is None
    assert os.listdir(cluster / "home") == []


def test_a_retired_view_is_not_given_to_a_user_who_cannot_call_it_back(cluster):
    prefix = shared(cluster)
    owners = view_of(sourced(prefix)[0])
    assert view_of(as_other(prefix, cluster / "home")[0]) == owners
    write(store.retirement_note(str(owners)))
    assert view_of(as_other(prefix, cluster / "home")[0]).is_relative_to(cluster / "home")


@pytest.mark.parametrize("value", [None, "", " ", "relative", "/else where"])
@pytest.mark.parametrize("home", ["/home/user", None])
def test_the_cache_is_where_platformdirs_says(value, home, monkeypatch):
    for name, text in (("XDG_CACHE_HOME", value), ("HOME", home)):
        if text is None:
            monkeypatch.delenv(name, raising=False)
        else:
            monkeypatch.setenv(name, text)
    assert store.user_cache(Inputs("/env", os.environ)) == platformdirs.user_cache_dir("conda-gpu-env")


def test_a_view_of_a_users_own_files_stays_out_of_the_environment(tmp_path):
    prefix = Prefix(tmp_path / "env").tensorflow("2.16.1", "12.3").hooks()
    prefix.wheels(site=Path.home() / ".local" / prefix.site.relative_to(prefix.path))
    assert view_of(sourced(prefix)[0]).is_relative_to(Path.home() / ".cache/conda-gpu-env")
    assert not (prefix.path / "var/gpu-env/views").exists()


JOB = """
. "$CONDA_PREFIX/etc/conda/activate.d/zz-gpu-env-hooks.sh"
for name in "$@"; do [ -f "${LD_LIBRARY_PATH%/lib64}/$name" ] || { echo "no $name" >&2; exit 1; }; done
"""


@pytest.mark.parametrize("turns", [2, pytest.param(10, marks=pytest.mark.real)])
def test_64_activations_at_once(turns, tmp_path):
    prefix = tf211(tmp_path / "env").hooks()
    sourced(prefix)
    for turn in range(turns):
        new = write(prefix.path / f"lib/libcudnn_adv.so.8.{turn}").name
        wanted = [f"lib64/{new}", "lib64/libcudart.so.11.0", "nvvm/libdevice/libdevice.10.bc", "bin/ptxas"]
        gate, opener = os.pipe()  # Every job waits to read from this pipe, so closing it starts them all at once.
        jobs = [
            subprocess.Popen(
                ["/bin/sh", "-c", f"read -r _; {JOB}", "job", *wanted],
                env={**os.environ, "CONDA_PREFIX": str(prefix), "CUDA_VISIBLE_DEVICES": str(number % 8)},
                stdin=gate,
                stderr=subprocess.PIPE,
            )
            for number in range(64)
        ]
        os.close(gate)
        os.close(opener)
        assert [(job.communicate()[1], job.returncode) for job in jobs] == [(b"", 0)] * 64
    assert list(prefix.path.rglob(".tmp-*")) == []


# This runs the engine, and kills it after as many writes as its first argument says.
KILLED_ENGINE = """
import os, runpy, sys
left = int(sys.argv.pop(1))
def count(event, arguments):
    global left
    writes = event in ("os.mkdir", "os.symlink", "os.rename", "os.utime", "os.chmod")
    if writes:
        left -= 1
        if left < 0:
            os.kill(os.getpid(), 9)
sys.addaudithook(count)
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.mark.parametrize("stride", [5, pytest.param(1, marks=pytest.mark.real)])
def test_a_rebuild_killed_at_any_write_is_made_good(stride, tmp_path):
    prefix = tf211(tmp_path / "env").hooks()
    expected = ours(sourced(prefix)[0])
    engine = [prefix.path / "share/gpu-env-hooks/activation/run.py", "activate", prefix]
    for writes in range(0, 1000, stride):
        for name in ("views", "decisions-2"):
            shutil.rmtree(prefix.path / "var/gpu-env" / name)
        result = subprocess.run([sys.executable, "-ISBc", KILLED_ENGINE, str(writes), *engine], capture_output=True)
        variables, said = sourced(prefix)
        assert (ours(variables), said) == (expected, "")
        assert_whole(view_of(variables))
        if result.returncode != -signal.SIGKILL:
            break
    assert writes > 30 and result.stdout.endswith(b"\nend")


def age(folder, seconds):
    """Make each entry of the folder this many seconds old."""
    for path in folder.iterdir():
        os.utime(path, (time.time() - seconds,) * 2)


def test_an_old_view_outlasts_any_job_and_then_goes(tmp_path):
    prefix = tf211(tmp_path / "env").hooks()
    old = view_of(sourced(prefix)[0])
    abandoned = write(old.parent / ".tmp-killed/lib64/part").parents[1]
    age(old.parent, 2 * store.KEEP_RETIRED_SECONDS)  # Only the time since a view went out of use counts.
    write(prefix.path / "lib/libcudnn_adv.so.8")
    new = view_of(sourced(prefix)[0])
    assert new != old and not abandoned.exists()
    age(old.parent, store.KEEP_RETIRED_SECONDS - 60)
    sourced(prefix, XLA_FLAGS="--one")
    assert_whole(old)
    age(old.parent, store.KEEP_RETIRED_SECONDS + 60)
    sourced(prefix, XLA_FLAGS="--another")
    assert list(old.parent.iterdir()) == [new]


def test_a_view_that_some_shell_still_gets_is_never_retired(tmp_path):
    prefix = Prefix(tmp_path / "env").cudatoolkit().wheels().hooks()
    prefix.torch("2.0.1", "11.8", "8.7.0", site=Path.home() / ".local" / prefix.site.relative_to(prefix.path))
    views = {view_of(sourced(prefix, PYTHONNOUSERSITE=value)[0]) for value in (None, "1")}
    assert len(views) == 2 and set((prefix.path / "var/gpu-env/views").iterdir()) == views
