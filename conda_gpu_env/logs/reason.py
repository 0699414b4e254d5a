"""Turns a log's hits into findings. If an environment was named, its diagnosis chooses among their causes."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Mapping, Sequence

from ..coverage import Coverage
from ..findings import Finding
from ..pages import load_pages
from ..table import Table, load_table
from ..target import Target
from . import facts
from .advice import Adviser, reads_environments
from .confirm import as_diagnosed
from .rank import Suspect, rank_suspects
from .scan import Hit

_MOST_LINES = 5  # of the log that one finding quotes


def findings_from(
    hits: Sequence[Hit],
    program: str = "gpu-env",
    target: Target | None = None,
    diagnosis: Sequence[Finding] = (),
    coverage: Coverage | None = None,
) -> list[Finding]:
    """The findings that the hits show, root cause first.

    With no `target`, each message's less likely causes follow as notes. With one, `diagnosis` and `coverage` must be
    that environment's, and the causes that it confirms come first.
    """
    table = load_table()
    fields = facts.all_fields(hits)
    clues = _clues(hits, fields, table)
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
    harmless = [suspect for suspect in suspects if suspect.id == "harmless"]
    if harmless:
        findings.append(_harmless(harmless, clues))
    return findings


def _clues(hits: Sequence[Hit], fields: Mapping[str, str], table: Table) -> dict[str, str]:
    """The name of each clue in the log, with the sentence that it adds to a finding, which may be empty."""
    clues = {hit.signature.name: hit.signature.says for hit in hits if not hit.signature.causes}
    age = facts.gpu_age(fields, table)
    if age:
        # The clue "old-gpu" may have come from a GPU's name, and a capability is better evidence than that.
        clues.pop("old-gpu", None)
        clues[age] = ""
    return clues


def _finding(suspect: Suspect, fields: Mapping[str, str], clues: Mapping[str, str], adviser: Adviser) -> Finding:
    """The finding for a suspect's likeliest cause. `fields` and `clues` are those of the whole log."""
    page = load_pages()[suspect.id]
    sentences = [suspect.signature.says, _detail(suspect)]
    sentences += facts.facts(suspect.id, suspect.hits, fields, adviser.table)
    sentences.append(clues.get(suspect.clue, ""))
    return Finding(
        suspect.id,
        suspect.severity,
        "\n".join(sentence for sentence in sentences if sentence),
        evidence=_evidence([*suspect.hits, *suspect.effects]),
        remedy=adviser.remedy(suspect, page),
    )


def _harmless(suspects: Sequence[Suspect], clues: Mapping[str, str]) -> Finding:
    """One finding for all the harmless messages, which quotes a line of each kind."""
    sentences = dict.fromkeys(clues.get(suspect.clue) or suspect.signature.says for suspect in suspects)
    lines = dict.fromkeys(suspect.hits[0].line for suspect in suspects)
    remedy = load_pages()["harmless"].remedy
    return Finding("harmless", "note", "\n".join(sentences), evidence=tuple(lines), remedy=remedy)


def _detail(suspect: Suspect) -> str:
    """The signature's `detail` with the message's versions filled in, or "" if this wording lacks one of them."""
    own_hits = [hit for hit in suspect.hits if hit.signature is suspect.signature]
    versions = {name: facts.version_text(value) for name, value in facts.all_fields(own_hits).items()}
    try:
        return suspect.signature.detail.format_map(versions)
    except KeyError:
        return ""


def _evidence(hits: Iterable[Hit]) -> tuple[str, ...]:
    """The first few lines that hold the hits, each only once."""
    lines: list[str] = []
    for hit in hits:
        # Two wordings on one long line quote different parts of it, with "..." at the cuts.
        repeated = any(hit.line.strip(".") in line or line.strip(".") in hit.line for line in lines)
        if len(lines) < _MOST_LINES and not repeated:
            lines.append(hit.line)
    return tuple(lines)


def _by_likelihood(pairs: Sequence[tuple[Suspect, Finding]], adviser: Adviser) -> list[Finding]:
    """Each suspect's finding, and after them all a note for each other cause that their messages can have."""
    likeliest = []
    less_likely = []
    reported = {finding.id for _, finding in pairs}
    for suspect, finding in pairs:
        if len(suspect.causes) > 1:
            likeliest.append(finding._replace(consequence=_doubt(suspect, adviser)))
        else:
            likeliest.append(finding)
        for cause in suspect.causes:
            if cause not in reported:
                reported.add(cause)
                less_likely.append(_less_likely(cause, suspect, finding, adviser))
    return likeliest + less_likely


def _doubt(suspect: Suspect, adviser: Adviser) -> str:
    """The sentences which say that a message has several possible causes."""
    causes = ", ".join(suspect.causes)
    doubt = f"The log alone can't prove the cause. The possible causes, likeliest first, are {causes}."
    if reads_environments(adviser.platform):
        doubt += " To confirm one, name the environment with -n or -p."
    return doubt


def _less_likely(cause: str, suspect: Suspect, likeliest: Finding, adviser: Adviser) -> Finding:
    """The note for another cause of the suspect's message. It quotes the first line of the likeliest cause."""
    page = load_pages()[cause]
    summary = f"This cause is less likely than {suspect.id}. {page.title}."
    return Finding(cause, "note", summary, evidence=likeliest.evidence[:1], remedy=adviser.remedy(suspect, page))


def _named_in_log(suspects: Sequence[Suspect], hits: Sequence[Hit], program: str) -> Target:
    """The environment that a path in the log shows, or else the active one. The root cause's lines are read first."""
    root_cause_hits = suspects[0].hits if suspects else []
    prefix = facts.environment_in(hit.line for hit in (*root_cause_hits, *hits))
    if not prefix:
        return Target(prefix="", program=program)
    return Target(prefix, selector=f"-p {shlex.quote(prefix)}", program=program)
