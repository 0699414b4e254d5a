"""Puts a suspect into the words of a finding."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ..findings import Finding
from ..pages import load_pages
from . import facts
from .advice import Adviser
from .rank import Suspect
from .scan import Hit

_MOST_LINES = 5  # of the log that one finding quotes
_MOST_DETAILS = 3
_VERSION_FIELDS = ("loaded", "built", "needed")


def finding_for(suspect: Suspect, fields: Mapping[str, str], clues: Mapping[str, str], adviser: Adviser) -> Finding:
    """The finding for a suspect's likeliest cause. `fields` and `clues` are those of the whole log."""
    sentences = [suspect.signature.says, *_details(suspect)]
    sentences += facts.facts(suspect.id, suspect.hits, fields, adviser.case.table)
    sentences.append(clues.get(suspect.clue, ""))
    return Finding(
        suspect.id,
        suspect.severity,
        "\n".join(sentence for sentence in sentences if sentence),
        evidence=_evidence([*suspect.hits, *suspect.effects]),
        remedy=adviser.remedy(suspect, load_pages()[suspect.id]),
    )


def harmless_note(suspects: Sequence[Suspect], clues: Mapping[str, str]) -> Finding:
    """One finding for all the harmless messages, which quotes a line of each kind."""
    sentences = dict.fromkeys(clues.get(suspect.clue) or suspect.signature.says for suspect in suspects)
    lines = dict.fromkeys(suspect.hits[0].line for suspect in suspects)
    remedy = load_pages()["harmless"].remedy
    return Finding("harmless", "note", "\n".join(sentences), evidence=tuple(lines), remedy=remedy)


def _details(suspect: Suspect) -> list[str]:
    """The sentences that give the names and versions in the suspect's messages."""
    details = dict.fromkeys(_detail(hit) for hit in suspect.hits)
    return [detail for detail in details if detail][:_MOST_DETAILS]


def _detail(hit: Hit) -> str:
    """The first line of the signature's `detail` for which the hit has every field, filled in, or else ""."""
    fields = {name: facts.version_text(text) if name in _VERSION_FIELDS else text for name, text in hit.fields.items()}
    for sentence in hit.signature.detail.splitlines():
        try:
            return sentence.format_map(fields)
        except KeyError:
            continue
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
