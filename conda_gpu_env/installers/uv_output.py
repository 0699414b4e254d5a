"""Reads what `uv pip compile` prints."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from ..activation.packages.environment import canonical

_PACKAGE = re.compile(r"(?P<name>[\w.-]+)(?:\[(?P<extras>[^\]]*)\])?(?:==(?P<version>[^\s;]+)| @ (?P<url>\S+))")
_WHEEL_VERSION = re.compile(r"/[^/-]+-([^/-]+)-[^/]*\.whl")
_FIRST_LINE_OF_FAILURE = re.compile(r"^(?:error:|\s*×)", re.MULTILINE)  # noqa: RUF001 (uv prints this sign)
_LOG_LINE = re.compile(r"^(?:DEBUG|TRACE|INFO|WARN) .*\n?", re.MULTILINE)
_SEARCH_OR_CHOICE = re.compile(
    r"^DEBUG (?:Searching for a compatible version of (?P<sought>[\w.-]+)\S* \((?P<range>.*)\)$"
    r"|Selecting: (?P<chosen>[\w.-]+))",
    re.MULTILINE,
)
_WHEELS_FOUND = re.compile(r"we only found wheels for .* Python ABI tags?: (.*)")
_NEEDS_A_WHEEL = re.compile(r"Wheels are required for `([\w.-]+)`")


class Resolved(NamedTuple):
    """One package of a solution."""

    name: str
    version: str
    extras: frozenset[str]
    needed_by: tuple[str, ...]  # the names of the other packages that depend on it
    source: str = ""  # the address of its index


class Locked(NamedTuple):
    """One release, and the files that it has for the Python and the platform."""

    version: str
    has_wheel: bool
    sdist: str  # the address of its source archive, if it has one
    sdist_size: int = 0  # in bytes, if the index says


def read_annotated(output: str) -> list[Resolved]:
    """The packages in lines such as "torch==2.0.1  # via torchdata, -r requirements.in", each with "# from INDEX"."""
    packages: list[Resolved] = []
    for line in output.splitlines():
        found = _PACKAGE.match(line)
        if found:
            in_wheel_name = _WHEEL_VERSION.search(unquote(found["url"] or ""))
            via = line.partition("# via ")[2].partition("# from ")[0]
            packages.append(
                Resolved(
                    name=canonical(found["name"]),
                    version=found["version"] or (in_wheel_name[1] if in_wheel_name else ""),
                    extras=frozenset(filter(None, re.split(r",\s*", found["extras"] or ""))),
                    needed_by=tuple(name for name in via.strip().split(", ") if name and " " not in name),
                )
            )
        if packages and "# from " in line:
            packages[-1] = packages[-1]._replace(source=line.partition("# from ")[2].strip())
    return packages


def read_pylock(output: str) -> dict[str, Locked]:
    """The releases in a pylock.toml, by name."""
    import tomlkit

    locked = {}
    for package in tomlkit.parse(output).unwrap().get("packages", ()):
        sdist = package.get("sdist", {})
        address = sdist.get("url") or (Path(sdist["path"]).absolute().as_uri() if "path" in sdist else "")
        locked[package["name"]] = Locked(
            package.get("version", ""), has_wheel="wheels" in package, sdist=address, sdist_size=sdist.get("size", 0)
        )
    return locked


def failure_in(log: str) -> str:
    """uv's message about its failure, without the lines that it logged."""
    start = _FIRST_LINE_OF_FAILURE.search(log)
    return _LOG_LINE.sub("", log[start.start() :] if start else log)


def passed_over_in(log: str) -> dict[str, str]:
    """Each package that uv sought and then did not select, with the specifier of the first such search.

    With building turned off, uv goes on to an older release or an older dependent, and says so only in its log.
    """
    passed_over: dict[str, str] = {}
    events = list(_SEARCH_OR_CHOICE.finditer(log))
    for event, following in zip(events, [*events[1:], None]):
        if event["sought"] and not (following and following["chosen"] == event["sought"]):
            passed_over.setdefault(event["sought"], _specifier(event["range"]))
    for name in _NEEDS_A_WHEEL.findall(log):
        passed_over.setdefault(name, "")
    return passed_over


def pythons_in_hint(log: str) -> list[str]:
    """The Pythons that have a wheel of the one package whose lack of it is uv's whole reason to refuse; else none."""
    hints = _WHEELS_FOUND.findall(log)
    if len(hints) != 1 or _NEEDS_A_WHEEL.search(log):
        return []
    return [f"3.{minor}" for minor in re.findall(r"`cp3(\d+)m?`", hints[0])]


def _specifier(logged_range: str) -> str:
    """The highest part of a range from uv's log, as a specifier. There, "1.2+" is 1.2 with any local tag."""
    clauses = []
    for clause in logged_range.rpartition("|")[2].replace(" ", "").strip("*").split(","):
        if clause.endswith("+"):
            clause = re.sub(r"^<=?", "<=", clause.removesuffix("+"))
        if re.fullmatch(r"[<>=!]=?[\w.+!]+", clause):
            clauses.append(clause if clause.startswith("==") else clause.partition("+")[0])
    return ",".join(clauses)
