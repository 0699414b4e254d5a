"""No command prints a password or a token."""

from pathlib import Path

import pytest

from conda_gpu_env.cli.main import main
from conda_gpu_env.credentials import without_secrets
from tests.support.prefixes import tf211, write

HOST = ("--driver", "535.104.05", "--gpu", "RTX 3090")
URL = "https://ada:hunter2@mirror.example"
WITH_SECRETS = f"""\
channels:
  - https://mirror.example/t/hunter2/conda-forge
dependencies:
  - https://mirror.example/t/hunter2/conda-forge::cudatoolkit=10.2
  - pip:
      - --extra-index-url {URL}/simple
      - -r {URL}/more.txt
      - tensorflow @ {URL}/tensorflow-2.11.0-cp310-cp310-linux_x86_64.whl?token=hunter2
variables:
  HF_TOKEN: hunter2
"""
either_form = pytest.mark.parametrize("form", [[], ["--json"]], ids=["text", "json"])


def output_of(capsys, *arguments):
    main([str(argument) for argument in arguments])
    return "".join(capsys.readouterr())


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("https://ada:hunter2@mirror.example/simple", "https://****@mirror.example/simple"),
        ("git+https://hunter2@git.example/a/b.git@v1", "git+https://****@git.example/a/b.git@v1"),
        ("https://hunter2:x-oauth-basic@git.example", "https://****@git.example"),
        ("https://ada@corp.example:hun@ter2@mirror.example/", "https://****@mirror.example/"),
        ("https://ada:hun/ter2@mirror.example/simple", "https://****@mirror.example/simple"),
        ("export A=1 HF_TOKEN='hunter 2' B=2", "export A=1 HF_TOKEN=**** B=2"),
        ("ssh://ada:hunter2@git.example/a", "ssh://****@git.example/a"),
        ("https://mirror.example/t/ab-12_cd/main/noarch", "https://mirror.example/t/****/main/noarch"),
        ("http://127.0.0.1:80/conda/t/hunter2", "http://127.0.0.1:80/conda/t/****"),
        ("  - mirror.example/t/hunter2/main", "  - mirror.example/t/****/main"),
        ("'https://a:b@mirror.example/t/hunter2/x'", "'https://****@mirror.example/t/****/x'"),
        (
            "https://a.example/t/one/x,https://b.example/t/two/x",
            "https://a.example/t/****/x,https://b.example/t/****/x",
        ),
        (
            "https://a.example/x.whl?v=2&private_token=hunter2#egg=x",
            "https://a.example/x.whl?v=2&private_token=****#egg=x",
        ),
        ("https://a.example/x?X-Amz-Signature=ab12&sig=cd%3D", "https://a.example/x?X-Amz-Signature=****&sig=****"),
    ],
)
def test_each_kind_of_secret_is_masked(text, masked):
    assert without_secrets(text) == masked
    assert without_secrets(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "/homes/t/tsmith/envs/tf",
        "/net/files.example/t/tsmith/envs/tf",
        "file:///homes/t/tsmith/channel",
        "file://localhost/homes/t/tsmith/channel",
        "git+ssh://git@git.example/a/b.git@v1",
        "git+https://git.example:8443/a/b.git@v1",
        "torch @ https://mirror.example/torch-2.1.0%2Bcu118.whl#sha256=ab12",
        "https://mirror.example/simple is ada@corp.example's, like /homes/t/tsmith",
    ],
)
def test_text_with_no_secret_is_unchanged(text):
    assert without_secrets(text) == text


@either_form
@pytest.mark.parametrize("command", [["check"], ["fix", "--dry-run"], ["fix", "--yes"]], ids=" ".join)
def test_a_files_secrets_are_not_printed_and_stay_in_the_file(tmp_path, capsys, command, form):
    path = write(tmp_path / "environment.yml", WITH_SECRETS)
    output = output_of(capsys, *command, "-f", path, *HOST, *form)
    assert "https://****@mirror.example" in output
    assert "hunter2" not in output
    assert path.read_text().count("hunter2") == WITH_SECRETS.count("hunter2")


@either_form
def test_a_refused_line_is_quoted_without_its_secret(tmp_path, capsys, form):
    path = write(tmp_path / "environment.yml", f"dependencies:\n  - torch is at {URL} [\n")
    output = output_of(capsys, "check", "-f", path, *HOST, *form)
    assert "****@mirror.example" in output
    assert "hunter2" not in output


@either_form
def test_a_scripts_line_is_quoted_without_its_secret(tmp_path, capsys, form):
    prefix = tf211(tmp_path).script(f"export LD_LIBRARY_PATH=$CONDA_PREFIX/lib  # from {URL}")
    for command in (["check"], ["fix", "--dry-run"]):
        output = output_of(capsys, *command, "-p", prefix, *HOST, *form)
        assert "****@mirror.example" in output
        assert "hunter2" not in output


def test_a_long_log_line_is_not_cut_inside_a_secret(tmp_path, capsys):
    for padding in range(200, 245, 2):
        filler = "." * padding
        log = write(tmp_path / "log", f"{'x' * 300} {URL} {filler} libdevice not found at {filler} {URL} {'x' * 300}")
        output = output_of(capsys, "explain", log)
        assert "libdevice-not-found" in output
        assert "ada" not in output
        assert "er2" not in output


@either_form
@pytest.mark.parametrize("command", [["check"], ["fix", "--dry-run"], ["fix", "--yes"]], ids=" ".join)
def test_redact_hides_where_a_file_is(capsys, monkeypatch, command, form):
    monkeypatch.setenv("USER", "marguerite")
    text = "-e /data/marguerite/tools\n-r /data/marguerite/more.txt\ntorch==1.12.1\n"
    path = write(Path.home() / "secret-project/requirements.txt", text)
    output = output_of(capsys, *command, "-f", path, "--redact", *HOST, *form)
    assert "$FOLDER/requirements.txt" in output
    assert not [word for word in ("secret-project", "marguerite", str(Path.home())) if word in output]


@pytest.mark.parametrize(
    "text",
    ["hf_token=SEC", "hf_token: SEC", "DB_PASS=SEC", "WANDB_APIKEY=SEC", "api_key='SEC'", "Authorization: Bearer SEC"],
)
def test_a_secret_is_masked_however_its_name_is_spelt(text):
    assert without_secrets(f"export {text} # SyntaxError: unexpected token: x").endswith(
        "**** # SyntaxError: unexpected token: x"
    )
