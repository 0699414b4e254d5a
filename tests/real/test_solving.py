"""`--solve` against PyPI and conda-forge. A plain run of the solver judges each edit."""

import json
import subprocess
import sys

import pytest

from tests.support.tools import ROOT, USER_ENVIRON, tool

pytestmark = pytest.mark.real

AMPERE = ("--driver", "535.104.05", "--gpu", "A100")
BLACKWELL = ("--driver", "580.95.05", "--gpu", "RTX 5090")


def gpu_env(*arguments):
    programs = {"GPU_ENV_UV": str(tool("uv")), "GPU_ENV_CONDA": str(tool("micromamba"))}
    command = [sys.executable, "-m", "conda_gpu_env", *map(str, arguments), "--json"]
    result = subprocess.run(command, cwd=ROOT, env=USER_ENVIRON | programs, capture_output=True, text=True)
    return json.loads(result.stdout)


def errors_in(answer):
    return [finding["id"] for finding in answer["findings"] if finding["severity"] == "error"]


def solved_by_uv(text, python):
    command = [tool("uv"), "pip", "compile", "-", "--no-build", "--python", sys.executable, "--python-version", python]
    return subprocess.run(command, input=text, env=USER_ENVIRON, capture_output=True, text=True, check=True).stdout


def test_a_pinned_neighbour_follows_pytorch(tmp_path):
    path = tmp_path / "requirements.txt"
    path.write_text("xformers==0.0.27.post2\ntqdm==4.66.5\n")
    assert errors_in(gpu_env("check", "-f", path, "--solve", *BLACKWELL)) == ["gpu-too-new"]
    assert errors_in(gpu_env("fix", "-f", path, "--solve", "--yes", *BLACKWELL)) == []
    solution = solved_by_uv(path.read_text(), "3.12")
    assert "torch==2.8.0" in solution
    assert "tqdm==4.66.5" in solution


def test_a_source_archives_own_list_stops_a_move(tmp_path):
    path = tmp_path / "requirements.txt"
    path.write_text("torch==2.2.2\nopenai-whisper==20231117\nnumpy<2\n")
    answer = gpu_env("fix", "-f", path, "--solve", "--yes", *BLACKWELL)
    assert answer["actions"] == []
    assert "triton" in answer["findings"][0]["remedy"]


def test_pins_for_a_package_that_counts_on_pytorchs_libraries():
    answer = gpu_env("pins", "--solve", "torch", "faster-whisper", *BLACKWELL)
    assert "nvidia-cublas-cu12" in solved_by_uv("\n".join(answer["pip"]), answer["python"])


def test_conda_and_then_pip(tmp_path):
    path = tmp_path / "environment.yml"
    conda = "python=3.10, cudatoolkit=11.2, cudnn=8.1, pip"
    path.write_text(f"channels: [conda-forge]\ndependencies: [{conda}, {{pip: [tensorflow==2.11.1]}}]\n")
    assert errors_in(gpu_env("check", "-f", path, "--solve", *AMPERE)) == ["dependency-too-new", "ptxas-missing"]
    assert errors_in(gpu_env("fix", "-f", path, "--solve", "--yes", *AMPERE)) == []
    assert "numpy>=1.20,<2" in path.read_text()
