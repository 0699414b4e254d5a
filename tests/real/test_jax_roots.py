"""The options that `status` prints satisfy the detection of CUDA and cuDNN in jaxlib's own build.

No package holds those sources, so GPU_ENV_TEST_JAX_SOURCES must name a folder with checkouts of:

    jax                  jax-ml/jax, from release 0.8 on
    rules_ml_toolchain   google-ml-infra/rules_ml_toolchain, at the commit that jax/WORKSPACE names
    tsl                  google/tsl, from before August 2024, for the detection that jaxlib had up to 0.4.31
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.real.scenarios import Scenario, scratch_folder, shared_environment
from tests.real.test_building import equip
from tests.real.user import User
from tests.support.tools import USER_ENVIRON

SOURCES = Path(USER_ENVIRON.get("GPU_ENV_TEST_JAX_SOURCES", ""))
pytestmark = [pytest.mark.real, pytest.mark.skipif(not SOURCES.name, reason="GPU_ENV_TEST_JAX_SOURCES is not set")]

SCENARIO = Scenario(
    name="jax-from-source",
    story="Has JAX's wheels, and wants to build jaxlib against the same CUDA",
    cure="none",
    judge="jax_compilation.py",
    conda=["python=3.12", "pip"],
    pip=["jax[cuda12]==0.10.2"],
)
# This has the calls by which JAX's WORKSPACE sets CUDA up. The rest of that file downloads XLA and LLVM.
WORKSPACE = """
local_repository(name = "rules_ml_toolchain", path = "{rules}")
local_repository(name = "llvm_linux_x86_64", path = "llvm")
local_repository(name = "llvm_linux_aarch64", path = "llvm")
load("@rules_ml_toolchain//gpu/cuda:cuda_json_init_repository.bzl", "cuda_json_init_repository")
cuda_json_init_repository()
load("@cuda_redist_json//:distributions.bzl", "CUDA_REDISTRIBUTIONS", "CUDNN_REDISTRIBUTIONS")
load("@rules_ml_toolchain//gpu/cuda:cuda_redist_init_repositories.bzl",
     "cuda_redist_init_repositories", "cudnn_redist_init_repository")
cuda_redist_init_repositories(cuda_redistributions = CUDA_REDISTRIBUTIONS)
cudnn_redist_init_repository(cudnn_redistributions = CUDNN_REDISTRIBUTIONS)
load("@rules_ml_toolchain//gpu/cuda:cuda_configure.bzl", "cuda_configure")
cuda_configure(name = "local_config_cuda")
load("//:result.bzl", "result")
result(name = "result")
"""
RESULT = """
def _copy_configuration(context):
    context.file("BUILD", 'exports_files(["cuda_config.h"])')
    context.file("cuda_config.h", context.read(Label("@local_config_cuda//cuda:cuda/cuda_config.h")))
result = repository_rule(_copy_configuration)
"""


@pytest.fixture(scope="module")
def user():
    with scratch_folder() as folder:
        user = User(SCENARIO, folder)
        equip(user)
        yield user


def run(user, command, variables=()):
    result = user.box.run(command, variables)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-4000:]
    return result.stdout


def test_jax_still_compiles_beside_the_toolchain(user):
    works, output = user.judge("micromamba")
    assert works, output


def test_bazel_configures_cuda_and_cudnn_from_the_roots(user):
    work = user.box.folder / "work"
    tools = shared_environment(["bazel=7.7"])
    variables = {"PATH": f"{tools}/bin:/usr/bin:/bin", "CONDA_PREFIX": tools, "JAVA_HOME": tools / "lib/jvm"}
    shutil.copytree(SOURCES / "jax/build", work / "build")
    options = user.gpu_env("status")[1]["jax_options"]["hermetic"]
    configure = ["build/build.py", "build", "--wheels=jax-cuda-plugin", "--configure_only"]
    run(user, [user.prefix / "bin/python", *configure, f"--bazel_path={tools}/bin/bazel", *options], variables)
    written = shlex.split((work / ".jax_configure.bazelrc").read_text())
    settings = [word for word in written if re.match("--repo_env=(LOCAL_|HERMETIC_CUDA)", word)]

    files = {"WORKSPACE": WORKSPACE.format(rules=SOURCES / "rules_ml_toolchain"), "BUILD": "", "result.bzl": RESULT}
    files |= {"llvm/WORKSPACE": "", "llvm/BUILD": "", "llvm/version.bzl": 'VERSION = "18"'}
    (work / "llvm").mkdir()
    for name, text in files.items():
        (work / name).write_text(text)
    # JAX's .bazelrc adds these for a CUDA build.
    settings += ["--repo_env=TF_NEED_CUDA=1", "--repo_env=USE_HERMETIC_CC_TOOLCHAIN=1", "--noenable_bzlmod"]
    bazel = ["bazel", "--batch", f"--output_base={work}/out"]
    run(user, [*bazel, "query", *settings, "@result//:cuda_config.h"], variables)
    found = dict(
        re.findall(r'#define TF_(\w+)_VERSION "(.*)"', (work / "out/external/result/cuda_config.h").read_text())
    )
    libraries = {"CUDART": "12", "CUPTI": "12", "CUBLAS": "12", "CUSOLVER": "11", "CURAND": "10", "CUFFT": "11"}
    assert found == {"CUDA": "12.9.0", **libraries, "CUSPARSE": "12", "CUDNN": "9"}


def test_the_older_detection_finds_everything_in_the_roots(user):
    options = dict(option.partition("=")[::2] for option in user.gpu_env("status")[1]["jax_options"]["legacy"])
    cuda, cudnn = (str(Path(options[name]).resolve()) for name in ("--cuda_path", "--cudnn_path"))
    # build.py passes its two options on in these variables.
    variables = {"CUDA_TOOLKIT_PATH": cuda, "CUDNN_INSTALL_PATH": cudnn, "TF_CUDA_PATHS": f"{cuda},{cudnn}"}
    script = SOURCES / "tsl/third_party/gpus/find_cuda_config.py"
    output = run(user, [user.prefix / "bin/python", script, "cuda", "cudnn", "nccl"], variables)
    found = dict(line.split(": ") for line in output.splitlines())
    assert (found["cuda_version"], found["cudnn_version"], found["cuda_toolkit_path"]) == ("12.9", "9", cuda)
    assert all(path.startswith((cuda, cudnn)) for name, path in found.items() if name.endswith("_dir"))
