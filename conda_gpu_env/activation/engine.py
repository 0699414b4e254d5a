"""One run of the engine: read the environment, write its view, decide, and remember the decision."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Mapping

from . import answers, companions, store
from .decision import decide
from .environment import Environment
from .files import is_within
from .preloads import plan_preloads
from .shortfall import shortfall
from .survey import Survey
from .system import System
from .view import View
from .witness import Witness

_INSTALL_SECONDS = 3600


def refresh(prefix: str, variables: Mapping[str, str]) -> list[str]:
    """The actions for a shell with these variables of its own, as lines in the format of `answers`."""
    companions.place(Environment.at(prefix))  # first, for it changes folders that are about to be watched
    witness = Witness(prefix, variables)
    environment = Environment(prefix, witness.variable)
    _watch_environment(environment, witness)
    survey = Survey(environment)

    view_path, messages = "", []
    if survey.view.links:
        view_path = store.publish(survey.view, environment, witness) or ""
    sound = bool(view_path) or not survey.view.links
    if not sound:
        view_path = store.latest_view(prefix) or ""
        outcome = "an older view is in use" if view_path else "nothing is set"
        messages.append(f"neither {prefix} nor your cache folder can be written to, so {outcome}")
        if not view_path:
            return [answers.line(_saying(messages))]

    system = System(prefix, witness)
    decision = decide(survey, view_path, witness, system)
    actions = [(item.action, item.variable, item.value) for item in decision.settings if item.action]
    loader_path = witness.variable(answers.LOADER_PATH)
    if loader_path is not None:
        plan = plan_preloads(survey, decision, view_path, loader_path, witness)
        actions += [("load", module, path) for module, path in plan]
    elif line := shortfall(survey, decision, view_path, witness, system):
        messages.append(line)
    actions = [action for action in actions if "\n" not in action[2]]
    actions += [_saying(messages)] if messages else []
    if sound:
        companions.note_imports(survey)
        if view_path:
            _watch_view(survey.view, view_path, witness)
        _remember(prefix, view_path, witness, actions)
    return list(map(answers.line, actions))


def _saying(messages: list[str]) -> answers.Fields:
    return "say", "-", "".join(character if character.isprintable() else "?" for character in "; ".join(messages))


def _watch_environment(environment: Environment, witness: Witness) -> None:
    """Before it is read, so that a change made meanwhile is a change after."""
    for path in environment.watched_paths():
        witness.watch(path)
    witness.watch(f"{environment.conda_prefix}/bin")  # a ptxas that was copied there
    for site in filter(os.path.isdir, environment.site_dirs):
        witness.watch(f"{site}/nvidia")
    # pip and uv write INSTALLER last, and the files before it needn't change the time of anything watched.
    for distribution in (item for item in environment.all_distributions if item.path.endswith(".dist-info")):
        mark = f"{distribution.path}/INSTALLER"
        with contextlib.suppress(OSError):
            if not os.path.exists(mark) and time.time() - os.stat(distribution.path).st_mtime < _INSTALL_SECONDS:
                witness.exists(mark)


def _watch_view(view: View, view_path: str, witness: Witness) -> None:
    witness.watch(f"{view_path}/lib64")
    witness.exists(store.retirement_note(view_path))
    for name in view.links:
        if name == "bin/ptxas" or name.startswith("nvvm/libdevice/"):
            witness.exists(f"{view_path}/{name}")


def _remember(prefix: str, view_path: str, witness: Witness, actions: list[answers.Fields]) -> None:
    """An answer that names a private view is private too."""
    shared = store.environment_state(prefix)
    can_share = store.writable(f"{shared}/{answers.FOLDER}") and is_within(view_path or shared, shared)
    state = shared if can_share else store.prepare_user_state(prefix, witness)
    if not state:
        return
    with contextlib.suppress(OSError):
        answers.remember(state, prefix, witness, actions)
    store.retire_unused(state, "".join([view_path, *answers.in_force(state, prefix)]))
