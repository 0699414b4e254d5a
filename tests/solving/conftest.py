import json
import os
from typing import NamedTuple

import jsonschema
import pytest

from conda_gpu_env.cli.main import main
from tests.support.checking import SCHEMA
from tests.support.indexes import Index, add_projects
from tests.support.server import closed_port
from tests.support.tools import tool

HOSTS = {"A100": "535.104.05", "RTX 5090": "580.95.05"}


class Answer(NamedTuple):
    code: int
    document: dict
    errors: str

    def ids(self, *severities):
        return [each["id"] for each in self.document["findings"] if each["severity"] in (severities or ["error"])]

    def finding(self, finding_id):
        return next(each for each in self.document["findings"] if each["id"] == finding_id)


@pytest.fixture(scope="session")
def _projects(tmp_path_factory):
    index = Index(tmp_path_factory.mktemp("index"))
    add_projects(index)
    return index


@pytest.fixture(autouse=True)
def index(_projects, monkeypatch, tmp_path):
    """The only index that uv knows in these tests. No test may have run a source archive's code."""
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("UV_DEFAULT_INDEX", _projects.url)
    monkeypatch.setenv("UV_CACHE_DIR", str(_projects.folder.parent / "uv-cache"))
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    monkeypatch.setenv("GPU_ENV_UV", str(tool("uv")))
    monkeypatch.chdir(tmp_path)
    with closed_port() as nowhere:  # A request for any address but loopback fails here, and never leaves the machine.
        for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(name, nowhere)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield _projects
    has_run = _projects.built.exists()
    _projects.built.unlink(missing_ok=True)
    assert not has_run


@pytest.fixture
def run(capsys):
    """Call it to run a command with --json, for a host with this GPU."""

    def run(*arguments, gpu="A100"):
        code = main([*arguments, "--json", "--driver", HOSTS[gpu], "--gpu", gpu])
        output = capsys.readouterr()
        document = json.loads(output.out)
        jsonschema.validate(document, SCHEMA)
        return Answer(code, document, output.err)

    return run


@pytest.fixture
def check(run, tmp_path):
    """Call it to run `check -f --solve` on a file with this text."""

    def check(text, *arguments, name="r.txt", gpu="A100"):
        (tmp_path / name).write_text(text)
        answer = run("check", "-f", name, "--solve", *arguments, gpu=gpu)
        assert (tmp_path / name).read_text() == text
        return answer

    return check


@pytest.fixture
def fix(run, tmp_path):
    """Call it to run `fix -f --solve --yes` on a file with this text. It returns the new text, and the answer."""

    def fix(text, *arguments, name="r.txt", gpu="RTX 5090"):
        (tmp_path / name).write_text(text)
        answer = run("fix", "-f", name, "--solve", "--yes", *arguments, gpu=gpu)
        return (tmp_path / name).read_text(), answer

    return fix
