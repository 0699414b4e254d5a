"""Writing pins into an environment: a marked block in conda-meta/pinned, and one in a constraints file for pip."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from .activation.packages.environment import Environment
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


class Pinning(NamedTuple):
    changes: list[tuple[Document, str]]  # each file as it is, and its new text
    constraints: str  # the path of pip's file
    rivals: list[str]  # the user's own pins of packages that ours name


def plan_pinning(prefix: str, pins: Pins) -> Pinning:
    if not os.path.isdir(os.path.join(prefix, "conda-meta")):
        raise InputError(f"{prefix} is not a conda environment; use --format requirements")
    if os.path.exists(os.path.join(prefix, "conda-meta", "frozen")):
        raise GpuEnvError(f"{prefix} is frozen (conda-meta/frozen), so it was not pinned")
    pinned = _existing(os.path.join(prefix, "conda-meta", "pinned"))
    constraints = _existing(os.path.join(prefix, "etc", "gpu-env", "constraints.txt"))
    ours = {parse_conda(line).name for line in pinned_lines(pins)}
    rivals = [line.strip() for line in with_block(pinned, ()).splitlines() if _name(line) in ours]
    texts = ((pinned, pinned_lines(pins)), (constraints, constraint_lines(pins)))
    return Pinning([(document, with_block(document, lines)) for document, lines in texts], constraints.path, rivals)


def standing_python(prefix: str) -> Demand | None:
    """The user's own pin of Python, else the installed one. Pinning another would break or rebuild the environment."""
    pinned = _existing(os.path.join(prefix, "conda-meta", "pinned"))
    own = next((line.strip() for line in with_block(pinned, ()).splitlines() if _name(line) == "python"), None)
    if own:
        return Demand("python", f"your pin {own}", parse_conda(own).version)
    installed = Environment.at(prefix).conda_packages.get("python")
    series = dotted(numbers(installed.version)[:2]) if installed else ""
    return (
        Demand("python", f"the environment's Python {series}", Constraint.from_conda(f"={series}")) if series else None
    )


def _existing(path: str) -> Document:
    return read_document(path) if os.path.exists(path) else Document(path, "")


def _name(line: str) -> str | None:
    try:
        return parse_conda(line.strip()).name
    except ValueError:
        return None


def with_block(document: Document, lines: Sequence[str]) -> str:
    """The text with our block in place of the last one, or at the end."""
    old, newline = document.text.splitlines(keepends=True), document.newline
    begins = [index for index, line in enumerate(old) if line.strip().startswith(_ANY_BEGIN)]
    ends = [index for index, line in enumerate(old) if line.strip() == END]
    block = [line + newline for line in (BEGIN, *lines, END)]
    if not begins and not ends:
        return "".join(old + [newline] * (bool(old) and not old[-1].endswith(("\n", "\r"))) + block)
    if len(begins) != 1 or len(ends) != 1 or ends < begins:
        raise InputError(
            f"{document.path}: the marks around conda-gpu-env's pins are not one pair; mend or remove them"
        )
    if old[begins[0]].strip() != BEGIN:
        raise InputError(f"{document.path}:{begins[0] + 1}: this block was written by a newer conda-gpu-env")
    return "".join(old[: begins[0]] + block + old[ends[0] + 1 :])


def pinned_lines(pins: Pins) -> list[str]:
    """A name with no version pins nothing."""
    return [spec for spec in pins.conda if re.search("[<>=]", spec)]


def constraint_lines(pins: Pins) -> list[str]:
    """pip refuses extras in a constraint."""
    return [*pins.pip_options, *(re.sub(r"\[.*?\]", "", spec) for spec in pins.pip if re.search("[<>=]", spec))]
