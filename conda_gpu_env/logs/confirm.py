"""Compares a log's suspects with the diagnosis of an environment or a paste, which can confirm a cause."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..activation.nvidia.components import parse_library
from ..activation.packages.environment import canonical
from ..coverage import Coverage
from ..findings import SEVERITIES, Finding
from ..pages import load_pages
from . import facts
from .packages import package_named
from .rank import Suspect

# A message with one of these causes also appears when a sound environment is used without being activated.
_CURED_BY_ACTIVATION = {"library-not-on-path", "libdevice-not-found", "cuda-home-unset", "ptxas-missing"}
# A finding with one of these ids is about one package, and explains no failure of another.
_OF_ONE_PACKAGE = {"version-skew", "glibc-too-old", "dependency-too-new", "cpu-build", "duplicate-distributions"}
_LIBRARY = re.compile(r"lib[\w-]+\.so(?:\.\d+)*")  # such as libcudart.so.11.0


class Sorted(NamedTuple):
    """A log's suspects and a diagnosis's findings, sorted by whether they bear each other out."""

    confirmed: list[Finding]  # the diagnosis's faults that explain a message, each with the message's line
    unconfirmed: list[tuple[Suspect, Finding]]
    others: list[Finding]  # the diagnosis's other findings


def confirmed_by(pairs: Sequence[tuple[Suspect, Finding]], diagnosis: Sequence[Finding]) -> Sorted:
    """Which suspects a diagnosis explains. `pairs` has each suspect with its finding from the log alone."""
    faults = [finding for finding in diagnosis if finding.severity != "note"]
    confirmed = []
    others = []
    for fault in diagnosis:
        explained = [finding for suspect, finding in pairs if fault in faults and _confirms(fault, suspect)]
        if explained:
            lines = [f"log: {finding.evidence[0]}" for finding in explained]
            has_struck = any(finding.severity == "error" for finding in explained) and fault.id != "no-driver"
            severity = "error" if has_struck else fault.severity
            confirmed.append(fault._replace(severity=severity, evidence=(*fault.evidence, *lines)))
        else:
            others.append(fault)
    unconfirmed = [pair for pair in pairs if not any(_confirms(fault, pair[0]) for fault in faults)]
    return Sorted(confirmed, unconfirmed, others)


def as_diagnosed(
    pairs: Sequence[tuple[Suspect, Finding]],
    diagnosis: Sequence[Finding],
    coverage: Coverage | None,
    inspect: Callable[[Suspect, Finding], Finding] | None = None,
) -> list[Finding]:
    """The findings for a log and its environment.

    The environment's faults that the log bears out come first, in the diagnosis's order. The log's other findings and
    the environment's other errors follow, by severity. `inspect` adds what the files show of a finding of the log.
    """
    confirmed, unconfirmed, others = confirmed_by(pairs, diagnosis)
    rest = []
    for suspect, finding in unconfirmed:
        doubted = _unconfirmed(suspect, finding, coverage)
        rest.append(inspect(suspect, doubted) if inspect else doubted)
    rest += [finding for finding in others if finding.severity == "error"]
    return confirmed + sorted(rest, key=lambda finding: SEVERITIES.index(finding.severity))


def _confirms(fault: Finding, suspect: Suspect) -> bool:
    """Whether the environment's fault explains the suspect's message.

    It must be one of the message's causes, and must not be about a different package or library.
    """
    causes = {*suspect.causes, *suspect.signature.causes, *suspect.signature.follows}
    if causes & _CURED_BY_ACTIVATION:
        causes.add("not-activated")
    if fault.id not in causes:
        return False
    names = _packages_of(suspect)
    if (names and fault.id in _OF_ONE_PACKAGE) or suspect.signature.unchecked:
        words = {canonical(word) for word in re.findall(r"\w[\w.-]*\w", fault.summary)}
        return not names.isdisjoint(words)
    wanted = _libraries_in(" ".join(hit.fields.get("library", "") for hit in suspect.hits))
    at_fault = _libraries_in(" ".join((fault.summary, *fault.evidence)))
    if not wanted or not at_fault:
        return True  # One of the two names no library, so nothing shows that they differ.
    return not wanted.isdisjoint(at_fault)


def _packages_of(suspect: Suspect) -> set[str]:
    """The packages that the suspect's failure is about. A framework counts only if no other package is named."""
    named = {hit.fields[key] for hit in suspect.hits for key in ("package", "provider") if key in hit.fields}
    if suspect.signature.unchecked:
        named |= facts.add_ons_in(hit.line for hit in suspect.hits)
    return {canonical(name) for name in named if package_named(name).role != "framework"}


def _libraries_in(text: str) -> set[tuple[str, int]]:
    """The component and major version of each NVIDIA library that the text names with its version."""
    libraries = set()
    for name in _LIBRARY.findall(text):
        library = parse_library(name)
        if library and library.component and library.version:
            libraries.add((library.component, library.version[0]))
    return libraries


def _unconfirmed(suspect: Suspect, finding: Finding, coverage: Coverage | None) -> Finding:
    """The finding for a suspect that the environment does not confirm, with what that silence means."""
    if suspect.causes == ("not-environment",):
        return finding
    gap = _gap(suspect, coverage)
    # If the checks could have found the message's other causes and did not, the program itself is the likeliest.
    if "not-environment" in suspect.causes and not gap:
        page = load_pages()["not-environment"]
        consequence = "The checks found none of this message's other possible causes in the environment."
        return finding._replace(id=page.id, severity="note", consequence=consequence, remedy=page.remedy)
    reason = gap or "they miss some cases, and the program may have run unactivated, elsewhere or before a change"
    return finding._replace(consequence=f"The checks did not confirm this, which does not rule it out: {reason}.")


def _gap(suspect: Suspect, coverage: Coverage | None) -> str:
    """Why the checks could not have found this fault, if there is a known reason."""
    if suspect.signature.unchecked:
        return "they have no test for this fault"
    if coverage and coverage.not_judged:
        return f"they did not judge {', '.join(coverage.not_judged)}"
    if coverage and not coverage.judged:
        return "they judged no package"
    return ""
