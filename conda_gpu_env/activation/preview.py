"""What activation would do, worked out without writing anything."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from .cache.inputs import Inputs
from .cache.packages import PackageCache
from .frameworks.build import Build
from .nvidia.driver import Driver, find_driver, oldest_driver
from .nvidia.system import System
from .packages.environment import Environment
from .posix.paths import LIBRARY_PATH, join_path
from .reading.ldcache import CACHE_FILE
from .reading.versions import dotted
from .survey import Survey
from .variables.decision import Decision, Setting, decide
from .variables.missing import line_about_missing
from .views import store
from .views.layout import View

OFF_VALUES = ("off", "0", "false", "no")


class Preview(NamedTuple):
    """The decision for an environment, supposing a driver that runs all of its builds."""

    survey: Survey
    inputs: Inputs
    system: System
    view_path: str
    decision: Decision

    @property
    def missing_line(self) -> str:
        return line_about_missing(self.survey, self.decision, self.view_path, self.inputs, self.system)

    @property
    def witness(self) -> Inputs:
        """The released name of `inputs`."""
        return self.inputs

    @property
    def shortfall(self) -> str:
        """The released name of `missing_line`."""
        return self.missing_line

    def lines(self) -> list[str]:
        return describe_settings(self.decision.settings)


class Activation(NamedTuple):
    """What activation does on this machine, whose driver may be too old for some builds."""

    settings: tuple[Setting, ...]
    message: str  # the one line that it prints, if any
    runnable: Preview | None  # for the builds whose libraries it offers
    driver: Driver | None


def describe_settings(settings: Iterable[Setting]) -> list[str]:
    lines = []
    for variable, reason, action, value in settings:
        verbs = {"": "is left alone", "set": f"= {value}", "path": f"starts with {value}"}
        lines += [f"{variable} {verbs.get(action, f'gains {value}')}", f"  because {reason}"]
    return lines


def switched_off(variables: Mapping[str, str]) -> bool:
    return variables.get("GPU_ENV_HOOKS") in OFF_VALUES


def preview_activation(prefix: str, variables: Mapping[str, str]) -> Preview:
    """`variables` are the user's own."""
    inputs = Inputs(prefix, variables)
    environment = Environment(prefix, variables.get)
    survey = Survey(environment, PackageCache(environment, store.readable_states(prefix, inputs)))
    return preview_for(survey, store.predict_path(survey.view, environment, inputs), inputs)


def preview_for(survey: Survey, view_path: str, inputs: Inputs) -> Preview:
    system = System(survey.environment.prefix, inputs)
    return Preview(survey, inputs, system, view_path, decide(survey, view_path, inputs, system))


def on_this_machine(whole: Preview, place_view: Callable[[View], str | None] | None = None) -> Activation:
    """`place_view` writes a view and gives its path; without it, nothing is written.

    TensorFlow runs on the CPU if it can't load its libraries, but crashes if it loads them on too old a driver. With
    no driver they are set, because a login node's variables travel to its jobs.
    """
    survey, inputs = whole.survey, whole.inputs
    driver = find_driver(inputs) if survey.has_cuda else None
    refused = [build for build in survey.builds if driver and not driver.runs(build.cuda)]
    settings = {setting.variable: setting for setting in whole.decision.settings}
    runnable: Preview | None = whole
    if driver and refused:
        inputs.watch(inputs.system(CACHE_FILE))  # ldconfig can bring a newer libcuda, and leave the old one in place
        insisted = inputs.variable("GPU_ENV_HOOKS") == "all"
        withheld = [build for build in refused if not build.loads_at_import and not insisted]
        message = _line_about((withheld or refused)[0], driver, is_withheld=bool(withheld))
        if withheld:
            runnable = _for_the_rest(whole, driver, place_view)
            settings[LIBRARY_PATH] = Setting(LIBRARY_PATH, _too_old(withheld[0], driver))
            settings |= _settings_for_the_rest(runnable)
    else:
        message = line_about_missing(
            survey, whole.decision, whole.view_path, inputs, whole.system, has_driver=bool(driver)
        )
    if driver and driver.off_path and (not refused or len(refused) < len(survey.builds)):
        settings[LIBRARY_PATH] = _with_driver(settings[LIBRARY_PATH], driver.off_path)
    return Activation(tuple(settings.values()), message, runnable, driver)


def _for_the_rest(whole: Preview, driver: Driver, place_view: Callable[[View], str | None] | None) -> Preview | None:
    """The forecast for the builds and programs that the driver does run, if any. They get a view of their own."""
    rest = Survey(whole.survey.environment, whole.survey.cache, driver)
    if not rest.builds and not rest.view.has_libraries:
        return None
    if place_view and rest.view.links:
        view_path = place_view(rest.view)
    else:
        view_path = store.predict_path(rest.view, rest.environment, whole.inputs)
    return preview_for(rest, view_path, whole.inputs) if view_path else None


def _settings_for_the_rest(rest: Preview | None) -> dict[str, Setting]:
    """Those that say what is loaded and compiled at run time. CUDA_HOME is for building, which needs no driver."""
    if rest is None:
        return {}
    names = [LIBRARY_PATH, "XLA_FLAGS"] if any(build.xla for build in rest.survey.builds) else [LIBRARY_PATH]
    return {name: rest.decision.setting(name) for name in names if rest.decision.value(name)}


def _line_about(build: Build, driver: Driver, is_withheld: bool) -> str:
    outcome = "its libraries are withheld and it will use no GPU" if is_withheld else "it can't use the GPU"
    return f"{_too_old(build, driver)}, so {outcome}. Upgrade the driver, or change the build."


def _with_driver(library_path: Setting, folder: str) -> Setting:
    reason = f"the driver is in {folder}, where the loader does not look"
    if not library_path.action:
        return Setting(library_path.variable, reason, "path", folder)
    return library_path._replace(
        reason=f"{library_path.reason}, and {reason}", value=join_path([library_path.value, folder])
    )


def _too_old(build: Build, driver: Driver) -> str:
    needed = f"CUDA {dotted(build.cuda)}, which needs driver {oldest_driver(build.cuda)}"
    return f"{build.label} is built for {needed}, and this machine has {driver.version}"
