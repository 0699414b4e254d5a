"""Version constraints in pip's and conda's notations, as one type."""

from __future__ import annotations

import functools
import re
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, Specifier
from packaging.version import Version

from ..activation.reading.versions import dotted, numbers
from ..errors import InputError

_CONDA_CLAUSE = re.compile(r"(==|!=|>=|<=|~=|>|<|=|)([0-9][0-9A-Za-z._]*?)(\.?\*)?")
_AROUND_OPERATORS = re.compile(r"\s*([<>=!~,|()]+)\s*")
_CONDA_TOKEN = re.compile(r"[,|()]|[^,|()]+")
_MOST_ALTERNATIVES = 256  # Each line with a "|" can double their number.
_MOST_BRACKETS = 20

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
        """The constraint in text such as "=1.2", ">=1,<2|3.*" or ">=1,(<2|>3)". Raises ValueError for a bad one."""
        if text.count("(") > _MOST_BRACKETS:
            raise ValueError(f"a version constraint has over {_MOST_BRACKETS} pairs of brackets")
        tokens = deque(_CONDA_TOKEN.findall(_AROUND_OPERATORS.sub(r"\1", text.strip())))
        alternatives = _read_alternatives(tokens)
        if tokens:
            raise ValueError(f"{text!r} is not a version constraint")
        return cls(tuple(alternatives))

    def allows(self, version: str) -> bool:
        """Whether the version meets it. A pre-release counts like any other."""
        return any(_matcher(clauses).allows(version) for clauses in self.alternatives)

    def among(self, versions: Iterable[str]) -> list[str]:
        """Those of the versions that meet it."""
        matchers = [_matcher(clauses) for clauses in self.alternatives]
        return [version for version in versions if any(matcher.allows(version) for matcher in matchers)]

    def both(self, other: Constraint) -> Constraint:
        """The constraint that allows only what this one and the other allow."""
        return self if other in (self, ANY) else _both(self, other)

    def boundary_versions(self) -> list[str]:
        """Allowed versions at and just beside each bound, oldest first. If any version is allowed, one of these is."""
        return sorted(self.among(self.versions_at_bounds()), key=lambda version: (_version(version), version))

    def versions_at_bounds(self) -> set[str]:
        """The versions at and just beside each bound, whether or not they are allowed."""
        versions = {"0"}
        for clauses in self.alternatives:
            for clause in clauses:
                versions |= _versions_around(_bound_of(clause))
        return versions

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


class _Matcher:
    """Tests versions against some clauses, in a time that hardly grows with their number."""

    def __init__(self, clauses: tuple[str, ...]) -> None:
        self._refused: set[Version] = set()
        self._refused_series: set[tuple[int, ...]] = set()
        others = set()
        for clause in clauses:
            bound = _bound_of(clause)
            if clause.startswith("!=") and clause.endswith(".*"):
                self._refused_series.add(numbers(bound))
            elif clause.startswith("!=") and "+" not in bound:
                self._refused.add(_version(bound))
            elif clause.startswith("~="):
                others |= {f">={bound}", f"=={dotted(numbers(bound)[:-1])}.*"}
            else:
                others.add(clause)
        self._others = _tightest(others)

    def allows(self, version: str) -> bool:
        """Whether the version meets every clause."""
        if not all(_meets(clause, version) for clause in self._others):
            return False
        if self._refused and _version(_version(version).public) in self._refused:
            return False
        padded = (*_version(version).release, *(0,) * _LONGEST_VERSION)
        return not any(padded[:length] in self._refused_series for length in range(1, len(padded)))


_matcher = functools.cache(_Matcher)


@functools.cache
def satisfiable(constraint: Constraint) -> bool:
    """Whether any version meets the constraint."""
    return bool(constraint.boundary_versions())


@functools.cache
def _both(first: Constraint, second: Constraint) -> Constraint:
    merged = ({*ours, *theirs} for ours in first.alternatives for theirs in second.alternatives)
    alternatives = list(dict.fromkeys(map(_tightest, merged)))
    if len(alternatives) > _MOST_ALTERNATIVES:
        alternatives = [each for each in alternatives if satisfiable(Constraint((each,)))] or alternatives[:1]
    if len(alternatives) > _MOST_ALTERNATIVES:
        raise InputError(f"the lines for one package make over {_MOST_ALTERNATIVES} alternatives with their '|'")
    return Constraint(tuple(alternatives))


@functools.cache
def _touches(constraint: Constraint, series: str) -> bool:
    clause = f"=={series}.*" if _is_only_numbers(series) else f"=={series}"
    return satisfiable(constraint.both(Constraint.from_pip(clause)))


def all_of(constraints: Iterable[Constraint]) -> Constraint:
    """The constraint that allows only what all of these allow."""
    distinct = list(dict.fromkeys(constraints))
    # The plain ones are merged in one step. One by one, each step would sort all the clauses so far.
    clauses = {clause for each in distinct if len(each.alternatives) == 1 for clause in each.alternatives[0]}
    with_choices = [each for each in distinct if len(each.alternatives) > 1]
    return functools.reduce(Constraint.both, with_choices, Constraint((_tightest(clauses),)))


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
    bounds: dict[str, list[str]] = {">=": [], ">": [], "<=": [], "<": []}
    others: list[str] = []
    for clause in sorted(clauses):
        bounds.get(_specifier(clause).operator, others).append(clause)
    for alike in bounds.values():
        alike.sort(key=lambda clause: _version(_bound_of(clause)))
    between = sorted([*others, *bounds[">"][-1:], *bounds["<="][:1]])
    return (*bounds[">="][-1:], *between, *bounds["<"][:1])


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


def _read_alternatives(tokens: deque[str]) -> list[tuple[str, ...]]:
    """Take from conda's tokens all that "|" joins, up to a closing bracket or the end."""
    alternatives = _read_conjunction(tokens)
    while tokens and tokens[0] == "|":
        tokens.popleft()
        alternatives += _read_conjunction(tokens)
    return alternatives


def _read_conjunction(tokens: deque[str]) -> list[tuple[str, ...]]:
    """Take from conda's tokens all that "," joins, and multiply out any brackets."""
    alternatives = _read_term(tokens)
    while tokens and tokens[0] == ",":
        tokens.popleft()
        term = _read_term(tokens)
        alternatives = [(*ours, *theirs) for ours in alternatives for theirs in term]
        if len(alternatives) > _MOST_ALTERNATIVES:
            raise ValueError(f"a version constraint has over {_MOST_ALTERNATIVES} alternatives")
    return alternatives


def _read_term(tokens: deque[str]) -> list[tuple[str, ...]]:
    """Take from conda's tokens one clause, or one pair of brackets with all that is in it."""
    if not tokens or tokens[0] in ",|)":
        return [()]
    token = tokens.popleft()
    if token != "(":
        clause = _from_conda(token)
        return [_checked([clause]) if clause else ()]
    alternatives = _read_alternatives(tokens)
    if not tokens or tokens.popleft() != ")":
        raise ValueError("a bracket in a version constraint is not closed")
    return alternatives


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
