"""Each kind of repair satisfies the real framework, moves it only where it must, and can be undone."""

import os
from pathlib import Path

import pytest

from tests.real.scenarios import SCENARIOS, read_scenarios, scratch_folder
from tests.real.test_scenarios import assert_check_agrees_with_the_framework, assert_works
from tests.real.user import User

pytestmark = pytest.mark.real

REPAIRS = [
    SCENARIOS["tf211-today"],
    *read_scenarios("repairs.toml").values(),
    *read_scenarios("packages.toml").values(),
]
MOVES_THE_FRAMEWORK = {"jax-behind-jaxlib", "torch-conda-cpu-build"}


def contents(prefix):
    """Every file's size, the records of conda and pip among them. Running Python adds bytecode, so that is left out."""
    sizes = {}
    for parent, folders, names in os.walk(prefix):
        folders[:] = [name for name in folders if name != "__pycache__"]
        sizes |= {path: path.lstat().st_size for path in (Path(parent, name) for name in names)}
    return sizes


@pytest.mark.parametrize("scenario", REPAIRS, ids=lambda scenario: scenario.name)
def test_repair_and_undo(scenario):
    with scratch_folder() as folder:
        user = User(scenario, folder)
        assert_check_agrees_with_the_framework(user)
        before = contents(user.prefix)

        code, report = user.gpu_env("fix", "--yes", network=True)
        assert code == 0, report
        moved = any(action.get("moves_framework") for action in report["actions"])
        assert moved == (scenario.name in MOVES_THE_FRAMEWORK), report
        assert_works(user, scenario.ways)
        code, report = user.gpu_env("fix", "--yes")
        assert (code, report["actions"]) == (0, []), report

        code, report = user.gpu_env("undo", "--yes")
        assert (code, report["changed_since"]) == (0, []), report
        assert contents(user.prefix) == before
