"""A broken project is fixed through real uv or real pixi, synced again, and still satisfies the real framework."""

import json
import re
import sys
from typing import NamedTuple

import pytest

from tests.real.box import Box
from tests.real.scenarios import CACHE, scratch_folder, shared_environment
from tests.real.test_repairs import contents
from tests.real.user import JUDGES, VERDICT
from tests.support.tools import ROOT, tool

pytestmark = pytest.mark.real

UV = '[project]\nname = "app"\nversion = "1"\nrequires-python = "==3.11.*"\n'
# With no map, pixi would ask a further server which of conda's packages are also on PyPI.
PIXI = '[workspace]\nchannels = ["conda-forge"]\nplatforms = ["linux-64"]\nconda-pypi-map = {}\n'
SYNC = {"uv": "sync", "pixi": "install"}
# Each runs a command after making sure that the lock file and the environment are up to date.
RUN = {"uv": ["run", "--locked", "--offline"], "pixi": ["run", "--locked"]}


class Case(NamedTuple):
    tool: str
    manifest: str
    judge: str
    symptom: str  # It is empty where the stand-in driver can't show the fault.
    finding: str
    host: tuple = ()  # the driver's version and its CUDA, if not the stand-in's own


CASES = {
    "uv-jax-cpu-build": Case("uv", UV + 'dependencies = ["jax==0.10.2"]\n', "jax_compilation.py", "empty", "cpu-build"),
    "uv-jax-too-new-for-driver": Case(
        tool="uv",
        manifest=UV + '[dependency-groups]\ndev = ["jax[cuda13]==0.10.2"]\n',
        judge="jax_compilation.py",
        symptom="",
        finding="driver-too-old",
        host=("570.124.06", "12.8"),
    ),
    "pixi-numba-without-nvvm": Case(
        tool="pixi",
        manifest=PIXI + '[dependencies]\npython = "3.11.*"\nnumba = "0.61.*"\n'
        'cuda-version = "12.9.*"\ncuda-cudart = "*"\ncuda-nvrtc = "*"\n',
        judge="numba_compilation.py",
        symptom="libnvvm",
        finding="library-missing",
    ),
    "pixi-torch-cpu-build": Case(
        tool="pixi",
        manifest=PIXI + '[dependencies]\npython = "3.13.*"\npytorch = "2.10.*"\n',
        judge="torch_cudnn.py",
        symptom="NoneType",
        finding="cpu-build",
    ),
}


class Project:
    """A case's project, in the folder that its box starts commands in."""

    def __init__(self, case, folder):
        self.case = case
        variables = {"PIXI_CACHE_DIR": str(CACHE / "pixi"), "UV_PYTHON_DOWNLOADS": "never"}
        if case.tool == "uv":
            variables["UV_PYTHON"] = str(shared_environment(["python=3.11"]) / "bin/python")
        self.box = Box(folder, variables=variables, **dict(zip(("version", "cuda"), case.host)))
        (self.box.home / "bin" / case.tool).symlink_to(tool(case.tool))
        self.folder = folder / "work"
        self.prefix = self.folder / (".venv" if case.tool == "uv" else ".pixi/envs/default")
        (self.folder / ("pyproject.toml" if case.tool == "uv" else "pixi.toml")).write_text(case.manifest)

    def sync(self):
        result = self.box.run([self.case.tool, SYNC[self.case.tool]], network=True, timeout=1800)
        assert result.returncode == 0, result.stderr

    def gpu_env(self, *arguments, network=False):
        """The exit code and the JSON of a command that is not told which environment is meant."""
        command = [sys.executable, "-I", ROOT / "devtools/run_checkout.py", "gpu-env", *arguments, "--json"]
        result = self.box.run(command, network=network, timeout=1800)
        assert result.stdout and "Traceback" not in result.stderr, result.stderr
        return result.returncode, json.loads(result.stdout)

    def judge(self):
        """All that the framework prints when the tool starts it."""
        result = self.box.run([self.case.tool, *RUN[self.case.tool], "python", JUDGES / self.case.judge])
        return result.stdout + result.stderr

    def files(self):
        """The content of the manifest and of the lock file."""
        return {path.name: path.read_bytes() for path in self.folder.iterdir() if path.suffix in (".toml", ".lock")}


def assert_symptom(project):
    if project.case.symptom:
        said = project.judge()
        assert re.search(project.case.symptom, said) and VERDICT not in said, said


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_fix_sync_and_undo(case):
    with scratch_folder() as folder:
        project = Project(case, folder)
        project.sync()
        assert_symptom(project)
        code, report = project.gpu_env("check")
        assert code == 1 and case.finding in [finding["id"] for finding in report["findings"]], report
        files, installed = project.files(), contents(project.prefix)

        code, report = project.gpu_env("fix", "--yes", network=True)
        assert code == 0, report
        fixed = project.files()
        assert all(fixed[name] != content for name, content in files.items())
        project.sync()
        assert project.files() == fixed
        assert VERDICT in project.judge()
        code, report = project.gpu_env("fix", "--yes")
        assert (code, report["actions"]) == (0, []), report

        code, report = project.gpu_env("undo", "--yes")
        assert (code, report["changed_since"]) == (0, []), report
        assert (project.files(), contents(project.prefix)) == (files, installed)
        assert_symptom(project)
