"""The shells that run the scripts themselves, with their users' options."""

import os
import re

import pytest

from conda_gpu_env.activation.variables import record
from tests.support.prefixes import program, system_toolkit, tf211
from tests.support.shells import SH_FAMILY, Session, assert_whole, count_engine_runs, ours, sourced, view_of, visible
from tests.support.tools import tool

OWN = {"LD_LIBRARY_PATH": "/own/*:/own b", "XLA_FLAGS": "--own=[a]", "CUDA_HOME": "/own/cuda"}
COMMON = ("set -eu", "set -a", "set -fC", "IFS=:/a", "IFS=", "unset IFS")
OPTIONS = [
    *((shell, option) for shell in SH_FAMILY for option in COMMON),
    ("bash", "set -o posix -eu"),
    ("bash", "set -eEo pipefail; shopt -s inherit_errexit; trap 'echo trapped' ERR"),
    ("bash", "shopt -s extglob failglob nullglob nocasematch xpg_echo; declare -i line lines name value"),
    ("zsh", "setopt err_exit no_unset warn_create_global warn_nested_var"),
    ("zsh", "setopt extended_glob glob_subst rc_quotes rc_expand_param ksh_arrays magic_equal_subst err_return"),
    ("zsh", "typeset -T LD_LIBRARY_PATH ld_library_path"),
]


@pytest.fixture
def prefix(tmp_path):
    return tf211(tmp_path / "env").hooks()


@pytest.mark.parametrize(("shell", "option"), OPTIONS)
def test_options_change_nothing(shell, option, prefix, tmp_path):
    session = Session(shell, tmp_path)
    session.set(**OWN)
    session.raw(option)
    looks = []
    for _ in ("the engine decides", "the cached decision is used"):
        session.activate(prefix)
        looks.append(session.look())
    session.edit("XLA_FLAGS", after=" --later")
    session.deactivate(prefix)
    after = session.look()
    session.run()
    assert ours(looks[0]) == ours(looks[1])
    assert looks[0]["LD_LIBRARY_PATH"] == f"{view_of(looks[0])}/lib64:/own/*:/own b"
    assert ours(after) == OWN | {"XLA_FLAGS": "--own=[a] --later"}


@pytest.mark.parametrize("shell", SH_FAMILY)
def test_nothing_is_left_in_the_shell(shell, prefix, tmp_path):
    functions = {"bash": "declare -F; shopt", "zsh": "print -l ${(k)functions}"}.get(shell, ":")
    state = f'{{ set; set -o; {functions}; umask; trap; pwd; echo "$@"; }}'
    session = Session(shell, tmp_path)
    session.raw(f"set -- kept arguments; {state} >before; {state} >before")
    session.activate(prefix)
    session.activate(prefix)
    session.raw(f"{state} >active")
    session.deactivate(prefix)
    session.raw(f"{state} >after")
    session.run()
    changes_by_itself = re.compile(r"'?(_|RANDOM|S?RANDOM|SECONDS|LINENO|EPOCH\w+|PIPESTATUS|pipestatus|BASH_\w+)'?=")

    def steady_lines(name):
        lines = (tmp_path / name).read_text(errors="replace").splitlines()
        return {line for line in lines if not changes_by_itself.match(line)}

    before, active, after = map(steady_lines, ("before", "active", "after"))
    assert after == before
    assert [line for line in active - before if not line.startswith((*record.VARIABLES, "_GPU_ENV_", "CONDA_"))] == []


@pytest.mark.parametrize("shell", SH_FAMILY)
def test_an_unchanged_activation_starts_no_process(shell, prefix, tmp_path):
    nvcc = program(tmp_path / "elsewhere/bin/nvcc", "12.4")

    def processes(name, activations):
        session = Session(shell, tmp_path / name)
        session.set(**OWN | {"XLA_FLAGS": " --one \t --two "}, PATH=f"{nvcc.parent}::{os.environ['PATH']}")
        for _ in range(activations):
            session.activate(prefix)
            session.deactivate(prefix)
        session.run([tool("strace"), "-f", "-qq", "-e", "trace=%process", "-o", tmp_path / "trace"])
        return len(re.findall(r"^\d+ +(?:v?fork|clone3?)\(", (tmp_path / "trace").read_text(), re.MULTILINE))

    with_first_activation = processes("first", activations=1)
    with_none = processes("none", activations=0)
    assert with_first_activation > with_none
    assert processes("again", activations=3) == with_none


