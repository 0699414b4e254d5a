"""No command prints a password or a token."""

import pytest

from conda_gpu_env.cli.main import main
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
