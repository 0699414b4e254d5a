"""CuPy's package without a CUDA in its name."""

from __future__ import annotations

from ....rules.requirement import Requirement


def is_built_from_source(line: Requirement) -> bool:
    """Whether the line makes pip compile CuPy, for whichever toolkit or device it finds then."""
    return line.name == "cupy" and line.installer == "pip"
