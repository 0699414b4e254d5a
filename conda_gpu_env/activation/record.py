"""The record of what activation added to a shell, for code that must predict the shell without running one.

shell/undo.sh defines the format. A test holds the two to the same results.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from .decision import Setting

VARIABLES = ("LD_LIBRARY_PATH", "XLA_FLAGS", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT")
VERSION, PREFIX = "_GPU_ENV_RECORD", "_GPU_ENV_PREFIX"
_SEPARATORS = {"LD_LIBRARY_PATH": ":", "XLA_FLAGS": " "}


def undone(variables: Mapping[str, str]) -> dict[str, str]:
    """The variables as the user made them."""
    result = dict(variables)
    if result.get(VERSION) != "1":
        return result
    del result[VERSION]
    result.pop(PREFIX, None)
    for name in VARIABLES:
        added, before = result.pop(f"_GPU_ENV_ADDED_{name}", ""), result.pop(f"_GPU_ENV_BEFORE_{name}", None)
        if not added or name not in result:
            continue
        value: str | None = result[name]
        if name == "XLA_FLAGS" and before and value == f"{before} {added}":
            value = before
        elif name in _SEPARATORS:
            rest = result[name]
            for piece in added.split(":") if name == "LD_LIBRARY_PATH" else [added]:
                rest = _without(rest, piece, _SEPARATORS[name])
            value = rest if rest or rest == result[name] or before is not None else None
        elif value == added:
            value = before
        if value is None:
            del result[name]
        else:
            result[name] = value
    return result


def _without(value: str, piece: str, separator: str) -> str:
    edge = "[ \t\n]" if separator == " " else separator
    return re.sub(f"{edge}{re.escape(piece)}(?={edge})", "", f"{separator}{value}{separator}", count=1)[1:-1]


def applied(variables: Mapping[str, str], settings: Iterable[Setting], prefix: str) -> dict[str, str]:
    """The user's own variables, with these settings and their record."""
    result = dict(variables)
    for name, _, action, value in settings:
        if not action:
            continue
        before = result.get(name)
        result.update({VERSION: "1", PREFIX: prefix, f"_GPU_ENV_ADDED_{name}": value})
        if before is not None:
            result[f"_GPU_ENV_BEFORE_{name}"] = before
        parts = [value] if action == "set" else [before or "", value] if action == "append" else [value, before or ""]
        result[name] = _SEPARATORS.get(name, "").join(part for part in parts if part)
    return result
