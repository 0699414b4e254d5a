"""The newest releases that work together on a machine, and why nothing newer would."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..activation.reading.versions import Version, numbers
from ..rules.candidates import Candidate, candidates
from ..rules.machine import Machine
from ..rules.stack import Stack
from ..table import LISTED_FRAMEWORKS, Table
from .demands import Demands
from .shortlist import NoPins, Option, Shortlist, Sieve


class Choice(NamedTuple):
    """One candidate for each framework, the stack that they all accept, and why better ones were passed over."""

    candidates: tuple[Candidate, ...]
    stack: Stack
    reasons: tuple[str, ...]


def choose(table: Table, demands: Demands, machine: Machine) -> Choice:
    """The best choice that meets the demands on the machine. Raises NoPins if there is none.

    The order of the specs makes no difference: the frameworks get their newest release by precedence.
    """
    sieve = Sieve(table, demands, machine)
    shortlists = [sieve.shortlist(demands.frameworks[key]) for key in LISTED_FRAMEWORKS if key in demands.frameworks]
    chosen = _first_agreeing([shortlist.options for shortlist in shortlists])
    if chosen is None:
        raise _refusal(sieve, shortlists)

    reasons: list[str] = []
    for shortlist, option in zip(shortlists, chosen):
        others = [other for other in chosen if other is not option]
        reasons += _why_rejected(shortlist, option)
        reasons += _why_given_up(shortlist, option, others)
    return Choice(
        candidates=tuple(option.candidate for option in chosen),
        stack=functools.reduce(Stack.join, (option.stack for option in chosen)),
        reasons=tuple(dict.fromkeys(reasons)),
    )


def _first_agreeing(lists: Sequence[list[Option]], so_far: Stack | None = None) -> list[Option] | None:
    """One option from each list, the earliest that agree with each other; None if none do.

    It searches depth first. `so_far` is the stack of the options already taken, and all in the lists agree with it.
    """
    if not lists:
        return []
    first_list, *later_lists = lists
    for option in _one_for_each_stack(first_list):
        stack = so_far.join(option.stack) if so_far else option.stack
        remaining = [_agreeing_with(stack, options) for options in later_lists]
        if not all(remaining):
            continue
        rest = _first_agreeing(remaining, stack)
        if rest is not None:
            return [option, *rest]
    return None


def _agreeing_with(stack: Stack, options: list[Option]) -> list[Option]:
    return [option for option in options if not stack.clash(option.stack)]


def _one_for_each_stack(options: list[Option]) -> list[Option]:
    """The first option of each stack. Of releases that ask the same of the others, only that one can be chosen."""
    first: dict[Stack, Option] = {}
    for option in options:
        first.setdefault(option.stack, option)
    return list(first.values())


def _release(candidate: Candidate) -> Version:
    return numbers(candidate.version)


def _share_a_cuda(ours: Option, theirs: Option) -> bool:
    return bool(ours.stack.cudas & theirs.stack.cudas)


def _why_rejected(shortlist: Shortlist, chosen: Option) -> Iterator[str]:
    """Sentences on what ruled out the release just above the best that fits, and the chosen release's default build."""
    best = shortlist.options[0].candidate
    for candidate, obstacle in reversed(shortlist.rejected):
        if _release(candidate) > _release(best):
            yield f"{obstacle.why}."
            break
    for candidate, obstacle in shortlist.rejected:
        if _release(candidate) == _release(chosen.candidate) and not candidate.build.index_url:
            yield f"{obstacle.why}."
            break


def _why_given_up(shortlist: Shortlist, chosen: Option, others: list[Option]) -> Iterator[str]:
    """Sentences on why the other frameworks ruled out the best option, and the next release up for the same CUDA."""
    best = shortlist.options[0]
    if best.candidate == chosen.candidate:
        return
    yield _why_not_with(best, others)
    for option in reversed(shortlist.options):
        if _release(option.candidate) > _release(chosen.candidate) and _share_a_cuda(option, chosen):
            yield _why_not_with(option, others)
            break


def _why_not_with(option: Option, others: list[Option]) -> str:
    for other in others:
        if disagreement := _disagreement(option, other):
            return f"{disagreement}."
    return f"{option.candidate.label} can't be combined with all the other frameworks at once."


def _disagreement(ours: Option, theirs: Option) -> str:
    """What two options can't agree on, as a sentence without its full stop; empty if they agree."""
    subject = ours.stack.clash(theirs.stack)
    if subject is None:
        return ""
    # A label names the build's CUDA, which a sentence about CUDA would only repeat.
    our_name = ours.candidate.title if subject == "cuda" else ours.candidate.label
    return (
        f"{our_name} needs {ours.stack.describe(subject)}, "
        f"and {theirs.candidate.title} needs {theirs.stack.describe(subject)}"
    )


def _refusal(sieve: Sieve, shortlists: list[Shortlist]) -> NoPins:
    """The refusal where each framework fits alone, and they don't fit together."""
    way_out = _way_out(sieve, shortlists)
    for ours, theirs in itertools.combinations(shortlists, 2):
        if _first_agreeing([ours.options, theirs.options]) is None:
            why = _closest_disagreement(ours, theirs)
            return NoPins(ours.demand.text, theirs.demand.text, why=why, way_out=way_out)
    *earlier, last = [shortlist.demand.text for shortlist in shortlists]
    why = "Any two of these frameworks can share an environment, but not all of them at once"
    return NoPins(last, " with ".join(earlier), why=why, way_out=way_out)


def _closest_disagreement(ours: Shortlist, theirs: Shortlist) -> str:
    """The disagreement of the first two options that share a CUDA, or else of the two most wanted."""
    for our_option, their_option in itertools.product(ours.options, theirs.options):
        if _share_a_cuda(our_option, their_option):
            return _disagreement(our_option, their_option)
    return _disagreement(ours.options[0], theirs.options[0])


def _way_out(sieve: Sieve, shortlists: list[Shortlist]) -> str:
    """A sentence that says what to ask for instead. It frees one framework's version, the last in precedence first."""
    for freed in reversed(shortlists):
        demand = freed.demand
        any_release = sieve.fitting(candidates(sieve.table, demand.name, demand.origin, sieve.machine))
        kept = [shortlist.options for shortlist in shortlists if shortlist is not freed]
        if found := _first_agreeing([any_release, *kept]):
            other = found[0].candidate
            return f"{other.label} would fit with the rest: ask for {demand.asking_for(other.version)}."
    titles = " and ".join(LISTED_FRAMEWORKS[shortlist.demand.name] for shortlist in shortlists)
    return f"Changing one framework's version would not be enough on this host: give {titles} separate environments."
