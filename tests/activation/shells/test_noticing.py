"""A cached decision is used for as long as the engine would make it again, and no longer."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from conda_gpu_env.activation.startup.recall import recall
from tests.support.driver import install_driver
from tests.support.prefixes import Prefix, cudnn_files, library, link, program, system_toolkit, tf211, torch25, write
from tests.support.shells import Session, assert_whole, count_engine_runs, ours, sourced, view_of, visible
from tests.support.tiny_packages import add_wheel
from tests.support.tools import tool


def without_ptxas(path):
    return tf211(path, ptxas=False)


def framework_only(path):
    return Prefix(path).tensorflow()


def on_path(folder):
    return {"PATH": f"{folder}:{os.environ['PATH']}"}


def relink_default(at):
    system_toolkit(at.other, "11.2")
    link(at.system / "usr/local/cuda", at.other)


def load_cudnn_module(at):
    cudnn_files(at.other / "lib", "8.1.0")
    return {"CUDNN_ROOT": at.other}


# Each case has a function that makes the environment, and one that changes it, the host or the shell. The second is
# given the test's folders, and sets variables by returning a dictionary.
CHANGES = {
    "a wheel arrives": (without_ptxas, lambda at: at.prefix.nvcc_wheel()),
    "a conda package arrives": (framework_only, lambda at: at.prefix.cudatoolkit()),
    "a library is deleted": (tf211, lambda at: (at.prefix.path / "lib/libcudnn.so.8").unlink()),
    "ptxas is copied in": (without_ptxas, lambda at: program(at.prefix.path / "bin/ptxas", "11.2")),
    "ptxas is deleted": (tf211, lambda at: (at.prefix.site / "nvidia/cuda_nvcc/bin/ptxas").unlink()),
    "a wheel's folder is deleted": (torch25, lambda at: shutil.rmtree(at.prefix.site / "nvidia/cudnn")),
    "a framework arrives in ~/.local": (Prefix, lambda at: at.prefix.torch(site=at.user_site)),
    "ptxas comes onto PATH": (without_ptxas, lambda at: on_path(program(at.other / "ptxas", "11.2").parent)),
    "nvcc comes onto PATH": (framework_only, lambda at: on_path(system_toolkit(at.other, "11.2") / "bin")),
    "a toolkit is installed": (framework_only, lambda at: system_toolkit(at.system / "usr/local/cuda-11.2", "11.2")),
    "a toolkit is installed in /opt": (framework_only, lambda at: system_toolkit(at.system / "opt/cuda", "11.2")),
    "the default toolkit changes": (framework_only, relink_default),
    "a compiler appears": (tf211, lambda at: system_toolkit(at.system / "usr/local/cuda", "12.4")),
    "CUDA_HOME": (framework_only, lambda at: {"CUDA_HOME": system_toolkit(at.other, "11.2")}),
    "CUDA_PATH": (framework_only, lambda at: {"CUDA_PATH": system_toolkit(at.other, "11.2")}),
    "CUDNN_ROOT": (framework_only, load_cudnn_module),
    "XLA_FLAGS names a file": (tf211, lambda at: {"XLA_FLAGS": "flags.txt"}),
    "XLA_FLAGS names a toolkit": (
        tf211,
        lambda at: {"XLA_FLAGS": f"--xla_gpu_cuda_data_dir={system_toolkit(at.other, '11.2')}"},
    ),
    "a folder on the path gains a rival": (torch25, lambda at: library(at.listed / "libnvJitLink.so.12")),
    "a rival comes onto the path": (
        torch25,
        lambda at: {"LD_LIBRARY_PATH": system_toolkit(at.other, "12.1") / "lib64"},
    ),
    "cuDNN is installed on the system": (framework_only, lambda at: cudnn_files(at.listed, "8.1.0")),
    "a kernel module is loaded": (tf211, lambda at: write(at.system / "sys/module/nvidia/version", "440.33.01\n")),
    "a driver is installed": (tf211, lambda at: install_driver(at.system / "usr/lib64", "440.33.01")),
    "a driver comes onto the path": (tf211, lambda at: install_driver(at.listed, "440.33.01")),
    "GPU_ENV_HOOKS": (torch25, lambda at: {"GPU_ENV_HOOKS": "all"}),
}


def outcome(prefix, variables):
    """The variables that an activation sets, and what it prints."""
    after, said = sourced(prefix, **variables)
    return ours(after), said


def python_finds_a_cached_decision(prefix, variables):
    """Whether the start-up hook, which tests the same inputs as the shell, finds a decision that holds."""
    given = {**os.environ, "CONDA_PREFIX": prefix, **variables}
    return recall({name: str(value) for name, value in given.items()}) is not None


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_that_matters_is_noticed(name, tmp_path, system_root):
    make, change = CHANGES[name]
    prefix = make(tmp_path / "env").hooks()
    user_site = tmp_path / "user" / prefix.site.relative_to(prefix.path)
    at = SimpleNamespace(prefix=prefix, system=system_root, other=tmp_path / "other", user_site=user_site)
    at.listed = write(tmp_path / "listed/libown.so").parent
    variables = {"LD_LIBRARY_PATH": at.listed, "PYTHONUSERBASE": tmp_path / "user"}
    runs = count_engine_runs(prefix)
    before = outcome(prefix, variables)
    assert (outcome(prefix, variables), runs()) == (before, 1)
    assert python_finds_a_cached_decision(prefix, variables)

    changed = change(at)
    if isinstance(changed, dict):
        variables |= changed
    assert not python_finds_a_cached_decision(prefix, variables)
    noticed = outcome(prefix, variables)
    for folder in (*prefix.path.rglob("decisions-2"), *Path.home().rglob("decisions-2")):
        shutil.rmtree(folder)
    assert noticed == outcome(prefix, variables) != before


def test_the_engine_sees_every_variable_that_it_reads_even_if_not_exported(tmp_path):
    prefix = framework_only(tmp_path / "env").jax("0.8.1").hooks()
    (Path.home() / ".local" / prefix.site.relative_to(prefix.path)).mkdir(parents=True)
    sourced(prefix)
    (decision_file,) = Path.home().rglob("decisions-2/0")
    lines = (line.split("\t") for line in decision_file.read_text().splitlines())
    read = {name for kind, name, *_ in lines if kind == "variable"} - {"CONDA_PREFIX"}
    assert {"CUDNN_ROOT", "HOME", "XLA_FLAGS"} <= read
    runs = count_engine_runs(prefix)
    session = Session("bash", tmp_path)
    for name in read:
        session.raw(f"unset {name}; {name}={'--own' if name == 'XLA_FLAGS' else os.environ.get(name, tmp_path)}")
    for _ in range(3):
        session.activate(prefix)
    session.run(silent=False)
    assert runs() == 1


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_real_installers_are_noticed(installer, tmp_path):
    prefix = without_ptxas(tmp_path / "env").hooks()
    write(prefix.path / "pyvenv.cfg", f"home = {os.path.dirname(sys.executable)}\n")
    wheel = add_wheel(tmp_path / "index", "nvidia-cuda-nvcc-cu11", "11.8.89", {"nvidia/cuda_nvcc/bin/ptxas": "ptxas"})
    python = ["--python", prefix.path / "bin/python"]

    def run(verb, *arguments):
        start = [tool("uv"), "pip", verb, *python] if installer == "uv" else [tool("pip"), *python, verb]
        subprocess.run([*start, *arguments], check=True, capture_output=True)

    assert "no ptxas" in sourced(prefix)[1]
    run("install", "--no-index", wheel)
    variables, said = sourced(prefix)
    assert_whole(view_of(variables))
    assert said == ""
    without_asking = ["--yes"] if installer == "pip" else []
    run("uninstall", "nvidia-cuda-nvcc-cu11", *without_asking)
    assert "no ptxas" in sourced(prefix)[1]


def test_an_activation_in_the_middle_of_an_install_is_not_the_last_word(tmp_path):
    prefix = without_ptxas(tmp_path / "env").hooks()
    (prefix.site / "nvidia/cuda_nvcc").mkdir(parents=True)
    (prefix.site / "nvidia_cuda_nvcc_cu11-11.8.89.dist-info").mkdir()
    assert "no ptxas" in sourced(prefix)[1]
    prefix.nvcc_wheel()
    assert sourced(prefix)[1] == ""


@pytest.mark.parametrize("shell", ["bash", "zsh", "dash"])  # busybox compares whole seconds.
def test_a_change_within_the_same_second_is_noticed(shell, tmp_path):
    prefix = without_ptxas(tmp_path / "env").hooks()
    os.utime(prefix.path / "bin", (10**9 + 0.25,) * 2)
    assert "no ptxas" in sourced(prefix)[1]
    program(prefix.path / "bin/ptxas", "11.2")
    os.utime(prefix.path / "bin", (10**9 + 0.5,) * 2)
    session = Session(shell, tmp_path)
    session.activate(prefix)
    assert session.run(silent=False) == ""


@pytest.mark.parametrize("lost", ["", "lib64/libcudnn.so.8", "bin/ptxas", "nvvm"])
def test_a_damaged_view_is_mended(lost, tmp_path):
    prefix = tf211(tmp_path / "env").hooks()
    view = view_of(sourced(prefix)[0])
    subprocess.run(["rm", "-r", view / lost], check=True)
    assert view_of(sourced(prefix)[0]) == view
    assert_whole(view)


def test_shells_that_differ_do_not_evict_each_other(tmp_path):
    prefix = tf211(tmp_path / "env").hooks()
    link(tmp_path / "alias", prefix.path)
    runs = count_engine_runs(prefix)
    for _ in range(2):
        for spelling, variables in ((prefix, {}), (prefix, {"XLA_FLAGS": "--own"}), (tmp_path / "alias", {})):
            assert view_of(sourced(spelling, **variables)[0]).is_relative_to(spelling)
    assert runs() == 3


def test_a_copy_uses_its_own_view(tmp_path):
    prefix = tf211(tmp_path / "env").hooks()
    sourced(prefix)
    subprocess.run(["cp", "-a", prefix, tmp_path / "copy"], check=True)
    shutil.rmtree(prefix)
    view = view_of(sourced(tmp_path / "copy")[0])
    assert view.is_relative_to(tmp_path / "copy")
    assert_whole(view)


@pytest.mark.parametrize("own", [None, "python3.6"])
@pytest.mark.parametrize("lender", ["CONDA_PYTHON_EXE", "CONDA_EXE", "MAMBA_ROOT_PREFIX", "base", "system", "PATH"])
def test_another_python_runs_the_engine(own, lender, tmp_path, system_root):
    prefix = Prefix(tmp_path / "base/envs/old", python=own and tool(own), version="3.6").cudatoolkit().hooks()
    folder = {"base": tmp_path / "base/bin", "system": system_root / "usr/bin"}.get(lender, tmp_path / "lender/bin")
    for name in ("python", "python3"):
        link(folder / name, tool("python3.9"))
    values = {"CONDA_PYTHON_EXE": folder / "python", "CONDA_EXE": folder / "conda", "MAMBA_ROOT_PREFIX": folder.parent}
    given = {name: value for name, value in (values | {"PATH": folder}).items() if name == lender}
    variables, said = sourced(prefix, **{"PATH": "/nowhere", **given})
    assert (said, len(visible(variables))) == ("", 3)
    assert (prefix.site / "gpu-env-hooks.pth").exists() == bool(own)
