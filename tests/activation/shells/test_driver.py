"""On a driver that can't run a build, its libraries are withheld: with them it would crash, and not use the CPU."""

import os
import subprocess

import pytest

from conda_gpu_env.activation.nvidia.driver import oldest_driver
from conda_gpu_env.table import load_table
from conda_gpu_env.table.fit import driver_floor
from tests.support.checking import run_json
from tests.support.driver import install_driver
from tests.support.prefixes import Prefix, library, link, system_toolkit, tf211, torch25, write
from tests.support.shells import sourced, view_of

PROC = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  {}  Thu Oct 28 08:00:00 UTC 2021\nGCC version:  gcc 9.3.0\n"
# Each of these leaves one sign of a driver's version under a system root.
SIGNS = {
    "sysfs": lambda root, version: write(root / "sys/module/nvidia/version", f"{version}\n"),
    "procfs": lambda root, version: write(root / "proc/driver/nvidia/version", PROC.format(version)),
    "the library": lambda root, version: install_driver(root / "usr/lib64", version),
}


def tf216(path):
    return Prefix(path).tensorflow("2.16.1", "12.3").wheels().nvcc_wheel("12.3").hooks()


@pytest.mark.parametrize("sign", SIGNS)
def test_an_old_driver_gets_no_libraries_and_one_line(sign, tmp_path, system_root):
    SIGNS[sign](system_root, "470.82.01")
    prefix = tf216(tmp_path / "env")
    for _ in ("the engine decides", "the cached decision is used"):
        variables, said = sourced(prefix)
        assert "LD_LIBRARY_PATH" not in variables and "CUDA_HOME" in variables
        assert said.count("\n") == 1 and all(text in said for text in ("CUDA 12.3", "525.60.13", "470.82.01"))


@pytest.mark.parametrize("sign", SIGNS)
def test_an_upgrade_of_the_driver_is_noticed(sign, tmp_path, system_root):
    prefix = tf216(tmp_path / "env")
    SIGNS[sign](system_root, "525.60.11")
    assert "LD_LIBRARY_PATH" not in sourced(prefix)[0]
    for old_link in filter(lambda path: path.is_symlink(), system_root.glob("usr/lib64/*")):
        old_link.unlink()
    SIGNS[sign](system_root, "525.60.13")
    variables, said = sourced(prefix)
    assert (variables["LD_LIBRARY_PATH"], said) == (f"{view_of(variables)}/lib64", "")


@pytest.mark.parametrize("host", ["no driver", "WSL2", "cuda-compat", "a stub"])
def test_where_no_file_shows_an_old_driver_the_libraries_are_set(host, tmp_path, system_root):
    own = None
    if host == "WSL2":
        library(system_root / "usr/lib/wsl/lib/libcuda.so.1")
    elif host == "cuda-compat":
        SIGNS["sysfs"](system_root, "470.82.01")
        own = install_driver(tmp_path / "compat", "535.104.05")
    elif host == "a stub":
        own = library(tmp_path / "stubs/libcuda.so.440.33").parent
        link(own / "libcuda.so.1", "libcuda.so.440.33")
    variables, said = sourced(tf216(tmp_path / "env"), LD_LIBRARY_PATH=own)
    assert variables["LD_LIBRARY_PATH"].startswith(f"{view_of(variables)}/lib64") and said == ""


def test_the_libraries_can_be_insisted_on(tmp_path, system_root):
    SIGNS["sysfs"](system_root, "470.82.01")
    variables, said = sourced(tf216(tmp_path / "env"), GPU_ENV_HOOKS="all")
    assert "LD_LIBRARY_PATH" in variables and "470.82.01" in said and "withheld" not in said


def test_a_build_that_the_driver_runs_keeps_its_libraries(tmp_path, system_root):
    SIGNS["sysfs"](system_root, "470.82.01")
    variables, said = sourced(tf211(tmp_path / "env").jax().wheels("12.4", "9.1.0").hooks())
    offered = {path.name for path in (view_of(variables) / "lib64").iterdir()}
    assert {"libcudart.so.11.0", "libcudnn.so.8"} <= offered and not {"libcudart.so.12", "libcudnn.so.9"} & offered
    assert said.count("\n") == 1 and "JAX" in said and "TensorFlow" not in said


