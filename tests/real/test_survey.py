"""Much-used GPU packages that are installed soundly get no error and no warning. survey.toml lists them."""

from dataclasses import dataclass, field
from pathlib import Path

import pytest
import tomllib

from tests.real.scenarios import Scenario, scratch_folder
from tests.real.user import User
from tests.support import driver

pytestmark = pytest.mark.real

GPUS = {"A100": driver.A100, "RTX 4090": driver.RTX_4090, "H100": ("NVIDIA H100 80GB HBM3", "9.0")}
FEWEST_JUDGED = 40


@dataclass(frozen=True)
class Group:
    """One environment of the survey. survey.toml explains the fields."""

    name: str
    conda: list
    pip: list = field(default_factory=list)
    variables: dict = field(default_factory=dict)
    host: dict = field(default_factory=dict)
    judged: list = field(default_factory=list)
    not_judged: list = field(default_factory=list)
    unnamed: list = field(default_factory=list)
    notes: dict = field(default_factory=dict)
    gpus: tuple = tuple(GPUS)

    def scenario(self):
        """The group as a user's environment, which no framework's script judges."""
        return Scenario(
            name=self.name,
            story="Followed each package's instructions",
            cure="none",
            judge="",
            conda=self.conda,
            pip=["--only-binary=:all:", *self.pip] if self.pip else [],
            variables=self.variables,
            host=self.host,
        )


TABLES = tomllib.loads(Path(__file__).with_name("survey.toml").read_text())
GROUPS = [Group(name, **fields) for name, fields in TABLES.items()]


def notes_by_package(findings, packages):
    """The id of the note that names each of these packages, for those that have one."""
    notes = {}
    for finding in findings:
        for package in packages:
            if package in finding["summary"].split():
                notes[package] = finding["id"]
    return notes


@pytest.mark.parametrize("group", GROUPS, ids=lambda group: group.name)
def test_sound_packages_raise_no_alarm(group):
    with scratch_folder() as folder:
        user = User(group.scenario(), folder)
        notes = {}
        for gpu in group.gpus:
            user.box.variables |= driver.driver_variables(gpus=[GPUS[gpu]])
            code, report = user.gpu_env("check", "--require-gpu")
            print(gpu, report)
            assert [finding for finding in report["findings"] if finding["severity"] != "note"] == [], gpu
            assert code == 0
            assert set(group.judged) <= set(report["judged"])
            assert set(group.not_judged) <= set(report["not_judged"])
            assert set(group.unnamed).isdisjoint([*report["judged"], *report["not_judged"]])
            notes |= notes_by_package(report["findings"], group.judged)
        assert notes == group.notes


def test_enough_packages_are_judged():
    assert len({name for group in GROUPS for name in group.judged}) >= FEWEST_JUDGED
