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
from .variables.decision import Decision, decide
from .variables.missing import line_about_missing
from .variables.setting import Setting
from .variables.triton import triton_setting
from .views import store
from .views.layout import View

# These values of GPU_ENV_HOOKS turn the hooks off. The activation script and startup/process.py list them too.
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
        """The line that activation prints about a component that a framework lacks. It is empty if none does."""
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
        """The decision in words."""
        return describe_settings(self.decision.settings)


class Activation(NamedTuple):
    """What activation does on this machine, whose driver may be too old for some builds."""

    settings: tuple[Setting, ...]
    message: str  # the one line that it prints, if any
    runnable: Preview | None  # the preview for just the builds whose libraries it offers
    driver: Driver | None


def describe_settings(settings: Iterable[Setting]) -> list[str]:
    """Two lines for each setting: what happens to the variable, and why."""
    lines = []
    for setting in settings:
        lines += [f"{setting.variable} {_describe_action(setting)}", f"  because {setting.reason}"]
    return lines


def _describe_action(setting: Setting) -> str:
    if not setting.action:
        return "is left alone"
    if setting.action == "set":
        return f"= {setting.value}"
    if setting.action == "path":
        return f"starts with {setting.value}"
    return f"gains {setting.value}"


def switched_off(variables: Mapping[str, str]) -> bool:
    """Whether GPU_ENV_HOOKS turns the hooks off."""
    return variables.get("GPU_ENV_HOOKS") in OFF_VALUES


def preview_activation(prefix: str, variables: Mapping[str, str]) -> Preview:
    """The preview for an environment. `variables` are the user's own, from before any activation of ours."""
    inputs = Inputs(prefix, variables)
    environment = Environment(prefix, variables.get)
    survey = Survey(environment, PackageCache(environment, store.readable_states(prefix, inputs)))
    return preview_for(survey, store.predict_path(survey.view, environment, inputs), inputs)


def preview_for(survey: Survey, view_path: str, inputs: Inputs) -> Preview:
    """The preview for an environment that has been surveyed, and whose view is or will be at this path."""
    system = System(survey.environment.prefix, inputs)
    decision = decide(survey, view_path, inputs, system)
    return Preview(survey, inputs, system, view_path=view_path, decision=decision)


def on_this_machine(whole: Preview, place_view: Callable[[View], str | None] | None = None) -> Activation:
    """What activation does, given this machine's driver.

    With no driver the variables are set all the same, because a login node's variables travel to its jobs.
    `place_view` writes a view and returns its path. Without it, nothing is written.
    """
    survey = whole.survey
    driver = find_driver(whole.inputs) if survey.has_cuda else None
    refused = [build for build in survey.builds if driver and not driver.runs(build.cuda)]
    if driver and refused:
        activation = _on_old_driver(whole, driver, refused, place_view)
    else:
        message = line_about_missing(
            survey, whole.decision, whole.view_path, whole.inputs, whole.system, has_driver=bool(driver)
        )
        activation = Activation(whole.decision.settings, message, runnable=whole, driver=driver)
    if driver:
        activation = _with_libcuda_for_triton(activation, whole, place_view)
    refuses_every_build = bool(refused) and len(refused) == len(survey.builds)
    if driver and driver.off_path and not refuses_every_build:
        return _with_driver_on_path(activation, driver.off_path)
    return activation


def _on_old_driver(
    whole: Preview, driver: Driver, refused: list[Build], place_view: Callable[[View], str | None] | None
) -> Activation:
    """The activation where the driver is too old for the `refused` builds, whose libraries it then withholds.

    TensorFlow runs on the CPU if it can't load its libraries, but crashes if it loads them on too old a driver.
    """
    inputs = whole.inputs
    inputs.watch(inputs.system(CACHE_FILE))  # ldconfig can bring a newer libcuda, and leave the old one in place.
    user_insists = inputs.variable("GPU_ENV_HOOKS") == "all"
    withheld = [build for build in refused if not build.loads_at_import]
    if user_insists or not withheld:
        message = _line_about_old_driver(refused[0], driver, outcome="it can't use the GPU")
        return Activation(whole.decision.settings, message, runnable=whole, driver=driver)

    rest = _preview_for_the_rest(whole, driver, place_view)
    settings = _replaced(whole.decision.settings, Setting(LIBRARY_PATH, _too_old(withheld[0], driver)))
    if rest:
        settings = _replaced(settings, *_run_time_settings(rest))
    message = _line_about_old_driver(withheld[0], driver, outcome="its libraries are withheld and it will use no GPU")
    return Activation(settings, message, runnable=rest, driver=driver)


def _preview_for_the_rest(
    whole: Preview, driver: Driver, place_view: Callable[[View], str | None] | None
) -> Preview | None:
    """The preview for the builds and programs that the driver does run, if any. They get a view of their own."""
    rest = Survey(whole.survey.environment, whole.survey.cache, driver)
    if not rest.builds and not rest.view.has_libraries:
        return None
    if place_view and rest.view.links:
        view_path = place_view(rest.view)
    else:
        view_path = store.predict_path(rest.view, rest.environment, whole.inputs)
    return preview_for(rest, view_path, whole.inputs) if view_path else None


def _run_time_settings(preview: Preview) -> list[Setting]:
    """The settings for what is loaded and compiled at run time. CUDA_HOME is for building, which needs no driver."""
    names = [LIBRARY_PATH]
    if any(build.xla for build in preview.survey.builds):
        names.append("XLA_FLAGS")
    return [preview.decision.setting(name) for name in names if preview.decision.value(name)]


def _replaced(settings: Iterable[Setting], *replacements: Setting) -> tuple[Setting, ...]:
    """The settings, with each replacement in the place of the one for its variable."""
    by_variable = {setting.variable: setting for setting in (*settings, *replacements)}
    return tuple(by_variable.values())


def _with_libcuda_for_triton(
    activation: Activation, whole: Preview, place_view: Callable[[View], str | None] | None
) -> Activation:
    """The activation, with the setting that Triton needs if the driver came without libcuda.so."""
    environment = whole.survey.environment

    def predict(view: View) -> str:
        return store.predict_path(view, environment, whole.inputs)

    setting = triton_setting(environment, whole.inputs, place_view or predict)
    return activation._replace(settings=(*activation.settings, setting)) if setting else activation


def _with_driver_on_path(activation: Activation, folder: str) -> Activation:
    """The activation, with the driver's folder added to the library path."""
    reason = f"the driver is in {folder}, where the loader does not look"
    old = next(setting for setting in activation.settings if setting.variable == LIBRARY_PATH)
    if old.action:
        new = old._replace(reason=f"{old.reason}, and {reason}", value=join_path([old.value, folder]))
    else:
        new = Setting(LIBRARY_PATH, reason, action="path", value=folder)
    return activation._replace(settings=_replaced(activation.settings, new))


def _line_about_old_driver(build: Build, driver: Driver, outcome: str) -> str:
    return f"{_too_old(build, driver)}, so {outcome}. Upgrade the driver, or change the build."


def _too_old(build: Build, driver: Driver) -> str:
    """The clause that says that the driver is too old for the build."""
    needed = f"CUDA {dotted(build.cuda)}, which needs driver {oldest_driver(build.cuda)}"
    return f"{build.label} is built for {needed}, and this machine has {driver.version}"
