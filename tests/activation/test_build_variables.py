"""What activation does for CMake, the linker and Triton, and that it leaves everyone else alone."""

import os
import subprocess
from pathlib import Path

import pytest

from conda_gpu_env.activation.nvidia.launcher import LAUNCHER
from conda_gpu_env.activation.variables.record import FOR_BUILDING
from tests.support.prefixes import Prefix, library, link, write
from tests.support.toolchains import add_conda_nvcc, add_nvcc_wheels, torch_with_headers, whole_toolkit

TRITON = "libraries = ['cuda']\npath = os.getenv(\"TRITON_LIBCUDA_PATH\")\n"


def after(prefix, *scripts, **variables):
    """The variables of a real shell that has sourced the hooks' scripts in these folders."""
    own = {name: value for name, value in os.environ.items() if name not in FOR_BUILDING}
    environ = {**own, "CONDA_PREFIX": str(prefix), **{name: str(value) for name, value in variables.items()}}
    sourcing = "".join(f'. "$CONDA_PREFIX"/etc/conda/{folder}/zz-gpu-env-*.sh; ' for folder in scripts)
    output = subprocess.run(["bash", "-c", sourcing + "env -0"], env=environ, capture_output=True, check=True).stdout
    return dict(os.fsdecode(entry).split("=", 1) for entry in output.split(b"\0") if entry)


def for_building(variables):
    return {name: variables[name] for name in FOR_BUILDING if name in variables}


def test_build_tools_are_shown_the_view_and_the_loader_is_shown_no_stub(tmp_path):
    prefix = add_conda_nvcc(torch_with_headers(tmp_path)).fixed()
    variables = after(prefix, "activate.d", LIBRARY_PATH="/mine")
    view = variables["CUDA_HOME"]
    assert for_building(variables) == {
        "CUDACXX": f"{view}/bin/nvcc",
        "CUDAToolkit_ROOT": view,
        "CPLUS_INCLUDE_PATH": f"{view}/include",
        "LIBRARY_PATH": f"/mine:{view}/lib64:{view}/lib64/stubs",
    }
    for name in ("lib64/stubs/libcuda.so", "lib/libcublas.so.12", "include/cusparse.h", "include/cub/cub.cuh", "nvml"):
        assert Path(view, name).exists()
    assert variables["LD_LIBRARY_PATH"] == f"{view}/lib64"
    assert not list(Path(view, "lib64").glob("libcuda.*"))
    assert for_building(after(prefix, "activate.d", "deactivate.d", LIBRARY_PATH="/mine")) == {"LIBRARY_PATH": "/mine"}


def test_the_users_own_choice_for_cmake_stays_whole(tmp_path):
    variables = after(add_conda_nvcc(torch_with_headers(tmp_path)).fixed(), "activate.d", CUDACXX="/opt/nvcc")
    assert (variables["CUDACXX"], "CUDAToolkit_ROOT" in variables) == ("/opt/nvcc", False)


def test_an_nvcc_that_came_for_its_ptxas_changes_nothing_for_builds(tmp_path):
    prefix = Prefix(tmp_path).jax("0.8.0", major=13).wheels("13.0", "9.12.0").nvcc_wheel("13.0")
    assert for_building(after(prefix.fixed(), "activate.d")) == {}


def test_a_system_toolkits_stubs_are_offered_only_where_the_linker_lacks_the_driver(tmp_path, system_root):
    root = whole_toolkit(system_root / "usr/local/cuda-12.4")
    prefix = torch_with_headers(tmp_path).fixed()
    assert for_building(after(prefix, "activate.d")) == {"LIBRARY_PATH": f"{root}/lib64/stubs"}
    library(system_root / "usr/lib64/libcuda.so")
    assert for_building(after(prefix, "activate.d")) == {}


def test_triton_is_given_the_real_driver_under_the_name_that_it_links(tmp_path, system_root):
    prefix = torch_with_headers(tmp_path)
    write(prefix.site / "triton/backends/nvidia/driver.py", TRITON)
    stub = library(system_root / "stubs/libcuda.so.1")
    assert for_building(after(prefix.fixed(), "activate.d", LD_LIBRARY_PATH=stub.parent)) == {}

    driver = library(system_root / "usr/lib64/libcuda.so.580.95.05", soname="libcuda.so.1")
    link(driver.with_name("libcuda.so.1"), driver.name)
    variables = after(prefix, "activate.d")
    folder = variables["TRITON_LIBCUDA_PATH"]
    assert Path(folder, "libcuda.so").resolve() == driver
    assert folder not in variables.get("LD_LIBRARY_PATH", "")
    assert after(prefix, "activate.d", TRITON_LIBCUDA_PATH="/mine")["TRITON_LIBCUDA_PATH"] == "/mine"

    link(driver.with_name("libcuda.so"), "libcuda.so.1")
    assert for_building(after(prefix, "activate.d")) == {}


def test_the_launcher_starts_the_views_nvcc_and_is_not_taken_for_one(tmp_path):
    prefix = add_nvcc_wheels(torch_with_headers(tmp_path, "2.11.0", "13.0"))
    launcher = write(prefix.path / "bin/nvcc", LAUNCHER, 0o755)
    variables = after(prefix.fixed(), "activate.d")
    output = subprocess.run([launcher], env=variables, capture_output=True, text=True, check=True).stdout
    assert output.strip().endswith(f"{variables['CUDA_HOME']}/libexec/nvcc")
    assert Path(variables["CUDA_HOME"], "libexec/nvcc").resolve() == prefix.site / "nvidia/cu13/bin/nvcc"


@pytest.mark.parametrize("is_set", [False, True])
def test_the_launcher_never_starts_itself(tmp_path, is_set):
    launcher = write(tmp_path / "bin/nvcc", LAUNCHER, 0o755)
    result = subprocess.run([launcher], env={"CUDA_HOME": str(tmp_path)} if is_set else {}, capture_output=True)
    assert (result.returncode, b"Activate the environment first" in result.stderr) == (127, True)
