"""Version constraints in pip's and conda's notations, as one type."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, Specifier
from packaging.version import Version

from ..activation.reading.versions import dotted, numbers

_CONDA_CLAUSE = re.compile(r"(==|!=|>=|<=|~=|>|<|=|)([0-9][0-9A-Za-z._]*?)(\.?\*)?")
_AROUND_OPERATORS = re.compile(r"\s*([<>=!~,|]+)\s*")

_version = functools.cache(Version)
_specifier = functools.cache(Specifier)


class Constraint(NamedTuple):
    """Any one of several lists of PEP 440 clauses; the default allows everything."""

    alternatives: tuple[tuple[str, ...], ...] = ((),)

    @staticmethod
    @functools.cache
    def from_pip(text: str) -> Constraint:
        return Constraint((_checked(clause.strip() for clause in text.split(",") if clause.strip()),))

    @classmethod
    def from_conda(cls, text: str) -> Constraint:
        alternatives = _AROUND_OPERATORS.sub(r"\1", text.strip()).split("|")
        return cls(tuple(_checked(filter(None, map(_from_conda, part.split(",")))) for part in alternatives))

    def allows(self, version: str) -> bool:
        return any(all(_meets(clause, version) for clause in clauses) for clauses in self.alternatives)

    def both(self, other: Constraint) -> Constraint:
        return self if other in (self, ANY) else _both(self, other)

    def boundary_versions(self) -> list[str]:
        """Allowed versions at and just beside each bound, oldest first. If any version is allowed, one of these is."""
        named = {_specifier(clause).version.removesuffix(".*") for clauses in self.alternatives for clause in clauses}
        bounds = set(map(numbers, named))
        beside = {(*bound, *(0,) * (5 - len(bound)), 1) for bound in bounds}
        beside |= {(*bound[:-1], bound[-1] + 1) for bound in bounds}
        return sorted(
            filter(self.allows, {"0", *named, *map(dotted, bounds | beside)}), key=lambda each: (_version(each), each)
        )

    def witnesses(self) -> list[str]:
        """The released name of `boundary_versions`."""
        return self.boundary_versions()

    def touches(self, series: str) -> bool:
        """Whether some release of a series, such as Python "3.11", is allowed."""
        return _touches(self, series)

    @property
    def pinned(self) -> str | None:
        """The version or series that an == clause names."""
        clauses = self.alternatives[0] if len(self.alternatives) == 1 else ()
        return next((clause.lstrip("=").removesuffix(".*") for clause in clauses if clause.startswith("==")), None)

    def __str__(self) -> str:
        return "|".join(",".join(clauses) for clauses in self.alternatives)


ANY = Constraint()


@functools.cache
def satisfiable(constraint: Constraint) -> bool:
    return bool(constraint.boundary_versions())


@functools.cache
def _both(first: Constraint, second: Constraint) -> Constraint:
    merged = ({*ours, *theirs} for ours in first.alternatives for theirs in second.alternatives)
    return Constraint(tuple(dict.fromkeys(map(_tightest, merged))))


@functools.cache
def _touches(constraint: Constraint, series: str) -> bool:
    return satisfiable(constraint.both(Constraint.from_pip(f"=={series}" + ".*" * (dotted(numbers(series)) == series))))


def all_of(constraints: Iterable[Constraint]) -> Constraint:
    return functools.reduce(Constraint.both, constraints, ANY)


@functools.cache
def _meets(clause: str, version: str) -> bool:
    return _specifier(clause).contains(_version(version), prereleases=True)


def _tightest(clauses: set[str]) -> tuple[str, ...]:
    """Without the bounds that others imply, and with the floor first."""
    floors = sorted((each for each in clauses if each.startswith(">=")), key=lambda each: _version(each[2:]))
    ceilings = sorted(
        (each for each in clauses if each[0] == "<" and each[1] != "="), key=lambda each: _version(each[1:])
    )
    return (*floors[-1:], *sorted(clauses - {*floors, *ceilings}), *ceilings[:1])


def _checked(clauses: Iterable[str]) -> tuple[str, ...]:
    checked = tuple(clauses)
    for clause in checked:
        try:
            version = _specifier(clause).version.removesuffix(".*")
            if not numbers(version) or _version(version).epoch:
                raise InvalidSpecifier
        except ValueError:
            raise ValueError(f"{clause!r} is not a version constraint") from None
    return checked


def _from_conda(clause: str) -> str:
    if clause.strip("=") in ("", "*"):
        return ""
    found = _CONDA_CLAUSE.fullmatch(clause)
    if not found:
        raise ValueError(f"{clause!r} is not a version constraint")
    operator, version, star = found.groups()
    if operator in ("", "=", "=="):
        series = (star or operator == "=") and dotted(numbers(version)) == version
        return f"=={version}.*" if series else f"=={version}"
    return f"{operator}{version}.*" if star and operator == "!=" else operator + version
