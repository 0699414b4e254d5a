"""Which conda-like and which pip-like tool is used."""

import os
import sys

import pytest

from conda_gpu_env.host.model import Host
from conda_gpu_env.installers.conda import find_conda
from conda_gpu_env.installers.pip_tools import find_pip
from conda_gpu_env.installers.process import InstallerError, Runner
from tests.support.prefixes import write


def program(path, output=""):
    path.write_text(f"#!/bin/sh\necho '{output}'\n")
    path.chmod(0o755)
    return str(path)


def runner(folder, **variables):
    return Runner({"HOME": os.environ["HOME"], "PATH": str(folder), **variables})


@pytest.mark.parametrize(
    ("history", "name"),
    [
        ("", "conda"),
        ("# cmd: /opt/conda/__main__.py create\n# cmd: /bin/micromamba install a\n", "micromamba"),
        ("# cmd: micromamba create\n# cmd: mamba install a\n", "mamba"),
    ],
)
def test_the_tool_that_last_changed_the_environment_is_used(tmp_path, monkeypatch, history, name):
    monkeypatch.delitem(sys.modules, "conda.base.context", raising=False)
    for tool in ("conda", "mamba", "micromamba"):
        program(tmp_path / tool)
    (tmp_path / "conda-meta").mkdir()
    (tmp_path / "conda-meta/history").write_text(history)
    conda = find_conda(runner(tmp_path), Host(), str(tmp_path))
    assert (conda.name, conda.command) == (name, (str(tmp_path / name),))


@pytest.mark.parametrize(("file", "name"), [("micromamba-2.0", "micromamba"), ("my-mamba", "mamba"), ("site", "conda")])
def test_a_chosen_program_is_known_by_its_name(tmp_path, file, name):
    assert find_conda(runner(tmp_path, GPU_ENV_CONDA=program(tmp_path / file)), Host()).name == name


@pytest.mark.parametrize(
    ("pip", "has_uv", "used_before", "chosen", "kind"),
    [
        ("24.0", True, ["uv", "pip", "poetry", "poetry"], "", "Pip"),
        ("24.0", True, ["uv", "uv", "pip"], "", "Uv"),
        ("24.0", True, ["uv"], "pip", "Pip"),
        ("24.0", False, [], "uv", "Pip"),
        ("21.3", True, [], "pip", "Uv"),
        ("21.3", False, [], "", "OldPip"),
    ],
)
def test_which_tool_installs_wheels(tmp_path, pip, has_uv, used_before, chosen, kind):
    python = program(tmp_path / "python", f"pip {pip}")
    if has_uv:
        program(tmp_path / "uv")
    assert type(find_pip(runner(tmp_path, GPU_ENV_PIP=chosen), python, used_before=used_before)).__name__ == kind


@pytest.mark.parametrize(("python", "library"), [("bin/python", "lib/python3.8"), ("python.exe", "Lib")])
def test_the_pip_in_the_standard_library_serves_where_no_other_runs(tmp_path, python, library):
    wheel = write(tmp_path / library / "ensurepip/_bundled/pip-23.0.1-py3-none-any.whl")
    python = write(tmp_path / python, "#!/bin/sh\ncase $3 in *.whl/pip) echo pip 23.0.1 ;; esac\n")
    python.chmod(0o755)
    assert os.path.normpath(find_pip(runner(tmp_path), str(python)).command[-1]) == f"{wheel}/pip"


@pytest.mark.parametrize(("chosen", "words"), [("poetry", "must be pip or uv"), ("", "neither pip nor uv works")])
def test_an_unknown_or_missing_tool_is_named(tmp_path, chosen, words):
    with pytest.raises(InstallerError, match=words):
        find_pip(runner(tmp_path, GPU_ENV_PIP=chosen), program(tmp_path / "python"))
