"""One run of the engine: read the environment, write its view, decide, and cache the decision."""

from __future__ import annotations

import os
from collections.abc import Mapping

from .cache import decisions
from .cache.inputs import Inputs
from .cache.lines import Line, compose, message_line
from .cache.packages import PackageCache
from .frameworks.cupy import CORE_MODULE
from .packages.environment import Environment
from .posix.paths import programs_folder
from .preview import Activation, on_this_machine, preview_for
from .reading import files
from .setup import unowned, upgrade
from .setup.scripts import FIX_HOME
from .survey import Survey
from .variables.build_tools import programs_for_compiling
from .variables.cuda_home import view_for_cupy
from .variables.preloads import Preload, plan_driver_preloads, plan_preloads
from .views import store
from .views.layout import View

_USER_SITE_VARIABLES = ("HOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE")


def refresh(prefix: str, variables: Mapping[str, str], for_startup: bool = False) -> list[str]:
    """Run the engine for a shell with these variables of its own, and return that shell's actions.

    The actions are lines in the format of cache/lines.py. With `for_startup`, the start-up hook's lines follow them.
    """
    # These come first, because they change folders that are about to be watched.
    upgrade.clear_leftovers(Environment.at(prefix))
    is_set_up = unowned.place(Environment.at(prefix))

    files.denied.clear()
    inputs = Inputs(prefix, variables)
    survey = _watch_and_survey(prefix, inputs)
    views = _ViewWriter(survey.environment, inputs)
    view_path, failure = _publish_or_fall_back(survey, views)
    if failure and not view_path:
        return [message_line("fail", failure).text]

    activation = on_this_machine(preview_for(survey, view_path, inputs), views.publish)
    actions = _action_lines(activation, failure)
    startup = _startup_lines(activation)
    if actions and not unowned.place_undo_scripts(survey.environment):
        is_set_up = False
    # After a failed write nothing is cached, so that the next activation tries again.
    if is_set_up and views.all_written:
        _cache_decision(survey, inputs, views.paths, actions, startup)
        _cache_for_other_users(survey, inputs)
    lines = actions + startup if for_startup else actions
    return [line.text for line in lines]


def _watch_and_survey(prefix: str, inputs: Inputs) -> Survey:
    """Survey the environment. Its times are recorded first, so that a change during the survey is noticed later."""
    environment = Environment(prefix, inputs.variables.get)
    cache = PackageCache(environment, store.readable_states(prefix, inputs))
    paths = environment.watched_paths()
    paths.append(programs_folder(environment.conda_prefix))  # People copy a ptxas there.
    if environment.user_site and os.path.exists(environment.user_site):
        for name in _USER_SITE_VARIABLES:
            inputs.variable(name)
    else:
        # With this input in place of the path, the decision holds for every user who has no such folder.
        inputs.absent_user_site = environment.user_site_in_base
        paths = [path for path in paths if path != environment.user_site]
    paths += [f"{site}/nvidia" for site in environment.site_dirs if os.path.isdir(site)]
    if os.path.isdir(f"{prefix}/{FIX_HOME}"):
        paths.append(f"{prefix}/{FIX_HOME}")  # `fix` may bring an engine that decides otherwise.
    for path in paths:
        inputs.watch(path)
    # The rest of an install that is under way need not change any of those times.
    for distribution in filter(cache.is_being_installed, environment.all_distributions):
        inputs.exists(f"{distribution.path}/INSTALLER")
    return Survey(environment, cache)


class _ViewWriter:
    """Writes the views that a decision names, and adds the inputs that show whether they are still whole."""

    def __init__(self, environment: Environment, inputs: Inputs) -> None:
        self._environment = environment
        self._inputs = inputs
        self.paths: list[str] = []
        self.all_written = True

    def publish(self, view: View) -> str | None:
        """Write the view, and return its path. Returns None if there is nowhere to write."""
        path = store.publish(view, self._environment, self._inputs)
        if path is None:
            self.all_written = False
            return None
        self.paths.append(path)
        self._inputs.watch(f"{path}/lib64")
        self._inputs.exists(store.retirement_note(path))
        for name in view.links:
            if name == "bin/ptxas" or name.startswith("nvvm/libdevice/"):
                self._inputs.exists(f"{path}/{name}")
        return path


