"""In a project's folder, commands find its environment."""

import pytest

from conda_gpu_env.cli.main import main
from conda_gpu_env.errors import InputError
from conda_gpu_env.target import find_target
from tests.support.checking import run_json
from tests.support.prefixes import tf211, write

HOST = ("--driver", "535.104.05", "--gpu", "8.6")


def make(folder, *names):
    for name in names:
        write(folder / name)


def found(prefix=None, **environ):
    return find_target(None, prefix, {name: str(value) for name, value in environ.items()}, "gpu-env").prefix


@pytest.mark.parametrize(
    ("files", "inside", "expected"),
    [
        (["pyproject.toml", ".venv/pyvenv.cfg"], "", ".venv"),
        ([".venv/pyvenv.cfg"], "", ".venv"),
        (["pyproject.toml", ".venv/pyvenv.cfg", "src/app/a.py"], "src/app", ".venv"),
        (["pyproject.toml", "uv.lock", ".venv/pyvenv.cfg", "member/pyproject.toml"], "member", ".venv"),
        (["pixi.toml", ".pixi/envs/a/conda-meta/x", ".pixi/envs/default/conda-meta/x"], "", ".pixi/envs/default"),
        (["pixi.toml", ".pixi/envs/gpu/conda-meta/x"], "", ".pixi/envs/gpu"),
    ],
)
def test_the_environment_is_found_from_inside_and_by_the_projects_path(tmp_path, monkeypatch, files, inside, expected):
    make(tmp_path, *files)
    assert found(str(tmp_path)) == str(tmp_path / expected)
    monkeypatch.chdir(tmp_path / inside)
    assert found() == str(tmp_path / expected)


@pytest.mark.parametrize(
    "files", [[".venv/pyvenv.cfg", "a/x"], ["pyproject.toml", ".venv/pyvenv.cfg", "a/pyproject.toml", "a/uv.lock"]]
)
def test_another_projects_environment_is_not_taken(tmp_path, monkeypatch, files):
    make(tmp_path, *files)
    monkeypatch.chdir(tmp_path / "a")
    with pytest.raises(InputError, match="no environment is active"):
        found()


def test_an_active_environment_comes_first_unless_it_is_base(tmp_path, monkeypatch):
    make(tmp_path, ".venv/pyvenv.cfg", "active/conda-meta/history")
    active = tmp_path / "active"
    monkeypatch.chdir(tmp_path)
    assert found(CONDA_PREFIX=active, CONDA_DEFAULT_ENV="work") == found(VIRTUAL_ENV=active) == str(active)
    assert found(CONDA_PREFIX=active, CONDA_DEFAULT_ENV="base") == str(tmp_path / ".venv")
    monkeypatch.chdir(tmp_path.parent)
    assert found(CONDA_PREFIX=active, CONDA_DEFAULT_ENV="base") == str(active)


def test_uvs_variable_moves_the_environment(tmp_path):
    make(tmp_path, "pyproject.toml", "uv.lock", "other/pyvenv.cfg")
    assert found(str(tmp_path), UV_PROJECT_ENVIRONMENT="other") == str(tmp_path / "other")


def test_a_project_with_no_environment_or_with_several_is_told_so(tmp_path):
    make(tmp_path, "pixi.toml")
    with pytest.raises(InputError, match=f"has no environment .* -f {tmp_path}/pixi.toml"):
        found(str(tmp_path))
    make(tmp_path, ".pixi/envs/a/conda-meta/x", ".pixi/envs/b/conda-meta/x")
    with pytest.raises(InputError, match=r"several environments \(.*envs/a, .*envs/b\); choose one with -p"):
        found(str(tmp_path))


def test_check_says_which_environment_it_took_and_its_advice_names_it(tmp_path, monkeypatch, capsys):
    prefix = tf211(tmp_path / ".pixi/envs/default").path
    monkeypatch.chdir(tmp_path)
    assert main(["check", *HOST]) == 1
    said = capsys.readouterr()
    assert said.err == f"Using the project's environment {prefix}\n" and f"fix -p {prefix}" in said.out
    assert run_json(capsys, "check", "-p", ".", *HOST)[1]["prefix"] == str(prefix)
