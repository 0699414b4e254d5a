"""The text of the `gpu-env-hooks` command."""

from __future__ import annotations

from collections.abc import Mapping

from .preview import describe_settings, on_this_machine, preview_activation, switched_off
from .variables.record import undone

_ABOUT_THE_PLUGIN = """
To diagnose and repair more, get the conda-gpu-env plugin: run `./dev install` in a checkout of
its source, then `conda gpu-env check`. GPU_ENV_HOOKS=off turns these hooks off."""


def describe(prefix: str, variables: Mapping[str, str]) -> list[str]:
    """The lines that say what activating the environment sets, and why."""
    activation = on_this_machine(preview_activation(prefix, undone(variables)))
    verb = "would set, if GPU_ENV_HOOKS did not turn it off" if switched_off(variables) else "sets"
    lines = [f"What activating {prefix} {verb}:", "", *describe_settings(activation.settings)]
    if activation.message:
        lines += ["", activation.message]
    return lines + _ABOUT_THE_PLUGIN.split("\n")
