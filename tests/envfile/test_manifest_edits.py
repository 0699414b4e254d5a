"""Edits to pyproject.toml and pixi.toml: each in the tool's own notation, with every other byte as it was."""

import textwrap

import pytest

from conda_gpu_env.envfile.editing import can_write, edited
from conda_gpu_env.envfile.reading import read_env_file
from conda_gpu_env.text.documents import Document

CU118, CU128 = "https://mirror.example/whl/cu118", "https://mirror.example/whl/cu128"
NEW_INDEX = f"--extra-index-url {CU128}"


def selection_of(text, name, selection=""):
    contents = read_env_file(Document(name, text), "linux-64")
    return next(each for each in contents.selections() if each.selection == selection)


def check_edit(diff, changed, conda=(), pip=(), name="pyproject.toml", selection=""):
    """Require the edit to be this diff, whose lines start with "-", "+" or a space, with each kind of line end."""
    rows = textwrap.dedent(diff).strip("\n").splitlines()
    for newline, ending in (("\n", "\n"), ("\r\n", "\r\n"), ("\r", "\r"), ("\n", "")):
        before = newline.join(row[1:] for row in rows if not row.startswith("+")) + ending
        after = newline.join(row[1:] for row in rows if not row.startswith("-")) + ending
        contents = selection_of(before, name, selection)
        old_lines = {line.name: line for line in contents.requirements}
        for package, text in changed.items():
            assert can_write(contents, old_lines[package].installer, text, old_lines[package])
        assert all(can_write(contents, "pip", text, None) for text in pip)
        assert edited(contents, {old_lines[key].place: text for key, text in changed.items()}, conda, pip) == after


def test_a_list_keeps_its_quotes_comments_and_indentation():
    diff = """
         [project]
         dependencies = [
        -  'torch==2.1.2',   # old
        -  "nvidia-cudnn-cu12==8.9.2.26",
        +  'torch==2.8.0',   # old
        +  # "nvidia-cudnn-cu12==8.9.2.26",
           "rich",
        +  "numpy<2",
        +  "nvidia-cuda-nvcc-cu12; sys_platform == 'linux'",
         ]

         # Lint.
         [[tool.mypy.overrides]]
         [tool.ruff]
         [[tool.mypy.overrides]]
    """
    check_edit(diff, {"torch": "torch==2.8.0", "nvidia-cudnn-cu12": ""}, pip=["numpy<2", "nvidia-cuda-nvcc-cu12"])


def test_a_line_that_shares_its_row_is_deleted_and_a_new_one_goes_beside_the_framework():
    diff = """
         [project]
         dependencies = ["rich"]
         [project.optional-dependencies]
         gpu = [
        -    "a",
        -    "b", "torch", "c",
        +    # "a",
        +    "torch",
        +    "numpy<2",
         ]
    """
    check_edit(diff, {"a": "", "b": "", "c": ""}, pip=["numpy<2"], selection="the extra gpu")


def test_uv_gets_an_explicit_index_for_this_system_alone():
    diff = f"""
         [project]
        -dependencies = ["torch==2.1.2", "torchvision"]
        +dependencies = ["torch==2.7.1", "torchvision==0.22.1"]

         [tool.uv]
         package = false
        +
        +[[tool.uv.index]]
        +name = "pytorch-cu128"
        +url = "{CU128}"
        +explicit = true
        +
        +[tool.uv.sources]
        +torch = {{ index = "pytorch-cu128", marker = "sys_platform == 'linux'" }}
        +torchvision = {{ index = "pytorch-cu128", marker = "sys_platform == 'linux'" }}

         # Lint.
         [tool.ruff]
    """
    check_edit(diff, {"torch": "torch==2.7.1+cu128", "torchvision": "torchvision==0.22.1+cu128"}, pip=[NEW_INDEX])


def test_uvs_source_is_pointed_at_the_new_index():
    diff = f"""
         [project]
        -dependencies = ["torch==2.1.2+cu118"]
        +dependencies = ["torch==2.7.1+cu128"]
         [tool.uv]
        -sources.torch = [{{index = "old", marker = "os_name == 'posix'"}}]
        -index = [{{ name = "old", url = "{CU118}", explicit = true }}]
        +sources.torch = [{{index = "pytorch-cu128", marker = "os_name == 'posix'"}}]
        +index = [{{ name = "old", url = "{CU118}", explicit = true }}, {{ name = "pytorch-cu128", url = "{CU128}", explicit = true }}]
    """  # noqa: E501
    check_edit(diff, {"torch": "torch==2.7.1+cu128"}, pip=[NEW_INDEX])