def _publish_or_fall_back(survey: Survey, views: _ViewWriter) -> tuple[str, str]:
    """The path of the view to use, and a clause about the failure if it could not be written. Either may be empty."""
    if not survey.view.links:
        return "", ""
    if path := views.publish(survey.view):
        return path, ""
    prefix = survey.environment.prefix
    cause = f"neither {prefix} nor your cache folder can be written to"
    if older := store.latest_view(prefix):
        return older, f"{cause}, so an older view is in use"
    return "", f"{cause}, so nothing is set"


def _action_lines(activation: Activation, failure: str) -> list[Line]:
    """What a shell must do: change each variable, and print at most one line."""
    actions = []
    unsettable = []
    for setting in activation.settings:
        if "\n" in setting.value:
            unsettable.append(setting.variable)
        elif setting.action:
            actions.append(Line(setting.action, setting.variable, setting.value))
    if unsettable:
        failure = f"{', '.join(unsettable)} can't be set, because a folder has a newline in its name"
    if messages := [text for text in (failure, activation.message) if text]:
        actions.append(message_line("say", "; ".join(messages)))
    return actions


def _startup_lines(activation: Activation) -> list[Line]:
    """What the start-up hook must do besides the actions."""
    preview = activation.runnable
    if not preview:
        return []
    survey = preview.survey
    lines = [Line("serve", module) for module in unowned.served_modules(survey)]
    if view_for_cupy(survey):
        lines.append(Line("cupy-root", CORE_MODULE, preview.view_path))
    programs = programs_for_compiling(survey, preview.decision.setting("CUDA_HOME"))
    lines += [Line("offer", name, folder) for name, folder in programs.items() if "\n" not in folder]
    preloads = plan_driver_preloads(survey, activation.driver) if activation.driver else []
    preloads += plan_preloads(survey, preview.decision, preview.view_path, preview.inputs)
    for preload in preloads:
        words = [preload.name]
        for path in preload.files:
            words += [os.path.basename(path), os.path.realpath(path)]
        if not any("\t" in word or "\n" in word for word in words):
            lines.append(Line(_line_kind(preload), preload.module, "\t".join(words)))
    return lines


def _line_kind(preload: Preload) -> str:
    if not preload.only_if_shadowed:
        return "load"
    return "load-if-embedded" if preload.or_if_embedded else "load-if-shadowed"


def _cache_decision(
    survey: Survey, inputs: Inputs, view_paths: list[str], actions: list[Line], startup: list[Line]
) -> None:
    """Cache the decision and what was read from the packages, and retire the views that no decision names."""
    prefix = survey.environment.prefix
    inputs.unreadable = sorted(files.denied)
    saw_everything = not any(files.is_within(path, prefix) for path in inputs.unreadable)
    if saw_everything:
        unowned.note_imports(survey, inputs)
    content = compose(prefix, inputs, actions, startup)
    shared, private = _states_to_write(survey, inputs, actions)
    if saw_everything:
        survey.cache.save(shared, private)
    if content and private:
        decisions.save(content, inputs, private, prefix, slots=decisions.PRIVATE_SLOTS)
    elif content and shared:
        decisions.save(content, inputs, shared, prefix, slots=decisions.SLOTS)

    in_use = list(view_paths)
    for state in store.readable_states(prefix, inputs):
        in_use += decisions.in_force(state, prefix)
    for state in filter(None, (shared, private)):
        store.retire_unused(state, "".join(in_use))


def _states_to_write(survey: Survey, inputs: Inputs, actions: list[Line]) -> tuple[str | None, str | None]:
    """The environment's state folder and the user's own, with None for one that is not to be written.

    The user's own is used only if the decision can't go where every user finds it.
    """
    prefix = survey.environment.prefix
    shared = store.shared_state(prefix)
    is_shareable = survey.has_cuda and not decisions.is_personal(prefix, inputs, actions)
    if shared and is_shareable and decisions.has_room(shared, prefix, inputs):
        return shared, None
    private = store.prepare_user_state(prefix, inputs)
    if private and not survey.has_cuda:  # An environment with no CUDA is spared a state folder.
        return None, private
    return shared, private


def _cache_for_other_users(survey: Survey, inputs: Inputs) -> None:
    """If this user's packages in ~/.local made the decision personal, cache one for the users who have none."""
    if "PYTHONUSERBASE" not in inputs.read_variables or not survey.has_cuda:
        return
    prefix = survey.environment.prefix
    shared = store.shared_state(prefix)
    if shared and not decisions.in_force(shared, prefix):
        refresh(prefix, {**inputs.variables, "PYTHONNOUSERSITE": "1"})
