"""Building the real environments that scenarios.toml describes. Their files are hard links into the caches."""

import contextlib
import hashlib
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import tomllib
from filelock import FileLock

from tests.support.tools import DEV, USER_ENVIRON, tool

CACHE = Path(USER_ENVIRON.get("GPU_ENV_TEST_CACHE") or DEV / "cache").absolute()
CONDA_CACHE, UV_CACHE = CACHE / "mamba", CACHE / "uv"
WAYS = ("conda", "micromamba", "python", "r")


@dataclass(frozen=True)
class Scenario:
    """scenarios.toml explains the fields."""

    name: str
    story: str
    cure: str
    judge: str
    conda: list
    pip: list = field(default_factory=list)
    then_pip: list = field(default_factory=list)
    pip_into: str = ""
    files: dict = field(default_factory=dict)
    elsewhere: list = field(default_factory=list)
    variables: dict = field(default_factory=dict)
    host: dict = field(default_factory=dict)
    symptom: str = ""
    findings: list = field(default_factory=list)
    ways: tuple = WAYS

    def __post_init__(self):
        assert self.cure in ("none", "hooks", "fix", "build", "outside"), f"{self.name}: no such cure"
        assert set(self.ways) <= set(WAYS), f"{self.name}: no such way"
        assert bool(self.symptom) == (self.cure != "none"), f"{self.name}: a broken environment has a symptom"


def read_scenarios(file_name):
    tables = tomllib.loads(Path(__file__).with_name(file_name).read_text())
    return {name: Scenario(name, **fields) for name, fields in tables.items()}


SCENARIOS = read_scenarios("scenarios.toml")


@contextlib.contextmanager
def scratch_folder():
    """Beside the caches, for hard links can't cross file systems."""
    (CACHE / "scratch").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE / "scratch") as folder:
        yield Path(folder)


def _install(command, settings):
    result = subprocess.run(command, env=USER_ENVIRON | settings, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-4000:]


def conda_create(prefix, specs):
    command = [tool("micromamba"), "create", "--yes", "--root-prefix", CONDA_CACHE, "--prefix", prefix]
    settings = {"CONDA_OVERRIDE_CUDA": "13.0", "CONDA_PKGS_DIRS": str(CONDA_CACHE / "pkgs")}
    channel = ["--override-channels", "--channel", "conda-forge"]
    _install([*command, *channel, *specs], settings)


def pip_install(prefix, specs):
    command = [tool("uv"), "pip", "install", "--quiet", "--cache-dir", UV_CACHE, "--python", prefix / "bin/python"]
    _install([*command, *specs], {})


def build(scenario, prefix, home=None):
    """Returns the environment that the user's Python belongs to: this one, or a venv beside it."""
    conda_create(prefix, scenario.conda)
    if scenario.pip_into == "venv":
        _install([prefix / "bin/python", "-m", "venv", prefix.with_name("venv")], {})
        prefix = prefix.with_name("venv")
    where = ["--prefix", home / ".local"] if scenario.pip_into == "user" else []
    for specs in filter(None, (scenario.pip, scenario.then_pip)):
        pip_install(prefix, [*where, *specs])
    for path, text in scenario.files.items():
        (prefix / path).parent.mkdir(parents=True, exist_ok=True)
        (prefix / path).unlink(missing_ok=True)  # never write through a hard link
        (prefix / path).write_text(text)
    return prefix


def shared_environment(conda=(), pip=()):
    """One that is kept between runs, so nothing may change it."""
    prefix = CACHE / "shared" / hashlib.sha256(repr((list(conda), list(pip))).encode()).hexdigest()[:12]
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix.with_suffix(".lock")):
        if not (prefix / "complete").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            conda_create(prefix, conda)
            if pip:
                pip_install(prefix, pip)
            (prefix / "complete").touch()
    return prefix
