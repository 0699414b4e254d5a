"""What activation would do, worked out without writing anything."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from . import store
from .decision import Decision, Setting, decide
from .driver import Driver, find_driver, oldest_driver
from .environment import Environment
from .frameworks.build import Build
from .package_cache import PackageCache
from .shortfall import shortfall
from .survey import Survey
from .system import System
from .versions import dotted
from .view import View
from .witness import Witness

OFF_VALUES = ("off", "0", "false", "no")


class Forecast(NamedTuple):
    """The decision for an environment, supposing a driver that runs all of its builds."""

    survey: Survey
    witness: Witness
    system: System
    view_path: str
    decision: Decision

    @property
    def shortfall(self) -> str:
        return shortfall(self.survey, self.decision, self.view_path, self.witness, self.system)

    def lines(self) -> list[str]:
        return describe_settings(self.decision.settings)


class Activation(NamedTuple):
    """What activation does on this machine, whose driver may be too old for some builds."""

    settings: tuple[Setting, ...]
    message: str  # the one line that it prints, if any
    runnable: Forecast | None  # for the builds whose libraries it offers
    driver: Driver | None


def describe_settings(settings: Iterable[Setting]) -> list[str]:
    lines = []
    for variable, reason, action, value in settings:
        verbs = {"": "is left alone", "set": f"= {value}", "path": f"starts with {value}"}
        lines += [f"{variable} {verbs.get(action, f'gains {value}')}", f"  because {reason}"]
    return lines


def switched_off(variables: Mapping[str, str]) -> bool:
    return variables.get("GPU_ENV_HOOKS") in OFF_VALUES


def forecast(prefix: str, variables: Mapping[str, str]) -> Forecast:
    """`variables` are the user's own."""
    witness = Witness(prefix, variables)
    environment = Environment(prefix, variables.get)
    survey = Survey(environment, PackageCache(environment, store.readable_states(prefix, witness)))
    return forecast_for(survey, store.predict_path(survey.view, environment, witness), witness)


def forecast_for(survey: Survey, view_path: str, witness: Witness) -> Forecast:
    system = System(survey.environment.prefix, witness)
    return Forecast(survey, witness, system, view_path, decide(survey, view_path, witness, system))


def on_this_machine(whole: Forecast, place_view: Callable[[View], str | None] | None = None) -> Activation:
    """`place_view` writes a view and gives its path; without it, nothing is written.

    A framework that can't load its libraries runs on the CPU, but one that loads them on too old a driver crashes.
    With no driver they are set, because a login node's variables travel to its jobs.
    """
    survey, witness = whole.survey, whole.witness
    driver = find_driver(witness) if survey.has_cuda else None
    refused = [build for build in survey.builds if driver and not driver.runs(build.cuda)]
    if driver and refused:
        reason = _too_old(refused[0], driver)
        message = (
            f"{reason}, so its libraries are withheld and it will use no GPU. Upgrade the driver, or change the build."
        )
        runnable = _for_the_rest(whole, driver, place_view) if len(refused) < len(survey.builds) else None
    else:
        reason, runnable = "", whole
        message = shortfall(survey, whole.decision, whole.view_path, witness, whole.system, has_driver=bool(driver))
    library_path = runnable.decision.setting("LD_LIBRARY_PATH") if runnable else Setting("LD_LIBRARY_PATH", reason)
    if runnable and driver and driver.off_path:
        library_path = _with_driver(library_path, driver.off_path)
    settings = (library_path if item.variable == "LD_LIBRARY_PATH" else item for item in whole.decision.settings)
    return Activation(tuple(settings), message, runnable, driver)


def _for_the_rest(whole: Forecast, driver: Driver, place_view: Callable[[View], str | None] | None) -> Forecast | None:
    """The forecast for the builds that the driver does run. They get a view of their own."""
    rest = Survey(whole.survey.environment, whole.survey.cache, driver)
    if place_view and rest.view.links:
        view_path = place_view(rest.view)
    else:
        view_path = store.predict_path(rest.view, rest.environment, whole.witness)
    return forecast_for(rest, view_path, whole.witness) if view_path else None


def _with_driver(library_path: Setting, folder: str) -> Setting:
    reason = f"the driver is in {folder}, where the loader does not look"
    if not library_path.action:
        return Setting(library_path.variable, reason, "path", folder)
    return library_path._replace(reason=f"{library_path.reason}, and {reason}", value=f"{library_path.value}:{folder}")


def _too_old(build: Build, driver: Driver) -> str:
    needed = f"CUDA {dotted(build.cuda)}, which needs driver {oldest_driver(build.cuda)}"
    return f"{build.label} is built for {needed}, and this machine has {driver.version}"
