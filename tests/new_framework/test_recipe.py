"""The recipe for adding a framework, which docs/architecture.md gives: one module and its rows, and nothing else.

The fixture `checkout` follows the recipe in a copy of the project. The tests take the framework through each command.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.pins import environment
from tests.support.prefixes import Prefix, write
from tests.support.pythons import runnable
from tests.support.tiny_packages import add_wheel
from tests.support.tools import ROOT, tool

HERE = Path(__file__).parent
AMPERE = ("--driver", "580.95.05", "--gpu", "A100")
BLACKWELL = ("--driver", "580.95.05", "--gpu", "RTX 5090")
OPENS_ITS_LIBRARIES = (
    "import ctypes\nfor name in ('cudart.so.12', 'cublas.so.12', 'cudnn.so.9'): ctypes.CDLL('lib' + name)\n"
)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    copy = tmp_path_factory.mktemp("checkout")
    for folder in ("conda_gpu_env", "activate.d", "deactivate.d"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    table = copy / "conda_gpu_env/data/table"

    # 1. One module.
    shutil.copy(HERE / "weft.py", copy / "conda_gpu_env/activation/frameworks")
    # 2. Its builds.
    shutil.copy(HERE / "weft.csv", table)
    # 3. Its releases.
    with open(table / "releases.csv", "a") as releases:
        releases.write((HERE / "releases.csv").read_text())
    return copy


@pytest.fixture
def gpu_env(checkout, tmp_path, monkeypatch):
    """Runs a command of the copy, with uv on a local index that has Weft. Returns the exit code and the JSON."""
    index = tmp_path / "index"
    for version, cuda in (("1.0.0", "12.4"), ("2.0.0", "12.8")):
        add_wheel(index, "weft", version, {"weft/__init__.py": OPENS_ITS_LIBRARIES, "weft/build.txt": cuda})
    for version in ("1.26.4", "2.0.2"):
        add_wheel(index, "numpy", version)
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.as_uri())
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("GPU_ENV_PIP", "uv")
    monkeypatch.setenv("PATH", f"{tool('uv').parent}{os.pathsep}{os.environ['PATH']}")

    def run(*arguments):
        command = [sys.executable, "-m", "conda_gpu_env", *arguments, "--json"]
        result = subprocess.run(command, cwd=checkout, capture_output=True, text=True)
        assert "Traceback" not in result.stderr, result.stderr
        return result.returncode, json.loads(result.stdout)

    return run


@pytest.fixture
def prefix(gpu_env, tmp_path):
    """Weft 1.0 beside NVIDIA's wheels, where it does not look, and beside a NumPy that it can't use."""
    made = runnable(Prefix(tmp_path / "env", python=os.path.realpath(sys.executable)).wheels("12.8", "9.8.0"))
    install = [tool("uv"), "pip", "install", "--python", made.path / "bin/python", "weft==1.0.0", "numpy==2.0.2"]
    subprocess.run(install, check=True, capture_output=True)
    return made


def errors(report):
    return [finding["id"] for finding in report["findings"] if finding["severity"] == "error"]


def imports_weft(prefix, activated):
    """Whether the environment's Python loads the environment's libraries for Weft, and not this machine's."""
    hooks = '. "$CONDA_PREFIX"/etc/conda/activate.d/zz-gpu-env-*.sh && ' if activated else ""
    code = "import weft; print(open('/proc/self/maps').read())"
    command = ["sh", "-c", f'{hooks}exec "$CONDA_PREFIX/bin/python" -c "$0"', code]
    result = subprocess.run(command, env={**os.environ, "CONDA_PREFIX": str(prefix)}, capture_output=True, text=True)
    return f"{prefix.site}/nvidia/cudnn/lib/libcudnn.so.9" in result.stdout


def test_check_judges_it(gpu_env, prefix):
    code, report = gpu_env("check", "-p", prefix, *AMPERE)
    assert (code, errors(report), report["judged"]) == (1, ["dependency-too-new", "library-not-on-path"], ["weft"])
    assert report["findings"][0]["summary"] == "Weft 1.0.0 needs numpy<2, and would import numpy 2.0.2."
    assert errors(gpu_env("check", "-p", prefix, *BLACKWELL)[1])[0] == "gpu-too-new"


def test_fix_repairs_it_and_undo_takes_that_back(gpu_env, prefix):
    assert not imports_weft(prefix, activated=False)
    code, report = gpu_env("fix", "-p", prefix, "--yes", *AMPERE)
    assert (code, report["findings"]) == (0, []), report
    assert (prefix.site / "numpy-1.26.4.dist-info").is_dir()
    assert imports_weft(prefix, activated=True)
    assert imports_weft(prefix, activated=False)
    assert gpu_env("undo", "-p", prefix, "--yes")[0] == 0
    assert (prefix.site / "numpy-2.0.2.dist-info").is_dir()
    assert not imports_weft(prefix, activated=False)


def test_fix_moves_it_to_a_build_for_the_gpu(gpu_env, prefix):
    code, report = gpu_env("fix", "-p", prefix, "--yes", *BLACKWELL)
    assert (code, report["findings"]) == (0, []), report
    assert (prefix.site / "weft/build.txt").read_text() == "12.8"


def test_the_hooks_package_serves_it_with_no_plugin(checkout, prefix):
    subprocess.run([sys.executable, "-m", "conda_gpu_env.activation.installation", prefix], cwd=checkout, check=True)
    assert imports_weft(prefix, activated=True)
    assert imports_weft(prefix, activated=False)


@pytest.mark.parametrize(("gpu", "version"), [("RTX 5090", "2.0.0"), ("V100", "1.0.0")])
def test_pins_chooses_it_for_the_gpu(gpu_env, gpu, version):
    code, pins = gpu_env("pins", "loom", "--driver", "580.95.05", "--gpu", gpu)
    assert (code, pins["frameworks"]) == (0, {"weft": version})
    assert f"weft=={version}" in pins["pip"]
    assert ("numpy<2" in pins["pip"]) == (version == "1.0.0")


def test_pins_chooses_it_beside_another_framework(gpu_env):
    code, pins = gpu_env("pins", "weft", "torch", *AMPERE)
    assert (code, list(pins["frameworks"])) == (0, ["torch", "weft"])
    assert pins["cuda"].startswith("12.")  # PyTorch alone would take CUDA 13 on this driver


def test_a_file_is_held_to_the_host_and_corrected(gpu_env, tmp_path):
    conda = ["python=3.11", "cuda-toolkit=12.8", "cudnn=9.8"]
    file = write(tmp_path / "environment.yml", environment(conda, ["weft==1.0.0", "numpy<2"]))
    code, report = gpu_env("check", "-f", file, *AMPERE)
    assert (code, report["findings"], report["judged"]) == (0, [], ["weft"])
    assert errors(gpu_env("check", "-f", file, *BLACKWELL)[1]) == ["gpu-too-new"]
    assert gpu_env("fix", "-f", file, "--yes", *BLACKWELL)[0] == 0
    assert file.read_text() == environment(conda, ["weft==2.0.0", "numpy<2"])


def test_the_rest_of_the_project_does_not_know_its_name():
    sources = [path for path in (ROOT / "conda_gpu_env").rglob("*") if path.is_file() and path.suffix != ".pyc"]
    assert [path for path in sources if b"weft" in path.read_bytes().lower()] == []
