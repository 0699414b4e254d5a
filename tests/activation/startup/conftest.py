"""Fixtures for the tests of the start-up hook."""

import sys

import pytest

from tests.support.prefixes import tf211
from tests.support.pythons import FRAMEWORK, activated_once, interpreter


@pytest.fixture(autouse=True)
def _system_python(system_root):
    """Give the system a Python that can run the engine, which Python 3.6 can't."""
    (system_root / "usr/bin").mkdir(parents=True)
    (system_root / "usr/bin/python3").symlink_to(sys.executable)


@pytest.fixture
def prefix(tmp_path, request):
    """An environment with TensorFlow that has been activated once. The parameter, if any, names its Python."""
    settings = interpreter(getattr(request, "param", "own"))
    return activated_once(tf211(tmp_path / "my env", **settings).tensorflow(init=FRAMEWORK))
