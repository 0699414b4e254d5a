"""What pyproject.toml and pixi.toml ask for, in each tool's notation."""

import textwrap

import pytest

from conda_gpu_env.envfile.reading import read_env_file
from conda_gpu_env.text.documents import Document, read_document

TORCH_INDEX = "https://mirror.example/whl"


def read(text, name="pyproject.toml", platform="linux-64"):
    return read_env_file(Document(name, textwrap.dedent(text)), platform)


def lines(contents):
    """The text of each line that installs something, for each selection."""
    return {
        each.selection: [line.text for line in each.requirements if line.installs] for each in contents.selections()
    }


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
