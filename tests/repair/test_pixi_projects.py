"""`fix` and `undo` in a project that real pixi installs."""

import shutil

import pytest

from conda_gpu_env.cures import InstallPackages, RemovePackages
from tests.support.projects import Project
from tests.support.server import mirror_of
from tests.support.tiny_packages import add_conda_package, add_wheel
from tests.support.workshop import fault

HEAD = '[workspace]\nchannels = ["{channel}"]\nplatforms = ["linux-64", "linux-aarch64", "osx-arm64"]\n'
# pixi would otherwise ask a server which of conda's packages are also on PyPI.
WITH_WHEELS = 'conda-pypi-map = {}\n[pypi-options]\nindex-url = "{index}"\n'


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path)
    for build, depends in (("cpu_0", []), ("cuda126_0", ["__cuda", "cudnn 8.*"])):
        add_conda_package(made.channel, "pytorch", "2.5.1", build=build, depends=depends)
    return made


def cpu_build(project):
    cure = InstallPackages("conda", ("pytorch=2.5.1=*cuda126*",), moves_framework="torch", cuda=12)
    return fault(project.prefix / "share/pytorch", "cuda126", RemovePackages("conda", ("cpuonly",)), cure)


def require_kept_and_undone(project):
    """Fix, require that the next install changes nothing, and undo. Returns the fixed manifest."""
    files, tree = project.files(), project.tree()
    project.run("fix", "--dry-run", expect=1)
    assert (project.files(), project.tree()) == (files, tree)
    project.run("fix", "--yes")
    fixed = project.files()
    project.environ["CONDA_OVERRIDE_CUDA"] = "12"
    project.call("pixi", "install", "--locked", "--environment", project.prefix.name)
    assert project.files() == fixed
    assert not any(each.present() for each in project.faults)
    project.run("undo", "--yes")
    assert (project.files(), project.tree()) == (files, tree)
    return (fixed.get("pixi.toml") or fixed["pyproject.toml"]).decode()


def test_a_cuda_build_gets_its_system_requirement_in_its_feature_and_on_this_platform_alone(project):
    tables = '[feature.ml.dependencies]\npytorch = "*"  # ours\ncpuonly = "*"\n[environments]\nml = ["ml"]\n'
    project.pixi_install(HEAD + tables, "ml")
    project.faults = [cpu_build(project)]
    manifest = require_kept_and_undone(project)
    assert 'pytorch = "*"  # ours\n' in manifest and "cpuonly" not in manifest
    assert '[feature.ml.system-requirements]\ncuda = "12"' in manifest
    assert 'dependencies]\npytorch = { version = "==2.5.1", build = "*cuda126*" }' in manifest


def test_wheels_and_conda_packages_together(project):
    project.add_python_that_runs()
    add_wheel(project.folder / "whl/cu128", "torch", "2.2+cu128", requires=["numpy"])
    tables = '[dependencies]\npython = "*"\ncudnn = "7.*"\n[pypi-dependencies]\ntorch = "*"\n'
    project.pixi_install(HEAD.replace(', "osx-arm64"', "") + WITH_WHEELS + tables)
    # pixi never finds its lock file up to date if a package's own index is a folder.
    with mirror_of(project.folder) as mirror:
        url = f"{mirror.url('token')}/whl/cu128"
        cure = InstallPackages("pip", ("torch==2.2+cu128",), moves_framework="torch", index_url=url)
        wrong_build = fault(project.site / "torch/__init__.py", "cu128", cure)
        project.faults = [project.old_cudnn(), project.new_numpy(), wrong_build]
        assert f'torch = {{ version = "==2.2", index = "{url}" }}' in require_kept_and_undone(project)


def test_a_damaged_package_is_written_again_and_the_manifest_is_left_alone(project):
    for namesake in ("a_b", "a-b"):  # For conda these are two packages.
        add_conda_package(project.channel, namesake, "1")
    project.pixi_install(HEAD + '[dependencies]\ncudnn = "7.*"\na_b = "*"\na-b = "*"\n')
    (project.prefix / "include/cudnn.h").unlink()
    cure = InstallPackages("conda", ("cudnn=7.6",), reinstall=True)
    project.faults = [fault(project.prefix / "include/cudnn.h", "7.6", cure)]
    assert require_kept_and_undone(project) == (project.project / "pixi.toml").read_text()


def test_pixis_tables_in_a_pyproject(project):
    head = '[project]\nname = "app"\nversion = "1"\n' + HEAD.replace("[workspace]", "[tool.pixi.workspace]")
    project.pixi_install(head + '[tool.pixi.dependencies]\npytorch = "*"\ncpuonly = "*"\n', name="pyproject.toml")
    project.faults = [cpu_build(project)]
    assert '[tool.pixi.system-requirements]\ncuda = "12"' in require_kept_and_undone(project)


def test_a_copy_of_a_project_or_an_environment_never_changes_the_original(project):
    project.pixi_install(HEAD + '[dependencies]\ncudnn = "7.*"\n')
    original, prefix, files = project.project, project.prefix, project.files()
    project.project = shutil.copytree(original, project.folder / "copy", symlinks=True)
    project.move_to(".pixi/envs/default")
    project.faults = [project.old_cudnn()]
    project.run("fix", "--yes")
    project.prefix = shutil.copytree(prefix, project.folder / "default", symlinks=True)
    project.faults = [project.old_cudnn()]
    assert "no longer one of those of" in project.run("fix", "--yes", expect=1).stdout
    project.project = original
    assert (project.files(), (prefix / "include/cudnn.h").read_text()) == (files, "7.6")


def test_the_lines_that_are_printed_in_place_of_a_change_solve(project):
    head = HEAD.replace(', "osx-arm64"', "")
    project.pixi_install(head + '[dependencies]\npytorch = "*"\n')
    project.faults = [cpu_build(project)]
    change = project.json("fix", "--yes", "--no-packages", expect=1)["manifest_change"]
    assert str(project.project / "pixi.toml") in change and project.faults[0].present()
    project.environ["CONDA_OVERRIDE_CUDA"] = "12"
    project.write("pixi.toml", head + change)
    assert "WARN" not in project.call("pixi", "install")
    assert not project.faults[0].present()
