"""The walk from some packages to all that they depend on, for pip's packages and conda's alike."""

from __future__ import annotations

from collections.abc import Callable, Iterable


def closure_of(names: Iterable[str], dependencies_of: Callable[[str], Iterable[str]]) -> set[str]:
    """These names and all that they depend on, directly or not. Each is asked about only once."""
    closure: set[str] = set()
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name not in closure:
            closure.add(name)
            waiting += dependencies_of(name)
    return closure
