"""`fix` and `undo` in a project that real uv syncs."""

import json
import os
import shutil

import pytest
import tomllib

from conda_gpu_env.cures import InstallPackages, RemovePackages
from conda_gpu_env.repair.projects.by_hand import change_by_hand, how_to_keep
from conda_gpu_env.repair.request import Request
from tests.support.projects import Project
from tests.support.tiny_packages import add_wheel
from tests.support.workshop import fault

HEAD = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.9"\n'
SIMPLE = HEAD + '# Ours.\ndependencies = [\n    "numpy>=1.20",\n    "torch",\n]\n'


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def require_kept_and_undone(project, *sync_options):
    """Fix, require that the next sync changes nothing, and undo. Returns the fixed files and wheels."""
    files, tree = project.files(), project.tree()
    project.run("fix", "--yes")
    fixed_files, fixed_wheels = project.files(), project.wheels()
    project.call("uv", "sync", "--locked", *sync_options)
    assert (project.files(), project.wheels()) == (fixed_files, fixed_wheels)
    assert not any(each.present() for each in project.faults)
    project.run("undo", "--yes")
    assert (project.files(), project.tree()) == (files, tree)
    return {name: content.decode() for name, content in fixed_files.items()}, fixed_wheels


def test_a_cure_goes_into_the_manifest_and_outlasts_a_sync(project):
    project.uv_sync(SIMPLE)
    add_wheel(project.index, "nvidia-cuda-nvcc-cu12", "12.9", {"nvidia/ptxas": "12.9"})
    ptxas = fault(project.site / "nvidia/ptxas", "12.9", InstallPackages("pip", ("nvidia-cuda-nvcc-cu12",)))
    project.faults = [project.new_numpy(), ptxas]
    before = project.files(), project.tree()
    shown = project.run("fix", "--dry-run", expect=1).stdout
    assert '+    "numpy>=1.20,<2",' in shown and "pip: change numpy 2.0 to 1.26" in shown
    assert (project.files(), project.tree()) == before

    files, wheels = require_kept_and_undone(project)
    added = '"numpy>=1.20,<2",\n    "nvidia-cuda-nvcc-cu12 ; sys_platform == \'linux\'"'
    assert files["pyproject.toml"] == SIMPLE.replace('"numpy>=1.20"', added)
    assert wheels == {"numpy": "1.26", "nvidia_cuda_nvcc_cu12": "12.9", "torch": "2.0"}


def test_a_framework_moves_to_its_own_index_and_takes_its_old_libraries_away(project):
    own_index = project.folder / "whl/cu128"
    add_wheel(project.index, "torch", "2.1", requires=["nccl-cu11"])
    add_wheel(own_index, "torch", "2.2+cu128", requires=["nccl-cu12"])
    add_wheel(own_index, "nccl-cu12", "9")  # This index must serve nothing but torch.
    project.uv_sync(HEAD + 'dependencies = ["torch==2.1"]\n')
    add_wheel(project.index, "torch", "2.2")
    cure = InstallPackages("pip", ("torch==2.2+cu128",), moves_framework="torch", index_url=own_index.as_uri())
    project.faults = [
        fault(project.site / "torch/__init__.py", "cu128", cure),
        fault(project.site / "nvidia/nccl/libnccl.so.2", "12", cure),
    ]
    files, wheels = require_kept_and_undone(project)
    assert wheels == {"torch": "2.2+cu128", "nccl_cu12": "2"}
    assert '"torch==2.2"' in files["pyproject.toml"] and "explicit = true" in files["pyproject.toml"]


def test_a_framework_leaves_the_index_that_gave_the_wrong_build(project):
    add_wheel(project.folder / "whl/cpu", "torch", "2.0+cpu")
    index = f'[[tool.uv.index]]\nname = "cpu"\nurl = "{project.folder.as_uri()}/whl/cpu"\nexplicit = true\n'
    project.uv_sync(f'{HEAD}dependencies = ["torch"]\n{index}[tool.uv.sources]\ntorch = [{{ index = "cpu" }}]\n')
    cure = InstallPackages("pip", ("torch==2.0",), moves_framework="torch")
    project.faults = [fault(project.site / "torch/__init__.py", "'2.0'", cure)]
    assert require_kept_and_undone(project)[1] == {"torch": "2.0", "numpy": "2.0"}


