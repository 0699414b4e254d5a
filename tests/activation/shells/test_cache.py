"""Cached decisions: whom they serve, what is written where, and what damage does to them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from conda_gpu_env.activation.cache import decisions
from tests.support.driver import install_driver
from tests.support.prefixes import Prefix, library, system_toolkit, tf211, torch25, write
from tests.support.shells import Session, assert_whole, count_engine_runs, ours, sourced, view_of
from tests.support.tools import tool
from tests.support.users import SYSTEM_PYTHON, become, make_home

FIRST_USER = 5000


class Nodes:
    """Machines of one kind: the same files, each made at its own time. They take turns as `cluster/system`."""

    def __init__(self, cluster, count):
        self.cluster = cluster
        first = cluster / "node-0"
        install_driver(first / "usr/lib64", "535.104.05")
        system_toolkit(first / "usr/local/cuda-12.2", "12.2")
        write(first / "sys/module/nvidia/version", "535.104.05\n")
        write(first / "etc/ld.so.cache")
        for number in range(1, count):
            subprocess.run(["cp", "-rP", first, cluster / f"node-{number}"], check=True)

    def activate(self, number, prefix, **variables):
        """Activate as that node's own user, whose search paths lead into their home, and return what was added."""
        node, system, home = (self.cluster / name for name in (f"node-{number}", "system", f"home-{number}"))
        if not home.exists():
            make_home(home, FIRST_USER + number)
        own = {"HOME": home, "PATH": f"{home}/bin:/bin", "LD_LIBRARY_PATH": f"{home}/lib"}
        node.rename(system)
        try:
            after, said = sourced(prefix, become(FIRST_USER + number), **own, **variables)
        finally:
            system.rename(node)
        assert said == ""
        return {name: value for name, value in after.items() if name.startswith("_GPU_ENV_ADDED_")}


def open_to_all(prefix):
    subprocess.run(["find", prefix, "-type", "d", "-exec", "chmod", "777", "{}", "+"], check=True)


@pytest.mark.parametrize("make", [tf211, torch25])
def test_one_decision_serves_200_users_and_nodes(cluster, make):
    prefix = make(cluster / "env", python=SYSTEM_PYTHON).hooks()
    runs = count_engine_runs(prefix)
    nodes = Nodes(cluster, 200)
    open_to_all(prefix)
    outcomes = [nodes.activate(number, prefix) for _ in range(2) for number in range(200)]
    assert outcomes[0] and all(outcome == outcomes[0] for outcome in outcomes)
    assert runs() == 1
    assert list(cluster.glob("home-*/*")) == []


@pytest.mark.parametrize("count", [decisions.SLOTS + 4, pytest.param(200, marks=pytest.mark.real)])
@pytest.mark.parametrize("why", ["read-only", "own packages", "own flags"])
def test_users_who_cannot_share_a_decision_each_cache_their_own(cluster, why, count):
    prefix = tf211(cluster / "env", python=SYSTEM_PYTHON).hooks()
    runs = count_engine_runs(prefix)
    nodes = Nodes(cluster, count)
    if why != "read-only":
        open_to_all(prefix)
    if why == "own packages":
        for number in range(count):
            home = make_home(cluster / f"home-{number}", FIRST_USER + number)
            prefix.distribution("six", "1.16.0", site=home / ".local" / prefix.site.relative_to(prefix.path))
    for _ in range(2):
        for number in range(count):
            assert nodes.activate(number, prefix, XLA_FLAGS=f"--job={number}" if why == "own flags" else None)
        assert runs() == count


def test_one_user_on_many_nodes_with_an_environment_that_lacks_a_library(tmp_path, system_root):
    prefix = Prefix(tmp_path / "env").cudatoolkit().tensorflow().hooks()
    runs = count_engine_runs(prefix)
    nodes = range(decisions.SLOTS + 4)
    loader_cache = write(system_root / "etc/ld.so.cache")
    for node in [*nodes, *nodes]:
        os.utime(loader_cache, (10**9 + 10 * node,) * 2)
        assert "has no cuDNN" in sourced(prefix)[1]
    assert runs() == len(nodes)


