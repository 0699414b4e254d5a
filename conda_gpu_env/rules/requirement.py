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

# The path or URL of a conda package's file: CHANNEL/PLATFORM/NAME-VERSION-BUILD.conda, perhaps with a hash after "#".
CONDA_ARCHIVE = re.compile(r"(?:(.*)/[^/]+/)?([^/]+)-([^/-]+)-([^/-]+?)\.(?:conda|tar\.bz2)(?:#\S*)?")
_ANY_CONDA_CLAUSE = r"[(\s]*(?:[<>=!~]{1,2}\s*)?[\w.*+!]+[)\s]*"
_ANY_CONDA_VERSION = re.compile(rf"{_ANY_CONDA_CLAUSE}(?:[,|]{_ANY_CONDA_CLAUSE})*")
_PIP = re.compile(rf"(?P<name>{PACKAGE_NAME})\s*(?:\[(?P<extras>[^\]]*)\])?\s*(?P<rest>.*)", re.DOTALL)
_PIP_OPTION_OR_COMMENT = re.compile(r"\s(?:--?[a-zA-Z]|#)")
_PATH_OR_VARIABLE = re.compile(r"[/\\]|\$\{|\.(?:zip|gz)$")
_WHEEL = re.compile(r"(?P<name>[^/\\-]+)-(?P<version>[0-9][^/\\-]*)-[^/\\]*\.whl(?:[#?]\S*)?$")
# pip takes or once took these forms, which no framework uses: ==v1.0, ==1!2.0, ===abc and >=1.0.*
_ODD_PIP_VERSION = re.compile(r"(?:(?:===?|[<>!~]=|[<>])\s*[\w.*+!-]+\s*(?:,\s*|$))+")
_SPECIFIER = re.compile(r"[<>=!~][^;]*")
_LOCAL_VERSION = re.compile(r"\+([A-Za-z0-9._]+)")
# A line's head is all that stands before its version.
_CONDA_HEAD = re.compile(rf"(?:\S+::)?{PACKAGE_NAME}\s*")
_PIP_HEAD = re.compile(rf"{PACKAGE_NAME}\s*(?:\[[^\]]*\])?\s*(?=[<>=!~;]|$)")
_MOST_CITED = 200  # characters of a line that is refused for its size


class Location(NamedTuple):
    """Where in a file a requirement stands. `start` and `end` are the offsets of its own text in the decoded file."""

    path: str
    line: int
    start: int
    end: int


class _PipParts(NamedTuple):
    """A line for pip in parts, with its version still as text."""

    name: str
    extras: frozenset[str]
    version: str = ""
    url: str = ""


class Requirement(NamedTuple):
    """A request for one package. `name` is canonical, and `text` is the line as it was written."""

    installer: Installer
    name: str
    text: str
    version: Constraint = ANY
    extras: frozenset[str] = frozenset()
    build: str = ""  # This is conda's build string, or pip's local version such as "cu117".
    channel: str = ""
    url: str = ""
    marker: str = ""
    place: Location | None = None
    installs: bool = True  # A line of a constraints file only limits versions, and installs nothing.

    def cited(self) -> str:
        """The line's text, after its file and line number if those are known."""
        return f"{self.place.path}:{self.place.line}: {self.text}" if self.place else self.text

    def marker_holds(self, environment: Mapping[str, str]) -> bool:
        """Whether the line applies where the markers have these values. Raises InputError for a malformed marker."""
        if not self.marker:
            return True
        from packaging.markers import Marker

        try:
            return Marker(self.marker).evaluate(dict(environment))
        except RecursionError:
            raise InputError(f"{self.cited()[:_MOST_CITED]} ...: the marker is nested too deep") from None
        except ValueError:
            raise InputError(f"{self.cited()}: what follows ';' is not a marker") from None


def parse(installer: Installer, text: str) -> Requirement | None:
    """The requirement in a line for this installer, as `parse_conda` or `parse_pip` reads it."""
    return parse_conda(text) if installer == "conda" else parse_pip(text)


