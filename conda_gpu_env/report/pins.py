"""Writes a choice of versions in each of the forms that `pins --format` offers."""

from __future__ import annotations

from ..envfile.yaml_quoting import yaml_scalar
from ..native.programs import command_line
from ..pinning import constraint_lines, pinned_lines
from ..pins.specs import Pins

PINS_DO_NOT_BIND_PIP = "conda's pins do not bind pip"


def render(pins: Pins, form: str, name: str | None = None) -> str:
    """The pins as text in one of the forms. `name` is the environment's, for the form "yaml"."""
    if form == "specs":
        lines = _specs(pins)
    elif form == "pinned":
        lines = _comments(pins) + _pinned_file(pins)
    elif form == "yaml":
        lines = _comments(pins) + _environment_file(pins, name)
    elif form == "requirements":
        lines = _comments(pins) + _requirements_file(pins)
    else:
        raise KeyError(form)
    return "\n".join(lines) + "\n"


def pip_arguments(pins: Pins) -> list[str]:
    """The arguments that make `pip install` install pip's share of the pins."""
    options = " ".join(pins.pip_options).split()
    return options + pins.pip


def _comments(pins: Pins) -> list[str]:
    """The reasons for the choice, each as one comment line."""
    return [f"# {' '.join(reason.split())}" for reason in pins.reasons]


def _specs(pins: Pins) -> list[str]:
    """The arguments for each installer, and then the reasons."""
    lines = [f"conda: {command_line(pins.conda)}"]
    if pins.pip:
        lines.append(f"pip:   {command_line(pip_arguments(pins))}")
    if pins.reasons:
        lines.append("")
        lines += [f"- {reason}" for reason in pins.reasons]
    return lines


def _pinned_file(pins: Pins) -> list[str]:
    """The lines of conda-meta/pinned, with pip's share in a comment."""
    lines = list(pinned_lines(pins))
    if pins.pip:
        lines.append(f"# {PINS_DO_NOT_BIND_PIP}. Give it these with -c FILE:")
        lines += [f"#   {line}" for line in constraint_lines(pins)]
    return lines


def _requirements_file(pins: Pins) -> list[str]:
    """The lines of a requirements.txt, with conda's share in a comment."""
    from_conda = command_line(spec for spec in pins.conda if spec != "pip")
    return [f"# From conda-forge: {from_conda}", *pins.pip_options, *pins.pip]


def _environment_file(pins: Pins, name: str | None) -> list[str]:
    """The lines of an environment.yml. With no name, the environment is named after its frameworks."""
    name = name or "-".join(pins.frameworks) or "gpu"
    lines = [f"name: {yaml_scalar(name)}", "channels:", "  - conda-forge", "dependencies:"]
    lines += [f"  - {yaml_scalar(spec)}" for spec in pins.conda]
    if pins.pip:
        lines.append("  - pip:")
        lines += [f"      - {yaml_scalar(line)}" for line in (*pins.pip_options, *pins.pip)]
    return lines