@pytest.mark.parametrize("owner_has", ["packages in ~/.local", "run many jobs with flags of their own"])
def test_the_owners_activation_serves_the_others(cluster, owner_has):
    prefix = tf211(cluster / "env", python=SYSTEM_PYTHON).hooks()
    if owner_has == "packages in ~/.local":
        prefix.distribution("six", "1.16.0", site=Path.home() / ".local" / prefix.site.relative_to(prefix.path))
    else:
        for job in range(decisions.SLOTS):
            sourced(prefix, XLA_FLAGS=f"--xla_dump_to=/scratch/{job}")
    runs = count_engine_runs(prefix)
    sourced(prefix)
    assert_whole(view_of(sourced(prefix, become(FIRST_USER), HOME="/nonexistent")[0]))
    assert runs() == 1


def test_what_one_user_cannot_read_is_missing_for_that_user_alone(cluster):
    prefix = Prefix(cluster / "env", python=SYSTEM_PYTHON).tensorflow("2.16.1", "12.3").wheels().nvcc_wheel("12.3")
    open_to_all(prefix.hooks())
    member = {"wrapper": become(FIRST_USER), "HOME": make_home(cluster / "member", FIRST_USER)}
    (prefix.site / "nvidia/cudnn/lib").chmod(0o700)
    assert "has no cuDNN" in sourced(prefix, **member)[1]
    assert sourced(prefix)[1] == ""
    (prefix.site / "nvidia/cudnn/lib").chmod(0o755)
    assert sourced(prefix, **member)[1] == ""


def test_a_node_of_another_kind_does_not_get_the_first_ones_decision(cluster):
    prefix = Prefix(cluster / "env", python=SYSTEM_PYTHON).torch().wheels("12.4", "9.1.0").hooks()
    nodes = Nodes(cluster, 2)
    open_to_all(prefix)
    shutil.rmtree(cluster / "node-1/usr/local/cuda-12.2")
    assert [bool(nodes.activate(number, prefix)) for number in (0, 1, 0, 1)] == [True, False, True, False]


def test_a_users_own_paths_stay_out_of_the_environment(tmp_path):
    prefix = tf211(tmp_path / "env").hooks()
    sourced(prefix, XLA_FLAGS=f"--xla_dump_to={Path.home()}/dumps")
    written = b"".join(path.read_bytes() for path in (prefix.path / "var").rglob("*") if path.is_file())
    assert os.fsencode(Path.home()) not in written


def test_an_environment_with_no_cuda_gets_only_the_start_up_hook(tmp_path):
    prefix = Prefix(tmp_path / "env").general_libraries().torch(cuda=None).hooks()
    prefix.distribution("plain", "1.0", files=[library(prefix.site / "plain/_core.so")])
    runs = count_engine_runs(prefix)
    before = set(prefix.path.rglob("*"))
    for _ in range(2):
        assert ours(sourced(prefix)[0]) == {}
    assert (set(prefix.path.rglob("*")) - before, runs()) == ({prefix.site / "gpu-env-hooks.pth"}, 1)


def test_no_bytecode_is_written(tmp_path):
    prefix = tf211(tmp_path / "env").hooks()
    sourced(prefix)
    assert [*tmp_path.rglob("*.pyc"), *tmp_path.rglob("__pycache__"), *Path.home().rglob("*.pyc")] == []


def written_files(prefix):
    return sorted(path for path in (prefix.path / "var").rglob("*") if path.is_file() and not path.is_symlink())


