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

# A version that is padded with zeros to this length and then ends in 1 is closer above it than any real release.
_LONGEST_VERSION = 5

_version = functools.cache(Version)
_specifier = functools.cache(Specifier)


class Constraint(NamedTuple):
    """The versions that meet all the PEP 440 clauses of any one alternative. The default allows every version."""

    alternatives: tuple[tuple[str, ...], ...] = ((),)

    @staticmethod
    @functools.cache
    def from_pip(text: str) -> Constraint:
        """The constraint in text such as ">=1.2,<2". Raises ValueError for a bad clause."""
        return Constraint((_checked(clause.strip() for clause in text.split(",") if clause.strip()),))

    @classmethod
    def from_conda(cls, text: str) -> Constraint:
        """The constraint in text such as "=1.2" or ">=1,<2|3.*". Raises ValueError for a bad clause."""
        alternatives = []
        for alternative in _AROUND_OPERATORS.sub(r"\1", text.strip()).split("|"):
            clauses = [_from_conda(clause) for clause in alternative.split(",")]
            alternatives.append(_checked(clause for clause in clauses if clause))
        return cls(tuple(alternatives))

    def allows(self, version: str) -> bool:
        """Whether the version meets it. A pre-release counts like any other."""
        return any(all(_meets(clause, version) for clause in clauses) for clauses in self.alternatives)

    def both(self, other: Constraint) -> Constraint:
        """The constraint that allows only what this one and the other allow."""
        return self if other in (self, ANY) else _both(self, other)

    def boundary_versions(self) -> list[str]:
        """Allowed versions at and just beside each bound, oldest first. If any version is allowed, one of these is."""
        versions = {"0"}
        for clauses in self.alternatives:
            for clause in clauses:
                versions |= _versions_around(_bound_of(clause))
        return sorted(filter(self.allows, versions), key=lambda version: (_version(version), version))

    def witnesses(self) -> list[str]:
        """The released name of `boundary_versions`."""
        return self.boundary_versions()

    def touches(self, series: str) -> bool:
        """Whether some release of a series, such as Python "3.11", is allowed."""
        return _touches(self, series)

    @property
    def pinned(self) -> str | None:
        """The version or series that an == clause names; None if there is no such clause, or a choice."""
        if len(self.alternatives) != 1:
            return None
        for clause in self.alternatives[0]:
            if clause.startswith("=="):
                return clause.lstrip("=").removesuffix(".*")
        return None

    def __str__(self) -> str:
        return "|".join(",".join(clauses) for clauses in self.alternatives)


ANY = Constraint()


@functools.cache
def satisfiable(constraint: Constraint) -> bool:
    """Whether any version meets the constraint."""
    return bool(constraint.boundary_versions())


@functools.cache
def _both(first: Constraint, second: Constraint) -> Constraint:
    merged = ({*ours, *theirs} for ours in first.alternatives for theirs in second.alternatives)
    return Constraint(tuple(dict.fromkeys(map(_tightest, merged))))


@functools.cache
def _touches(constraint: Constraint, series: str) -> bool:
    clause = f"=={series}.*" if _is_only_numbers(series) else f"=={series}"
    return satisfiable(constraint.both(Constraint.from_pip(clause)))


def all_of(constraints: Iterable[Constraint]) -> Constraint:
    """The constraint that allows only what all of these allow."""
    return functools.reduce(Constraint.both, constraints, ANY)


@functools.cache
def _meets(clause: str, version: str) -> bool:
    return _specifier(clause).contains(_version(version), prereleases=True)


def _bound_of(clause: str) -> str:
    """The version in a clause: "1.2" for ">=1.2" and for "==1.2.*"."""
    return _specifier(clause).version.removesuffix(".*")


def _versions_around(bound: str) -> set[str]:
    """The bound itself, its release, the version just above that, and the start of the next series."""
    release = numbers(bound)
    padding = (0,) * (_LONGEST_VERSION - len(release))
    just_above = (*release, *padding, 1)
    next_series = (*release[:-1], release[-1] + 1)
    return {bound, dotted(release), dotted(just_above), dotted(next_series)}


def _is_only_numbers(version: str) -> bool:
    """Whether the version has no suffix such as "rc1". PEP 440 allows ".*" only after such a version."""
    return dotted(numbers(version)) == version


def _tightest(clauses: set[str]) -> tuple[str, ...]:
    """The highest floor, then the clauses that are neither floors nor ceilings, then the lowest ceiling."""
    floors = [clause for clause in clauses if clause.startswith(">=")]
    ceilings = [clause for clause in clauses if clause.startswith("<") and not clause.startswith("<=")]
    floors.sort(key=lambda clause: _version(clause.removeprefix(">=")))
    ceilings.sort(key=lambda clause: _version(clause.removeprefix("<")))
    others = sorted(clauses.difference(floors, ceilings))
    return (*floors[-1:], *others, *ceilings[:1])


def _checked(clauses: Iterable[str]) -> tuple[str, ...]:
    """The clauses as a tuple. Raises ValueError for one that is not PEP 440's, or that has an epoch."""
    checked = tuple(clauses)
    for clause in checked:
        try:
            version = _bound_of(clause)
            if not numbers(version) or _version(version).epoch:
                raise InvalidSpecifier
        except ValueError:
            raise ValueError(f"{clause!r} is not a version constraint") from None
    return checked


def _from_conda(clause: str) -> str:
    """One of conda's clauses in PEP 440's notation; empty if it allows every version."""
    if clause.strip("=") in ("", "*"):
        return ""
    found = _CONDA_CLAUSE.fullmatch(clause)
    if not found:
        raise ValueError(f"{clause!r} is not a version constraint")
    operator, version, star = found.groups()
    if operator in ("", "=", "=="):
        is_series = (star or operator == "=") and _is_only_numbers(version)
        return f"=={version}.*" if is_series else f"=={version}"
    if operator == "!=" and star:
        return f"!={version}.*"
    return operator + version
