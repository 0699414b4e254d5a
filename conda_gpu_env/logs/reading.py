"""Reads a log once, for everything that is sought in it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ..table import load_table
from .clean import clean
from .pastes import Paste, PasteFinder
from .places import PrefixFinder
from .repeats import Repeats
from .scan import Hit, Scanner
from .shapes import FailureFinder
from .signatures import load_catalogue
from .window import windows


class Reading(NamedTuple):
    """All that was found in a log."""

    hits: list[Hit]
    paste: Paste = Paste()
    prefixes: tuple[str, ...] = ()  # the environments that its paths lead into, the likeliest first


def read_log(blocks: Iterable[bytes]) -> Reading:
    """What a log holds. It is given as consecutive pieces of UTF-8."""
    catalogue = load_catalogue()
    failures = FailureFinder(catalogue)
    pastes = PasteFinder(load_table())
    places = PrefixFinder()
    repeats = Repeats()
    scanner = Scanner(catalogue, other_anchors=(*failures.anchors, *pastes.anchors, places.anchor))
    for window in windows(clean(blocks)):
        anchors = scanner.read(window)
        if repeats.is_repeat(window):
            continue
        failures.read(window, anchors)
        pastes.read(window, anchors)
        places.read(window, anchors)
    hits = [*failures.hits(known=scanner.hits), *scanner.hits]
    return Reading(hits, paste=pastes.paste(), prefixes=tuple(places.prefixes))
