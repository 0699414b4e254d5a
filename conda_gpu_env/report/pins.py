"""Pins as the files that installers read."""

from __future__ import annotations

import shlex
from collections.abc import Callable

from ..envfile.yaml_quoting import yaml_scalar
from ..pinning import constraint_lines, pinned_lines
from ..pins.specs import Pins

PINS_DO_NOT_BIND_PIP = "conda's pins do not bind pip"


def render(pins: Pins, form: str, name: str | None = None) -> str:
    writers: dict[str, Callable[[], list[str]]] = {
        "specs": lambda: _specs(pins),
        "pinned": lambda: [*_comments(pins), *pinned_lines(pins), *_left_to_pip(pins)],
        "yaml": lambda: [*_comments(pins), *_yaml(pins, name)],
        "requirements": lambda: [*_comments(pins), *_left_to_conda(pins), *pins.pip_options, *pins.pip],
    }
    return "\n".join(writers[form]()) + "\n"


def pip_arguments(pins: Pins) -> list[str]:
    return [word for option in pins.pip_options for word in option.split()] + pins.pip


def _comments(pins: Pins) -> list[str]:
    return [f"# {' '.join(reason.split())}" for reason in pins.reasons]


def _specs(pins: Pins) -> list[str]:
    lines = [f"conda: {shlex.join(pins.conda)}"] + [f"pip:   {shlex.join(pip_arguments(pins))}"] * bool(pins.pip)
    return lines + ["", *(f"- {reason}" for reason in pins.reasons)] * bool(pins.reasons)


def _left_to_pip(pins: Pins) -> list[str]:
    heading = f"# {PINS_DO_NOT_BIND_PIP}. Give it these with -c FILE:"
    return [heading, *(f"#   {line}" for line in constraint_lines(pins))] if pins.pip else []


def _left_to_conda(pins: Pins) -> list[str]:
    return [f"# From conda-forge: {shlex.join(spec for spec in pins.conda if spec != 'pip')}"]


def _yaml(pins: Pins, name: str | None) -> list[str]:
    lines = [f"name: {yaml_scalar(name or '-'.join(pins.frameworks))}", "channels:", "  - conda-forge", "dependencies:"]
    lines += [f"  - {yaml_scalar(spec)}" for spec in pins.conda]
    if pins.pip:
        lines += ["  - pip:", *(f"      - {yaml_scalar(line)}" for line in (*pins.pip_options, *pins.pip))]
    return lines
