"""A file's requirements as the rules see them, and the findings and edits that the rules return."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from ...activation.reading.versions import dotted, numbers
from ...cures import Installer
from ...findings import Finding, Severity
from ...rules.constraint import ANY, Constraint, all_of, satisfiable
from ...rules.machine import Machine
from ...rules.markers import marker_values
from ...rules.pythons import pythons_within
from ...rules.requirement import Requirement, parse, rewritten

# No package has come near this version, so only lines with no upper bound allow it.
FAR_FUTURE_VERSION = "999999"
# This is conda's virtual package for the driver. In an edit, it stands for pixi's system requirement.
DRIVER_PACKAGE = "__cuda"


class Edit(NamedTuple):
    """One line of a file to add, to change or to comment out."""

    installer: Installer
    text: str  # empty to turn the old line into a comment
    old: Requirement | None = None  # None adds a line

    @property
    def is_option(self) -> bool:
        """Whether it adds one of pip's options. The only such option is an index, or a page of links, beside PyPI."""
        return self.text.startswith("--")

    @property
    def is_setting(self) -> bool:
        """Whether it changes how the file is solved, and names no package."""
        return self.is_option or self.text.startswith(DRIVER_PACKAGE)

    @property
    def only_frees(self) -> bool:
        """Whether it only comments a line out, or takes its version away."""
        return self.old is not None and self.text.strip().lower() in ("", self.old.name)

    @property
    def leaves_range(self) -> bool:
        """Whether it asks for a version that the old line ruled out."""
        return self.old is not None and not satisfiable(self.old.version.both(_new_line(self).version))

    def __str__(self) -> str:
        if self.text.startswith(f"{DRIVER_PACKAGE}="):
            return f'add cuda = "{self.text.partition("=")[2]}" under [system-requirements]'
        if self.old is None:
            return f"add {self.text} under pip" if self.installer == "pip" else f"add {self.text}"
        if not self.text:
            return f"comment out {self.old.text}"
        return f"change {self.old.text} to {self.text}"


class FileFinding(NamedTuple):
    """A finding about a file, with the edits that together cure it."""

    finding: Finding
    edits: tuple[Edit, ...] = ()


class Listing(NamedTuple):
    """What a file asks for, apart from its layout."""

    requirements: tuple[Requirement, ...]
    indexes: tuple[tuple[str, bool], ...] = ()  # each address, and whether it replaces PyPI
    channels: tuple[str, ...] = ()
    has_conda: bool = True  # False for a requirements file, which says nothing of Python or a toolkit
    stated_python: Constraint = ANY  # what is known of Python apart from conda's line for it
    # An exact listing pins every package of an environment, and an excerpt pins some of them.
    kind: Literal["wishes", "exact", "excerpt"] = "wishes"
    meant_for_cpu: frozenset[str] = frozenset()  # in an exact listing, the frameworks whose CPU build was asked for
    sees_driver: bool = True  # False where pixi solves as if for a host with no driver, unless a line says otherwise
    takes_indexes: bool = True  # False where no edit can add an index, so that a move must stay on PyPI
    stays_on_pypi: bool = False  # True where a move takes another index only if no build on PyPI fits

    @property
    def is_exact(self) -> bool:
        """Whether the lines are a result, in which nothing is left for an installer to choose."""
        return self.kind != "wishes"

    @property
    def noun(self) -> str:
        """What messages call it."""
        return "the list of packages" if self.is_exact else "the file"

    def named(self, installer: Installer | None, *names: str) -> list[Requirement]:
        """The installer's lines for these packages, constraints included. None stands for either installer."""
        return [line for line in self.requirements if line.name in names and installer in (None, line.installer)]

    def installed(self, installer: Installer | None, *names: str) -> list[Requirement]:
        """The lines of `named` that install their package, and don't merely constrain it."""
        return [line for line in self.named(installer, *names) if line.installs]

    @property
    def python(self) -> Constraint:
        """The versions of Python that the file allows."""
        return allowed_by(self.named("conda", "python")).both(self.stated_python)

    @property
    def assumed_python(self) -> str:
        """The Python that markers are evaluated for: the one that the file pins, or else the one that it prefers."""
        pinned = self.python.pinned or ""
        if len(numbers(pinned)) > 1:
            return pinned
        return dotted((pythons_within(self.python) or pythons_within(ANY))[0])

    def on(self, machine: Machine) -> Listing:
        """The listing without the lines whose markers leave them out on this machine."""
        marked = {line.marker: line for line in reversed(self.requirements) if line.marker}
        if not marked:
            return self
        markers = marker_values(machine.platform, self.assumed_python)
        failing = {marker for marker, line in marked.items() if not line.marker_holds(markers)}
        return self._replace(requirements=tuple(line for line in self.requirements if line.marker not in failing))

    def after(self, edits: Iterable[Edit]) -> Listing:
        """The listing with these edits made. Every line keeps its position, and new lines come last."""
        requirements = list(self.requirements)
        positions = {line: position for position, line in enumerate(requirements)}
        indexes = list(self.indexes)
        for edit in edits:
            if edit.is_option:
                url = edit.text.split()[1]
                indexes.append((url, False))
            elif edit.old is None:
                requirements.append(_new_line(edit))
            else:
                new = _new_line(edit)._replace(place=edit.old.place, installs=edit.old.installs)
                requirements[positions[edit.old]] = new
        return self._replace(requirements=tuple(requirements), indexes=tuple(indexes))


