"""One line that asks for a package, however it was written."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote

from ..activation.packages.environment import canonical
from ..cures import Installer
from ..errors import InputError
from .conda_spec import PACKAGE_NAME, split_conda_spec
from .constraint import ANY, Constraint

_CONDA_ARCHIVE = re.compile(r"(?:(.*)/[^/]+/)?([^/]+)-([^/-]+)-([^/-]+?)\.(?:conda|tar\.bz2)(?:#\S*)?")
_PIP = re.compile(rf"(?P<name>{PACKAGE_NAME})\s*(?:\[(?P<extras>[^\]]*)\])?\s*(?P<rest>.*)", re.DOTALL)
_WHEEL = re.compile(r"([^/\\-]+)-([0-9][^/\\-]*)-[^/\\]*\.whl(?:[#?]\S*)?$")
# Forms that pip takes or once took, and no framework uses: ==v1.0, ==1!2.0, ===abc, >=1.0.*
_ODD_PIP_VERSION = re.compile(r"(?:(?:===?|[<>!~]=|[<>])\s*[\w.*+!-]+\s*(?:,\s*|$))+")
_LOCAL = re.compile(r"\+([A-Za-z0-9._]+)")


class Location(NamedTuple):
    path: str
    line: int
    start: int  # offsets of the line's own text in the decoded file
    end: int


class Requirement(NamedTuple):
    installer: Installer
    name: str
    text: str
    version: Constraint = ANY
    extras: frozenset[str] = frozenset()
    build: str = ""  # conda's build string, or pip's local version: "cu117"
    channel: str = ""
    url: str = ""
    marker: str = ""
    place: Location | None = None
    installs: bool = True  # False in a constraints file

    def cited(self) -> str:
        return f"{self.place.path}:{self.place.line}: {self.text}" if self.place else self.text

    def marker_holds(self, environment: Mapping[str, str]) -> bool:
        if not self.marker:
            return True
        from packaging.markers import Marker

        try:
            return Marker(self.marker).evaluate(dict(environment))
        except ValueError:
            raise InputError(f"{self.cited()}: what follows ';' is not a marker") from None


def parse(installer: Installer, text: str) -> Requirement | None:
    """None for a path or repository that names no package. ValueError says what is wrong with a line."""
    return parse_conda(text) if installer == "conda" else parse_pip(text)


def parse_conda(text: str) -> Requirement:
    archive = _CONDA_ARCHIVE.fullmatch(text)
    if archive:
        channel, name, version, build = archive.groups("")
        return Requirement(
            "conda", canonical(name), text, _conda_version(version), build=build, channel=channel, url=text
        )
    spec = split_conda_spec(text)
    name = canonical(spec.name)
    build = spec.build.lower()
    if build == "pypi_0":  # how `conda list --export` writes what pip installed
        return parse_pip(f"{spec.name}=={spec.version}", text) or Requirement("pip", name, text)
    allowed = _conda_version(spec.version)
    return Requirement("conda", name, text, version=allowed, build=build, channel=spec.channel.lower())


def _conda_version(text: str) -> Constraint:
    """conda allows versions that PEP 440 doesn't ("2023c", "9e"). None of them is a GPU package's."""
    try:
        return Constraint.from_conda(text)
    except ValueError:
        if re.fullmatch(r"[<>=!~]{0,2}\s*[\w.*+!]+(?:\s*[,|]\s*[<>=!~]{0,2}\s*[\w.*+!]+)*", text):
            return ANY
        raise


def parse_pip(spec: str, text: str | None = None) -> Requirement | None:
    text = spec if text is None else text
    spec = re.split(r"\s(?:--?[a-zA-Z]|#)", spec)[0]
    spec, marker = [*re.split(r"\s;|;\s" if "://" in spec else ";", spec, maxsplit=1), ""][:2]
    found = _PIP.fullmatch(spec.strip())
    rest = found["rest"] if found else spec.strip()
    extras = frozenset(canonical(extra) for extra in re.findall(PACKAGE_NAME, (found and found["extras"]) or ""))
    wheel = _WHEEL.search(unquote(spec.strip()).rpartition("@")[2].strip())
    url = spec.strip() if wheel or rest.startswith("@") else ""
    if wheel:
        name, rest = wheel[1], f"=={wheel[2]}"
    elif found and rest.startswith("@"):
        name, rest = found["name"], ""
    elif not found or re.search(r"[/\\]|\$\{|\.(?:zip|gz)$", spec):
        return None
    else:
        name = found["name"]
    local = _LOCAL.search(rest)
    try:
        version = Constraint.from_pip(_LOCAL.sub("", rest).strip("() ").replace(" ", ""))
    except ValueError:
        if _ODD_PIP_VERSION.fullmatch(rest):
            return Requirement("pip", canonical(name), text, extras=extras, marker=marker.strip())
        hint = "; pip writes == where conda writes =" if re.match(r"=[^=]", rest) else ""
        raise ValueError(f"{text!r} is not a pip requirement{hint}") from None
    build = local[1].lower() if local else ""
    return Requirement("pip", canonical(name), text, version, extras, build, url=url, marker=marker.strip())


def rewritten(old: Requirement, version: str, package: str = "") -> str:
    """The line with another version ("=11.2", "==2.1.0"), and all else that can stay: channel, spacing, marker."""
    if old.installer == "conda":
        head = re.match(rf"(?:\S+::)?{PACKAGE_NAME}\s*", old.text)
        return (head[0] if head and not old.url else old.name) + version
    head = re.match(rf"{PACKAGE_NAME}\s*(?:\[[^\]]*\])?\s*(?=[<>=!~;]|$)", old.text)
    kept = head[0] if head and not old.url else old.name
    marker = re.search(r"\s*;.*", old.text) if old.marker else None
    return (package or kept) + version + (marker[0] if marker else "")
