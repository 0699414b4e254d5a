"""The text of the `gpu-env-hooks` command."""

from __future__ import annotations

from collections.abc import Mapping

from .forecast import forecast, switched_off
from .record import undone

_PLUGIN = """
To diagnose and repair more, get the conda-gpu-env plugin: run `./dev install` in a checkout of
its source, then `conda gpu-env check`. GPU_ENV_HOOKS=off turns these hooks off."""


def describe(prefix: str, variables: Mapping[str, str]) -> list[str]:
    outlook = forecast(prefix, undone(variables))
    mood = "would set, if GPU_ENV_HOOKS did not turn it off" if switched_off(variables) else "sets"
    lines = [f"What activating {prefix} {mood}:", "", *outlook.lines()]
    if outlook.shortfall:
        lines += ["", outlook.shortfall]
    return lines + _PLUGIN.split("\n")
