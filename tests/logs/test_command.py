"""`gpu-env explain`, as a process."""

import json
import os
import pty
import subprocess
import sys

import pytest

from conda_gpu_env.cli.main import main
from conda_gpu_env.findings import FINDING_IDS
from conda_gpu_env.pages import load_pages
from tests.logs.forms import NOISE
from tests.support.prefixes import Prefix
from tests.support.tools import ROOT

LIBDEVICE = "INTERNAL: libdevice not found at ./libdevice.10.bc"
COMMAND = [sys.executable, "-m", "conda_gpu_env", "explain"]


def explain(*arguments, log=""):
    return subprocess.run([*COMMAND, *arguments], input=log, capture_output=True, text=True, cwd=ROOT, timeout=60)


def test_a_file_and_a_pipe_give_the_same(tmp_path):
    (tmp_path / "train.log").write_text(NOISE + LIBDEVICE)
    results = [explain(tmp_path / "train.log"), explain(log=NOISE + LIBDEVICE), explain("-", log=NOISE + LIBDEVICE)]
    assert len({(result.returncode, result.stdout) for result in results}) == 1
    assert results[0].returncode == 1
    assert results[0].stdout.startswith("error: libdevice-not-found\n")
    assert f"    {LIBDEVICE}\n" in results[0].stdout


def test_a_log_pasted_at_a_terminal_ends_at_one_end_of_file():
    ours, theirs = pty.openpty()
    os.write(ours, f"{LIBDEVICE}\n\x04".encode())
    result = subprocess.run(COMMAND, stdin=theirs, capture_output=True, text=True, cwd=ROOT, timeout=60)
    os.close(ours)
    os.close(theirs)
    assert "Ctrl-D" in result.stderr
    assert "libdevice-not-found" in result.stdout


@pytest.mark.parametrize(
    ("log", "arguments", "code", "found"),
    [
        (LIBDEVICE, [], 1, ["libdevice-not-found"]),
        (NOISE, [], 0, ["harmless"]),
        ("KeyError: 'loss'", [], 0, []),
        ("Found no NVIDIA driver on your system", [], 0, ["no-driver"]),
        ("Found no NVIDIA driver on your system", ["--require-gpu"], 1, ["no-driver"]),
    ],
)
def test_json_and_exit_codes(log, arguments, code, found):
    result = explain("--json", *arguments, log=log)
    assert (result.returncode, [finding["id"] for finding in json.loads(result.stdout)["findings"]]) == (code, found)


def test_a_log_with_nothing_known_says_so():
    assert "Nothing in this log was recognised" in explain(log="KeyError: 'loss'").stdout
    assert "Only harmless lines were recognised" in explain(log=NOISE + "KeyError: 'loss'").stdout


def test_no_control_sequence_reaches_the_terminal():
    result = explain(log=f"\x1b]0;title\a\x1b[2J\x1bc\x9b31m\u202e{LIBDEVICE} \\u001b\\u0007 &#27;\b")
    assert LIBDEVICE in result.stdout
    assert result.stdout.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["libdevice-notfound"], "did you mean libdevice-not-found?"),
        (["missing.log"], "neither a file nor a finding"),
        ([LIBDEVICE * 20], "on standard input"),
        (["tests"], "Is a directory"),
        ([sys.executable], "is binary"),
        (["--driver", "12.2"], "not its CUDA version"),
        (["--host", "-"], "both come from standard input"),
        (["-p", "no-such-folder"], "does not exist"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_call_names_its_cause(arguments, message):
    result = explain(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize("finding_id", FINDING_IDS)
def test_an_id_prints_its_page(finding_id, capsys):
    page = load_pages()[finding_id]
    assert main(["explain", finding_id]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert all(part in text for part in (page.title, page.cause, page.cure, *page.examples))
    assert main(["explain", finding_id, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["page"]["cure"] == page.cure


@pytest.mark.parametrize(
    ("cudnn", "cause"),
    [(None, "cudnn-missing"), ("9.1.0", "cudnn-version-mismatch"), ("8.1.0", "library-not-on-path")],
)
def test_the_environment_tells_one_messages_causes_apart(tmp_path, cudnn, cause):
    prefix = Prefix(tmp_path / "tf").cudatoolkit().nvcc_wheel().tensorflow()
    if cudnn:
        prefix.conda_cudnn(cudnn)
    if cause != "library-not-on-path":
        prefix.fixed()
    line = "UNIMPLEMENTED: DNN library is not found."
    result = explain("-p", prefix, "--driver", "535.104.05", "--gpu", "8.0", "--json", log=line)
    first = json.loads(result.stdout)["findings"][0]
    assert (result.returncode, first["id"], first["evidence"][-1]) == (1, cause, f"log: {line}")
