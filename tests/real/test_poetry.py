"""`fix` and `undo` in a project that real Poetry installs, from a local index."""

import subprocess

import pytest

from conda_gpu_env.cures import InstallPackages
from tests.real.scenarios import shared_environment
from tests.support.projects import Project
from tests.support.server import mirror_of
from tests.support.workshop import fault

pytestmark = pytest.mark.real

MANIFESTS = {
    "2": '[project]\nname = "demo"\nversion = "1"\nrequires-python = ">=3.9"\n'
    'dependencies = ["numpy (>=1.20)", "torch"]\n[tool.poetry]\n',
    "1": '[tool.poetry.dependencies]\npython = "^3.9"\nnumpy = ">=1.20"\ntorch = "*"\n[tool.poetry]\n',
}


@pytest.mark.parametrize("major", MANIFESTS)
def test_a_cure_outlasts_a_sync_and_is_undone(tmp_path, major):
    programs = shared_environment(["python=3.11"], pip=[f"poetry=={major}.*"]) / "bin"
    project = Project(tmp_path)
    project.environ |= {"POETRY_VIRTUALENVS_IN_PROJECT": "true", "POETRY_KEYRING_ENABLED": "false"}
    project.environ["PATH"] += f":{programs}"

    def sync():
        command = [programs / "poetry", *(["sync"] if major == "2" else ["install", "--sync"])]
        result = subprocess.run(command, cwd=project.project, env=project.environ, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

    with mirror_of(project.folder) as mirror:
        source = f'[[tool.poetry.source]]\nname = "ours"\nurl = "{mirror.url("token")}/index"\n'
        project.write("pyproject.toml", f"{MANIFESTS[major]}package-mode = false\n{source}")
        project.call("uv", "venv", "--no-project")
        sync()
        project.move_to(".venv")
        project.faults = [
            project.new_numpy(),
            fault(project.site / "six/__init__.py", "1", InstallPackages("pip", ("six",))),
        ]
        files, wheels = project.files(), project.wheels()
        project.run("fix", "--yes")
        assert b">=1.20,<2" in project.files()["pyproject.toml"]
        sync()
        assert project.wheels() == wheels | {"numpy": "1.26", "six": "1"}
        project.run("undo", "--yes")
        assert (project.files(), project.wheels()) == (files, wheels)
