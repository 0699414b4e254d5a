"""A program written against the released functions and classes still finds them, with their parameters."""

import json
import subprocess
import sys

from tests.support import released
from tests.support.tools import ROOT

# The engine's cache and start-up hook are private.
PRIVATE = tuple(
    f"conda_gpu_env.activation.{name}"
    for name in ("answers:", "preloads:", "startup.", "companions:note_imports", "cxx_runtime:newer_own_copy")
)


def names(checkout, wanted=None):
    command = [sys.executable, "-B", ROOT / "tests/support/list_names.py", *(["-"] if wanted else [])]
    return json.loads(subprocess.check_output(command, cwd=checkout, input=json.dumps(wanted).encode()))


def accepts_the_same_calls(old, new):
    kept = len(new) >= len(old) and all(was[:2] == now[:2] and was[2] >= now[2] for was, now in zip(old, new))
    return kept and not any(required for _, _, required in new[len(old) :])


def test_no_released_name_is_gone_or_called_differently(tmp_path):
    old = names(released.check_out(tmp_path))
    promised = [name for name in old if not name.startswith(PRIVATE)]
    new = names(ROOT, promised)
    assert "conda_gpu_env.diagnosis:diagnose" in promised
    assert [name for name in promised if name not in new or not accepts_the_same_calls(old[name], new[name])] == []
