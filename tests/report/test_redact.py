"""--redact hides names and paths."""

from pathlib import Path

import pytest

from conda_gpu_env.cli.main import main
from conda_gpu_env.report.redact import Redactor, rules_for_file
from tests.support.checking import run_json
from tests.support.prefixes import Prefix, tf211, write

HOST = ("--driver", "580.95.05", "--gpu", "8.0")


@pytest.mark.parametrize("command", ["check", "status"])
@pytest.mark.parametrize("form", [[], ["--json"]])
def test_redact(capsys, monkeypatch, command, form):
    monkeypatch.setenv("USER", "marguerite")
    monkeypatch.setenv("XLA_FLAGS", "/data/marguerite/flags")
    prefix = tf211(Path.home() / "secret-project")
    main([command, "-p", str(prefix), "-v", "--redact", *form])
    output = capsys.readouterr().out
    assert "$PREFIX" in output
    assert not [word for word in ("secret-project", "marguerite", str(Path.home())) if word in output]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/home/ada/cuda:/usr/lib", "/home/USER/cuda:/usr/lib"),
        (r"C:\Users\Ada King\cuda;c:\users\bob;D:\cuda", r"C:\Users\USER\cuda;c:\users\USER;D:\cuda"),
        (r"C:\Users\ada is not on PATH", r"C:\Users\USER is not on PATH"),
    ],
)
def test_redact_hides_anyones_home(text, expected):
    assert Redactor(rules_for_file([], home="", user="", hostname="")).text(text) == expected


def test_redact_hides_the_environment_beneath_a_venv(tmp_path, capsys):
    base, venv = Prefix(tmp_path / "secret").cudatoolkit(), tmp_path / "venv"
    write(venv / "pyvenv.cfg", f"home = {base}/bin\n")
    shown = str(run_json(capsys, "status", "-p", venv, "--redact")[1])
    assert "$BASE/lib/libcudart" in shown and "secret" not in shown


@pytest.mark.parametrize("form", [[], ["--json"]], ids=["text", "json"])
@pytest.mark.parametrize("command", [["check"], ["fix", "--dry-run"], ["fix", "--yes"]], ids=" ".join)
def test_redact_hides_where_a_file_is(capsys, monkeypatch, command, form):
    monkeypatch.setenv("USER", "marguerite")
    text = "-e /data/marguerite/tools\n-r /data/marguerite/more.txt\ntorch==1.12.1\n"
    path = write(Path.home() / "secret-project/requirements.txt", text)
    main([*command, "-f", str(path), "--redact", *HOST, *form])
    output = "".join(capsys.readouterr())
    assert "$FOLDER/requirements.txt" in output
    assert not [word for word in ("secret-project", "marguerite", str(Path.home())) if word in output]
