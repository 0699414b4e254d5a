"""The real framework is the judge: of each fault, of `check`'s verdict, and of each cure."""

import re

import pytest

from tests.real.scenarios import SCENARIOS, scratch_folder
from tests.real.user import User

pytestmark = pytest.mark.real


def scenarios_cured_by(*cures):
    names = [name for name, scenario in SCENARIOS.items() if scenario.cure in cures]
    return pytest.mark.parametrize("user", names, indirect=True)


@pytest.fixture
def user(request):
    with scratch_folder() as folder:
        yield User(SCENARIOS[request.param], folder)


def assert_works(user, ways):
    for way in ways:
        works, output = user.judge(way)
        assert works, f"started by {way}:\n{output[-6000:]}"


def assert_check_agrees_with_the_framework(user):
    works, output = user.judge("micromamba")
    assert works == (user.scenario.cure == "none"), output[-6000:]
    assert re.search(user.scenario.symptom, output), output[-6000:]
    code, report = user.gpu_env("check")
    assert code == (0 if works else 1), report
    assert {finding["id"] for finding in report["findings"]} >= set(user.scenario.findings), report


@scenarios_cured_by("none", "hooks")
def test_hooks_alone(user, built_channel):
    user.install_hooks(built_channel)
    assert_works(user, ["conda", "micromamba", "python"])
    code, report = user.gpu_env("check")
    assert code == 0, report


@scenarios_cured_by("none", "hooks", "fix")
def test_fix(user):
    assert_check_agrees_with_the_framework(user)
    code, report = user.gpu_env("fix", "--yes", network=True)
    assert code == 0, report
    assert_works(user, user.scenario.ways)
    code, report = user.gpu_env("fix", "--yes")
    assert (code, report["actions"]) == (0, []), report


@scenarios_cured_by("outside")
def test_fix_admits_what_it_cannot_cure(user):
    assert_check_agrees_with_the_framework(user)
    code, report = user.gpu_env("fix", "--yes", network=True)
    assert code == 1, report
    assert {finding["id"] for finding in report["findings"]} >= set(user.scenario.findings), report
