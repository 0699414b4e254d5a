"""After `fix --build`, real builders compile real code: PyTorch's, pip, CMake, make and Triton."""

import os
import re
import shlex
import sys
from dataclasses import replace

import pytest

from tests.real.box import Box
from tests.real.scenarios import read_scenarios, scratch_folder, shared_environment
from tests.real.test_repairs import contents
from tests.real.user import JUDGES, User
from tests.support.tools import ROOT

pytestmark = pytest.mark.real

TOOLCHAINS = read_scenarios("toolchains.toml")
NO_NVCC = TOOLCHAINS["torch-no-nvcc"]
PROGRAM = """
#include <cstdio>
#include <cublas_v2.h>
#include <cuda.h>
#include <thrust/complex.h>
__global__ void clear(float *values) { values[threadIdx.x] = 0; }
int main() {
    int cublas = 0, driver = 0;
    cublasGetProperty(MAJOR_VERSION, &cublas);
    cuDriverGetVersion(&driver);
    std::printf("cuBLAS %d, %s\\n", cublas, cudaGetErrorName(cudaSuccess));
}
"""
PROJECT = {
    "main.cu": PROGRAM,
    "CMakeLists.txt": """
cmake_minimum_required(VERSION 3.18)
project(trial LANGUAGES CXX CUDA)
find_package(CUDAToolkit REQUIRED)
add_executable(trial main.cu)
set_target_properties(trial PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_link_libraries(trial CUDA::cudart CUDA::cublas CUDA::cuda_driver)
""",
    "Makefile": "made: main.cu\n\tnvcc -arch=sm_80 -o $@ $< -lcublas -lcuda\n",
}


def errors(report):
    return [finding["id"] for finding in report["findings"] if finding["severity"] == "error"]


def equip(user, *options):
    """Run `fix --build`, which must prove its work, and return its report."""
    code, report = user.gpu_env("fix", "--build", "--yes", *options, network=True)
    assert code == 0, report
    assert report["build"]["proof"]["passed"], report
    return report


def activated(user, command, **settings):
    """The output of a command that must succeed in the activated environment."""
    activate = f'eval "$(micromamba shell hook -s bash)" && micromamba activate {shlex.quote(str(user.prefix))}'
    result = user.box.run(["bash", "-c", f"{activate} && {command}"], **settings)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def assert_cmake_and_make_work(user, build):
    for name, text in PROJECT.items():
        (user.box.folder / "work" / name).write_text(text)
    tools = shared_environment(["cmake", "make"]) / "bin"
    architectures = build["architectures"]["CMAKE_CUDA_ARCHITECTURES"]
    expected = f"cuBLAS {build['nvcc'].partition('.')[0]}, cudaSuccess"
    configure = f"{tools}/cmake -B out -DCMAKE_MAKE_PROGRAM={tools}/make -DCMAKE_CUDA_ARCHITECTURES={architectures}"
    assert expected in activated(user, f"{configure} && {tools}/cmake --build out && out/trial")
    assert expected in activated(user, f"{tools}/make made && ./made")


@pytest.mark.parametrize("scenario", TOOLCHAINS.values(), ids=TOOLCHAINS)
def test_one_plan_gives_a_toolchain_and_undo_takes_it_away(scenario):
    with scratch_folder() as folder:
        user = User(scenario, folder)
        works, output = user.judge("micromamba")
        assert not works
        assert re.search(scenario.symptom, output), output
        code, report = user.gpu_env("check", "--build")
        assert (code, errors(report)) == (1, scenario.findings), report
        before = contents(user.prefix)
        libraries = {path: size for path, size in before.items() if "/site-packages/nvidia/" in str(path)}

        report = equip(user)
        assert libraries.items() <= contents(user.prefix).items()
        works, output = user.judge("conda")
        assert works, output
        assert_cmake_and_make_work(user, report["build"])
        code, report = user.gpu_env("check", "--build")
        assert (code, report["findings"]) == (0, []), report

        equipped = contents(user.prefix)
        assert equip(user)["actions"] == []
        is_ours = re.compile("/var/gpu-env/")  # An activation may cache a decision there.
        changed = equipped.items() ^ contents(user.prefix).items()
        assert [path for path, _ in changed if not is_ours.search(str(path))] == []

        code, report = user.gpu_env("undo", "--yes")
        assert (code, report["changed_since"]) == (0, []), report
        assert contents(user.prefix) == before


def test_a_source_distribution_from_pypi_builds_its_cuda_operators():
    with scratch_folder() as folder:
        user = User(replace(NO_NVCC, pip=[*NO_NVCC.pip, "wheel"]), folder)
        architectures = equip(user, "--gpu", "8.0")["build"]["architectures"]["TORCH_CUDA_ARCH_LIST"]
        download = "pip download --no-deps --no-build-isolation --no-binary torch-scatter torch-scatter==2.1.2"
        activated(user, download, network=True)
        settings = f"TORCH_CUDA_ARCH_LIST={architectures} FORCE_ONLY_CUDA=1 MAX_JOBS=1"
        activated(user, f"{settings} pip install --no-index --no-build-isolation torch_scatter-*.tar.gz", timeout=3600)

        use = "import torch, torch_scatter; print(torch_scatter.cuda_version, end=' '); "
        use += "print(torch_scatter.scatter_max(torch.ones(2), torch.arange(2))[0])"
        assert activated(user, f'python -c "{use}"').split(maxsplit=1) == ["12040", "tensor([1., 1.])\n"]
        code, report = user.gpu_env("check")
        assert (code, "torch-scatter" in report["judged"]) == (0, True), report
        assert "gpu-too-new" in errors(user.gpu_env("check", "--gpu", "9.0")[1])  # So it has kernels, for 8.0 alone.


