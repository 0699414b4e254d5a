"""What activation would do, worked out without writing anything."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from .decision import Decision, decide
from .environment import Environment
from .shortfall import shortfall
from .store import predict_path
from .survey import Survey
from .system import System
from .witness import Witness

OFF_VALUES = ("off", "0", "false", "no")


class Forecast(NamedTuple):
    survey: Survey
    witness: Witness
    system: System
    view_path: str
    decision: Decision

    @property
    def shortfall(self) -> str:
        return shortfall(self.survey, self.decision, self.view_path, self.witness, self.system)

    def lines(self) -> list[str]:
        lines = []
        for variable, reason, action, value in self.decision.settings:
            verb = {"": "is left alone", "set": f"= {value}", "path": f"starts with {value}"}.get(
                action, f"gains {value}"
            )
            lines += [f"{variable} {verb}", f"  because {reason}"]
        return lines


def switched_off(variables: Mapping[str, str]) -> bool:
    return variables.get("GPU_ENV_HOOKS") in OFF_VALUES


def forecast(prefix: str, variables: Mapping[str, str]) -> Forecast:
    """`variables` are the user's own."""
    witness = Witness(prefix, variables)
    survey = Survey(Environment(prefix, witness.variable))
    system = System(prefix, witness)
    view_path = predict_path(survey.view, survey.environment, witness)
    return Forecast(survey, witness, system, view_path, decide(survey, view_path, witness, system))
