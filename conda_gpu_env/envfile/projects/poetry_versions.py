"""Poetry's notation for versions, in PEP 440's."""

from __future__ import annotations

import re

from ...activation.reading.versions import dotted, numbers

_CLAUSE = re.compile(r"(?P<operator>\^|~=?|===?|[<>!]=|[<>=])?\s*v?(?P<version>[\w*][\w.*+!-]*)")
_SEPARATORS = re.compile(r"[\s,]*")


def alternatives(constraint: str) -> list[list[str]]:
    """The PEP 440 clauses of each alternative in text such as "^1.13 || ~2.1". Raises ValueError for other text."""
    found = []
    for alternative in re.split(r"\|\|?", constraint):
        if not _SEPARATORS.fullmatch(_CLAUSE.sub("", alternative)):
            raise ValueError(f"{constraint!r} is not a version constraint")
        clauses = []
        for clause in _CLAUSE.finditer(alternative):
            clauses += _clauses(clause["operator"] or "", re.sub(r"\.[xX]$", ".*", clause["version"]))
        found.append(clauses)
    return found


def _clauses(operator: str, version: str) -> list[str]:
    if version == "*":
        return []
    if operator in ("", "=", "=="):
        return [f"=={version}"]
    if operator == "!=":
        return [f"!={version}"]
    # PEP 440 allows a wildcard or a local tag only beside == and !=.
    floor = version.removesuffix(".*").partition("+")[0]
    release = numbers(floor)
    if not release:
        raise ValueError(f"{operator + version!r} is not a version constraint")
    if operator == "^":  # The first number that is not zero must stay.
        fixed = next((count for count, number in enumerate(release, 1) if number), len(release))
    elif operator == "~" or (operator == "~=" and len(release) == 1):
        fixed = min(len(release), 2)
    else:
        return [operator + floor]
    ceiling = (*release[: fixed - 1], release[fixed - 1] + 1)
    return [f">={floor}", f"<{dotted(ceiling)}"]


def python_marker(constraint: str) -> str:
    """The marker for a dependency's `python` key, which is empty if that allows any."""
    choices = []
    for clauses in alternatives(constraint):
        if not clauses:
            return ""
        choices.append(" and ".join(map(_python_test, clauses)))
    return " or ".join(choices)


def _python_test(clause: str) -> str:
    version = clause.lstrip("<>=!~")
    variable = "python_full_version" if len(numbers(version)) > 2 else "python_version"
    return f"{variable} {clause.removesuffix(version)} '{version}'"
