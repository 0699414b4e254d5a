"""Suspects -> findings, in words, and with an environment's own diagnosis as the judge where there is one."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Mapping, Sequence

from ..coverage import Coverage
from ..findings import Finding
from ..pages import load_pages
from ..table import load_table
from ..target import Target
from . import facts
from .advice import Adviser, reads_environments
from .confirm import as_diagnosed
from .rank import Suspect, rank_suspects
from .scan import Hit

_MOST_LINES = 5


def findings_from(
    hits: Sequence[Hit],
    program: str = "gpu-env",
    target: Target | None = None,
    diagnosis: Sequence[Finding] = (),
    coverage: Coverage | None = None,
) -> list[Finding]:
    """Root cause first. With no `target`, a message's less likely causes follow as notes, the likeliest first.

    `diagnosis` and `coverage` are the target's.
    """
    table = load_table()
    fields = facts.all_fields(hits)
    clues = {hit.signature.name: hit.signature.says for hit in hits if not hit.signature.causes}
    if age := facts.gpu_age(fields, table):
        clues.pop("old-gpu", None)  # a capability outranks a GPU's name
        clues[age] = ""
    suspects = rank_suspects(hits, clues)
    adviser = Adviser(
        target=target or _named_in_log(suspects, hits, program),
        table=table,
        platform="" if target else facts.platform_of(hits),
        framework=facts.framework_in(hit.line for hit in hits),
        diagnosed=target is not None,
    )
    faults = [(each, _finding(each, fields, clues, adviser)) for each in suspects if each.id != "harmless"]
    findings = _by_likelihood(faults, adviser) if target is None else as_diagnosed(faults, diagnosis, coverage)
    if harmless := [suspect for suspect in suspects if suspect.id == "harmless"]:
        findings.append(_harmless(harmless, clues))
    return findings


def _finding(suspect: Suspect, fields: Mapping[str, str], clues: Mapping[str, str], adviser: Adviser) -> Finding:
    page = load_pages()[suspect.id]
    sentences = [suspect.signature.says, _detail(suspect)]
    sentences += facts.facts(suspect.id, suspect.hits, fields, adviser.table)
    sentences.append(clues.get(suspect.clue, ""))
    return Finding(
        suspect.id,
        suspect.severity,
        "\n".join(filter(None, sentences)),
        evidence=_evidence([*suspect.hits, *suspect.effects]),
        remedy=adviser.remedy(suspect, page),
    )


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


def _by_likelihood(pairs: Sequence[tuple[Suspect, Finding]], adviser: Adviser) -> list[Finding]:
    pages = load_pages()
    leading, others = [], []
    named = {finding.id for _, finding in pairs}
    for suspect, finding in pairs:
        if len(suspect.causes) > 1:
            doubt = f"The log alone can't prove the cause. By likelihood: {', '.join(suspect.causes)}."
            if reads_environments(adviser.platform):
                doubt += " With -n or -p, the environment can confirm one."
            finding = finding._replace(consequence=doubt)
        leading.append(finding)
        for cause in (cause for cause in suspect.causes if cause not in named):
            named.add(cause)
            summary = f"Less likely than {suspect.id}. {pages[cause].title}."
            remedy = adviser.remedy(suspect, pages[cause])
            others.append(Finding(cause, "note", summary, evidence=finding.evidence[:1], remedy=remedy))
    return leading + others


def _named_in_log(suspects: Sequence[Suspect], hits: Sequence[Hit], program: str) -> Target:
    prefix = facts.environment_in(hit.line for hit in (*(suspects[0].hits if suspects else ()), *hits))
    return Target(prefix or "", f"-p {shlex.quote(prefix)}" if prefix else "", program)
