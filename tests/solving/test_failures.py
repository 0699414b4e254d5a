"""An index out of reach, a refusal and a time-out each get one line, and leave the file as it was."""

import socket

import pytest

from tests.support.server import PASSWORD, closed_port, mirror_of
from tests.support.tools import tool

TEXT = "torch==2.4.1\nserving==1.5\n"


def only_line(answer):
    [line] = answer.errors.splitlines()
    assert (answer.code, line) == (1, f"gpu-env: {answer.document['error']}")
    return answer.document["error"]


def test_an_index_out_of_reach(fix, monkeypatch):
    with closed_port() as url:
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"{url}/simple")
        text, answer = fix(TEXT)
    assert text == TEXT
    assert only_line(answer).startswith(f"uv can't reach {url}/simple")


def test_an_index_that_wants_a_login_is_no_missing_package(fix, index):
    with mirror_of(index.folder) as mirror:
        text, answer = fix(f"-i {mirror.url()}\n{TEXT}")
        assert "HTTP 401" in only_line(answer)
        text, answer = fix(f"-i {mirror.url('password')}\n{TEXT}")
    assert text.endswith("torch==2.9.1\nserving==2.0\n")
    assert PASSWORD not in f"{answer}"


def test_an_index_that_never_answers(fix, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://127.0.0.1:{silent.getsockname()[1]}")
        text, answer = fix(TEXT, "--timeout", "0.5")
    assert text == TEXT
    assert only_line(answer) == "uv did not finish within the time limit of 0.5 s; --timeout gives it longer"


@pytest.mark.parametrize(
    ("text", "finding_id", "cited"),
    [
        ("plain\ntorch==2.8.0\nserving==1.5\n", "requirements-conflict", ["torch==2.8.0", "serving==1.5"]),
        ("plain\nabsent\n", "no-wheel", ["absent"]),
        ("plain==9\n", "no-wheel", ["plain==9"]),
    ],
)
def test_a_refusal(fix, text, finding_id, cited):
    after, answer = fix(text)
    assert (after, answer.code, answer.ids()) == (text, 1, [finding_id])
    finding = answer.finding(finding_id)
    assert "uv finds no solution: Because" in finding["summary"]
    assert "\n" not in finding["summary"]
    assert [line.split(": ")[1] for line in finding["evidence"]] == cited


def test_a_channel_out_of_reach(fix, monkeypatch):
    monkeypatch.setenv("GPU_ENV_CONDA", str(tool("conda")))
    monkeypatch.setenv("CONDA_REMOTE_MAX_RETRIES", "0")
    with closed_port() as url:
        before = f"channels: [{url}/channel]\ndependencies: [pytorch]\n"
        text, answer = fix(before, name="environment.yml")
    assert text == before
    assert only_line(answer).startswith(f"conda can't reach {url}/channel")


def test_no_uv(fix, monkeypatch):
    monkeypatch.setenv("GPU_ENV_UV", "absent-uv")
    assert "solving needs uv" in only_line(fix(TEXT)[1])