def _new_line(edit: Edit) -> Requirement:
    """The line that an edit writes. One that is commented out has no name and no text."""
    line = parse(edit.installer, edit.text) if edit.text else None
    return line or Requirement(edit.installer, name="", text="")


def allowed_by(requirements: Iterable[Requirement]) -> Constraint:
    """The versions that all of the lines allow."""
    return all_of(line.version for line in requirements)


def is_held(line: Requirement) -> bool:
    """Whether the line keeps the installer from its package's later releases."""
    return bool(line.url) or not line.version.allows(FAR_FUTURE_VERSION)


def exact_release(lines: Sequence[Requirement]) -> str:
    """The one release that the lines allow; empty if they allow several, as conda's =0.4 does, or none."""
    allowed = allowed_by(lines)
    version = allowed.pinned or ""
    return version if len(numbers(version)) > 2 and allowed.allows(version) else ""


def set_version(old: Requirement, version: str, package: str = "") -> Edit:
    """The edit that gives a line another specifier, such as ">=2" or none, and another package if one is given."""
    return Edit(old.installer, rewritten(old, version, package), old)


def set_exactly(old: Requirement, version: str) -> Edit:
    """The edit that pins a line to a version, in its installer's notation."""
    operator = "=" if old.installer == "conda" else "=="
    return set_version(old, operator + version)


def file_finding(
    finding_id: str,
    summary: str,
    lines: Iterable[Requirement],
    consequence: str = "",
    edits: Iterable[Edit] = (),
    remedy: str = "",
    severity: Severity = "error",
) -> FileFinding:
    """A finding that only a file can have. `remedy` is shown only if there are no edits."""
    return in_file(Finding(finding_id, severity, summary, consequence=consequence, remedy=remedy), lines, edits)


def in_file(finding: Finding, lines: Iterable[Requirement], edits: Iterable[Edit] = ()) -> FileFinding:
    """The finding, with the lines that it is about as its evidence, and any edits as its remedy."""
    changes = tuple(dict.fromkeys(edit for edit in edits if edit.old is None or edit.old.text != edit.text))
    cited = tuple(dict.fromkeys(line.cited() for line in lines))
    finding = finding._replace(evidence=(*cited, *finding.evidence))
    if changes:
        advice = "; ".join(map(str, changes))
        finding = finding._replace(remedy=f"{advice[0].upper()}{advice[1:]}.")
    return FileFinding(finding, changes)
