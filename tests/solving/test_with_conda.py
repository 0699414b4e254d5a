"""An environment.yml or a pixi.toml, solved by the real conda, mamba and micromamba against a small channel."""

import pytest

from tests.support.tiny_packages import add_conda_package
from tests.support.tools import tool

CONDA_TOOLS = ["conda", "conda-23.11", "mamba", "mamba-1.5", "micromamba", "micromamba-1.5"]


@pytest.fixture(scope="module")
def channel(tmp_path_factory):
    """A channel that is named as conda-forge is, so that the table's rows describe its builds."""
    folder = tmp_path_factory.mktemp("channels") / "conda-forge"
    for name, version, build, depends in [
        ("python", "3.11.9", "0", []),
        ("pip", "24.0", "0", []),
        ("numpy", "2.1.3", "py311_0", ["python"]),
        ("cuda-version", "12.9", "0", []),
        ("cuda-version", "13.0", "0", []),
        ("pytorch", "2.8.0", "cpu_py311_0", ["python"]),
        ("pytorch", "2.9.1", "cuda129_py311_0", ["python", "__cuda >=12", "cuda-version 12.9"]),
        ("pytorch", "2.10.0", "cuda130_py311_0", ["python", "__cuda", "cuda-version 13.0"]),
        ("trainer", "1.0", "py_0", ["pytorch 2.9.1"]),
        ("trainer", "2.0", "py_0", ["pytorch 2.10.0"]),
        ("old-trainer", "1.0", "py_0", ["pytorch 2.8.0"]),
    ]:
        add_conda_package(folder, name, version, build=build, depends=depends)
    return folder.as_uri()


@pytest.fixture(autouse=True)
def _micromamba(monkeypatch):
    monkeypatch.setenv("GPU_ENV_CONDA", str(tool("micromamba")))


def environment(channel, *lines):
    return f"channels: [{channel}]\ndependencies:\n" + "".join(f"  - {line}\n" for line in lines)


@pytest.mark.parametrize("program", CONDA_TOOLS)
def test_conda_solves_for_the_described_driver(check, channel, monkeypatch, program):
    monkeypatch.setenv("GPU_ENV_CONDA", str(tool(program)))
    answer = check(environment(channel, "trainer"), name="e.yml")
    assert answer.ids() == ["driver-too-old"]
    evidence = answer.finding("driver-too-old")["evidence"]
    assert evidence == ["e.yml:3: trainer pulls in pytorch 2.10.0 cuda130_py311_0"]


@pytest.mark.parametrize("program", CONDA_TOOLS)
def test_a_refusal_names_its_lines(check, channel, monkeypatch, program):
    monkeypatch.setenv("GPU_ENV_CONDA", str(tool(program)))
    answer = check(environment(channel, "numpy", "old-trainer", "pytorch=2.9.1"), name="e.yml")
    finding = answer.finding("requirements-conflict")
    assert f"{program.partition('-')[0]} finds no solution" in finding["summary"]
    assert "\n" not in finding["summary"]
    assert "e.yml:4: old-trainer" in finding["evidence"]


def test_a_cpu_build_that_nobody_asked_for(check, channel):
    assert check(environment(channel, "old-trainer"), name="e.yml").ids() == ["cpu-build"]
    assert check(environment(channel, "pytorch=*=cpu*"), name="e.yml").document["findings"] == []


def test_pip_keeps_what_conda_installed_unless_its_lines_rule_that_out(check, channel):
    kept = check(environment(channel, "trainer=1", "pip: [serving==0.1]"), name="e.yml")
    assert (kept.ids(), kept.document["judged"]) == ([], ["pytorch"])
    replaced = check(environment(channel, "trainer=1", "numpy", "pip: [serving==1.0]"), name="e.yml")
    assert replaced.document["judged"] == ["torch"]
    assert "e.yml:4: numpy gives numpy 2.1.3 py311_0" in replaced.finding("dependency-too-new")["evidence"]


def test_a_conda_build_moves_with_its_neighbour(fix, channel):
    before = environment(channel, "python=3.11", "pytorch=2.10.0=cuda130*", "trainer=2.0")
    text, answer = fix(before, name="e.yml", gpu="A100")
    assert text == environment(channel, "python=3.11", "pytorch=2.9.1=*cuda129*", "trainer=1.0")
    assert answer.code == 0


def test_pixi_is_told_of_the_driver(fix, channel):
    before = f'[workspace]\nchannels = ["{channel}"]\nplatforms = ["linux-64"]\n\n[dependencies]\npytorch = "*"\n'
    text, answer = fix(before, name="pixi.toml")
    assert text == f'{before}\n[system-requirements]\ncuda = "13"\n'
    assert answer.code == 0