@pytest.mark.parametrize("shell", SH_FAMILY)
def test_a_miss_does_not_end_a_strict_shell(shell, prefix, tmp_path):
    toolkit = system_toolkit(tmp_path / "cuda", "11.8")
    session = Session(shell, tmp_path)
    session.raw("set -eu")
    looks = []
    for path in (os.environ["PATH"], f"{toolkit}/bin:{os.environ['PATH']}") * 2:
        session.set(PATH=path)
        session.activate(prefix)
        looks.append(session.look())
    session.run()
    assert [look["CUDA_HOME"] == str(toolkit) for look in looks] == [False, True, False, True]


@pytest.mark.parametrize("shell", SH_FAMILY)
def test_a_read_only_variable_does_not_end_the_shell(shell, prefix, tmp_path):
    session = Session(shell, tmp_path)
    session.raw("set -eu; export CUDA_HOME=/fixed; readonly CUDA_HOME")
    session.activate(prefix)
    active = session.look()
    session.deactivate(prefix)
    after = session.look()
    assert session.run(silent=False).count("\n") <= 1
    assert_whole(view_of(active))
    assert ours(after) == {"CUDA_HOME": "/fixed"}


@pytest.mark.parametrize("shell", [*SH_FAMILY, "fish"])
def test_a_value_that_is_not_exported_counts(shell, prefix, tmp_path):
    session = Session(shell, tmp_path)
    session.raw("set -g XLA_FLAGS --own" if shell == "fish" else "XLA_FLAGS=--own")
    session.activate(prefix)
    active = session.look()
    session.run()
    assert active["XLA_FLAGS"].startswith("--own --xla_gpu_cuda_data_dir=")


@pytest.mark.parametrize("shell", SH_FAMILY)
def test_bytes_that_are_not_utf8(shell, tmp_path):
    """At the end of a line, bash's `read` joins such a byte to the newline; that only costs a run of the engine."""
    prefix = tf211(tmp_path / os.fsdecode(b"caf\xe9s")).hooks()
    runs = count_engine_runs(prefix)
    own = {"LD_LIBRARY_PATH": os.fsdecode(b"/own/caf\xe9s")}
    session = Session(shell, tmp_path)
    session.set(**own)
    session.activate(prefix)
    session.activate(prefix)
    active = session.look()
    session.deactivate(prefix)
    after = session.look()
    session.run()
    assert_whole(view_of(active))
    assert (ours(after), runs()) == (own, 1)


def test_a_newer_record_is_left_alone(prefix):
    newer = {"_GPU_ENV_RECORD": "2", "_GPU_ENV_ADDED_CUDA_HOME": "/new", "CUDA_HOME": "/new"}
    variables, said = sourced(prefix, **newer)
    assert ours(variables) == record.undone(newer) == newer
    assert said.count("\n") == 1 and "newer hooks" in said


def test_names_from_the_environment_are_never_code(prefix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (prefix.site / "nvidia/cuda_nvcc/bin/ptxas").unlink()
    (prefix.site / "tensorflow-2.11.1.dist-info").rename(
        prefix.site / "tensorflow-2.11$(touch pwned)\x1b[2J\nset\tCUDA_ROOT\t`touch pwned`.dist-info"
    )
    for _ in ("the engine decides", "the cached decision is used"):
        variables, said = sourced(prefix)
        assert said.count("\n") == 1 and "$(touch pwned)" in said and "\x1b" not in said
        assert set(visible(variables)) == set(OWN)
    assert not (tmp_path / "pwned").exists()


def test_a_cached_decision_sets_only_the_known_variables(prefix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sourced(prefix)
    decisions = prefix.path / "var/gpu-env/decisions-2"
    (decisions / "0").write_text('variable\tA}";touch pwned;"${A\t=\nend\t1\n')
    actions = "set\tPATH\t/nowhere\nset\tCUDA_HOME\t$(touch pwned)\n"
    (decisions / "1").write_text(f"{actions}end\t2\tset\tPATH\t/nowhere\tset\tCUDA_HOME\t$(touch pwned)\n")
    variables, _ = sourced(prefix)
    assert (variables["PATH"], variables["CUDA_HOME"]) == (os.environ["PATH"], "$(touch pwned)")
    assert not (tmp_path / "pwned").exists()
