import os

import pytest

from conda_gpu_env.diagnosis import diagnose_for_build
from conda_gpu_env.observe.snapshot import observe
from conda_gpu_env.target import Target
from tests.support.checking import host_with
from tests.support.toolchains import host_programs

BUILD_VARIABLES = ("CC", "CXX", "CC_FOR_BUILD", "CXX_FOR_BUILD", "CPATH", "LIBRARY_PATH", "TORCH_CUDA_ARCH_LIST")


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """The host's programs, which are gcc 12.2 and ninja. `diagnosis_of` makes them the whole of PATH."""
    for name in BUILD_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    return host_programs(tmp_path / "programs")


@pytest.fixture
def diagnosis_of(programs):
    def diagnose(prefix, host=None, **variables):
        environ = {**os.environ, "PATH": str(programs), **{name: str(value) for name, value in variables.items()}}
        return diagnose_for_build(observe(Target(str(prefix)), environ), host or host_with())

    return diagnose
