"""Hits -> suspects: which messages are causes, which only follow from another, and which mean nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..findings import FINDING_IDS, SEVERITIES, Severity
from .scan import Hit
from .signatures import Signature

NO_FAULT = ("not-environment", "harmless")


@dataclass
class Suspect:
    signature: Signature
    causes: tuple[str, ...]  # the likeliest first
    clue: str  # the one that chose these causes, if any
    severity: Severity
    hits: list[Hit]
    effects: list[Hit] = field(default_factory=list)  # other messages that it accounts for

    @property
    def id(self) -> str:
        return self.causes[0]


def usual_severity(finding_id: str) -> Severity:
    if finding_id in NO_FAULT:
        return "note"
    return "warning" if finding_id == "no-driver" else "error"


def rank_suspects(hits: Sequence[Hit], clues: Mapping[str, str]) -> list[Suspect]:
    """Root cause first. `clues` has the names of those that the log shows."""
    by_signature: dict[Signature, list[Hit]] = {}
    for hit in hits:
        if hit.signature.causes:
            by_signature.setdefault(hit.signature, []).append(hit)
    suspects = [_suspect(signature, its_hits, clues) for signature, its_hits in by_signature.items()]
    suspects.sort(key=_vagueness)
    for suspect in suspects[::-1]:
        others = [other for other in suspects if other is not suspect]
        cause = next((other for other in others if _accounts_for(other, suspect)), None)
        if cause:
            _absorb(cause, suspect)
            suspects = others
    return sorted(suspects, key=_rank)


def _suspect(signature: Signature, hits: list[Hit], clues: Mapping[str, str]) -> Suspect:
    clue, causes = next((pair for pair in signature.conditions if pair[0] in clues), ("", signature.causes))
    severity = usual_severity(causes[0])
    return Suspect(signature, causes, clue, severity if causes[0] in NO_FAULT else signature.severity or severity, hits)


def _vagueness(suspect: Suspect) -> tuple[bool, bool, int]:
    return suspect.signature.symptom, "*" in suspect.signature.follows, SEVERITIES.index(suspect.severity)


def _accounts_for(cause: Suspect, effect: Suspect) -> bool:
    if "harmless" in (cause.id, effect.id):
        return False
    follows = effect.signature.follows
    if cause.id == effect.id and cause.id not in NO_FAULT:
        return _vagueness(cause) <= _vagueness(effect)
    if _vagueness(cause)[:2] > _vagueness(effect)[:2] and "*" in cause.signature.follows:
        return False
    if cause.id in follows or (effect.signature.symptom and cause.id in effect.causes):
        return True
    return "*" in follows and (cause.severity == "error" or cause.id == "no-driver")


def _absorb(cause: Suspect, effect: Suspect) -> None:
    if cause.id == effect.id:
        cause.hits += effect.hits
        cause.effects += effect.effects
    else:
        cause.effects += effect.hits + effect.effects
    # A warning that is followed by its own failure was no mere warning.
    if effect.severity == "error" and usual_severity(cause.id) == "error":
        cause.severity = "error"


def _rank(suspect: Suspect) -> tuple[int, bool, bool, int, bool]:
    return (
        SEVERITIES.index(suspect.severity),
        suspect.id == "harmless",
        suspect.signature.symptom,
        FINDING_IDS.index(suspect.id),
        not suspect.clue,
    )