@pytest.mark.parametrize("damage", [lambda content: content[: len(content) // 2], lambda content: b"\xff\0junk\n"])
def test_damaged_files_are_made_again(tmp_path, damage):
    prefix = tf211(tmp_path / "env").hooks()
    expected = ours(sourced(prefix)[0])
    whole = {path: path.read_bytes() for path in written_files(prefix) if "decisions" not in str(path)}
    assert {"packages-2", "imports-2", "libcudnn.so.alias"} <= {path.name for path in whole}
    for path in written_files(prefix):
        path.write_bytes(damage(path.read_bytes()))
    runs = count_engine_runs(prefix)
    for _ in range(2):
        variables, said = sourced(prefix)
        assert (ours(variables), said, runs()) == (expected, "", 1)
    assert {path: path.read_bytes() for path in whole} == whole


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_no_cut_and_no_changed_byte_of_a_cached_decision_changes_what_is_set(shell, tmp_path):
    prefix = tf211(tmp_path / "env").hooks()
    view = view_of(sourced(prefix)[0])
    decision_file = prefix.path / "var/gpu-env/decisions-2/0"
    whole = decision_file.read_bytes()
    # With this for an engine, a miss sets nothing.
    write(prefix.path / "share/gpu-env-hooks/activation/run.sh")
    session = Session(shell, tmp_path)
    session.raw("exec >outcomes")
    for place in range(0, whole.index(b"\nload"), 7):
        for name, content in (("cut", whole[:place]), ("changed", whole[:place] + b"#" + whole[place + 1 :])):
            session.program("cp", write(tmp_path / f"damaged/{name}-{place}", content), decision_file)
            session.activate(prefix)
            session.raw('echo "${LD_LIBRARY_PATH-} ${XLA_FLAGS-} ${CUDA_HOME-}"')
    session.run()
    outcomes = set((tmp_path / "outcomes").read_text().splitlines())
    assert outcomes == {"  ", f"{view}/lib64 --xla_gpu_cuda_data_dir={view} {view}"}


FULL_DISK = """
set -e
mount -t tmpfs -o size=8m tmpfs "$CONDA_PREFIX"
cp -a "$1/." "$CONDA_PREFIX"
cat /dev/zero >"$CONDA_PREFIX/filler" 2>/dev/null || :
truncate -s "-$2" "$CONDA_PREFIX/filler"
script=$CONDA_PREFIX/etc/conda/activate.d/zz-gpu-env-hooks.sh
(. "$script") 2>/dev/null
rm "$CONDA_PREFIX/filler"
. "$script"
ls -L "$CUDA_HOME/lib64/libcudnn.so.8" "$CUDA_HOME/bin/ptxas" "$CONDA_PREFIX"/lib/*/site-packages/gpu-env-hooks.pth \\
    "$CONDA_PREFIX/etc/conda/deactivate.d/zz-gpu-env-undo.ps1" >/dev/null
"""


@pytest.mark.parametrize("free", ["0", "8K", "40K", "80K"])
def test_a_briefly_full_disk_leaves_no_trace(tmp_path, free):
    source = tf211(tmp_path / "source").hooks()
    mounted = tmp_path / "env"
    mounted.mkdir()
    private = [tool("unshare"), "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    command = [*private, "sh", "-c", FULL_DISK, "sh", source, free]
    result = subprocess.run(command, env={**os.environ, "CONDA_PREFIX": str(mounted)}, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_value_that_a_shell_cannot_compare_costs_only_a_run_of_the_engine(tmp_path):
    prefix = tf211(tmp_path / "env").hooks()
    runs = count_engine_runs(prefix)
    for _ in range(2):
        assert_whole(view_of(sourced(prefix, XLA_FLAGS="--one\n--two")[0]))
    assert runs() == 2


def test_a_newline_in_the_environments_name_is_reported(tmp_path):
    variables, said = sourced(tf211(tmp_path / "two\nlines").hooks())
    assert "LD_LIBRARY_PATH" not in variables and said.count("\n") == 1 and "has a newline" in said
