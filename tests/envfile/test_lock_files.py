"""Lock files that real uv and real pixi wrote are read as those tools install them."""

import json

import pytest

from conda_gpu_env.cli.main import main
from conda_gpu_env.envfile.reading import read_env_file
from conda_gpu_env.text.documents import Document, read_document
from tests.support.checking import run_json
from tests.support.projects import Project
from tests.support.tiny_packages import add_conda_package, add_wheel
from tests.support.workshop import PYTHON

BLACKWELL = ("--driver", "580.95.05", "--gpu", "RTX 5090")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def locked(path, platform="linux-64"):
    """The version of each package, for each selection."""
    selections = read_env_file(read_document(str(path)), platform).selections()
    return {each.selection: {item.name: item.version for item in each.locked.packages} for each in selections}


def test_each_selection_of_uvs_lock_file_is_what_uv_syncs(project, capsys):
    needs = ["numpy<2", "nccl-cu12; sys_platform == 'linux'", "nccl-cu11; sys_platform == 'win32'"]
    add_wheel(project.folder / "whl/cu121", "torch", "2.1.2+cu121", requires=needs)
    add_wheel(project.folder / "whl/cpu", "torch", "2.1.2+cpu")
    add_wheel(project.index, "tool", "1", requires=["six; extra == 'more'", "numpy; python_version < '3.9'"])
    indexes = [f'{{ name = "{name}", url = "../whl/{name}", explicit = true }}' for name in ("cpu", "cu121")]
    project.write(".python-version", PYTHON)
    manifest = f"""
        [project]
        name = "app"
        version = "1"
        requires-python = ">=3.8"
        optional-dependencies = {{ cpu = ["torch"], gpu = ["torch"] }}
        [dependency-groups]
        dev = ["tool"]
        docs = ["tool[more]"]
        [tool.uv]
        conflicts = [[{{ extra = "cpu" }}, {{ extra = "gpu" }}]]
        sources.torch = [{{ index = "cpu", extra = "cpu" }}, {{ index = "cu121", extra = "gpu" }}]
        index = [{", ".join(indexes)}]
    """
    synced = {}
    for label in ("", "the extra cpu", "the extra gpu", "the group docs"):
        project.uv_sync(manifest, *([f"--{label.split()[1]}", label.split()[2]] if label else []))
        synced[label] = {name.replace("_", "-"): version for name, version in project.wheels().items()}
    path = project.project / "uv.lock"
    assert locked(path) == synced
    assert "nccl-cu11" in locked(path, "win-64")["the extra gpu"]

    content = path.read_bytes()
    code, answer = run_json(capsys, "fix", "-f", path, "--yes", *BLACKWELL)
    (finding,) = [finding for finding in answer["findings"] if finding["id"] == "gpu-too-new"]
    line = int(finding["evidence"][0].split(":")[1])
    assert (code, path.read_bytes()) == (1, content)
    assert content.decode().splitlines()[line - 1 : line + 1] == ['name = "torch"', 'version = "2.1.2+cu121"']


def test_each_python_that_gets_another_framework_is_a_selection(project):
    add_wheel(project.index, "torch", "2.8.0")
    lines = "\"torch==2.0; python_version < '3.11'\", \"torch==2.8.0; python_version >= '3.11'\""
    project.write(
        "pyproject.toml", f'[project]\nname="a"\nversion="1"\nrequires-python=">=3.10"\ndependencies=[{lines}]'
    )
    project.call("uv", "lock")
    assert {packages["torch"] for packages in locked(project.project / "uv.lock").values()} == {"2.0", "2.8.0"}
    project.write(".python-version", "3.12")
    assert locked(project.project / "uv.lock") == {"": {"torch": "2.8.0"}}


def test_each_environment_of_pixis_lock_file_is_what_pixi_lists(project):
    project.add_python_that_runs()
    add_conda_package(project.channel, "pytorch", "2.1.2", build="cuda120_py312h1_300", depends=["cudnn 8.*"])
    manifest = """
        [workspace]
        channels = ["{channel}"]
        platforms = ["linux-64", "linux-aarch64"]
        conda-pypi-map = {}
        [pypi-options]
        index-url = "{index}"
        [dependencies]
        python = "*"
        [target.linux-aarch64.dependencies]
        cpuonly = "*"
        [feature.ml]
        dependencies.pytorch = "*"
        pypi-dependencies.nccl-cu12 = "*"
        [environments]
        a = ["ml"]
    """
    project.write("pixi.toml", manifest)
    project.call("pixi", "lock")
    listed = {}
    for environment, label in (("default", ""), ("a", "the environment a")):
        records = json.loads(project.call("pixi", "list", "--json", "--frozen", "--no-install", "-e", environment))
        listed[label] = {record["name"].replace("_", "-"): record["version"] for record in records}
    path = project.project / "pixi.lock"
    assert locked(path) == listed and len(listed["the environment a"]) == 5
    assert "cpuonly" in locked(path, "linux-aarch64")[""]
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-16"))
    assert locked(path) == listed


def test_pixis_platform_that_declares_cuda_is_the_one_that_is_read():
    text = """version: 7
platforms:
- {name: linux-64}
- {name: p1, subdir: linux-64, virtual-packages: [__cuda=12.0]}
environments:
  default:
    packages:
      linux-64:
      - pypi: https://mirror.example/whl/cpu/torch-2.5.1%2Bcpu-cp312-cp312-linux_x86_64.whl
      p1:
      - pypi: https://mirror.example/whl/cu124/torch-2.5.1%2Bcu124-cp312-cp312-linux_x86_64.whl#sha256=00
      - pypi: https://mirror.example/a/antlr4-python3-runtime-4.9.3.tar.gz
      - pypi: git+https://mirror.example/tool.git#00
"""
    contents = read_env_file(Document("-", text), "linux-64")
    labels = [package.label for package in contents.locked.packages]
    assert labels == ["torch 2.5.1+cu124", "antlr4-python3-runtime 4.9.3"]
    assert (contents.others, contents.unnamed) == ([], ["git+https://mirror.example/tool.git#00"])


ROOT_PACKAGE = 'version = 1\n[[package]]\nname = "a"\nsource = { virtual = "." }\n'


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("uv.lock", "", "is not uv's lock file"),
        ("uv.lock", "version = 2\n", "has the format 2"),
        ("uv.lock", ROOT_PACKAGE + 'dependencies = [{ name = "gone" }]\n', ":5: the file has no entry for gone"),
        ("uv.lock", ROOT_PACKAGE + 'dependencies = [{ name = "a", marker = "?" }]\n', ":5: '?' is not a marker"),
        ("uv.lock", "version = 1\n<<<<<<< HEAD\n", ":2: malformed TOML: a merge conflict"),
        ("pixi.lock", "version: 6\nenvironments: {}\npackages:\n- a\n<<<<<<< HEAD\n", ":5: malformed YAML: a merge"),
        ("pixi.lock", "version: 2\npackage: []\n", "has the old format 2"),
        ("pixi.lock", "environments: {default: {packages: {win-64: []}}}\n", "add --platform win-64"),
    ],
)
def test_a_damaged_lock_file_is_refused_with_its_cause(tmp_path, capsys, name, text, message):
    (tmp_path / name).write_text(text)
    assert main(["check", "-f", str(tmp_path / name), *BLACKWELL]) == 2
    assert message in capsys.readouterr().err
