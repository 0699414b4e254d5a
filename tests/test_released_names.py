"""A program written against the released functions and classes still finds them, with their parameters."""

import json
import subprocess
import sys

from tests.support import released
from tests.support.prefixes import tf211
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


def run(code):
    result = subprocess.run([sys.executable, "-B", "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def test_every_form_of_import_gives_the_thing_itself():
    code = """
import pickle
import conda_gpu_env.pins.review.listing
from conda_gpu_env.activation import witness
from conda_gpu_env.activation.cache.inputs import Inputs
from conda_gpu_env.envfile.review.listing import FileFinding
from conda_gpu_env.pins.files.text import *
from conda_gpu_env.table import Build, BuildRow

assert conda_gpu_env.pins.review.listing.Fault is FileFinding
assert witness.Witness is Inputs and Build is BuildRow
assert Document is conda_gpu_env.text.documents.Document
assert pickle.loads(b"cconda_gpu_env.table.rows\\nBuild\\n.") is BuildRow
for missing in ("import conda_gpu_env.pins.nothing", "from conda_gpu_env.pins.wheels import nothing"):
    try:
        exec(missing)
    except ImportError as error:
        print("nothing" in str(error))
"""
    assert run(code) == ["True", "True"]


def test_a_renamed_parameter_and_member_still_answer(tmp_path):
    code = f"""
from conda_gpu_env.activation.decision import decide
from conda_gpu_env.activation.forecast import forecast
from conda_gpu_env.activation.system import System

old = forecast({str(tf211(tmp_path, ptxas=False))!r}, {{"GPU_ENV_SYSTEM_ROOT": {str(tmp_path)!r}}})
system = System(prefix=old.survey.environment.prefix, witness=old.witness)
print(decide(old.survey, old.view_path, witness=old.witness, system=system) == old.decision, "ptxas" in old.shortfall)
"""
    assert run(code) == ["True", "True"]


def test_the_project_itself_asks_for_no_old_name(tmp_path):
    code = f"""
import contextlib, io, pkgutil, sys
import conda_gpu_env
from conda_gpu_env.cli.main import main

for found in pkgutil.walk_packages(conda_gpu_env.__path__, "conda_gpu_env."):
    if not found.name.endswith(("__main__", "moved")):
        __import__(found.name)
with contextlib.redirect_stdout(io.StringIO()):
    main(["check", "-p", {str(tf211(tmp_path))!r}, "--driver", "580", "--gpu", "A100"])
print("conda_gpu_env.moved" in sys.modules)
"""
    assert run(code) == ["False"]
