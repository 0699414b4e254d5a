"""Suspects -> findings, in words, and with an environment's own diagnosis as the judge where there is one."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence

from ..findings import SEVERITIES, Finding
from ..pages import load_pages
from ..table import Table, load_table
from ..target import Target
from . import facts
from .scan import Hit
from .weigh import Suspect, weigh

_MOST_LINES = 5
_CURED_BY_ACTIVATION = {"library-not-on-path", "libdevice-not-found", "cuda-home-unset", "ptxas-missing"}
_ON_WINDOWS = (
    "Install that version into the environment (gpu-env pins NAME --platform win-64 gives a set that fits), "
    "and activate it, which puts its Library\\bin on PATH."
)


def findings_from(
    hits: Sequence[Hit],
    program: str = "gpu-env",
    target: Target | None = None,
    diagnosis: Sequence[Finding] = (),
) -> list[Finding]:
    """Root cause first. With no `target`, a message's less likely causes follow as notes, the likeliest first."""
    table = load_table()
    fields = facts.all_fields(hits)
    clues = {hit.signature.name: hit.signature.says for hit in hits if not hit.signature.causes}
    if age := facts.gpu_age(fields, table):
        clues.pop("old-gpu", None)  # a capability outranks a GPU's name
        clues[age] = ""
    suspects = weigh(hits, clues)
    subject = target or _named_in_log(suspects, hits, program)
    faults = [(each, _finding(each, fields, clues, table)) for each in suspects if each.id != "harmless"]
    if target is None:
        findings = [_spelt_for(subject, finding) for finding in _by_likelihood(faults)]
    else:
        findings = _as_diagnosed([(suspect, _spelt_for(subject, finding)) for suspect, finding in faults], diagnosis)
    if harmless := [suspect for suspect in suspects if suspect.id == "harmless"]:
        findings.append(_harmless(harmless, clues))
    return findings


def _finding(suspect: Suspect, fields: Mapping[str, str], clues: Mapping[str, str], table: Table) -> Finding:
    signature, page = suspect.signature, load_pages()[suspect.id]
    sentences = [signature.says, _detail(suspect), *facts.facts(suspect.id, suspect.hits, fields, table)]
    sentences.append(clues.get(suspect.clue, ""))
    remedy = signature.remedy if signature.remedy and suspect.id == signature.causes[0] else page.remedy
    on_windows = any(hit.fields.get("library", "").lower().endswith(".dll") for hit in suspect.hits)
    if on_windows and "gpu-env fix" in remedy:
        remedy = _ON_WINDOWS
    summary = "\n".join(filter(None, sentences))
    return Finding(suspect.id, suspect.severity, summary, _evidence([*suspect.hits, *suspect.effects]), "", remedy)


def _harmless(suspects: Sequence[Suspect], clues: Mapping[str, str]) -> Finding:
    """One finding for them all, with a line of each kind."""
    sentences = dict.fromkeys(clues.get(suspect.clue) or suspect.signature.says for suspect in suspects)
    lines = dict.fromkeys(suspect.hits[0].line for suspect in suspects)
    return Finding("harmless", "note", "\n".join(sentences), tuple(lines), remedy=load_pages()["harmless"].remedy)


def _detail(suspect: Suspect) -> str:
    own_hits = [hit for hit in suspect.hits if hit.signature is suspect.signature]
    versions = {name: facts.version_text(value) for name, value in facts.all_fields(own_hits).items()}
    try:
        return suspect.signature.detail.format_map(versions)
    except KeyError:  # this wording doesn't give them
        return ""


def _evidence(hits: Iterable[Hit]) -> tuple[str, ...]:
    lines: list[str] = []
    for hit in hits:
        # Two wordings on one long line give two cuts of it.
        repeated = any(hit.line.strip(".") in line or line.strip(".") in hit.line for line in lines)
        if len(lines) < _MOST_LINES and not repeated:
            lines.append(hit.line)
    return tuple(lines)


def _by_likelihood(pairs: Sequence[tuple[Suspect, Finding]]) -> list[Finding]:
    pages = load_pages()
    leading, others = [], []
    named = {finding.id for _, finding in pairs}
    for suspect, finding in pairs:
        if len(suspect.causes) > 1:
            doubt = f"The log alone can't prove the cause. By likelihood: {', '.join(suspect.causes)}."
            finding = finding._replace(consequence=f"{doubt} With -n or -p, the environment decides.")
        leading.append(finding)
        for cause in (cause for cause in suspect.causes if cause not in named):
            named.add(cause)
            summary = f"Less likely than {suspect.id}. {pages[cause].title}."
            others.append(Finding(cause, "note", summary, finding.evidence[:1], remedy=pages[cause].remedy))
    return leading + others


def _as_diagnosed(pairs: Sequence[tuple[Suspect, Finding]], diagnosis: Sequence[Finding]) -> list[Finding]:
    """What the environment confirms comes first, in the diagnosis's order; its other errors follow the log's."""
    faults = [finding for finding in diagnosis if finding.severity != "note"]
    shown: dict[int, list[Finding]] = {}
    unconfirmed = []
    for suspect, finding in pairs:
        places = [place for place, fault in enumerate(faults) if fault.id in _possible_causes(suspect)]
        for place in places:
            shown.setdefault(place, []).append(finding)
        if not places:
            unconfirmed.append(finding if suspect.causes == ("not-environment",) else _unconfirmed(suspect, finding))
    confirmed = [
        faults[place]._replace(evidence=(*faults[place].evidence, *(f"log: {each.evidence[0]}" for each in findings)))
        for place, findings in sorted(shown.items())
    ]
    rest = [fault for place, fault in enumerate(faults) if place not in shown and fault.severity == "error"]
    return confirmed + sorted([*unconfirmed, *rest], key=lambda finding: SEVERITIES.index(finding.severity))


def _possible_causes(suspect: Suspect) -> set[str]:
    causes = {*suspect.causes, *suspect.signature.causes, *suspect.signature.follows}
    return causes | {"not-activated"} if causes & _CURED_BY_ACTIVATION else causes


def _unconfirmed(suspect: Suspect, finding: Finding) -> Finding:
    doubt = "The environment, as it would be once activated on this host, shows no such fault."
    if "not-environment" in suspect.causes:
        page = load_pages()["not-environment"]
        return finding._replace(id=page.id, severity="note", consequence=doubt, remedy=page.remedy)
    reasons = "The program may have run without activation, on another host, or before a change."
    return finding._replace(consequence=f"{doubt} {reasons}")


def _named_in_log(suspects: Sequence[Suspect], hits: Sequence[Hit], program: str) -> Target:
    prefix = facts.environment_in(hit.line for hit in (*(suspects[0].hits if suspects else ()), *hits))
    return Target(prefix or "", f"-p {shlex.quote(prefix)}" if prefix else "", program)


def _spelt_for(target: Target, finding: Finding) -> Finding:
    """The pages say "gpu-env fix"; this user may need "conda gpu-env fix -n tf"."""

    def spelt(command: re.Match[str]) -> str:
        about_environment = command[1] in ("check", "fix", "status")
        return target.command(command[1]) if about_environment else f"{target.program} {command[1]}"

    return finding._replace(remedy=re.sub(r"gpu-env (\w+)", spelt, finding.remedy))
