"""The packages that the recipe builds, installed by the real package managers."""

import json
import os
import re
import subprocess

import pytest
import tomllib
from ruamel.yaml import YAML

from conda_gpu_env import __version__
from tests.support.tools import ROOT, tool


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def records(channel):
    listed = json.loads((channel / "noarch/repodata.json").read_text())["packages.conda"]
    return {record["name"]: record for record in listed.values()}


def activated_flags(manager, prefix):
    hook = "shell.bash hook" if manager == "conda" else "shell hook -s bash"
    script = f'eval "$("$1" {hook})" && {manager} activate "$2" && printf %s "${{XLA_FLAGS-unset}}"'
    result = run("bash", "-c", script, "bash", tool(manager), prefix)
    assert result.stderr == ""
    return result.stdout


def test_the_recipe_and_the_wheel_agree():
    recipe = YAML(typ="safe").load(ROOT / "recipe/recipe.yaml")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    *everywhere, by_system = recipe["outputs"][1]["requirements"]["run"]
    needed = {re.match(r"[\w.-]+", spec)[0] for spec in (*everywhere, *by_system["then"], *by_system["else"])}
    assert needed - {"__win", "__unix"} == {
        "python",
        "conda",
        *(re.match(r"[\w.-]+", spec)[0] for spec in project["dependencies"]),
    }
    assert recipe["context"] == {"version": __version__, "python_min": project["requires-python"].removeprefix(">=")}


def test_the_channel_holds_both_packages_for_anyone_to_read(built_channel):
    assert {name: record["noarch"] for name, record in records(built_channel).items()} == {
        "gpu-env-hooks": "generic",
        "conda-gpu-env": "python",
    }
    assert [path.stat().st_mode & 0o004 for path in built_channel.glob("noarch/*.conda")] == [
        0o004
    ] * 3  # with the plugin for Windows


def test_both_packages_ship_the_scripts_as_they_are(built_channel, tmp_path):
    scripts = {str(path.relative_to(ROOT)): path.read_bytes() for path in ROOT.glob("*activate.d/*")}
    assert len(scripts) == 10
    for archive in built_channel.glob("noarch/*.conda"):
        folder = "etc/conda" if archive.name.startswith("gpu-env-hooks") else "site-packages/conda_gpu_env"
        run(tool("micromamba"), "package", "extract", archive, tmp_path / archive.stem)
        shipped = (tmp_path / archive.stem / folder).glob("*activate.d/*")
        assert {f"{path.parent.name}/{path.name}": path.read_bytes() for path in shipped} == scripts


@pytest.mark.parametrize("extension", ["fish", "ps1"])
def test_a_script_that_only_relays_is_the_same_in_both_folders(extension):
    activate, deactivate = ROOT.glob(f"*activate.d/*.{extension}")
    assert activate.read_bytes() == deactivate.read_bytes()


@pytest.mark.parametrize("manager", ["conda", "micromamba"])
def test_the_hooks_install_alone_act_and_leave_nothing_that_acts(built_channel, tmp_path, manager, monkeypatch):
    monkeypatch.setenv("PATH", f"{tool('python3.9').parent}{os.pathsep}{os.environ['PATH']}")  # the system's Python
    prefix = tmp_path / "env"
    target = ["--yes", "--prefix", prefix]
    only_ours = ["--override-channels", "--channel", built_channel.as_uri()]
    run(tool(manager), "create", *target, *only_ours, "gpu-env-hooks")
    assert [path.name.rsplit("-", 2)[0] for path in prefix.glob("conda-meta/*.json")] == ["gpu-env-hooks"]
    assert list(prefix.rglob("*.pyc")) == []

    libdevice = prefix / "nvvm/libdevice/libdevice.10.bc"
    libdevice.parent.mkdir(parents=True)
    libdevice.write_text("bitcode")
    flag, _, view = activated_flags(manager, prefix).partition("=")
    assert flag == "--xla_gpu_cuda_data_dir"
    assert libdevice.samefile(f"{view}/nvvm/libdevice/libdevice.10.bc")

    run(tool(manager), "remove", *target, *(only_ours if manager == "conda" else []), "gpu-env-hooks")
    assert activated_flags(manager, prefix) == "unset"
    assert list(prefix.glob("etc/conda/activate.d/*")) == list(prefix.glob("bin/*")) == []
    assert list(prefix.glob("share/gpu-env-hooks/**/*.py")) == []
