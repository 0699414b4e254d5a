"""Tells which anchors, or fixed strings, a text may hold, at a cost that doesn't grow with their number.

Python's `re` would try each anchor at each position, and a `find` for each would read the text hundreds of times.
So the text is sampled instead. A gram is a run of eight bytes, and the sample holds the gram at every fourth offset:

    text     xxlibdevicenotfoundxx
    sample   xxlibdev
                 bdevicen
                     icenotfo
                         otfoundx

Wherever an anchor lies, one of its first four bytes is at a sampled offset. So the sample holds one of its four chains,
each of which is every fourth gram of the anchor. For "libdevicenotfound" above, that is "bdevicen" and "icenotfo".
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

_GRAM = 8  # the size of the integers that memoryview.cast("Q") gives
_STRIDE = 4
_SHORTEST_INDEXED = _GRAM + _STRIDE - 1  # A shorter anchor may lie where no sampled gram is wholly inside it.


class _Chain(NamedTuple):
    """Every fourth gram of an anchor, from one of its first four bytes. Each gram is held as an integer."""

    anchor: bytes
    grams: list[int]


class AnchorIndex:
    """An index of anchors by their grams."""

    def __init__(self, anchors: Iterable[bytes]) -> None:
        self._short: set[bytes] = set()  # These can't be ruled out by the sample.
        self._grams: set[int] = set()
        self._chains_by_last_gram: dict[int, list[_Chain]] = defaultdict(list)
        for anchor in anchors:
            if len(anchor) < _SHORTEST_INDEXED:
                self._short.add(anchor)
                continue
            starts = range(len(anchor) - _GRAM + 1)
            grams = [int.from_bytes(anchor[start : start + _GRAM], sys.byteorder) for start in starts]
            self._grams.update(grams)
            for first in range(_STRIDE):
                chain = _Chain(anchor, grams[first::_STRIDE])
                self._chains_by_last_gram[chain.grams[-1]].append(chain)

    def candidates(self, text: bytes) -> set[bytes]:
        """Every anchor that is in the text, and a few that aren't."""
        sampled = self._sample(text)
        found = set(self._short)
        for gram in sampled:
            for chain in self._chains_by_last_gram.get(gram, ()):
                if sampled.issuperset(chain.grams):
                    found.add(chain.anchor)
        return found

    def _sample(self, text: bytes) -> set[int]:
        """The grams at every fourth offset of the text that also belong to an anchor."""
        sampled: set[int] = set()
        # Viewing the text as an array of integers keeps the loop over it in C. Each view covers every eighth offset.
        for offset in range(0, _GRAM, _STRIDE):
            whole_grams = max(0, len(text) - offset) // _GRAM
            integers = memoryview(text)[offset : offset + whole_grams * _GRAM].cast("Q")
            sampled |= self._grams.intersection(integers)
        return sampled
