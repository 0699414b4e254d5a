import types

import pytest

from conda_gpu_env.table import platforms
from tests.support.windows_prefixes import WindowsPrefix


@pytest.fixture(autouse=True)
def _table_for_windows(monkeypatch):
    monkeypatch.setattr(platforms, "sys", types.SimpleNamespace(platform="win32"))


@pytest.fixture
def prefix(tmp_path):
    return WindowsPrefix(tmp_path / "my env é")
