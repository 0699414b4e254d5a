"""A file's requirements as the rules see them, and the changes that the rules propose."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...activation.reading.versions import dotted, numbers
from ...cures import Installer
from ...findings import Finding, Severity
from ...rules.constraint import Constraint, all_of
from ...rules.machine import Machine
from ...rules.requirement import Requirement, parse, rewritten
from ...table.versions import pair

_MARKER_VALUES = {
    "linux-64": ("linux", "Linux", "posix", "x86_64"),
    "linux-aarch64": ("linux", "Linux", "posix", "aarch64"),
    "win-64": ("win32", "Windows", "nt", "AMD64"),
}


class Edit(NamedTuple):
    installer: Installer
    text: str  # empty to turn the old line into a comment
    old: Requirement | None = None  # None adds a line

    def __str__(self) -> str:
        if self.old is None:
            return f"add {self.text}" + " under pip" * (self.installer == "pip")
        return f"change {self.old.text} to {self.text}" if self.text else f"comment out {self.old.text}"


class FileFinding(NamedTuple):
    finding: Finding
    edits: tuple[Edit, ...] = ()


class Listing(NamedTuple):
    requirements: tuple[Requirement, ...]
    indexes: tuple[tuple[str, bool], ...] = ()  # each address, and whether it replaces PyPI
    channels: tuple[str, ...] = ()
    has_conda: bool = True  # False for a requirements file, which says nothing of Python or a toolkit

    def named(self, installer: Installer | None, *names: str) -> list[Requirement]:
        return [each for each in self.requirements if each.name in names and installer in (None, each.installer)]

    def installed(self, installer: Installer | None, *names: str) -> list[Requirement]:
        return [each for each in self.named(installer, *names) if each.installs]

    @property
    def python(self) -> Constraint:
        return allowed_by(self.named("conda", "python"))

    def on(self, machine: Machine) -> Listing:
        """Without the lines whose markers leave them out there."""
        names = ("sys_platform", "platform_system", "os_name", "platform_machine")
        values = dict(zip(names, _MARKER_VALUES[machine.platform]), extra="")
        if self.python.pinned:
            values |= {"python_version": dotted(pair(self.python.pinned)), "python_full_version": self.python.pinned}
        return self._replace(requirements=tuple(each for each in self.requirements if each.marker_holds(values)))

    def after(self, edits: Iterable[Edit]) -> Listing:
        requirements, indexes = list(self.requirements), list(self.indexes)
        for edit in edits:
            if edit.text.startswith("--"):
                indexes.append((edit.text.split()[1], False))
                continue
            # A line that was commented out keeps its position, with no name.
            new = (edit.text and parse(edit.installer, edit.text)) or Requirement(edit.installer, "", "")
            if edit.old is None:
                requirements.append(new)
            else:
                requirements[requirements.index(edit.old)] = new._replace(place=edit.old.place)
        return self._replace(requirements=tuple(requirements), indexes=tuple(indexes))


def allowed_by(requirements: Iterable[Requirement]) -> Constraint:
    return all_of(each.version for each in requirements)


def set_version(old: Requirement, version: str, package: str = "") -> Edit:
    return Edit(old.installer, rewritten(old, version, package), old)


def set_exactly(old: Requirement, version: str) -> Edit:
    return set_version(old, ("=" if old.installer == "conda" else "==") + version)


def file_finding(
    finding_id: str,
    summary: str,
    lines: Iterable[Requirement],
    consequence: str = "",
    edits: Iterable[Edit] = (),
    remedy: str = "",
    severity: Severity = "error",
) -> FileFinding:
    """A finding that only a file can have."""
    return in_file(Finding(finding_id, severity, summary, consequence=consequence, remedy=remedy), lines, edits)


def in_file(finding: Finding, lines: Iterable[Requirement], edits: Iterable[Edit] = ()) -> FileFinding:
    """The finding, with the lines that it is about as its evidence, and any edits as its remedy."""
    needed = tuple(dict.fromkeys(edit for edit in edits if edit.old is None or edit.old.text != edit.text))
    cited = tuple(dict.fromkeys(line.cited() for line in lines))
    finding = finding._replace(evidence=(*cited, *finding.evidence))
    if needed:
        advice = "; ".join(map(str, needed))
        finding = finding._replace(remedy=f"{advice[0].upper()}{advice[1:]}.")
    return FileFinding(finding, needed)


def exact_release(lines: Sequence[Requirement]) -> str:
    """The one release that the lines allow; empty if they allow several, as conda's =0.4 does, or none."""
    allowed = allowed_by(lines)
    version = allowed.pinned or ""
    return version if len(numbers(version)) > 2 and allowed.allows(version) else ""
