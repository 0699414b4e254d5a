"""An extension that nvcc compiles for sm_80 alone, against real PyTorch, and that pip installs from its folder."""

import re

import pytest

from tests.real.scenarios import Scenario, pip_install, scratch_folder, shared_environment
from tests.real.user import User

pytestmark = pytest.mark.real

SCENARIO = Scenario(
    name="own-extension",
    story="Built an extension of their own for an A100",
    cure="none",
    judge="torch_cudnn.py",
    conda=["python=3.11", "pip"],
    pip=["torch==2.5.1", "numpy", "setuptools", "wheel"],
)
TOOLKIT = ["cuda-nvcc-impl", "cuda-cuobjdump", "cuda-version=12.4"]
PROJECT = {
    "setup.py": """
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

extension = CUDAExtension("doubler", ["module.cpp", "kernel.cu"])
setup(name="doubler", version="1.0", ext_modules=[extension], cmdclass={"build_ext": BuildExtension})
""",
    "kernel.cu": """
__global__ void twice(float *values) { values[threadIdx.x] *= 2; }
void launch(float *values, int count) { twice<<<1, count>>>(values); }
""",
    "module.cpp": """
#include <Python.h>
#include <c10/core/Device.h>

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "doubler"};

PyMODINIT_FUNC PyInit_doubler() {
    TORCH_CHECK(c10::Device(std::string("cuda:0")).is_cuda(), "not a GPU");
    return PyModule_Create(&definition);
}
""",
}


def shell(user, command):
    """Run a command that must succeed, as a user does who has a toolkit to build with."""
    result = user.box.run(["bash", "-c", command], {"CUDA_HOME": shared_environment(TOOLKIT)})
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def compiled_targets(user):
    """The targets that NVIDIA's cuobjdump sees in the installed extension."""
    [binary] = user.prefix.glob("lib/python3.11/site-packages/doubler.*.so")
    return set(re.findall(r"arch = (\w+)", shell(user, f'"$CUDA_HOME/bin/cuobjdump" {binary}')))


def import_it(user):
    return user.box.run([user.prefix / "bin/python", "-c", "import torch, doubler"])


def check(user, *options):
    """The exit code, and the findings that are more than notes or that are about the extension."""
    code, report = user.gpu_env("check", *options)
    assert "doubler" in report["judged"], report
    return code, [item for item in report["findings"] if item["severity"] != "note" or "doubler" in item["summary"]]


@pytest.fixture
def user():
    """A user who has built the extension with PyTorch 2.5.1, and whose machine has an A100."""
    with scratch_folder() as folder:
        user = User(SCENARIO, folder)
        project = user.box.home / "my project"
        project.mkdir()
        for name, text in PROJECT.items():
            (project / name).write_text(text)
        pip = f"{user.prefix}/bin/python -m pip"
        shell(user, f"TORCH_CUDA_ARCH_LIST=8.0 {pip} install --no-build-isolation '{project}'")
        assert compiled_targets(user) == {"sm_80"}
        yield user


def test_it_is_too_old_for_an_h100_until_the_printed_command_has_rebuilt_it(user):
    assert check(user) == (0, [])
    code, [finding] = check(user, "--gpu", "9.0")
    assert (code, finding["id"], finding["severity"]) == (1, "gpu-too-new", "error")
    assert finding["summary"].startswith("doubler 1.0, built for CUDA 12.4,")

    shell(user, finding["remedy"].partition("Run: ")[2])
    assert compiled_targets(user) == {"sm_90"}
    assert check(user, "--gpu", "9.0") == (0, [])


def test_it_is_skewed_once_pytorch_is_replaced(user):
    before = import_it(user)
    assert before.returncode == 0, before.stderr

    pip_install(user.prefix, ["torch==2.14.1"])
    code, findings = check(user)
    [finding] = [item for item in findings if "doubler" in item["summary"]]
    assert (code, finding["id"], finding["severity"]) == (1, "version-skew", "error")
    assert "PyTorch 2.14.1" in finding["summary"]
    assert "--no-build-isolation" in finding["remedy"]

    after = import_it(user)
    assert after.returncode == 1
    assert "undefined symbol: _ZN3c10" in after.stderr, after.stderr
