"""Real TensorFlow on a pretended RTX 5090. The stand-in loads any kernel, so NVIDIA's ptxas judges them for it."""

import subprocess

import pytest

from tests.real.scenarios import Scenario, scratch_folder, shared_environment
from tests.real.user import User

pytestmark = pytest.mark.real

HOST = {"gpus": [("NVIDIA GeForce RTX 5090", "12.0")]}


def refusals(modules, ptxas):
    """What ptxas says of each module that it can't compile for the GPU, as the driver would have to."""
    cuobjdump = shared_environment(["cuda-cuobjdump", "cuda-version=12.9"]) / "bin/cuobjdump"
    for module in modules.glob("*.fatbin"):
        subprocess.run([cuobjdump, "--extract-ptx", "all", module], cwd=modules, check=True, capture_output=True)
    sources = sorted(modules.glob("*.ptx"))
    assert sources, "TensorFlow loaded none of its own kernels"
    commands = ([ptxas, "--gpu-name", "sm_120", "--output-file", modules / "out", source] for source in sources)
    results = (subprocess.run(command, capture_output=True, text=True) for command in commands)
    return [result.stderr for result in results if result.returncode]


@pytest.mark.parametrize(("version", "runs"), [("2.20.0", False), ("2.21.0", True), ("2.22.0", True)])
def test_check_agrees_with_ptxas(version, runs):
    with scratch_folder() as folder:
        modules = folder / "modules"
        modules.mkdir()
        scenario = Scenario(
            name=version,
            story="Installed TensorFlow for an RTX 5090",
            cure="none",
            judge="tensorflow_kernels.py",
            conda=["python=3.11", "pip"],
            pip=[f"tensorflow[and-cuda]=={version}"],
            variables={"FAKE_DRIVER_MODULES": str(modules)},
            host=HOST,
        )
        user = User(scenario, folder)
        _, report = user.gpu_env("check")
        assert ("gpu-too-new" not in [finding["id"] for finding in report["findings"]]) is runs, report
        if runs:
            code, report = user.gpu_env("fix", "--yes")
            assert code == 0, report
        works, output = user.judge("micromamba")
        assert works, output[-6000:]
        [ptxas] = user.prefix.glob("lib/python3.11/site-packages/nvidia/cuda_nvcc/bin/ptxas")
        refused = refusals(modules, ptxas)
        assert (refused == []) is runs, refused
        assert all("sm_90a" in message for message in refused)
