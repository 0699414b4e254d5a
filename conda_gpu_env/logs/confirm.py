"""Compares a log's suspects with an environment's diagnosis, which can confirm a cause but never rule one out."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..activation.nvidia.components import parse_library
from ..coverage import Coverage
from ..findings import SEVERITIES, Finding
from ..pages import load_pages
from . import facts
from .rank import Suspect

# A message with one of these causes also appears when a sound environment is used without being activated.
_CURED_BY_ACTIVATION = {"library-not-on-path", "libdevice-not-found", "cuda-home-unset", "ptxas-missing"}
_LIBRARY = re.compile(r"lib[\w-]+\.so(?:\.\d+)*")  # such as libcudart.so.11.0


def as_diagnosed(
    pairs: Sequence[tuple[Suspect, Finding]], diagnosis: Sequence[Finding], coverage: Coverage | None
) -> list[Finding]:
    """The findings for a log and its environment. `pairs` has each suspect with its finding from the log alone.

    The environment's faults that the log bears out come first, in the diagnosis's order. The log's other findings and
    the environment's other errors follow, by severity.
    """
    faults = [finding for finding in diagnosis if finding.severity != "note"]
    confirmed = []
    other_errors = []
    for fault in faults:
        lines = [f"log: {finding.evidence[0]}" for suspect, finding in pairs if _confirms(fault, suspect)]
        if lines:
            confirmed.append(fault._replace(evidence=(*fault.evidence, *lines)))
        elif fault.severity == "error":
            other_errors.append(fault)
    unconfirmed = []
    for suspect, finding in pairs:
        if not any(_confirms(fault, suspect) for fault in faults):
            unconfirmed.append(_unconfirmed(suspect, finding, coverage))
    return confirmed + sorted(unconfirmed + other_errors, key=lambda finding: SEVERITIES.index(finding.severity))


def _confirms(fault: Finding, suspect: Suspect) -> bool:
    """Whether the environment's fault explains the suspect's message.

    It must be one of the message's causes, and must not be about a different package or library.
    """
    causes = {*suspect.causes, *suspect.signature.causes, *suspect.signature.follows}
    if causes & _CURED_BY_ACTIVATION:
        causes.add("not-activated")
    if fault.id not in causes:
        return False
    if suspect.signature.unchecked:
        return any(name in fault.summary for name in facts.add_ons_in(hit.line for hit in suspect.hits))
    wanted = _libraries_in(" ".join(hit.fields.get("library", "") for hit in suspect.hits))
    at_fault = _libraries_in(" ".join((fault.summary, *fault.evidence)))
    if not wanted or not at_fault:
        return True  # One of the two names no library, so nothing shows that they differ.
    return not wanted.isdisjoint(at_fault)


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
