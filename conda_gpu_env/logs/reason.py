"""Turns a log's hits into findings. A paste in the log, or a named environment, chooses among their causes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..activation.reading.versions import dotted
from ..coverage import Coverage
from ..findings import SEVERITIES, Finding
from ..host.model import Host
from ..native.programs import quoted
from ..pages import load_pages
from ..table import Table, load_table
from ..target import Target
from . import facts, settle
from .advice import Adviser, is_about_a_build, reads_environments
from .confirm import as_diagnosed, confirmed_by
from .listed import as_pasted
from .places import existing_environment, likely_environment, prefixes_in
from .rank import Suspect, rank_suspects
from .reading import Reading
from .remedies.case import Case
from .scan import Hit
from .wording import finding_for, harmless_note

if TYPE_CHECKING:
    from ..observe.snapshot import Snapshot


class _Ranked(NamedTuple):
    """A log's suspects, root cause first, with the fields and the clues of the whole log."""

    suspects: list[Suspect]
    fields: Mapping[str, str]
    clues: Mapping[str, str]  # each with the sentence that it adds to a finding, which may be empty

    def faults(self, adviser: Adviser) -> list[tuple[Suspect, Finding]]:
        """Each suspect that is not harmless, with the finding for its likeliest cause."""
        suspects = [suspect for suspect in self.suspects if suspect.id != "harmless"]
        return [(suspect, finding_for(suspect, self.fields, self.clues, adviser)) for suspect in suspects]

    def harmless(self) -> list[Finding]:
        """The one note on all the harmless messages, if there are any."""
        suspects = [suspect for suspect in self.suspects if suspect.id == "harmless"]
        return [harmless_note(suspects, self.clues)] if suspects else []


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
    if target is None:
        return findings_in_text(Reading(list(hits)), program)
    return findings_in_environment(Reading(list(hits)), target, diagnosis, coverage)


def findings_in_text(
    reading: Reading, program: str = "gpu-env", paste_findings: Sequence[Finding] | None = None
) -> list[Finding]:
    """The findings for a text alone. `paste_findings` are those of the rules for its packages and its host."""
    table = load_table()
    ranked = _rank(reading, table, paste_findings)
    adviser = _adviser(reading, ranked, table, _named_in_log(reading, ranked.suspects, program))
    pasted = as_pasted(paste_findings or (), reading.paste, adviser)
    confirmed, unconfirmed, others = confirmed_by(ranked.faults(adviser), pasted)
    rest = _by_likelihood(unconfirmed, adviser, reported={finding.id for finding in pasted}) + others
    return confirmed + sorted(rest, key=lambda finding: SEVERITIES.index(finding.severity)) + ranked.harmless()


def findings_in_environment(
    reading: Reading,
    target: Target,
    diagnosis: Sequence[Finding],
    coverage: Coverage | None,
    snapshot: Snapshot | None = None,
) -> list[Finding]:
    """The findings for a log and the environment that it comes from. With a snapshot, its files are looked at too."""
    table = load_table()
    ranked = _rank(reading, table, None)
    adviser = _adviser(reading, ranked, table, target)._replace(diagnosed=True)
    if snapshot is None:
        faults = ranked.faults(adviser._replace(case=adviser.case._replace(platform="")))
        return as_diagnosed(faults, diagnosis, coverage) + ranked.harmless()
    from .inspection import Inspector  # It needs the readers of environments, which are slow to import.

    inspector = Inspector(snapshot, adviser)
    return as_diagnosed(ranked.faults(inspector.adviser), diagnosis, coverage, inspector) + ranked.harmless()


def shows_a_build(reading: Reading) -> bool:
    """Whether the log shows a build that stopped, so that the environment should be checked for building."""
    suspects = _rank(reading, load_table(), None).suspects
    return any(is_about_a_build(suspect, cause) for suspect in suspects for cause in suspect.causes[:2])


def prefixes_of(reading: Reading) -> list[str]:
    """The prefixes that the log shows. Those on the lines of its faults come first."""
    return [*prefixes_in(hit.line for hit in reading.hits if hit.signature.causes), *reading.prefixes]


def _rank(reading: Reading, table: Table, paste_findings: Sequence[Finding] | None) -> _Ranked:
    hits, paste = reading.hits, reading.paste
    fields = {**settle.fields_of_paste(paste), **facts.all_fields(hits)}
    clues = {hit.signature.name: hit.signature.says for hit in hits if not hit.signature.causes}
    clues.update(settle.clues_of_paste(paste, hits, table))
    if age := facts.gpu_age(fields, table):
        # The clue "old-gpu" may have come from a GPU's name, and a capability is better evidence than that.
        clues.pop("old-gpu", None)
        clues[age] = ""
    suspects = rank_suspects(hits, clues, settle.ruled_out(paste, hits, paste_findings))
    if paste.host and paste.host.gpus:
        suspects = settle.with_unused_gpu(suspects)
    return _Ranked(suspects, fields, clues)


def _adviser(reading: Reading, ranked: _Ranked, table: Table, target: Target) -> Adviser:
    paste = reading.paste
    by_conda = any(package.installer == "conda" for package in paste.packages.packages)
    in_conda = any(re.search("conda|forge|mamba", prefix) for prefix in prefixes_of(reading))
    case = Case(
        table=table,
        platform=paste.platform or facts.platform_of(reading.hits),
        versions=paste.versions,
        uses_conda=by_conda or in_conda or "conda" in ranked.clues,
    )
    framework = facts.framework_in([*(hit.line for hit in reading.hits), *paste.frameworks])
    return Adviser(target=target, case=case, framework=framework, diagnosed=False, host=_host_options(paste.host))


def _host_options(host: Host | None) -> str:
    """The options that describe a host. A GPU is given by its capability, which needs no quotes in any shell."""
    if host is None:
        return ""
    options = [f"--driver {host.driver}"] if host.driver else []
    options += dict.fromkeys(f"--gpu {dotted(gpu.capability)}" for gpu in host.gpus if gpu.capability)
    return " ".join(options)


def _by_likelihood(
    pairs: Sequence[tuple[Suspect, Finding]], adviser: Adviser, reported: Iterable[str]
) -> list[Finding]:
    """Each suspect's finding, and after them all a note for each other cause that their messages can have."""
    likeliest = []
    less_likely = []
    reported = {*reported, *(finding.id for _, finding in pairs)}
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
    if reads_environments(adviser.case.platform):
        doubt += " To confirm one, name the environment with -n or -p."
    return doubt


def _less_likely(cause: str, suspect: Suspect, likeliest: Finding, adviser: Adviser) -> Finding:
    """The note for another cause of the suspect's message. It quotes the first line of the likeliest cause."""
    page = load_pages()[cause]
    summary = f"This cause is less likely than {suspect.id}. {page.title}."
    return Finding(cause, "note", summary, evidence=likeliest.evidence[:1], remedy=adviser.remedy(suspect, page))


def _named_in_log(reading: Reading, suspects: Sequence[Suspect], program: str) -> Target:
    """The environment that a path in the log shows, or else the active one. The root cause's lines are read first."""
    root_cause_hits = suspects[0].hits if suspects else []
    prefixes = [*prefixes_in(hit.line for hit in root_cause_hits), *prefixes_of(reading)]
    prefixes += prefixes_in(hit.line for hit in reading.hits)
    prefix = existing_environment(prefixes) or likely_environment(prefixes)
    if not prefix:
        return Target(prefix="", program=program)
    return Target(prefix, selector=f"-p {quoted(prefix)}", program=program)