def test_an_index_that_serves_every_package_is_changed_where_it_stands():
    diff = f"""
         [project]
        -dependencies = ["torch==2.1.2"]
        +dependencies = ["torch==2.7.1+cu128"]
         [[tool.uv.index]]
        -url = "{CU118}"
        +url = "{CU128}"
    """
    check_edit(diff, {"torch": "torch==2.7.1+cu128"}, pip=[NEW_INDEX])


def test_poetry():
    diff = f"""
         [tool.poetry.dependencies]
         python = "^3.10"
        -torch = {{version = "^2.1", source = "gpu"}}  # big
        -jax = "0.4.20"
        -cupy-cuda11x = {{ version = "^12", platform = "linux" }}
        +torch = {{version = "2.7.1", source = "pytorch-cu128"}}  # big
        +jax = {{ version = "0.6.2", extras = ["cuda12"] }}
        +cupy-cuda12x = {{ version = ">=13", platform = "linux" }}
        +numpy = "<2"

         [[tool.poetry.source]]
         name = "gpu"
         url = "{CU118}"
         priority = "explicit"
        +
        +[[tool.poetry.source]]
        +name = "pytorch-cu128"
        +url = "{CU128}"
        +priority = "explicit"
    """
    changed = {"torch": "torch==2.7.1+cu128", "jax": "jax[cuda12]==0.6.2", "cupy-cuda11x": "cupy-cuda12x>=13"}
    check_edit(diff, changed, pip=["numpy<2", NEW_INDEX])


def test_pixi_gets_an_exact_version_and_the_system_requirement_that_a_cuda_build_needs():
    diff = """
         [workspace]
         platforms = ["linux-64"]

         [dependencies]
        -pytorch = "2.2.*"  # ours
        -jaxlib = { version = "0.4.*" }
        -libtorch = { version = "2.2.*", build = "cuda118*" }
        -cpuonly = "*"
        +pytorch = { version = "==2.7.1", build = "*cuda129*" }  # ours
        +jaxlib = { version = "==0.6.2", build = "*cuda*" }
        +libtorch = { version = "*" }
        +# cpuonly = "*"
        +cudnn = "9.10.*"
        +
        +[pypi-dependencies]
        +numpy = "<2"
        +
        +[system-requirements]
        +cuda = "12"
    """
    changed = {"pytorch": "pytorch=2.7.1=*cuda129*", "jaxlib": "jaxlib=0.6.2=*cuda*", "libtorch": "libtorch"}
    check_edit(diff, changed | {"cpuonly": ""}, conda=["cudnn=9.10"], pip=["numpy<2"], name="pixi.toml")


def test_pixis_other_platforms_keep_their_lines():
    diff = """
         [tool.pixi.workspace]
         platforms = ["linux-64", "osx-arm64"]
         [tool.pixi.feature.ml]
        -system-requirements.cuda = "11.8"
        +system-requirements.cuda = "12"
         dependencies = { pytorch = "2.2.*", torchvision = "0.17.*" }
        +
        +[tool.pixi.feature.ml.target.linux-64.dependencies]
        +pytorch = { version = "==2.7.1", build = "*cuda129*" }
        +torchvision = "0.22.*"
         [tool.pixi.environments]
         ml = ["ml"]
    """
    changed = {"pytorch": "pytorch=2.7.1=*cuda129*", "torchvision": "torchvision=0.22"}
    check_edit(diff, changed, selection="the environment ml")


def test_pixis_platform_declares_the_driver_where_others_declare_something():
    diff = """
         [workspace]
        -platforms = [{ platform = "linux-64", glibc = "2.28" }]
        +platforms = [{ platform = "linux-64", glibc = "2.28", cuda = "13" }]
    """
    check_edit(diff, {}, conda=["__cuda=13"], name="pixi.toml")


@pytest.mark.parametrize(
    ("text", "selection", "installer", "line"),
    [
        ('[project]\ndependencies = ["torch"]', "", "pip", NEW_INDEX),
        ('[project]\ndependencies = ["torch"]', "", "conda", "cudnn"),
        ('[tool.poetry.dependencies]\ntorch = "*"', "", "pip", NEW_INDEX),
        ('[project.optional-dependencies]\ncu118 = ["torch"]\n[tool.uv]', "the extra cu118", "pip", NEW_INDEX),
        ('[project]\ndynamic = ["dependencies"]\noptional-dependencies.a = ["b"]', "", "pip", "numpy<2"),
    ],
)
def test_what_a_manifest_cannot_say_is_not_written(text, selection, installer, line):
    assert not can_write(selection_of(text, "pyproject.toml", selection), installer, line, None)
