"""Holds a log's suspects against an environment's diagnosis, which can confirm a cause but never rule one out."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..activation.nvidia.components import parse_library
from ..coverage import Coverage
from ..findings import SEVERITIES, Finding
from ..pages import load_pages
from . import facts
from .rank import Suspect

_CURED_BY_ACTIVATION = {"library-not-on-path", "libdevice-not-found", "cuda-home-unset", "ptxas-missing"}
_LIBRARY = re.compile(r"lib[\w-]+\.so(?:\.\d+)*")


def as_diagnosed(
    pairs: Sequence[tuple[Suspect, Finding]], diagnosis: Sequence[Finding], coverage: Coverage | None
) -> list[Finding]:
    """What the environment confirms comes first, in the diagnosis's order; its other errors follow the log's."""
    faults = [finding for finding in diagnosis if finding.severity != "note"]
    shown: dict[int, list[Finding]] = {}
    unconfirmed = []
    for suspect, finding in pairs:
        places = [place for place, fault in enumerate(faults) if _confirms(fault, suspect)]
        for place in places:
            shown.setdefault(place, []).append(finding)
        if not places:
            unconfirmed.append(_unconfirmed(suspect, finding, coverage))
    confirmed = [
        faults[place]._replace(evidence=(*faults[place].evidence, *(f"log: {each.evidence[0]}" for each in findings)))
        for place, findings in sorted(shown.items())
    ]
    rest = [fault for place, fault in enumerate(faults) if place not in shown and fault.severity == "error"]
    return confirmed + sorted([*unconfirmed, *rest], key=lambda finding: SEVERITIES.index(finding.severity))


def _confirms(fault: Finding, suspect: Suspect) -> bool:
    """The same id is not enough where the two are about different packages or libraries."""
    causes = {*suspect.causes, *suspect.signature.causes, *suspect.signature.follows}
    if causes & _CURED_BY_ACTIVATION:
        causes.add("not-activated")
    if fault.id not in causes:
        return False
    if suspect.signature.unchecked:
        return any(name in fault.summary for name in facts.add_ons_in(hit.line for hit in suspect.hits))
    wanted = _libraries_in(" ".join(hit.fields.get("library", "") for hit in suspect.hits))
    at_fault = _libraries_in(" ".join((fault.summary, *fault.evidence)))
    return not wanted or not at_fault or bool(wanted & at_fault)


def _libraries_in(text: str) -> set[tuple[str, int]]:
    """The component and major version of each NVIDIA library that the text names with its version."""
    libraries = filter(None, map(parse_library, _LIBRARY.findall(text)))
    return {(library.component, library.version[0]) for library in libraries if library.component and library.version}


def _unconfirmed(suspect: Suspect, finding: Finding, coverage: Coverage | None) -> Finding:
    if suspect.causes == ("not-environment",):
        return finding
    gap = _gap(suspect, coverage)
    if "not-environment" in suspect.causes and not gap:
        page = load_pages()["not-environment"]
        consequence = "The checks found none of this line's other causes in the environment."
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
