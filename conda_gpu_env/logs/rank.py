"""Groups a log's hits into suspects, folds each effect into its cause, and puts the root cause first."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..findings import FINDING_IDS, SEVERITIES, Severity
from .scan import Hit
from .signatures import Signature

NO_FAULT = ("not-environment", "harmless")
_ANY_FAULT = "*"  # in a signature's `follows`


@dataclass
class Suspect:
    """A fault that the log suggests, with the messages that suggest it."""

    signature: Signature
    causes: tuple[str, ...]  # the likeliest first
    clue: str  # the name of the clue that chose these causes, if one did
    severity: Severity
    hits: list[Hit]
    effects: list[Hit] = field(default_factory=list)  # other messages that it accounts for

    @property
    def id(self) -> str:
        """The finding id of the likeliest cause."""
        return self.causes[0]


class _Vagueness(NamedTuple):
    """How little a suspect says about the cause, as a key for sorting. The most precise suspect sorts first."""

    is_symptom: bool
    follows_any_fault: bool
    mildness: int  # 0 for an error, 1 for a warning and 2 for a note


def usual_severity(finding_id: str) -> Severity:
    """The severity of this finding in a log, unless its signature gives another."""
    if finding_id in NO_FAULT:
        return "note"
    return "warning" if finding_id == "no-driver" else "error"


def rank_suspects(hits: Sequence[Hit], clues: Mapping[str, str], ruled_out: Collection[str] = ()) -> list[Suspect]:
    """The suspects that the hits point to, root cause first. The keys of `clues` name the clues in the log.

    A cause in `ruled_out` is dropped from each message that has another.
    """
    by_signature: dict[Signature, list[Hit]] = {}
    for hit in hits:
        if hit.signature.causes:
            by_signature.setdefault(hit.signature, []).append(hit)
    suspects = [_suspect(signature, its_hits, clues, ruled_out) for signature, its_hits in by_signature.items()]
    suspects.sort(key=_vagueness)
    # From the vaguest up, each suspect is folded into the most precise one that accounts for it.
    for suspect in list(reversed(suspects)):
        others = [other for other in suspects if other is not suspect]
        cause = next((other for other in others if _accounts_for(other, suspect)), None)
        if cause:
            _absorb(cause, suspect)
            suspects = others
    return sorted(suspects, key=_rank)


def _suspect(signature: Signature, hits: list[Hit], clues: Mapping[str, str], ruled_out: Collection[str]) -> Suspect:
    """The suspect for one signature's hits."""
    clue, causes = _causes_given(signature, clues)
    # What a paste shows of the framework says nothing about the build of a package beside it.
    if signature.symptom or signature.only_in:
        is_of_a_package = any("package" in hit.fields for hit in hits)
        dropped = {cause for cause in ruled_out if cause != "cpu-build" or not is_of_a_package}
        causes = tuple(cause for cause in causes if cause not in dropped) or causes
    severity = usual_severity(causes[0])
    if signature.severity and causes[0] not in NO_FAULT:
        severity = signature.severity
    return Suspect(signature=signature, causes=causes, clue=clue, severity=severity, hits=hits)


def _causes_given(signature: Signature, clues: Mapping[str, str]) -> tuple[str, tuple[str, ...]]:
    """The first of the signature's clues that the log shows, with its causes. With none, "" and the usual causes."""
    for clue, causes in signature.conditions:
        if clue in clues:
            return clue, causes
    return "", signature.causes


def _vagueness(suspect: Suspect) -> _Vagueness:
    return _Vagueness(
        is_symptom=suspect.signature.symptom,
        follows_any_fault=_ANY_FAULT in suspect.signature.follows,
        mildness=SEVERITIES.index(suspect.severity),
    )


def _accounts_for(cause: Suspect, effect: Suspect) -> bool:
    """Whether the first suspect explains the second, which then needs no finding of its own."""
    if "harmless" in (cause.id, effect.id):
        return False
    of_cause = _vagueness(cause)
    of_effect = _vagueness(effect)
    if cause.id == effect.id and cause.id not in NO_FAULT:
        return of_cause <= of_effect
    # A message that can follow from any fault explains no message that is more precise, whatever their severities.
    cause_is_vaguer = of_cause._replace(mildness=0) > of_effect._replace(mildness=0)
    if of_cause.follows_any_fault and cause_is_vaguer:
        return False
    if cause.id in effect.signature.follows:
        return True
    if of_effect.is_symptom and cause.id in effect.causes:
        return True
    # A missing driver is only a warning, but it stops a GPU program as surely as an error does.
    return of_effect.follows_any_fault and (cause.severity == "error" or cause.id == "no-driver")


def _absorb(cause: Suspect, effect: Suspect) -> None:
    """Add the effect's messages to those of its cause."""
    if cause.id == effect.id:
        cause.hits += effect.hits
        cause.effects += effect.effects
    else:
        cause.effects += effect.hits + effect.effects
    # A warning that is followed by the failure that it warned of becomes an error.
    if effect.severity == "error" and usual_severity(cause.id) == "error":
        cause.severity = "error"


def _rank(suspect: Suspect) -> tuple[int, bool, bool, int, bool]:
    """The key that sorts suspects into the order of a report. False sorts before True."""
    return (
        SEVERITIES.index(suspect.severity),  # Errors come first.
        suspect.id == "harmless",  # Harmless lines come last.
        suspect.signature.symptom,  # A message that names its cause comes before a symptom.
        FINDING_IDS.index(suspect.id),  # A cause comes before what it can cause.
        not suspect.clue,  # A cause that a clue supports comes before one that none does.
    )
