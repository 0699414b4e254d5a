"""Reads failures by their shape, whatever an application puts around them and whatever the system's language.

Each kind of failure has a module. It reads a few facts, such as the file that failed and the package that owns it.
Its rules then choose the section of data/logs that gives the causes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..scan import Hit
from ..signatures import Catalogue, squeeze
from ..window import Window
from . import calling, compiling, complaints, importing, installing, loading, symbols
from .marks import Marks
from .passage import LONGEST_HALF_LINE, Passage
from .shape import Shape, Verdict

SHAPES = (
    loading.SHAPE,
    symbols.SHAPE,
    importing.SHAPE,
    calling.SHAPE,
    compiling.SHAPE,
    installing.SHAPE,
    complaints.SHAPE,
)
_MOST_HITS = 40  # for one signature; a framework may miss a dozen libraries


class FailureFinder:
    """Reads a log's windows, in their order, and gathers a hit for each different failure."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._signatures = {signature.name: signature for signature in catalogue.signatures}
        self._marks: dict[str, Marks] = {}
        for shape in SHAPES:
            self._marks.update({token: Marks.of_token(token) for token in shape.tokens})
            self._marks.update({phrase: Marks.of_phrase(phrase) for phrase in shape.phrases})
        self._hits: dict[str, list[Hit]] = {}
        self._words_that_give_way: dict[str, bytes] = {}  # by the line that holds them

    @property
    def anchors(self) -> list[bytes]:
        """The anchors of the shapes' phrases."""
        return [marks.anchor for marks in self._marks.values() if marks.anchor]

    def read(self, window: Window, anchors: set[bytes]) -> None:
        """Read the next window. `anchors` are those that it may hold."""
        offsets = {words: marks.new_in(window, anchors) for words, marks in self._marks.items()}
        for shape in SHAPES:
            marked = [offset for words in (*shape.tokens, *shape.phrases) for offset in offsets[words]]
            for offset in _one_for_each_line(window.text, sorted(marked)):
                self._read_passage(shape, Passage.at(window, offset))

    def hits(self, known: Sequence[Hit]) -> list[Hit]:
        """The failures that were found, without those that give way to one of the known messages."""
        known_lines = [squeeze(hit.line.encode()) for hit in known if hit.signature.causes]
        hits = []
        for same_signature in self._hits.values():
            for hit in same_signature:
                words = self._words_that_give_way.get(hit.line)
                if not words or not any(words in line for line in known_lines):
                    hits.append(hit)
        return hits

    def _read_passage(self, shape: Shape, passage: Passage) -> None:
        """Read the passage with its broken lines joined, and then as it stands if that gives nothing."""
        for reading in (passage.unbroken(), passage):
            verdicts = list(shape.read(reading)) if reading else []
            if reading and verdicts:
                for verdict in verdicts:
                    self._keep(self._hit(verdict, reading), verdict, shape)
                return

    def _hit(self, verdict: Verdict, passage: Passage) -> Hit:
        signature = self._signatures[verdict.signature]
        if verdict.is_mild:
            signature = signature._replace(severity="warning")
        fields = {name: value for name, value in verdict.fields.items() if value}
        return Hit(signature, passage.quote(verdict.match), {**passage.surroundings, **fields}, verdict.is_mild)

    def _keep(self, hit: Hit, verdict: Verdict, shape: Shape) -> None:
        """Keep the hit, unless an earlier one has all its facts. It replaces those that had only some of them."""
        earlier = self._hits.setdefault(hit.signature.name, [])
        comparable = [other for other in earlier if other.signature == hit.signature]
        if any(hit.fields.items() <= other.fields.items() for other in comparable):
            return
        for other in comparable:
            if other.fields.items() <= hit.fields.items():
                earlier.remove(other)
        if len(earlier) < _MOST_HITS:
            earlier.append(hit)
            if shape.gives_way:
                self._words_that_give_way[hit.line] = squeeze(verdict.match[0].encode())


def _one_for_each_line(text: bytes, offsets: Sequence[int]) -> Iterator[int]:
    """The sorted offsets, without those whose passage would have the same marked line as an earlier one's."""
    previous = None
    for offset in offsets:
        if previous is None or offset - previous > LONGEST_HALF_LINE // 2 or b"\n" in text[previous:offset]:
            previous = offset
            yield offset
