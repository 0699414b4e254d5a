"""Environments from public reports: `check` agrees with the framework, `fix` cures, and what worked still works."""

import pytest

from tests.real.scenarios import read_scenarios, scratch_folder
from tests.real.test_scenarios import assert_check_agrees_with_the_framework, assert_works
from tests.real.user import User

pytestmark = pytest.mark.real


@pytest.mark.parametrize("scenario", read_scenarios("field.toml").values(), ids=lambda scenario: scenario.name)
def test_report(scenario):
    with scratch_folder() as folder:
        user = User(scenario, folder)
        assert_check_agrees_with_the_framework(user)
        needs_packages = scenario.cure == "fix"
        code, report = user.gpu_env("fix", "--yes", network=needs_packages)
        assert code == 0, report
        assert any("installer" in action for action in report["actions"]) == needs_packages, report
        assert_works(user, ["micromamba", "python"])
