"""What the maintainers' scripts for the table run against: a copy of the table, and an index in a folder."""

import functools
import http.server
import shutil
import threading

import pytest

from conda_gpu_env.table.files import SHIPPED


@pytest.fixture
def folder(tmp_path):
    """A copy of the shipped table."""
    return str(shutil.copytree(SHIPPED, tmp_path / "table"))


@pytest.fixture
def index(tmp_path, monkeypatch):
    """The URL of a local index that serves tmp_path/simple."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/simple"
        server.shutdown()
