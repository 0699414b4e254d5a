"""The command line: exit codes, JSON, text, and wrong calls."""

import os
import subprocess
import sys

import pytest

from conda_gpu_env.cli.main import main
from tests.support.checking import run_json
from tests.support.prefixes import Prefix, tf211, torch25, write
from tests.support.tools import ROOT

HOST = ("--driver", "580.95.05", "--gpu", "8.0")
COMMAND = (sys.executable, ROOT / "devtools/run_checkout.py", "gpu-env")


def test_text_and_json_exit_alike_before_and_after_fix(tmp_path, capsys):
    prefix = tf211(tmp_path)
    for expected in (1, 0):
        assert main(["-p", str(prefix), *HOST]) == expected
        assert ("error: libdevice-not-found" in capsys.readouterr().out) == bool(expected)
        code, document = run_json(capsys, "check", "-p", prefix, *HOST)
        assert (code, bool(document["findings"])) == (expected, bool(expected))
        assert run_json(capsys, "fix", "-p", prefix, "--yes", *HOST)[0] == 0


@pytest.mark.parametrize(
    "arguments",
    [
        ["host"],
        ["pins", "torch", *HOST],
        ["explain", "ptxas-missing"],
        ["undo"],
        ["status", "-v"],
        ["fix", "--dry-run"],
    ],
)
def test_every_command_fits_the_schema(tmp_path, capsys, monkeypatch, arguments):
    monkeypatch.setenv("CONDA_PREFIX", str(tf211(tmp_path)))
    assert "error" not in run_json(capsys, *arguments)[1]


def test_no_driver_is_an_error_only_on_request(tmp_path, capsys):
    prefix = torch25(tmp_path)
    assert run_json(capsys, "-p", prefix)[0] == 0
    assert run_json(capsys, "-p", prefix, "--require-gpu")[0] == 1


def test_the_measured_driver_is_judged(tmp_path, capsys, stand_in_driver):
    stand_in_driver("470.82.01", cuda="11.4")
    assert [item["id"] for item in run_json(capsys, "-p", torch25(tmp_path))[1]["findings"]] == ["driver-too-old"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", "/no/such/place"], "does not exist"),
        (["status", "-p", "/usr"], "is not a conda environment"),
        (["fix", "-n", "nameless"], "no environment is named 'nameless'"),
        ([], "no environment is active"),
        (["-n", "a", "-p", "b"], "not allowed with"),
        (["-p", "a", "--prefix", "b"], "--prefix was given twice (a and b)"),
        (["fix", "-n", "a", "-n", "b"], "-n was given twice"),
        (["-f", "a.yml", "-f", "b.yml"], "-f was given twice"),
        (["fix", "--platform", "win-64"], "--platform goes with -f"),
        (["fix", "--redact"], "only with -f"),
        (["repair"], "invalid choice"),
    ],
)
def test_a_wrong_call_is_explained(capsys, arguments, message):
    code, document = run_json(capsys, *arguments)
    assert code == 2
    assert message in document["error"]


@pytest.mark.parametrize(("command", "words"), [("status", "Show what CUDA an"), ("host", "driver and GPUs.")])
def test_help_keeps_the_capitals_in_a_commands_summary(capsys, command, words):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert words in capsys.readouterr().out


def test_names_are_found_as_conda_and_mamba_find_them(tmp_path, capsys, monkeypatch):
    monkeypatch.delitem(sys.modules, "conda.base.context", raising=False)  # as outside conda, whatever ran before
    monkeypatch.setenv("MAMBA_ROOT_PREFIX", str(Prefix(tmp_path / "root")))
    listed = Prefix(tmp_path / "elsewhere/far")
    write(os.path.expanduser("~/.conda/environments.txt"), f"{listed}\r\n")
    for name, prefix in (("base", tmp_path / "root"), ("near", Prefix(tmp_path / "root/envs/near")), ("far", listed)):
        assert run_json(capsys, "status", "-n", name)[1]["prefix"] == str(prefix)


@pytest.mark.parametrize(
    ("platform", "commands", "words"),
    [
        ("win32", ["check --load", "check --build", "fix --build", "create torch --build"], "not supported on Windows"),
        ("darwin", ["status", "check", "fix"], "Linux only, not on macOS"),
    ],
)
def test_other_systems_are_told_what_is_unsupported(tmp_path, platform, commands, words):
    pretend = f"import os, shutil, subprocess, sys; sys.platform = {platform!r}; del os.uname, os.pread"
    script = f"{pretend}; from conda_gpu_env.cli.main import main; sys.exit(main())"
    for command in map(str.split, commands):
        result = subprocess.run([sys.executable, "-c", script, *command], cwd=ROOT, capture_output=True, text=True)
        assert result.returncode == 2
        assert words in result.stderr


def test_an_unreadable_folder_is_a_skipped_check(tmp_path):
    prefix = torch25(tmp_path)
    (prefix.site / "nvidia/cublas").chmod(0)
    as_anyone = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.geteuid() == 0)
    result = subprocess.run([*as_anyone, *COMMAND, "-p", prefix, *HOST], capture_output=True, text=True)
    (prefix.site / "nvidia/cublas").chmod(0o755)
    assert f"{prefix.site}/nvidia/cublas: Permission denied" in result.stdout
    assert "wheels-overlap" not in result.stdout
    assert result.stderr == ""


def test_a_foreign_library_is_no_library(tmp_path, capsys):
    prefix = tf211(tmp_path).fixed()
    file = tmp_path / "lib/libcudart.so.11.0"
    write(file, file.read_bytes()[:18] + b"\x15\x00" + file.read_bytes()[20:])
    (finding,) = run_json(capsys, "-p", prefix, *HOST)[1]["findings"]
    assert finding["id"] == "library-missing"


def test_advice_is_for_the_host_that_was_described(tmp_path, capsys):
    host = ["--driver", "580.65.06", "--gpu", "RTX 5090"]
    (finding,) = run_json(capsys, "check", "-p", torch25(tmp_path), *host)[1]["findings"]
    assert f"fix -p {tmp_path} --driver 580.65.06 --gpu 'RTX 5090' " in finding["remedy"]