def test_a_program_that_the_driver_runs_keeps_its_libraries(tmp_path, system_root):
    SIGNS["sysfs"](system_root, "470.82.01")
    prefix = tf216(tmp_path / "env").cudatoolkit()
    prefix.distribution("speech", "1.0", files=[library(prefix.site / "speech/_core.so", needed=["libcublas.so.11"])])
    offered = {path.name for path in (view_of(sourced(prefix)[0]) / "lib64").iterdir()}
    assert "libcublas.so.11" in offered and "libcublas.so.12" not in offered


@pytest.mark.parametrize("beside_tensorflow", [False, True])
def test_pytorch_keeps_what_it_needs_to_be_imported(beside_tensorflow, tmp_path, system_root):
    """It links its libraries, so without them it would not run on the CPU either."""
    SIGNS["sysfs"](system_root, "470.82.01")
    prefix = torch25(tmp_path / "env").hooks()
    if beside_tensorflow:
        prefix.tensorflow("2.18.0", "12.5", "9")
    assert "LD_LIBRARY_PATH" not in sourced(prefix)[0]
    variables, said = sourced(prefix, LD_LIBRARY_PATH=system_toolkit(tmp_path / "stale", "12.1") / "lib64")
    load = f"import ctypes; ctypes.CDLL({str(prefix.site / 'torch/lib/libtorch_cuda.so')!r})"
    subprocess.run([prefix.path / "bin/python", "-S", "-c", load], env=variables, check=True)
    assert ("withheld" in said, "470.82.01" in said) == (beside_tensorflow, True)


def test_a_newer_libcuda_in_the_loaders_cache_is_noticed(tmp_path, system_root):
    def register(*folders):
        settings = write(system_root / "etc/ld.so.conf", "".join(f"{folder}\n" for folder in folders))
        ldconfig = ["ldconfig", "-X", "-i", "-f", settings, "-C", system_root / "etc/ld.so.cache"]
        subprocess.run(ldconfig, env={"PATH": f"{os.environ['PATH']}:/sbin"}, check=True, capture_output=True)

    prefix = tf216(tmp_path / "env")
    old = install_driver(tmp_path / "old", "470.82.01")
    register(old)
    assert "LD_LIBRARY_PATH" not in sourced(prefix)[0]
    register(install_driver(tmp_path / "compat", "535.104.05"), old)
    assert "LD_LIBRARY_PATH" in sourced(prefix)[0]


def test_only_a_machine_with_a_driver_is_told_that_it_will_abort(tmp_path, system_root):
    prefix = tf211(tmp_path / "env", ptxas=False).hooks()
    assert "has no ptxas, so on a machine with a GPU it will abort" in sourced(prefix)[1]
    SIGNS["sysfs"](system_root, "535.104.05")
    assert "has no ptxas, so it will abort" in sourced(prefix)[1]


def test_status_and_the_command_say_what_is_withheld(tmp_path, system_root, capsys):
    SIGNS["sysfs"](system_root, "470.82.01")
    prefix = tf216(tmp_path / "env")
    path = run_json(capsys, "status", "-p", prefix)[1]["variables"]["LD_LIBRARY_PATH"]
    assert path["action"] == "withheld" and "470.82.01" in path["reason"]
    assert "LD_LIBRARY_PATH is left alone" in subprocess.check_output([prefix.path / "bin/gpu-env-hooks"], text=True)


def test_a_check_for_another_host_ignores_this_ones_driver(tmp_path, system_root, capsys):
    SIGNS["sysfs"](system_root, "470.82.01")
    prefix = tf216(tmp_path / "env")
    sourced(prefix)
    code, report = run_json(capsys, "check", "-p", prefix, "--driver", "535.104.05", "--gpu", "8.0")
    assert (code, report["findings"]) == (0, [])


def test_the_engine_and_the_table_agree_on_the_oldest_driver():
    table = load_table()
    for cuda in [*table.cuda_releases, (12, 99)]:
        assert oldest_driver(cuda) == driver_floor(table, cuda)
    assert oldest_driver((99, 0)) is oldest_driver(()) is None