def parse_conda(text: str) -> Requirement:
    """The requirement in a conda spec, or in the URL of a package's file. ValueError says what is wrong with it."""
    archive = CONDA_ARCHIVE.fullmatch(text)
    if archive:
        channel, name, version, build = archive.groups("")
        allowed = _conda_version(version)
        return Requirement("conda", canonical(name), text, version=allowed, build=build, channel=channel, url=text)
    spec = split_conda_spec(text)
    name = canonical(spec.name)
    build = spec.build.lower()
    if build == "pypi_0":  # This is how `conda list --export` writes what pip installed.
        return parse_pip(f"{spec.name}=={spec.version}", text) or Requirement("pip", name, text)
    allowed = _conda_version(spec.version)
    return Requirement("conda", name, text, version=allowed, build=build, channel=spec.channel.lower())


def _conda_version(text: str) -> Constraint:
    """The versions that a spec allows.

    conda has versions that PEP 440 lacks, such as "2023c". No GPU package has one, so such a spec allows any.
    """
    try:
        return Constraint.from_conda(text)
    except ValueError:
        if _ANY_CONDA_VERSION.fullmatch(text):
            return ANY
        raise


def parse_pip(spec: str, text: str | None = None) -> Requirement | None:
    """The requirement in a line for pip, or None for a path or repository that names no package.

    `text` is the line as it was written, if that differs from `spec`. ValueError says what is wrong with a line.
    """
    text = spec if text is None else text
    wanted, marker = _split_marker(_PIP_OPTION_OR_COMMENT.split(spec)[0])
    parts = _pip_parts(wanted)
    if parts is None:
        return None
    requirement = Requirement("pip", canonical(parts.name), text, extras=parts.extras, marker=marker)
    try:
        version = Constraint.from_pip(_LOCAL_VERSION.sub("", parts.version).strip("() ").replace(" ", ""))
    except ValueError:
        if _ODD_PIP_VERSION.fullmatch(parts.version):
            return requirement
        hint = "; pip writes == where conda writes =" if re.match(r"=\s*\d", parts.version) else ""
        raise ValueError(f"{text!r} is not a pip requirement{hint}") from None
    local = _LOCAL_VERSION.search(parts.version)
    return requirement._replace(version=version, build=local[1].lower() if local else "", url=parts.url)


def _split_marker(spec: str) -> tuple[str, str]:
    """What stands before the ";", and the marker after it. Beside a URL, only a ";" with a space next to it counts."""
    separator = re.search(r"\s;|;\s" if "://" in spec else ";", spec)
    if not separator:
        return spec, ""
    return spec[: separator.start()], spec[separator.end() :].strip()


def _pip_parts(wanted: str) -> _PipParts | None:
    """Split a requirement that has no marker. A wheel's name and version are read from its file's name."""
    spec = wanted.strip()
    found = _PIP.fullmatch(spec)
    extras: frozenset[str] = frozenset()
    if found and found["extras"]:
        extras = frozenset(canonical(extra) for extra in re.findall(PACKAGE_NAME, found["extras"]))
    wheel = _WHEEL.search(unquote(spec).rpartition("@")[2].strip())
    if wheel:
        return _PipParts(name=wheel["name"], extras=extras, version=f"=={wheel['version']}", url=spec)
    if found and found["rest"].startswith("@"):
        return _PipParts(name=found["name"], extras=extras, url=spec)
    if not found or _PATH_OR_VARIABLE.search(wanted):
        return None
    return _PipParts(name=found["name"], extras=extras, version=found["rest"])


def rewritten(old: Requirement, version: str, package: str = "") -> str:
    """The line with another version, such as "=11.2" or "==2.1.0". Its channel, spacing and marker stay.

    For pip, `package` takes the place of the name and the extras.
    """
    head_pattern = _CONDA_HEAD if old.installer == "conda" else _PIP_HEAD
    found = head_pattern.match(old.text)
    head = found[0] if found and not old.url else old.name
    if old.installer == "conda":
        return head + version
    marker = re.search(r"\s*;.*", old.text) if old.marker else None
    return (package or head) + version + (marker[0] if marker else "")


def at_address(line: Requirement, address: str) -> Requirement:
    """The line, for the wheel, archive or repository at this address. A wheel's name gives its version."""
    url = f"{line.name} @ {address}"
    try:
        wheel = parse_pip(address) if address.partition("#")[0].endswith(".whl") else None
    except ValueError:
        wheel = None
    if wheel:
        return line._replace(url=url, version=wheel.version, build=wheel.build)
    return line._replace(url=url)


def specifier_of(line: Requirement) -> str:
    """The version in a line for pip, with any local tag; "*" if it has none."""
    found = _SPECIFIER.search(line.text.partition(";")[0])
    return found[0].replace(" ", "") if found else "*"
