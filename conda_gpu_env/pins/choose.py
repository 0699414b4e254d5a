"""The newest releases that work together on a machine, and why nothing newer would."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..activation.reading.versions import numbers
from ..rules.candidates import Candidate, candidates
from ..rules.machine import Machine
from ..rules.stack import Stack
from ..table import LISTED_FRAMEWORKS, Table
from .demands import Demands
from .shortlist import NoPins, Option, Shortlist, Sieve


class Choice(NamedTuple):
    candidates: tuple[Candidate, ...]
    stack: Stack
    reasons: tuple[str, ...]


def choose(table: Table, demands: Demands, machine: Machine) -> Choice:
    sieve = Sieve(table, demands, machine)
    # The order of the specs makes no difference: the frameworks get their newest release by precedence.
    shortlists = [sieve.shortlist(demands.frameworks[key]) for key in LISTED_FRAMEWORKS if key in demands.frameworks]
    chosen = _together([shortlist.options for shortlist in shortlists])
    if chosen is None:
        raise _collision(sieve, shortlists)
    reasons = (why for pair in zip(shortlists, chosen) for why in _limits(*pair, chosen))
    return Choice(tuple(option.candidate for option in chosen), _joined(chosen), tuple(dict.fromkeys(reasons)))


def _joined(options: Sequence[Option]) -> Stack:
    stack = options[0].stack
    for option in options[1:]:
        stack = stack.join(option.stack)
    return stack


def _distinct(options: list[Option]) -> list[Option]:
    """Of releases that ask the same of the others, only the most wanted can be chosen."""
    first: dict[Stack, Option] = {}
    for option in options:
        first.setdefault(option.stack, option)
    return list(first.values())


def _together(lists: Sequence[list[Option]], so_far: Stack | None = None) -> list[Option] | None:
    """One from each list, the earliest that agree. Every option in the lists agrees with `so_far`."""
    if not lists:
        return []
    for option in _distinct(lists[0]):
        stack = so_far.join(option.stack) if so_far else option.stack
        rest = [[other for other in options if not stack.clash(other.stack)] for options in lists[1:]]
        found = _together(rest, stack) if all(rest) else None
        if found is not None:
            return [option, *found]
    return None


def _disagreement(ours: Option, theirs: Option) -> str | None:
    subject = ours.stack.clash(theirs.stack)
    if subject is None:
        return None
    return (
        f"{ours.candidate.title if subject == 'cuda' else ours.candidate.label} needs {ours.stack.describe(subject)}, "
        f"and {theirs.candidate.title} needs {theirs.stack.describe(subject)}"
    )


def _limits(shortlist: Shortlist, chosen: Option, everyone: list[Option]) -> Iterator[str]:
    """Why the next release up, and the chosen release's usual build were passed over."""
    best, version = shortlist.options[0], numbers(chosen.candidate.version)
    newer = [each for each in shortlist.rejected if numbers(each[0].version) > numbers(best.candidate.version)]
    usual = [
        (candidate, obstacle)
        for candidate, obstacle in shortlist.rejected
        if numbers(candidate.version) == version and not candidate.build.index_url
    ]
    for _, obstacle in (*newer[-1:], *usual[:1]):
        yield obstacle.why + "."
    later = [each for each in shortlist.options if numbers(each.candidate.version) > version]
    next_up = [each for each in later if each.stack.cudas & chosen.stack.cudas][-1:]
    for passed in (best, *next_up) if best.candidate != chosen.candidate else ():
        clashes = (_disagreement(passed, other) for other in everyone if other is not chosen)
        yield next(filter(None, clashes), f"{passed.candidate.label} does not go with the others together") + "."


def _collision(sieve: Sieve, shortlists: list[Shortlist]) -> NoPins:
    pairs = itertools.combinations(shortlists, 2)
    pair = next((pair for pair in pairs if _together([each.options for each in pair]) is None), None)
    if pair:
        ours, theirs = pair
        closest = min(
            itertools.product(ours.options, theirs.options), key=lambda two: not two[0].stack.cudas & two[1].stack.cudas
        )
        second, why = theirs.demand.text, _disagreement(*closest)
    else:
        ours = shortlists[-1]
        second, why = " with ".join(each.demand.text for each in shortlists[:-1]), "Any two fit, but not all together"
    return NoPins(ours.demand.text, second, str(why), _way_out(sieve, shortlists))


def _way_out(sieve: Sieve, shortlists: list[Shortlist]) -> str:
    """Frees one framework's version at a time, the last in precedence first."""
    for freed in reversed(shortlists):
        demand = freed.demand
        options = sieve.fitting(candidates(sieve.table, demand.name, demand.origin, sieve.machine))
        found = _together([options, *(each.options for each in shortlists if each is not freed)])
        if found:
            other = found[0].candidate
            return f"The nearest way out is {other.label}: ask for {demand.asking_for(other.version)}."
    titles = " and ".join(LISTED_FRAMEWORKS[each.demand.name] for each in shortlists)
    return f"No one change of version reconciles them here: give {titles} separate environments."