def test_triton_compiles_its_launcher_with_no_gcc_and_no_libcuda_so_on_the_host():
    with scratch_folder() as folder:
        programs = folder / "programs"
        programs.mkdir()
        for name in os.listdir("/usr/bin"):
            if not re.search(r"gcc|g\+\+|c\+\+|clang|^(cc|cpp|as|ld|ninja)$|-(as|ld)\b|^ld\.", name):
                (programs / name).symlink_to(f"/usr/bin/{name}")
        variables = {"PATH": f"{folder}/box/home/bin:{programs}"}
        user = User(replace(NO_NVCC, judge="triton_launcher.py", variables=variables), folder)
        (user.box.folder / "local/nvidia/lib64/libcuda.so").unlink(missing_ok=True)
        works, output = user.judge("micromamba")
        assert not works
        assert "Failed to find C compiler" in output
        code, report = user.gpu_env("check")
        found = [(finding["id"], finding["severity"]) for finding in report["findings"]]
        assert (code, found) == (0, [("library-not-on-path", "warning"), ("host-compiler", "warning")]), report

        code, report = user.gpu_env("fix", "--yes", network=True)
        assert (code, report["findings"]) == (0, []), report
        for way in ("micromamba", "python"):
            works, output = user.judge(way)
            assert works, output
        assert "stubs" not in activated(user, 'echo "$LD_LIBRARY_PATH"; readlink -f "$TRITON_LIBCUDA_PATH"/*')
        without_hooks = {"PATH": f"{user.prefix}/bin:{programs}", "GPU_ENV_HOOKS": "off"}
        result = user.box.run(["python", JUDGES / user.scenario.judge], without_hooks)
        assert "cannot find -lcuda" in result.stderr  # So it was the hooks that gave the linker its name.

        equip(user)  # A whole toolchain, with ninja, on the gcc that is now there.


def test_a_toolkit_of_the_systems_is_used_and_nothing_is_installed():
    toolkit = ["cuda-version=12.4", "cuda-nvcc-impl", "cuda-driver-dev"]
    toolkit += ["libcublas-dev", "libcusparse-dev", "libcusolver-dev"]
    with scratch_folder() as folder:
        user = User(NO_NVCC, folder)
        root = user.box.folder / "local/cuda"  # NVIDIA's installer makes these links into targets/.
        root.mkdir()
        installed = shared_environment(toolkit)
        [target] = (installed / "targets").iterdir()
        for name, path in {"include": target / "include", "lib64": target / "lib"}.items():
            (root / name).symlink_to(path)
        for name in ("bin", "nvvm", "targets"):
            (root / name).symlink_to(installed / name)
        report = equip(user)
        assert [action["action"] for action in report["actions"]] == ["add-program", "hooks"], report
        assert report["build"]["cuda_home"] == "/usr/local/cuda"
        assert "release 12.4" in activated(user, "nvcc --version")


@pytest.mark.parametrize(
    ("pin", "options", "demands"),
    [
        ("", ["--gpu", "12.0"], ["capability 12.0", "PyTorch 2.5.1"]),
        ("gxx 15.*", [], ["nvcc 12.4 needs gcc 13 or earlier", "pinned says gxx 15.*"]),
        ("cuda-version 13.*", [], ["needs nvcc 12.", "pinned says cuda-version 13.*"]),
    ],
)
def test_where_nothing_fits_both_demands_are_named_and_nothing_changes(pin, options, demands):
    with scratch_folder() as folder:
        user = User(replace(TOOLCHAINS["torch-newest-tools"], files={"conda-meta/pinned": pin}), folder)
        before = contents(user.prefix)
        code, report = user.gpu_env("fix", "--build", "--yes", *options, network=True)
        [conflict] = [finding for finding in report["findings"] if finding["id"] == "requirements-conflict"]
        assert (code, report["actions"]) == (1, []), report
        assert [demand for demand in demands if demand not in conflict["summary"]] == [], conflict
        assert contents(user.prefix) == before


def test_create_makes_an_environment_that_builds():
    with scratch_folder() as folder:
        command = [sys.executable, "-I", ROOT / "devtools/run_checkout.py", "gpu-env", "create", "--build", "--yes"]
        result = Box(folder / "box").run([*command, "-p", folder / "env", "torch=2.5.1"], network=True, timeout=1800)
        assert result.returncode == 0, result.stdout + result.stderr[-3000:]
        assert "Proved: PyTorch's extension builder" in result.stdout
