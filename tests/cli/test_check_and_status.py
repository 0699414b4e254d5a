"""The command line: exit codes, JSON, text, and wrong calls."""

import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from conda_gpu_env.cli.main import main
from tests.support.checking import run_json
from tests.support.prefixes import Prefix, cudnn_files, library, system_toolkit, tf211, torch25, write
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


def test_names_are_found_as_conda_and_mamba_find_them(tmp_path, capsys, monkeypatch):
    monkeypatch.delitem(sys.modules, "conda.base.context", raising=False)  # as outside conda, whatever ran before
    monkeypatch.setenv("MAMBA_ROOT_PREFIX", str(Prefix(tmp_path / "root")))
    listed = Prefix(tmp_path / "elsewhere/far")
    write(os.path.expanduser("~/.conda/environments.txt"), f"{listed}\r\n")
    for name, prefix in (("base", tmp_path / "root"), ("near", Prefix(tmp_path / "root/envs/near")), ("far", listed)):
        assert run_json(capsys, "status", "-n", name)[1]["prefix"] == str(prefix)


@pytest.mark.parametrize(("platform", "name"), [("win32", "Windows"), ("darwin", "macOS")])
def test_other_systems_are_told_what_is_unsupported(tmp_path, platform, name):
    pretend = f"import os, shutil, subprocess, sys; sys.platform = {platform!r}; del os.uname, os.pread"
    script = f"{pretend}; from conda_gpu_env.cli.main import main; sys.exit(main())"
    for command in ("status", "check", "fix"):
        result = subprocess.run([sys.executable, "-c", script, command], cwd=ROOT, capture_output=True, text=True)
        assert result.returncode == 2
        assert f"Linux only, not on {name}" in result.stderr


def test_status_shows_who_wins_and_who_lost(tmp_path, capsys, monkeypatch):
    prefix = torch25(tmp_path / "env")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(system_toolkit(tmp_path / "cuda", "12.1") / "lib64"))
    (build,) = run_json(capsys, "status", "-v", "-p", prefix)[1]["builds"]
    entry = next(entry for entry in build["libraries"] if entry["name"] == "libnvJitLink.so.12")
    assert (entry["winner"]["via"], entry["winner"]["version"]) == ("LD_LIBRARY_PATH", "12.1.1")
    assert [(loser["package"], loser["via"]) for loser in entry["losers"]] == [("nvidia-nvjitlink-cu12", "RUNPATH")]
    assert main(["status", "-v", "-p", str(prefix)]) == 0
    assert f"wins  {tmp_path}/cuda/lib64/libnvJitLink.so.12 (12.1.1, LD_LIBRARY_PATH)" in capsys.readouterr().out


def test_status_gives_the_systems_two_roots_before_any_framework(tmp_path, capsys, system_root):
    cuda = system_toolkit(system_root / "usr/local/cuda", "12.4")
    cudnn_files(system_root / f"usr/lib/{os.uname().machine}-linux-gnu", "9.1.0")
    roots = run_json(capsys, "status", "-p", Prefix(tmp_path))[1]["roots"]
    assert roots["system"] == {"cuda": str(cuda), "compiler": True, "cudnn": str(system_root / "usr")}


def test_a_damaged_record_is_named_by_status(tmp_path, capsys):
    record = write(tf211(tmp_path).path / "conda-meta/cudnn-8.1.0.77-h0_0.json", '{"name": "cud')
    assert main(["status", "-p", str(tmp_path)]) == 0
    assert f"{record}: it is not a whole JSON object" in capsys.readouterr().out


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


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(tmp_path, variables, coloured):
    ours, theirs = pty.openpty()
    environ = {**os.environ, "TERM": "xterm", **variables}
    subprocess.run([*COMMAND, "-q", "-p", tf211(tmp_path, ptxas=False).fixed(), *HOST], stdout=theirs, env=environ)
    output = os.read(ours, 1 << 16)
    os.close(ours), os.close(theirs)
    assert b"ptxas-missing" in output
    assert (b"\x1b[" in output) == coloured


def test_a_files_name_cannot_drive_the_terminal(tmp_path, capsys):
    prefix = tf211(tmp_path / "\x1b[31mred")
    library(prefix.site / "nvidia/\x1b]0;title\x07/lib/libcunovel.so.1")
    for command in ("check", "status"):
        main([command, "-v", "-p", str(prefix)])
        output = capsys.readouterr().out
        assert "\\x1b[31mred" in output
        assert "\x1b" not in output


def test_advice_is_for_the_host_that_was_described(tmp_path, capsys):
    host = ["--driver", "580.65.06", "--gpu", "RTX 5090"]
    (finding,) = run_json(capsys, "check", "-p", torch25(tmp_path), *host)[1]["findings"]
    assert f"fix -p {tmp_path} --driver 580.65.06 --gpu 'RTX 5090' " in finding["remedy"]


def test_redact_hides_the_environment_beneath_a_venv(tmp_path, capsys):
    base, venv = Prefix(tmp_path / "secret").cudatoolkit(), tmp_path / "venv"
    write(venv / "pyvenv.cfg", f"home = {base}/bin\n")
    shown = str(run_json(capsys, "status", "-p", venv, "--redact")[1])
    assert "$BASE/lib/libcudart" in shown and "secret" not in shown
