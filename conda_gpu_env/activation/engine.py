"""One run of the engine: read the environment, write its view, decide, and remember the decision."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping

from . import answers, companions, store
from .decision import decide
from .environment import Environment
from .preloads import plan_preloads
from .shortfall import shortfall
from .survey import Survey
from .system import System
from .witness import Witness

LOADER_PATH = "_GPU_ENV_LOADER_PATH"  # set by the start-up hook: the path that its process started with


def refresh(prefix: str, variables: Mapping[str, str]) -> list[str]:
    """The actions for a shell with these variables of its own, as lines in the format of `answers`."""
    companions.place(Environment.at(prefix))  # first, for it changes folders that are about to be watched
    witness = Witness(prefix, variables)
    environment = Environment(prefix, witness.variable)
    for path in environment.watched_paths():
        witness.watch(path)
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
            return [f"say {_one_line(messages[0])}"]

    system = System(prefix, witness)
    decision = decide(survey, view_path, witness, system)
    actions = [f"do {item.action} {item.variable} {item.value}" for item in decision.settings if item.action]
    loader_path = witness.variable(LOADER_PATH)
    if loader_path is not None:
        plan = plan_preloads(survey, decision, view_path, loader_path, witness)
        actions += [f"load {module} {path}" for module, path in plan]
    elif line := shortfall(survey, decision, view_path, witness, system):
        messages.append(line)
    actions = [action for action in actions if "\n" not in action]
    actions += [f"say {_one_line('; '.join(messages))}"] if messages else []
    if sound:
        companions.note_imports(survey)
        _remember(prefix, view_path, witness, actions)
    return actions


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in text)


def _remember(prefix: str, view_path: str, witness: Witness, actions: list[str]) -> None:
    shared = store.environment_state(prefix)
    if view_path:
        witness.watch(f"{view_path}/lib64")
        witness.exists(view_path)
        store.retire_others(os.path.dirname(os.path.dirname(view_path)), os.path.basename(view_path))
    else:
        store.retire_others(shared, "")
    if not view_path or view_path.startswith(shared):
        with contextlib.suppress(OSError):
            answers.remember(shared, prefix, witness, actions)
            return
    with contextlib.suppress(OSError):
        if state := store.prepare_user_state(prefix, witness):
            answers.remember(state, prefix, witness, actions)
