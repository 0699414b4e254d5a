"""`create` with real installers, on a channel and an index of tiny packages."""

import json
import os
import shlex
import signal
import subprocess
import sys

import pytest

from conda_gpu_env.activation.installation import owned_paths
from conda_gpu_env.posix.claims import claim
from tests.support.server import PASSWORD, closed_port, mirror_of
from tests.support.tiny_packages import add_conda_package, add_wheel
from tests.support.tools import ROOT, tool

PYTHON = "{}.{}".format(*sys.version_info)
SITE = f"lib/python{PYTHON}/site-packages"
SPECS = ("torch=2.10", f"python={PYTHON}", "--driver", "570.124.06", "--gpu", "A100")


class Site:
    def __init__(self, folder):
        self.folder, self.prefix = folder, folder / "new envs/gpu"
        self.channel, self.index = folder / "channels/conda-forge", folder / "index"
        python = os.path.realpath(sys.executable)
        interpreter = {
            "bin/python": f'#!/bin/bash\nexec -a "$0" {shlex.quote(python)} "$@"\n',
            "pyvenv.cfg": f"home = {os.path.dirname(python)}\n",
            f"{SITE}/README.txt": "",
        }
        add_conda_package(self.channel, "python", f"{PYTHON}.0", interpreter)
        add_conda_package(self.channel, "pip", "26")
        add_conda_package(self.channel, "needs-driver", "1", depends=["__cuda >=12.8,<12.9"])
        add_wheel(self.index, "torch", "2.10.0", {"torch/__init__.py": "", "torch/version.py": "cuda = None\n"})
        self.configure()
        self.environ = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "UV_"))} | {
            "CONDARC": str(folder / "condarc"),
            "MAMBA_ROOT_PREFIX": str(folder / "mamba"),
            "GPU_ENV_CONDA": str(tool("micromamba")),
            "GPU_ENV_PIP": "uv",
            "UV_DEFAULT_INDEX": self.index.as_uri(),
            "UV_NO_CONFIG": "1",
            "no_proxy": "127.0.0.1",
            "PATH": os.pathsep.join([str(tool("uv").parent), os.environ["PATH"]]),
        }

    def configure(self, **settings):
        usual = {"channel_alias": self.channel.parent.as_uri(), "channels": ["conda-forge"]}
        (self.folder / "condarc").write_text(json.dumps(usual | {"envs_dirs": [str(self.prefix.parent)]} | settings))

    def start(self, *arguments):
        command = [sys.executable, "-m", "conda_gpu_env", "create", *map(str, arguments), *SPECS, "--json"]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, cwd=ROOT, env=self.environ, text=True, **pipes)

    def create(self, *arguments):
        process = self.start(*arguments)
        output, progress = process.communicate()
        return process.returncode, json.loads(output), progress


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.mark.parametrize("installer", ["micromamba", "conda"])
def test_it_installs_adds_the_hooks_and_checks(site, installer):
    site.environ["GPU_ENV_CONDA"] = str(tool(installer))
    code, answer, progress = site.create("-n", "gpu", "--yes", "conda-forge::needs-driver")
    assert answer["prefix"] == str(site.prefix), progress
    assert (site.prefix / "share/needs-driver").exists()  # so the solver was told of the described driver
    assert (site.prefix / SITE / "torch/version.py").exists() and "torch==2.10.0" in progress
    assert any("activate.d" in path for path in owned_paths(str(site.prefix)))
    assert (code, answer["findings"][0]["id"]) == (1, "cpu-build")  # which this tiny torch is
    assert "torch" in answer["judged"]
    assert os.listdir(site.prefix.parent) == ["gpu"]


@pytest.mark.parametrize("installer", ["micromamba", "conda"])
def test_defaults_is_not_asked_and_a_home_may_look_like_a_token(site, installer):
    home = site.folder / "homes/t/tsmith"
    home.mkdir(parents=True)
    site.prefix = home / "envs/gpu"
    site.environ |= {"GPU_ENV_CONDA": str(tool(installer)), "HOME": str(home)}
    with mirror_of(site.folder) as defaults:
        site.configure(channels=["defaults"], default_channels=[f"{defaults.url()}/main"])
        _, answer, progress = site.create("-n", "gpu", "--yes")
    assert answer.get("prefix") == str(site.prefix), progress
    assert (site.prefix / SITE / "torch/version.py").exists()
    assert defaults.turned_away == []


@pytest.mark.parametrize("installer", ["micromamba", "conda"])
def test_a_mirror_of_conda_forge_is_used_with_its_login(site, installer):
    site.environ["GPU_ENV_CONDA"] = str(tool(installer))
    with mirror_of(site.folder) as mirror, closed_port() as nowhere:
        site.configure(channels=[f"{mirror.url('password')}/channels/conda-forge"], channel_alias=nowhere)
        _, answer, progress = site.create("-n", "gpu", "--yes")
    assert answer.get("created"), progress
    assert PASSWORD not in progress + (site.prefix / "conda-meta/history").read_text()


@pytest.mark.parametrize("missing", ["conda-forge::nowhere", "nowhere"])
def test_a_failure_leaves_nothing(site, missing):
    code, answer, _ = site.create("-p", site.prefix, "--yes", missing)
    assert code == 1 and "nowhere" in answer["error"]
    assert not site.prefix.parent.exists()
    register = os.path.expanduser("~/.conda/environments.txt")
    assert not os.path.exists(register) or os.path.getsize(register) <= 1


def test_a_second_create_is_refused_and_a_signal_leaves_nothing(site):
    page = site.index / "torch/index.html"
    page.unlink()
    os.mkfifo(page)
    first = site.start("-p", site.prefix, "--yes")
    with open(page, "w"):  # opens once the installer is reading, and holds it there
        assert site.create("-p", site.prefix, "--yes")[0] == 2
        assert (site.prefix / "bin/python").exists()
        first.send_signal(signal.SIGTERM)
        first.communicate()
    assert first.returncode == 130 and not site.prefix.parent.exists()


def test_a_prefix_that_another_create_has_claimed_is_left_to_it(site):
    site.prefix.parent.mkdir()
    with claim(site.prefix.parent / ".gpu.gpu-env-create"):
        code, answer, _ = site.create("-p", site.prefix, "--yes")
    assert (code, answer["error"]) == (1, f"another command is creating {site.prefix}")
    assert not site.prefix.exists()


def test_nothing_is_made_without_consent_and_nothing_is_overwritten(site):
    assert site.create("-p", site.prefix)[0] == 1
    code, answer, _ = site.create("-p", site.prefix, "--dry-run", "--yes")
    assert (code, answer["created"], answer["pip"]) == (0, False, ["torch==2.10.0"])
    assert not site.prefix.parent.exists()

    site.prefix.mkdir(parents=True)
    (site.prefix / "thesis.tex").touch()
    assert site.create("-n", "gpu", "--yes")[0] == 2
    code, answer, _ = site.create("-n", "../up", "--yes")
    assert code == 2 and answer["error"].endswith("because it is reserved or has a space, '/', ':' or '#'")
    assert os.listdir(site.prefix) == ["thesis.tex"]


def test_another_package_is_solved_with_the_framework_and_installed(site):
    add_wheel(site.index, "trainer", "1.0", requires=["torch==2.10.0"])
    add_wheel(site.index, "trainer", "2.0", requires=["torch==2.12.0"])
    _, answer, progress = site.create("-p", site.prefix, "--yes", "trainer")
    assert (answer["created"], answer["pip"]) == (True, ["trainer==1.0", "torch==2.10.0"]), progress
    assert (site.prefix / SITE / "trainer-1.0.dist-info").is_dir()
