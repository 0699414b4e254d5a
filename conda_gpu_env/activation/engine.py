"""One run of the engine: read the environment, write its view, decide, and keep the decision."""

from __future__ import annotations

import os
from collections.abc import Mapping

from .cache import decisions
from .cache.decisions import Fields
from .cache.inputs import Inputs
from .cache.packages import PackageCache
from .frameworks.cupy import CORE_MODULE
from .packages.environment import Environment
from .posix.paths import programs_folder
from .preview import Activation, on_this_machine, preview_for
from .reading import files
from .setup import unowned, upgrade
from .setup.scripts import FIX_HOME
from .survey import Survey
from .variables.decision import view_for_cupy
from .variables.preloads import plan_driver_preloads, plan_preloads
from .views import store
from .views.layout import View

_USER_SITE_VARIABLES = ("HOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE")


def refresh(prefix: str, variables: Mapping[str, str], for_startup: bool = False) -> list[str]:
    """The actions for a shell with these variables of its own, as lines in the format of cache/decisions.py.

    With `for_startup`, the lines for the start-up hook follow.
    """
    # These come first, because they change folders that are about to be watched.
    upgrade.clear_leftovers(Environment.at(prefix))
    placed = unowned.place(Environment.at(prefix))

    files.denied.clear()
    inputs = Inputs(prefix, variables)
    environment = Environment(prefix, variables.get)
    cache = PackageCache(environment, store.readable_states(prefix, inputs))
    _watch_environment(environment, cache, inputs)
    survey = Survey(environment, cache)

    views = _Views(environment, inputs)
    view_path = views.publish(survey.view) if survey.view.links else ""
    failure = ""
    if view_path is None:
        view_path = store.latest_view(prefix) or ""
        outcome = "an older view is in use" if view_path else "nothing is set"
        failure = f"neither {prefix} nor your cache folder can be written to, so {outcome}"
        if not view_path:
            return [decisions.line(_message("fail", failure))]

    activation = on_this_machine(preview_for(survey, view_path, inputs), views.publish)
    actions = _actions(activation, failure)
    startup = _startup_lines(activation)
    if actions:
        placed &= unowned.place_undo_scripts(environment)
    if placed and views.all_written:
        _keep(survey, inputs, views.paths, actions, startup)
        if "PYTHONUSERBASE" in inputs.read_variables and survey.has_cuda and _lacks_shared_answer(prefix):
            refresh(prefix, {**variables, "PYTHONNOUSERSITE": "1"})  # for the users who have no packages of their own
    return [decisions.line(fields) for fields in (actions + startup if for_startup else actions)]


def _lacks_shared_answer(prefix: str) -> bool:
    state = store.shared_state(prefix)
    return state is not None and not decisions.in_force(state, prefix)


class _Views:
    """Writes the views that a decision names, and makes the decision rest on their being whole."""

    def __init__(self, environment: Environment, inputs: Inputs) -> None:
        self._environment, self._inputs = environment, inputs
        self.paths: list[str] = []
        self.all_written = True

    def publish(self, view: View) -> str | None:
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


def _watch_environment(environment: Environment, cache: PackageCache, inputs: Inputs) -> None:
    """Before it is read, so that a change made meanwhile is a change after."""
    paths = [*environment.watched_paths(), programs_folder(environment.conda_prefix)]  # a ptxas may be copied there
    if environment.user_site and os.path.exists(environment.user_site):
        for name in _USER_SITE_VARIABLES:
            inputs.variable(name)
    else:  # the decision then holds for every user who has none
        inputs.absent_user_site = environment.user_site_in_base
        paths = [path for path in paths if path != environment.user_site]
    for path in paths:
        inputs.watch(path)
    for site in filter(os.path.isdir, environment.site_dirs):
        inputs.watch(f"{site}/nvidia")
    if os.path.isdir(f"{environment.prefix}/{FIX_HOME}"):  # `fix` may bring an engine that decides otherwise
        inputs.watch(f"{environment.prefix}/{FIX_HOME}")
    # The rest of an install needn't change the time of anything watched.
    for distribution in filter(cache.is_being_installed, environment.all_distributions):
        inputs.exists(f"{distribution.path}/INSTALLER")


def _actions(activation: Activation, failure: str) -> list[Fields]:
    settings = [item for item in activation.settings if item.action]
    actions: list[Fields] = [(item.action, item.variable, item.value) for item in settings if "\n" not in item.value]
    if dropped := [item.variable for item in settings if "\n" in item.value]:
        failure = f"{', '.join(dropped)} can't be set, because a folder has a newline in its name"
    if text := "; ".join(filter(None, (failure, activation.message))):
        actions.append(_message("say", text))
    return actions


def _message(kind: str, text: str) -> Fields:
    return kind, "-", "".join(character if character.isprintable() else "?" for character in text)


def _startup_lines(activation: Activation) -> list[Fields]:
    if not activation.runnable:
        return []
    survey, inputs, _, view_path, decision = activation.runnable
    lines: list[Fields] = [("serve", module, "") for module in unowned.served_modules(survey)]
    if view_for_cupy(survey):
        lines.append(("cupy-root", CORE_MODULE, view_path))
    preloads = plan_driver_preloads(survey, activation.driver) if activation.driver else []
    for module, name, only_if_shadowed, paths in preloads + plan_preloads(survey, decision, view_path, inputs):
        words = [name, *(word for path in paths for word in (os.path.basename(path), os.path.realpath(path)))]
        if not any("\t" in word or "\n" in word for word in words):
            lines.append(("load-if-shadowed" if only_if_shadowed else "load", module, "\t".join(words)))
    return lines


def _keep(survey: Survey, inputs: Inputs, views: list[str], actions: list[Fields], startup: list[Fields]) -> None:
    """Keep the decision where as many users find it as it is true for, and tidy what no decision needs any more."""
    prefix = survey.environment.prefix
    inputs.unreadable = sorted(files.denied)
    saw_everything = not any(files.is_within(path, prefix) for path in inputs.unreadable)
    if saw_everything:
        unowned.note_imports(survey, inputs)
    answer = decisions.compose(prefix, inputs, actions, startup)
    shared = store.shared_state(prefix)
    shareable = survey.has_cuda and not decisions.is_personal(prefix, inputs, actions)
    if shared and shareable and decisions.has_room(shared, prefix, inputs):
        private = None
    else:
        private = store.prepare_user_state(prefix, inputs)
    if private and not survey.has_cuda:  # such an environment is spared a state folder
        shared = None
    if saw_everything:
        survey.cache.save(shared, private)
    if answer and (state := private or shared):
        decisions.keep(answer, inputs, state, prefix, decisions.PRIVATE_SLOTS if private else decisions.SLOTS)
    kept = (text for state in store.readable_states(prefix, inputs) for text in decisions.in_force(state, prefix))
    in_use = "".join([*views, *kept])
    for state in filter(None, (shared, private)):
        store.retire_unused(state, in_use)
