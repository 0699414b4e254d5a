"""Writing pins into an environment: a marked block in conda-meta/pinned, and one in a constraints file for pip."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from .activation.native import Environment
from .activation.reading.versions import dotted, numbers
from .errors import GpuEnvError, InputError
from .pins.demands import Demand
from .pins.specs import Pins
from .rules.constraint import Constraint
from .rules.requirement import parse_conda
from .text.documents import Document, read_document

BEGIN = "# >>> conda-gpu-env pins, format 1 (rewritten by 'pins --write') >>>"
END = "# <<< conda-gpu-env pins <<<"
_ANY_BEGIN = "# >>> conda-gpu-env pins"
_PINNED = os.path.join("conda-meta", "pinned")
_CONSTRAINTS = os.path.join("etc", "gpu-env", "constraints.txt")
_VERSION_OPERATOR = re.compile("[<>=]")
_EXTRAS = re.compile(r"\[.*?\]")


class Pinning(NamedTuple):
    """What `pins --write` would write."""

    changes: list[tuple[Document, str]]  # Each file, as it is now, comes with its new text.
    constraints: str  # This is the path of pip's file.
    rivals: list[str]  # These are the user's own pins of packages that ours name too.


def plan_pinning(prefix: str, pins: Pins) -> Pinning:
    """Work out the new text of both files, without writing either."""
    if not os.path.isdir(os.path.join(prefix, "conda-meta")):
        raise InputError(f"{prefix} is not a conda environment; use --format requirements")
    if os.path.exists(os.path.join(prefix, "conda-meta", "frozen")):
        raise GpuEnvError(f"{prefix} is frozen (conda-meta/frozen), so it was not pinned")
    pinned = _read_if_present(os.path.join(prefix, _PINNED))
    constraints = _read_if_present(os.path.join(prefix, _CONSTRAINTS))
    our_lines = pinned_lines(pins)
    rivals = _users_pins(pinned, {parse_conda(line).name for line in our_lines})
    changes = [(pinned, with_block(pinned, our_lines)), (constraints, with_block(constraints, constraint_lines(pins)))]
    return Pinning(changes=changes, constraints=constraints.path, rivals=rivals)


def standing_python(prefix: str) -> Demand | None:
    """The Python that the environment must keep: the user's own pin of it, or else the installed minor.

    Pinning another would break the environment, or rebuild it.
    """
    own_pins = _users_pins(_read_if_present(os.path.join(prefix, _PINNED)), {"python"})
    if own_pins:
        return Demand("python", f"your pin {own_pins[0]}", parse_conda(own_pins[0]).version)
    installed = Environment.at(prefix).conda_packages.get("python")
    minor = dotted(numbers(installed.version)[:2]) if installed else ""
    if not minor:
        return None
    return Demand("python", f"the environment's Python {minor}", Constraint.from_conda(f"={minor}"))


def _read_if_present(path: str) -> Document:
    """The file, or an empty document in its place."""
    return read_document(path) if os.path.exists(path) else Document(path, "")


def _users_pins(pinned: Document, names: Collection[str]) -> list[str]:
    """The lines outside our block that pin one of these packages."""
    lines = [line.strip() for line in with_block(pinned, ()).splitlines()]
    return [line for line in lines if _pinned_name(line) in names]


def _pinned_name(line: str) -> str | None:
    """The package that a line of conda-meta/pinned is about, or None if the line is not a spec."""
    try:
        return parse_conda(line).name
    except ValueError:
        return None


def with_block(document: Document, lines: Sequence[str]) -> str:
    """The document's text with these lines as our block, in place of the present block or else at the end."""
    old = document.text.splitlines(keepends=True)
    block = [line + document.newline for line in (BEGIN, *lines, END)]
    begins = [index for index, line in enumerate(old) if line.strip().startswith(_ANY_BEGIN)]
    ends = [index for index, line in enumerate(old) if line.strip() == END]
    if not begins and not ends:
        if old and not old[-1].endswith(("\n", "\r")):
            old.append(document.newline)
        return "".join(old + block)
    if len(begins) != 1 or len(ends) != 1 or ends[0] < begins[0]:
        raise InputError(
            f"{document.path}: the marks around conda-gpu-env's pins are not one pair; mend or remove them"
        )
    begin = begins[0]
    end = ends[0]
    if old[begin].strip() != BEGIN:
        raise InputError(f"{document.path}:{begin + 1}: this block was written by a newer conda-gpu-env")
    return "".join(old[:begin] + block + old[end + 1 :])


def pinned_lines(pins: Pins) -> list[str]:
    """The lines for conda-meta/pinned. A name with no version would pin nothing, so it is left out."""
    return [spec for spec in pins.conda if _VERSION_OPERATOR.search(spec)]


def constraint_lines(pins: Pins) -> list[str]:
    """The lines for pip's constraints file. They have no extras, because pip refuses those in a constraint."""
    constraints = [_EXTRAS.sub("", spec) for spec in pins.pip if _VERSION_OPERATOR.search(spec)]
    return [*pins.pip_options, *constraints]