def test_a_cure_stays_in_the_extra_and_spares_what_else_is_installed(project):
    for major in ("11", "12"):
        add_wheel(project.index, f"plugin{major}", "1")
    add_wheel(project.index, "jax", "1", requires=[f"plugin{major}; extra == 'cuda{major}'" for major in (11, 12)])
    extras = '[project.optional-dependencies]\ngpu = ["jax[cuda11]"]\nother = ["nccl-cu12"]\n'
    project.uv_sync(
        f'{HEAD}dependencies = []\n{extras}[dependency-groups]\ndev = ["torch"]\n', "--extra=gpu", "--no-dev"
    )
    project.pip_install("six")
    (project.prefix / ".lock").touch()
    cures = RemovePackages("pip", ("plugin11",)), InstallPackages("pip", ("jax[cuda12]==1", "numpy<2"))
    project.faults = [fault(project.site / "plugin12/__init__.py", "1", *cures)]
    files, wheels = require_kept_and_undone(project, "--extra=gpu", "--no-dev", "--inexact")
    assert wheels == {"jax": "1", "plugin12": "1", "numpy": "1.26", "six": "1"}
    assert (
        'dependencies = []\n[project.optional-dependencies]\ngpu = [\n    "jax[cuda12]==1",' in files["pyproject.toml"]
    )


def test_a_cure_goes_to_the_member_that_declares_the_package(project):
    (project.folder / "beside").mkdir()
    (project.folder / "beside/pyproject.toml").write_text(HEAD.replace("app", "beside") + "[tool.uv]\npackage = false")
    project.write("parts/model/pyproject.toml", SIMPLE.replace("app", "model") + "[tool.uv]\npackage = false\n")
    sources = 'model = { workspace = true }\nbeside = { path = "../beside", package = false }\n'
    tables = f'[tool.uv.workspace]\nmembers = ["parts/*"]\n[tool.uv.sources]\n{sources}'
    manifest = f'{HEAD}dependencies = ["model", "beside"]\n{tables}'
    project.uv_sync(manifest)
    project.faults = [project.new_numpy()]
    files, _ = require_kept_and_undone(project)
    assert files["pyproject.toml"] == manifest and "numpy>=1.20,<2" in files["parts/model/pyproject.toml"]


def test_wheels_that_overwrite_each_other(project):
    project.uv_sync(HEAD + 'dependencies = ["nccl-cu12"]\n')
    project.call("uv", "add", "nccl-cu11")
    cures = RemovePackages("pip", ("nccl-cu11",)), InstallPackages("pip", ("nccl-cu12==2",), reinstall=True)
    project.faults = [fault(project.site / "nvidia/nccl/libnccl.so.2", "12", *cures)]
    files, wheels = require_kept_and_undone(project)
    assert wheels == {"nccl_cu12": "2"} and "==2" not in files["pyproject.toml"]


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ('constraint-dependencies = ["numpy>=2"]', "No solution found"),
        ('override-dependencies = ["numpy>=2"]', "would lock numpy 2.0, and not numpy<2"),
    ],
)
def test_a_cure_that_the_project_rules_out_changes_nothing(project, settings, reason):
    project.uv_sync(f"{SIMPLE}[tool.uv]\n{settings}\n")
    project.faults = [project.new_numpy()]
    before = project.files(), project.tree()
    assert reason in project.json("fix", "--yes", expect=1)["refused"][0]["reason"]
    assert (project.files(), project.tree()) == before


