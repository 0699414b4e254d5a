"""Which kind of file a document is, by its name or else by its text."""

from __future__ import annotations

import fnmatch
import os
import re
from typing import Literal

from ..errors import InputError
from ..text.documents import Document

Kind = Literal["environment", "conda list", "requirements", "manifest", "uv.lock", "pixi.lock"]

KINDS_READ = "environment.yml, requirements.txt, pyproject.toml, uv.lock, pixi.toml or pixi.lock"

# The words for a kind of file that is not read, with patterns for its names in lower case.
_OTHER_KINDS = {
    "a Dockerfile": ("dockerfile", "dockerfile[._-]*", "*.dockerfile", "containerfile", "containerfile.*"),
    "a Compose file": ("docker-compose*.y*ml", "compose.y*ml"),
    "an Apptainer definition": ("*.def", "singularity"),
    "Pipenv's manifest": ("pipfile",),
    "Pipenv's lock file": ("pipfile.lock",),
    "Poetry's lock file": ("poetry.lock",),
    "PDM's lock file": ("pdm.lock",),
    "a lock file of PEP 751": ("pylock.toml", "pylock.*.toml"),
    "conda-lock's lock file": ("conda-lock.y*ml", "*.conda-lock.y*ml"),
    "a conda recipe": ("meta.y*ml", "recipe.y*ml"),
    "a file of Rust's Cargo": ("cargo.toml", "cargo.lock"),
    "a file of JavaScript's packages": ("package.json", "package-lock.json", "yarn.lock", "pnpm-lock.yaml"),
    "a file of settings": ("*.cfg", "*.ini", "*.conf", ".condarc", "uv.toml", "poetry.toml"),
    "a Makefile": ("makefile", "*.mk", "cmakelists.txt"),
    "a Python script": ("*.py",),
    "a notebook": ("*.ipynb",),
    "a shell script": ("*.sh", "*.bash", "*.zsh", "*.sbatch", "*.slurm", "*.bat", "*.ps1"),
    "a document": ("*.md", "*.rst", "*.html", "readme", "readme.txt"),
    "a log": ("*.log",),
}
# A name such as dockerfile-requirements.txt says what the file is for, and not what it is.
_READ_DESPITE_ITS_START = re.compile(r"(?:docker|container)file.*\.(?:txt|in|ya?ml|toml)")
_FIRST_STATEMENT = re.compile(r"(?:^|\r)[ \t]*(?P<text>[^#\s][^\r\n]*)", re.MULTILINE)
_DOCKERFILE_START = re.compile(r"(?:FROM|ARG) +[^\s<>=!~]")
_TOML_START = re.compile(r"""\[|["']?[\w.$-]+["']?[ \t]*=[ \t]*["'\[{]|version = \d+\s*$""")
_PACKAGE_TABLE = re.compile(r"(?:^|\r)\[\[package\]\]", re.MULTILINE)
_POETRY_OR_PDM_HASH = re.compile(r"(?:^|\r)content[-_]hash = ", re.MULTILINE)
_PIXI_LOCK_KEY = re.compile(r"(?:^|\r)environments:", re.MULTILINE)
_DEPENDENCIES_KEY = re.compile(r"""(?:^|[\r{])[ \t]*["']?dependencies["']?[ \t]*:""", re.MULTILINE)
# Lines that only conda reads. A lone name=version is as likely to be a slip in a file for pip.
_CONDA_LIST = re.compile(r"^(?:@EXPLICIT|[\w.-]+=[\w.+!]+=[\w.]+|(?:python|cudatoolkit)=[0-9.*]+)\s*$", re.MULTILINE)


def kind_of(document: Document) -> Kind:
    """The document's kind. Raises InputError, which names the kind, for one that is not read."""
    name = os.path.basename(document.path).lower()
    if not _READ_DESPITE_ITS_START.fullmatch(name):
        for words, patterns in _OTHER_KINDS.items():
            if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns):
                raise not_read(document.path, words)
    if name.endswith(("uv.lock", ".py.lock")):
        return "uv.lock"
    if name.endswith("pixi.lock"):
        return "pixi.lock"
    if name.endswith(".toml"):
        return "manifest"
    if name.endswith((".yml", ".yaml")):
        return "environment"
    return _kind_of_text(document)


def _kind_of_text(document: Document) -> Kind:
    """The kind of standard input, or of a file whose name does not tell."""
    text = document.text
    found = _FIRST_STATEMENT.search(text)
    first_statement = found["text"] if found else ""
    if _DOCKERFILE_START.match(first_statement):
        raise not_read(document.path, "a Dockerfile")
    if re.match(r"#!\S*/(?:env +)?(?:(?:ba|z|da)?sh|python[\d.]*)\s", text):
        raise not_read(document.path, "a script")
    if _TOML_START.match(first_statement):
        if _POETRY_OR_PDM_HASH.search(text):
            raise not_read(document.path, "Poetry's or PDM's lock file")
        return "uv.lock" if _PACKAGE_TABLE.search(text) else "manifest"
    if _PIXI_LOCK_KEY.search(text):
        return "pixi.lock"
    if _DEPENDENCIES_KEY.search(text):
        return "environment"
    if first_statement.startswith("{"):
        raise not_read(document.path, "JSON")
    return "conda list" if _CONDA_LIST.search(text) else "requirements"


def not_read(path: str, words: str) -> InputError:
    """The error for a file of a kind that is not read. `words` name the kind, as in "a Dockerfile"."""
    return InputError(f"{path} is {words}, which -f does not read; give it the project's {KINDS_READ}")
