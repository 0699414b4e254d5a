"""What pyproject.toml and pixi.toml ask for, in each tool's notation and however they were saved."""

import subprocess
import sys
import textwrap

import pytest

from conda_gpu_env.cli.main import main
from conda_gpu_env.envfile.reading import read_env_file
from conda_gpu_env.text.documents import Document, read_document
from tests.support.checking import run_json
from tests.support.encodings import ENCODINGS
from tests.support.tools import ROOT

BLACKWELL = ("--driver", "580.95.05", "--gpu", "RTX 5090")
TORCH_INDEX = "https://mirror.example/whl"


def read(text, name="pyproject.toml", platform="linux-64"):
    return read_env_file(Document(name, textwrap.dedent(text)), platform)


def lines(contents):
    """The text of each line that installs something, for each selection."""
    return {
        each.selection: [line.text for line in each.requirements if line.installs] for each in contents.selections()
    }


OLD_TORCH = {
    "PEP 621": ("pyproject.toml", '[project]\nname = "café"\ndependencies = ["torch==2.1.2"]\n', 3),
    "literal strings": ("pyproject.toml", "[project]\ndependencies = [\n\t# torch\n\t'Torch == 2.1.2', # a\n]\n", 4),
    "dotted keys": ("pyproject.toml", 'project.name = "a"\n"project".\'dependencies\' = ["torch==2.1.2"]\n', 2),
    "inline table": ("pyproject.toml", 'project = { name = "a", dependencies = ["torch==2.1.2"] }\n', 1),
    "long strings": ("pyproject.toml", '[project]\na = """\n["x"] #\n"""\ndependencies = ["""\ntorch==2.1.2"""]\n', 5),
    "escapes": ("pyproject.toml", '[project]\na = "\\"\\\\"\ndependencies = ["\\u0074orch==2.1.2"]\n', 3),
    "TOML 1.1": ("pixi.toml", '[pypi-dependencies]\ntorch = {\n  version = "==2.1.2",\n}\n', 3),
    "Poetry": ("pyproject.toml", '[tool.poetry.dependencies]\npython = "^3.10"\ntorch = "~2.1.2"\n', 3),
    "a header for one line": ("pyproject.toml", '[tool.poetry.dependencies.torch]\nversion = "2.1.2"\n', 2),
    "pixi's old table": (
        "pixi.toml",
        '[project]\nchannels = ["pytorch", "nvidia"]\n[dependencies]\npytorch = "2.3.*"\npytorch-cuda = "12.1.*"\n',
        4,
    ),
    "another name": ("gpu.txt", '# ours\n[project]\ndependencies = ["torch==2.1.2"]\n', 3),
}
SAVINGS = {
    **ENCODINGS,
    "no last line end": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize(("name", "text", "line"), OLD_TORCH.values(), ids=OLD_TORCH)
def test_each_spelling_gives_the_finding_and_its_line_however_it_was_saved(tmp_path, capsys, name, text, line):
    path = tmp_path / name
    for saving, save in SAVINGS.items():
        path.write_bytes(save(text))
        code, answer = run_json(capsys, "check", "-f", path, *BLACKWELL)
        errors = [finding for finding in answer["findings"] if finding["severity"] == "error"]
        assert (code, [error["id"] for error in errors]) == (1, ["gpu-too-new"]), saving
        assert errors[0]["evidence"][0].startswith(f"{path}:{line}: "), saving


def test_extras_and_groups_are_selections_of_their_own():
    text = """
        [project]
        name = "My_App"
        requires-python = ">= 3.10"
        dependencies = ["numpy"]
        [project.optional-dependencies]
        GPU = ["jax[cuda12]"]
        all = ["my-app[gpu,all]", "rich"]
        [dependency-groups]
        dev = [{include-group = "test"}, "ruff"]
        test = ["pytest", {include-group = "dev"}]
    """
    assert lines(read(text)) == {
        "": ["numpy"],
        "the extra gpu": ["numpy", "jax[cuda12]"],
        "the extra all": ["numpy", "jax[cuda12]", "rich"],
        "the group dev": ["numpy", "pytest", "ruff"],
        "the group test": ["numpy", "pytest", "ruff"],
    }
    assert str(read(text).python) == ">=3.10"
    assert lines(read(text + "[tool.uv]\ndev-dependencies = ['mypy']"))[""] == ["numpy", "pytest", "ruff", "mypy"]
    assert lines(read(text + "[tool.uv]\ndefault-groups = []"))[""] == ["numpy"]


def test_uvs_sources_follow_the_extra_and_the_platform():
    text = f"""
        [project]
        dependencies = ["torch", "flash-attn", "tool"]
        optional-dependencies = {{ cpu = ["torch"], cu124 = ["torch"] }}
        [[tool.uv.index]]
        name = "cpu"
        url = "{TORCH_INDEX}/cpu"
        explicit = true
        [tool.uv.sources]
        torch = [{{ index = "cpu", extra = "cpu" }}, {{ index = "gpu", extra = "cu124", marker = "os_name != 'nt'" }}]
        Flash_Attn = {{ url = "https://a.example/flash_attn-2.7.4+cu12-cp311-cp311-linux_x86_64.whl" }}
        tool = {{ git = "https://a.example/tool" }}
        [[tool.uv.index]]
        name = "gpu"
        url = "{TORCH_INDEX}/cu124"
        explicit = true
        [[tool.uv.index]]
        url = "https://mirror.example/simple"
        default = true
    """
    contents = read(text)
    sources = [each.sources.get("torch") for each in contents.selections()]
    assert sources == [None, f"{TORCH_INDEX}/cpu", f"{TORCH_INDEX}/cu124"]
    assert read(text, platform="win-64").others[1].sources == {}
    assert (contents.indexes, contents.first_index_wins) == ([("https://mirror.example/simple", True)], True)
    _, wheel, repository = contents.requirements
    assert (wheel.version.pinned, wheel.build, repository.url) == ("2.7.4", "cu12", "tool @ git+https://a.example/tool")


def test_uvs_overrides_replace_lines_and_its_constraints_install_nothing():
    contents = read("""
        [project]
        dependencies = ["torch>=2.5"]
        [tool.uv]
        override-dependencies = ["torch==2.1.2", "numpy<2"]
        constraint-dependencies = ["scipy<1.12"]
        exclude-newer = 2024-03-01T00:00:00Z
    """)
    assert lines(contents) == {"": ["torch==2.1.2"]}
    assert [line.text for line in contents.overrides] == ["torch==2.1.2", "numpy<2"]
    assert contents.exclude_newer.startswith("2024-03-01")


def test_the_files_that_a_project_points_to_are_read(tmp_path):
    files = {
        "pyproject.toml": f"""
            [project]
            name = "top"
            requires-python = ">=3.9"
            dependencies = ["model[gpu]"]
            [tool.uv]
            workspace.members = ["packages/*"]
            sources = {{ model = {{ workspace = true }}, torch = {{ index = "gpu" }} }}
            index = [{{ name = "gpu", url = "{TORCH_INDEX}/cu118", explicit = true }}]
        """,
        "packages/model/pyproject.toml": """
            [project]
            name = "model"
            dynamic = ["dependencies"]
            optional-dependencies.gpu = ["cupy-cuda11x"]
            [tool.setuptools.dynamic]
            dependencies = { file = ["requirements.txt"] }
        """,
        "packages/model/requirements.txt": "torch==2.1.2\n",
        ".python-version": "# ours\ncpython@3.11.4\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(text))
    top = read_env_file(read_document(str(tmp_path / "pyproject.toml")), "linux-64")
    member = read_env_file(read_document(str(tmp_path / "packages/model/pyproject.toml")), "linux-64")
    assert (lines(top)[""], top.python.pinned) == (["cupy-cuda11x", "torch==2.1.2"], "3.11")
    assert top.sources == member.sources == {"torch": f"{TORCH_INDEX}/cu118"}


@pytest.mark.parametrize(
    ("written", "allowed", "refused"),
    [
        ("^2.1.1", "2.1.1 2.9", "2.1.0 3"),
        ("^0.4.20", "0.4.35", "0.5"),
        ("^0.0.3", "0.0.3", "0.0.4"),
        ("^0", "0.9", "1"),
        ("~2.1", "2.1.9", "2.2"),
        ("~2", "2.9", "3"),
        ("~=2.1", "2.9", "3"),
        ("2.1", "2.1.0", "2.1.1"),
        ("2.1.*", "2.1.1", "2.2"),
        (">= 1.13 < 2", "1.13.1", "2"),
        (">=2, !=2.0.1", "2.0.0 2.1", "2.0.1"),
        ("^1.13 || ~2.1", "1.13.1 2.1.2", "2.0"),
        ("^2.1.0+cu118", "2.2", "2.0"),
        ("*", "1 99", ""),
    ],
)
def test_poetrys_versions(written, allowed, refused):
    (line,) = read(f'[tool.poetry.dependencies]\ntorch = "{written}"').requirements
    assert [version for version in f"{allowed} {refused}".split() if line.version.allows(version)] == allowed.split()


def test_poetrys_groups_extras_conditions_and_sources():
    contents = read(f"""
        [tool.poetry.dependencies]
        python = ">=3.10,<3.12"
        torch = [
            {{ version = "2.2.2", platform = "darwin" }},
            {{ version = "2.1.2", platform = "linux", source = "GPU" }},
        ]
        numpy = [{{ version = "<1.22", python = "<3.10" }}, {{ version = "<2", python = "^3.10" }}]
        jax = {{ version = "0.4.30", extras = ["cuda12"], optional = true }}
        [tool.poetry.extras]
        jax = ["jax"]
        [tool.poetry.group.test.dependencies]
        pytest = "*"
        [tool.poetry.group.docs]
        optional = true
        dependencies = {{ sphinx = "*" }}
        [[tool.poetry.source]]
        name = "gpu"
        url = "{TORCH_INDEX}/cu118"
        priority = "explicit"
    """)
    main_lines = ["torch==2.1.2; sys_platform == 'linux'", "numpy<2; python_version >= '3.10' and python_version < '4'"]
    assert lines(contents) == {
        "": [*main_lines, "pytest"],
        "the extra jax": [*main_lines, "jax[cuda12]==0.4.30", "pytest"],
        "the group docs": [*main_lines, "pytest", "sphinx"],
    }
    assert (contents.sources, contents.indexes) == ({"torch": f"{TORCH_INDEX}/cu118"}, [])


def test_poetrys_extra_takes_the_optional_group_that_waits_for_it():
    contents = read("""
        [tool.poetry]
        extras.cuda = ["torch"]
        group.gpu = { optional = true, dependencies.torch = { version = "2.7.1", markers = "extra == 'cuda'" } }
    """)
    assert lines(contents) == {"": [], "the extra cuda": ["torch==2.7.1"], "the group gpu": []}


def test_poetrys_table_only_adds_to_a_projects_own_list():
    contents = read(f"""
        [project]
        dependencies = ["torch (>=2.1,<2.2)"]
        [tool.poetry]
        dependencies = {{ torch = {{ source = "gpu" }}, unused = "1" }}
        source = [{{ name = "gpu", url = "{TORCH_INDEX}/cu118", priority = "explicit" }}]
    """)
    assert (lines(contents), list(contents.sources)) == ({"": ["torch (>=2.1,<2.2)"]}, ["torch"])


PIXI = f"""
    [workspace]
    channels = ["Conda-Forge"]
    platforms = ["linux-64", "osx-arm64", "win-64"]
    [dependencies]
    python = "3.11.*"
    numpy = "*"
    [target.unix.dependencies]
    numpy = ">= 1.26, <2"
    [feature.gpu]
    platforms = ["linux-64"]
    channels = ["nvidia", {{ channel = "last", priority = -1 }}]
    system-requirements = {{ cuda = "12.4" }}
    dependencies.pytorch = {{ version = "==2.5.1", build = "cuda*", channel = "conda-forge" }}
    pypi-dependencies.torch = ">=2"
    [feature.wheels.pypi-dependencies]
    torch = {{ version = "==2.5.1", extras = ["x"], index = "{TORCH_INDEX}/cu124" }}
    [environments]
    gpu = ["gpu"]
    wheels = {{ features = ["wheels"], no-default-feature = true }}
"""


def test_pixis_environments_targets_and_channels():
    contents = read(PIXI, "pixi.toml")
    assert lines(contents) == {
        "": ["python 3.11.*", "numpy >= 1.26, <2"],
        "the environment gpu": ["conda-forge::pytorch ==2.5.1 cuda*", "python 3.11.*", "numpy >= 1.26, <2"],
        "the environment wheels": ["torch[x]==2.5.1"],
    }
    gpu, wheels = contents.others
    assert (gpu.channels, gpu.system_cuda, contents.system_cuda) == (["nvidia", "conda-forge", "last"], "12.4", "")
    assert wheels.sources == {"torch": f"{TORCH_INDEX}/cu124"}
    on_windows = lines(read(PIXI, "pixi.toml", "win-64"))
    assert on_windows == {"": ["python 3.11.*", "numpy"], "the environment wheels": ["torch[x]==2.5.1"]}


def test_pixis_tables_in_a_pyproject_with_platforms_that_declare_cuda():
    contents = read("""
        [project]
        name = "app"
        requires-python = "==3.12.*"
        dependencies = ["rich"]
        optional-dependencies.gpu = ["jax[cuda12]"]
        [tool.pixi.workspace]
        channels = ["conda-forge"]
        platforms = ["linux-64", { name = "linux-cuda", platform = "linux-64", cuda = { driver = "12.8" } }]
        [tool.pixi.pypi-dependencies]
        app = { path = ".", editable = true }
        [tool.pixi.target."*-cuda".dependencies]
        cupy = "*"
        [tool.pixi.environments]
        gpu = ["gpu"]
    """)
    assert lines(contents) == {"": ["cupy", "rich"], "the environment gpu": ["cupy", "jax[cuda12]", "rich"]}
    assert (contents.system_cuda, contents.python.pinned) == ("12.8", "3.12")


def test_megabytes_of_comments_and_empty_lines_are_read_also_in_toml_1_1():
    padding = "\n" * 500_000 + "# a\n" * 100_000
    (line,) = read_env_file(
        Document("pixi.toml", f'{padding}[dependencies]\na = {{version = "1",}}'), "linux-64"
    ).requirements
    assert (line.text, line.place.line) == ("a 1", 600_002)


def test_a_folder_whose_name_no_system_allows_is_set_aside():
    assert len(read('[pypi-dependencies]\na = { path = "\\u0000" }', "pixi.toml").unnamed) == 1


def _project(dependencies):
    return f"[project]\ndependencies = [{dependencies}]\n"


REFUSED = {
    "Dockerfile": ("FROM python:3.11\nENV A=1\n", "is a Dockerfile, which -f does not read"),
    "gpu.Dockerfile": ("ARG A=1\n", "is a Dockerfile"),
    "image": ("# syntax=1\nFROM python:3.11\n", "is a Dockerfile"),
    "setup.py": ("setup(install_requires=['torch'])\n", "is a Python script"),
    "setup.cfg": ("[options]\ninstall_requires =\n  torch\n", "is a file of settings"),
    "Pipfile": ('[packages]\ntorch = "*"\n', "is Pipenv's manifest"),
    "poetry.lock": ('[[package]]\nname = "torch"\n', "is Poetry's lock file"),
    "conda-lock.yml": ("package:\n- dependencies: {}\n", "is conda-lock's lock file"),
    "meta.yaml": ("{% set a = 1 %}\n", "is a conda recipe"),
    "train.ipynb": ('{"cells": []}', "is a notebook"),
    "ruff.toml": ("line-length = 100\n", "is a TOML file with no project in it"),
    "settings/pyproject.toml": ("[tool.black]\nline-length = 100\n", "lists no dependencies"),
    "empty/pixi.toml": ("# Nothing yet.\n", "is empty"),
    "open/pyproject.toml": ('[project]\ndependencies = ["torch"\nname = "a"\n', ":3: malformed TOML"),
    "late/pyproject.toml": ('# a\n\n[project]  # b\n\na = """\n\n"""\n# c\nb = ?\n', ":9: malformed TOML"),
    "twice/pyproject.toml": ('[project]\nname = "a"\nname = "b"\n', "malformed TOML"),
    "fence/pyproject.toml": ("```toml\n[project]\n```\n", ":1: malformed TOML: a Markdown fence"),
    "merge/pixi.toml": ('[dependencies]\n<<<<<<< HEAD\na = "1"\n', ":2: malformed TOML: a merge conflict"),
    "type/pyproject.toml": ('[project.dependencies]\ntorch = "2"\n', ":2: project.dependencies must be a list of text"),
    "number/pixi.toml": ("[dependencies]\npython = 3.10\n", "dependencies.python must be text in quotes"),
    "line/pyproject.toml": (_project('"jax=0.6"'), ":2: 'jax=0.6' is not a pip requirement"),
    "option/pyproject.toml": (_project('"-r more.txt"'), ":2: '-r more.txt' is not a requirement"),
    "caret/pyproject.toml": ('[tool.poetry.dependencies]\ntorch = "^two"\n', ":2: '^two' is not a version"),
    "index/pyproject.toml": (_project('"a"') + '[tool.uv.sources]\na.index = "b"\n', "names the index 'b', which no"),
    "mac/pixi.toml": ('[workspace]\nplatforms = ["osx-arm64", "win-64"]\n', "win-64); add --platform win-64"),
    "size/pyproject.toml": ("#" * 5_000_001, "over 5 MB"),
    "lists/pyproject.toml": ("a = " + "[" * 100_000, ":1: nested more than 20 deep"),
    "tables/pixi.toml": ("a = " + "{a = " * 100_000, ":1: nested more than 20 deep"),
    "keys/pixi.toml": ("[" + "a." * 100_000 + "a]", ":1: nested more than 20 deep"),
    "both/pixi.toml": (f"[{'a.' * 15}a]\n{'a.' * 15}a = 1\n", "nested more than 20 deep"),
    "lock/uv.lock": ("version = " + "[" * 100_000, "nested more than 20 deep"),
    "lock/pixi.lock": ("environments: " + "[" * 100_000, "nested more than 20 deep"),
    "many/pyproject.toml": (_project('"a",' * 20_001), "over 20,000 values"),
    "dots/pixi.toml": ("".join(f"a.b{number} = 1\n" for number in range(2_001)), "over 2,000 dotted keys"),
    "groups/pyproject.toml": ("[dependency-groups]\n" + "".join(f"g{n} = []\n" for n in range(501)), "over 500 extras"),
    "long/pyproject.toml": (_project(f'"{"a" * 3000}"'), "over 2,000 characters"),
    "marker/pyproject.toml": (_project(f"\"torch; {'(' * 600}os_name == 'a'{')' * 600}\""), "nested too deep"),
    "marker/requirements.txt": (f"torch; {'(' * 600}os_name == 'a'{')' * 600}\n", "nested too deep"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_or_one_of_another_kind_is_refused_with_its_cause(tmp_path, capsys, name):
    text, message = REFUSED[name]
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    assert main(["fix", "-f", str(path), "--yes", *BLACKWELL]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert str(path) in line and message in line
    assert path.read_text() == text


@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
def test_fix_changes_only_the_lines_at_fault(tmp_path, capsys, save):
    broken = "# Café\n[project]\ndependencies = [\n\t'torch==2.1.2',  # ours\n]\n[tool.uv]\n"
    path = tmp_path / "pyproject.toml"
    path.write_bytes(save(broken))
    code, answer = run_json(capsys, "fix", "-f", path, "--yes", "--driver", "535.104.05", "--gpu", "A100")
    assert (code, answer["findings"]) == (0, [])
    assert path.read_bytes() == save(broken.replace("# ours\n", '# ours\n\t"numpy<2",\n'))


def test_a_manifest_is_corrected_on_windows(tmp_path):
    path = tmp_path / "pixi.toml"
    path.write_text('[dependencies]\npython = "3.11.*"\n[pypi-dependencies]\ntorch = "==2.1.2"\n')
    pretend = "import platformdirs, shutil, subprocess, sys; sys.platform = 'win32'; sys.modules['fcntl'] = None"
    command = [sys.executable, "-c", f"{pretend}; from conda_gpu_env.cli.main import main; sys.exit(main())"]
    subprocess.run([*command, "fix", "-f", path, "--yes", "--platform", "linux-64", *BLACKWELL], cwd=ROOT, check=True)
    assert "2.1.2" not in path.read_text()