def test_undo_leaves_a_manifest_that_was_edited_since_and_follows_a_project_that_moved(project):
    project.uv_sync(SIMPLE)
    project.faults = [project.new_numpy()]
    files = project.files()
    project.run("fix", "--yes")
    assert json.loads((project.prefix / "var/gpu-env-fix/1/journal.json").read_text())["format"] == 2
    fixed = (project.project / "pyproject.toml").read_text()
    project.write("pyproject.toml", fixed + "# Mine.\n")
    assert "pyproject.toml has been edited since" in project.run("undo", "--yes", expect=1).stdout
    assert project.wheels()["numpy"] == "1.26" and project.files()["pyproject.toml"].endswith(b"# Mine.\n")

    project.write("pyproject.toml", fixed)
    project.project = project.project.rename(project.folder / "moved")
    project.move_to(".venv")
    project.run("undo", "--yes")
    assert (project.files(), project.wheels()["numpy"]) == (files, "2.0")


def test_a_fix_that_is_killed_after_the_manifest_changed_is_taken_back(project):
    project.uv_sync(SIMPLE)
    project.faults = [project.new_numpy()]
    before = project.files(), project.tree()
    project.run("fix", "--yes")
    at_hooks = next(number for number, change in enumerate(project.changes(), 1) if "step-2" in change)
    project.run("undo", "--yes")
    project.run("fix", "--yes", breakage="kill", at=at_hooks, expect=None)
    assert project.files() != before[0]
    project.run("undo", "--yes")
    assert (project.files(), project.tree()) == before


def test_without_uv_the_commands_are_printed_and_they_work(project):
    project.uv_sync(SIMPLE)
    project.faults = [project.new_numpy()]
    path = project.environ["PATH"]
    project.environ["PATH"] = os.pathsep.join(
        each for each in path.split(os.pathsep) if not shutil.which("uv", path=each)
    )
    change = project.json("fix", "--yes", expect=1)["manifest_change"]
    assert project.wheels()["numpy"] == "2.0"
    project.environ["PATH"] = path
    project._call("sh", "-c", change)
    assert project.wheels()["numpy"] == "1.26"


def test_where_another_tool_syncs_the_venv_the_plan_says_how_to_keep_the_cure(project):
    project.uv_sync(SIMPLE)
    (project.project / "uv.lock").rename(project.project / "pdm.lock")
    project.faults = [project.new_numpy()]
    files = project.files()
    (note,) = project.json("fix", "--yes")["notes"]
    assert note.endswith(f"takes this back. To keep it, run: pdm add --project '{project.project}' 'numpy<2'")
    assert (project.files(), project.wheels()["numpy"]) == (files, "1.26")


def test_a_conda_environment_that_uv_syncs_into_gets_that_advice_too(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text(SIMPLE)
    (tmp_path / "uv.lock").touch()
    (tmp_path / "envs/ml/conda-meta").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    prefix = str(tmp_path / "envs/ml")
    environ = {"UV_PROJECT_ENVIRONMENT": prefix}
    request = Request((InstallPackages("pip", ("numpy<2",)),))
    assert change_by_hand(prefix, environ, request) == ""
    assert how_to_keep(prefix, environ, request)[0].endswith(f"uv add --directory {tmp_path} 'numpy<2'")
    assert how_to_keep(prefix, {}, request) == ()


def test_the_extra_that_was_synced_is_known_although_a_package_was_replaced_by_hand(project):
    add_wheel(project.folder / "whl/cpu", "torch", "2.0+cpu")
    tables = """
        [project.optional-dependencies]
        cpu = ["torch"]
        gpu = ["torch", "numpy<2"]
        [tool.uv]
        conflicts = [[{ extra = "cpu" }, { extra = "gpu" }]]
        sources.torch = { index = "cpu", extra = "cpu" }
        index = [{ name = "cpu", url = "../whl/cpu", explicit = true }]
    """
    project.uv_sync(HEAD + tables, "--extra=gpu")
    project.pip_install("numpy==2.0")
    (project.prefix / ".lock").touch()
    project.faults = [project.new_numpy()]
    before = project.files()["pyproject.toml"].decode()
    files, wheels = require_kept_and_undone(project, "--extra=gpu")
    assert wheels == {"torch": "2.0", "numpy": "1.26"}
    assert tomllib.loads(files["pyproject.toml"]) == tomllib.loads(before)
