"""No test sees the user's home, conda settings or CUDA, or this machine's toolkit and driver."""

import os
import tempfile
from pathlib import Path

import pytest

from tests.support import channel, driver, users

USER_VARIABLES = (
    *("CONDA", "_CONDA", "_CE_", "MAMBA", "PIXI_", "XDG_", "VIRTUAL_ENV", "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE"),
    *("CUDA", "CUDNN", "NVIDIA_", "XLA_", "TF_", "JAX_", "LD_LIBRARY_PATH", "LD_PRELOAD", "GPU_ENV_", "_GPU_ENV_"),
    *("BASH_ENV", "ZDOTDIR", "NO_COLOR", "KUBERNETES_"),
)
CUDA_PROGRAMS = ("nvcc", "ptxas")


def _without_cuda(folder, temporary):
    """The folder, or a mirror of it without CUDA's programs: Debian puts them in /usr/bin."""
    if not any(os.path.lexists(os.path.join(folder, name)) for name in CUDA_PROGRAMS):
        return folder
    mirror = temporary.mktemp("path")
    for program in Path(folder).absolute().iterdir():
        if program.name not in CUDA_PROGRAMS:
            (mirror / program.name).symlink_to(program)
    return str(mirror)


def _move_home(patch, temporary):
    home = temporary.mktemp("home")
    patch.setenv("HOME", str(home))
    patch.setenv("CONDA_PKGS_DIRS", str(home / ".conda/pkgs"))
    patch.setenv("GPU_ENV_SYSTEM_ROOT", str(temporary.mktemp("system")))


@pytest.fixture(scope="session", autouse=True)
def _clean_session(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(USER_VARIABLES)]:
            patch.delenv(name)
        folders = filter(None, os.environ["PATH"].split(os.pathsep))
        patch.setenv("PATH", os.pathsep.join(_without_cuda(folder, tmp_path_factory) for folder in folders))
        _move_home(patch, tmp_path_factory)
        yield


@pytest.fixture(autouse=True)
def _clean_test(monkeypatch, tmp_path_factory):
    _move_home(monkeypatch, tmp_path_factory)


@pytest.fixture
def system_root():
    """The empty folder that stands for / in this test: put usr/local/cuda or etc/ld.so.cache there."""
    return Path(os.environ["GPU_ENV_SYSTEM_ROOT"])


@pytest.fixture
def stand_in_driver(tmp_path_factory, monkeypatch):
    """Call it to give this test's process, and its children, a driver: stand_in_driver("535.104.05", gpus=[...])."""

    def install(version=driver.VERSION, **settings):
        folder = driver.install_driver(tmp_path_factory.mktemp("driver"), version)
        for name, value in {"LD_LIBRARY_PATH": str(folder), **driver.driver_variables(version, **settings)}.items():
            monkeypatch.setenv(name, value)
        return folder

    return install


@pytest.fixture
def cluster(monkeypatch):
    """A folder that other users can enter, with the home of `users.OTHER` in it, and `system` to stand for /."""
    if os.geteuid() or not os.path.exists(users.SYSTEM_PYTHON):
        pytest.skip("acting as another user needs root and a system Python")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        users.make_home(folder / "home", users.OTHER)
        monkeypatch.chdir(folder)
        monkeypatch.setenv("GPU_ENV_SYSTEM_ROOT", str(folder / "system"))
        yield folder


@pytest.fixture(scope="session")
def built_channel():
    """The folder of a channel that holds both packages, built from this checkout."""
    return channel.built_channel()
