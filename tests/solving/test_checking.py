"""`check -f --solve`, with the real uv and a small index."""

import pytest

from tests.support.indexes import Index

PROJECT = '[project]\nname = "demo"\nversion = "1"\nrequires-python = ">=3.10"\n'


def test_a_framework_that_another_package_pulls_in_is_judged_and_traced_to_its_line(check):
    answer = check("plain\nchat\n", gpu="RTX 5090")
    assert (answer.code, answer.ids()) == (1, ["gpu-too-new"])
    assert answer.finding("gpu-too-new")["evidence"][0] == "r.txt:2: chat pulls in torch 2.4.1, through serving"
    assert answer.document["judged"] == ["torch"]
    assert answer.document["not_judged"][:2] == ["plain", "chat"]


def test_condas_name_for_pytorch_is_named_and_not_solved(check):
    answer = check("pytorch\n")
    assert (answer.code, answer.ids()) == (1, ["no-wheel"])
    assert "pip knows it as torch" in answer.finding("no-wheel")["summary"]


def test_a_neighbour_decides_the_release_and_so_the_python(check):
    answer = check("torch>=2\nserving==1.0\nnumpy\n")
    assert answer.ids() == ["dependency-too-new"]
    assert "r.txt:2: serving==1.0 pulls in torch 2.1.2" in answer.finding("dependency-too-new")["evidence"]


def test_a_line_with_an_upper_bound_is_decided_first_as_by_pip(check):
    assert check("numpy\nold-serving<=0.6\n", gpu="RTX 5090").ids() == ["gpu-too-new"]


def test_a_cap_that_a_neighbour_sets_is_no_fault(check):
    assert check("torch==2.1.2\nnumpy\nstats\n").document["findings"] == []


def test_a_companion_that_sets_no_limit_gets_the_wrong_release(check):
    assert check("torch==2.4.1\ntorchaudio\n").ids() == ["version-skew"]


@pytest.mark.parametrize(
    ("text", "set_aside", "errors"),
    [
        ("speech\n", "speech", []),  # Its archive lists triton<3, which holds torch back from the driver's limit.
        ("quantizer\n", "quantizer", ["driver-too-old"]),  # pip takes the newer source, and not the older wheel.
        ("config\ntorch\n", "grammar", ["driver-too-old"]),  # The same holds for a dependency's source.
    ],
)
def test_a_source_is_set_aside_and_named_and_its_needs_count(check, text, set_aside, errors):
    answer = check(text)
    assert answer.ids() == errors
    assert answer.ids("note") == ["no-wheel"]
    assert set_aside in answer.finding("no-wheel")["evidence"][0]
    assert answer.document["not_judged"][0] == set_aside


@pytest.mark.parametrize(
    ("variable", "settings"),
    [
        ("UV_NO_CONFIG", ""),
        ("UV_CONFIG_FILE", "compile-bytecode = true"),
        ("UV_CONFIG_FILE", '[pip]\nno-binary = ["speech"]'),
    ],
)
def test_no_setting_of_uvs_lets_a_source_be_built(check, monkeypatch, tmp_path, variable, settings):
    (tmp_path / "own.toml").write_text(settings)
    monkeypatch.setenv(variable, str(tmp_path / "own.toml") if settings else "1")
    check("speech\ntorch==2.1.2\n")  # The fixture `index` fails the test if any of its code has run.


def test_a_source_that_compiles_cuda_code_is_a_warning(check):
    answer = check("torch==2.8.0\nflash-attn\n")
    assert (answer.code, answer.ids("warning")) == (0, ["no-wheel"])
    assert "needs PyTorch first, and an nvcc" in answer.finding("no-wheel")["summary"]


def test_an_open_python_becomes_one_that_has_the_wheels(check):
    assert check("torch==2.8.0\ncompiled\n").document["findings"] == []


def test_a_fixed_python_without_the_wheel_is_a_warning(check):
    text = PROJECT.replace(">=3.10", "==3.12.*") + 'dependencies = ["torch==2.8.0", "compiled"]\n'
    answer = check(text, name="pyproject.toml")
    assert "has wheels for Python 3.10, and none for Python 3.12" in answer.finding("no-wheel")["summary"]


def test_repositories_and_folders_are_never_fetched_or_built(check, tmp_path, index):
    (tmp_path / "setup.py").write_text(f"open({str(index.built)!r}, 'w')")
    source = next((index.folder / "speech").glob("*.tar.gz")).as_uri()
    answer = check(f"torch==2.8.0\n-e .\n./\nspeech @ {source}\nkit @ git+file:///absent\n")
    assert answer.code == 0
    assert answer.document["not_judged"][:2] == ["speech", "kit"]


def test_included_files_constraints_and_markers_count(check, tmp_path):
    (tmp_path / "base.txt").write_text("serving\nabsent ; sys_platform == 'darwin'\n")
    (tmp_path / "limits.txt").write_text("torch<2.5\n")
    answer = check("-r base.txt\n-c limits.txt\n", gpu="RTX 5090")
    assert answer.finding("gpu-too-new")["evidence"][0] == "base.txt:1: serving pulls in torch 2.4.1"


def test_the_files_own_index_and_a_projects_source_are_read(check, tmp_path):
    own = Index(tmp_path / "cu118")
    own.wheel("torch", "2.7.1+cu118")
    answer = check(f"--extra-index-url {own.url}\ntorch<2.8\n", gpu="RTX 5090")
    assert "torch 2.7.1+cu118" in answer.finding("gpu-too-new")["evidence"][0]
    sources = f'[tool.uv.sources]\ntorch = {{index = "own"}}\n[[tool.uv.index]]\nname = "own"\nurl = "{own.url}"\n'
    text = f'{PROJECT}dependencies = ["torch", "plain"]\n{sources}explicit = true\n'
    answer = check(text, name="pyproject.toml", gpu="RTX 5090")
    assert "torch 2.7.1+cu118" in answer.finding("gpu-too-new")["evidence"][0]


def test_pips_own_mirror_serves_a_requirements_file(check, monkeypatch, tmp_path, index):
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    monkeypatch.setenv("UV_OFFLINE", "1")
    (tmp_path / "pip.conf").write_text(f"[global]\nindex-url = {index.url}\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    assert check("chat\n").document["judged"] == ["torch"]


def test_each_extra_of_a_project_is_solved(check):
    text = f'{PROJECT}dependencies = ["plain"]\n[project.optional-dependencies]\nserve = ["chat"]\nlint = ["ruff"]\n'
    answer = check(text, name="pyproject.toml", gpu="RTX 5090")
    assert answer.ids() == ["gpu-too-new"]
    assert answer.finding("gpu-too-new")["evidence"][-1] == "with the extra serve"


@pytest.mark.parametrize("arguments", [["check", "--solve"], ["fix", "--solve"], ["pins", "torch", "--timeout", "5"]])
def test_an_option_that_would_have_no_effect_is_refused(run, arguments):
    answer = run(*arguments)
    assert answer.code == 2
    assert " with -" in answer.document["error"]
