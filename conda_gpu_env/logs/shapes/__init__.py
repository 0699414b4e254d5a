"""Reads failures by their shape, whatever an application puts around them and whatever the system's language.

Each kind of failure has a module. It reads a few facts, such as the file that failed and the package that owns it.
Its rules then choose the section of data/logs that gives the causes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..scan import Hit
from ..signatures import Catalogue, squeeze
from ..window import Window
from . import calling, compiling, complaints, importing, installing, loading, nvcc, statements, symbols
from .marks import Marks, closing_marks
from .passage import LONGEST_HALF_LINE, Passage
from .shape import Shape, Verdict

SHAPES = (
    loading.SHAPE,
    symbols.SHAPE,
    importing.SHAPE,
    calling.SHAPE,
    compiling.SHAPE,
    nvcc.SHAPE,
    installing.SHAPE,
    complaints.SHAPE,
    statements.SHAPE,
)
_MOST_HITS = 40  # for one signature; a framework may miss a dozen libraries


class _Failure(NamedTuple):
    """A hit, with the shape that read it and the squeezed words that it was read from."""

    hit: Hit
    shape: Shape
    words: bytes

    def is_among(self, hits: Sequence[Hit]) -> bool:
        """Whether one of these hits already gives causes for the same words."""
        return any(self.words in squeeze(hit.line.encode()) for hit in hits if hit.signature.causes)


class FailureFinder:
    """Reads a log's windows, in their order, and gathers a hit for each different failure."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._signatures = {signature.name: signature for signature in catalogue.signatures}
        self._marks: dict[str, Marks] = {}
        for shape in SHAPES:
            self._marks.update({token: Marks.of_token(token) for token in shape.tokens})
            self._marks.update({phrase: Marks.of_phrase(phrase) for phrase in shape.phrases})
        self._hits: dict[str, list[_Failure]] = {}

    @property
    def anchors(self) -> list[bytes]:
        """The anchors of the shapes' phrases."""
        return [marks.anchor for marks in self._marks.values() if marks.anchor]

    def read(self, window: Window, anchors: set[bytes]) -> None:
        """Read the next window. `anchors` are those that it may hold."""
        offsets = {words: marks.new_in(window, anchors) for words, marks in self._marks.items()}
        for shape in SHAPES:
            marked = [offset for words in (*shape.tokens, *shape.phrases) for offset in offsets[words]]
            if shape.closing_words and window.is_last:
                marked += closing_marks(window, shape.closing_words)
            for offset in _one_for_each_line(window.text, sorted(marked)):
                self._read_passage(shape, Passage.at(window, offset))

    def hits(self, known: Sequence[Hit]) -> list[Hit]:
        """The failures that were found, without those that give way to one of the known messages."""
        failures = [failure for same_signature in self._hits.values() for failure in same_signature]
        failures = [failure for failure in failures if not (failure.shape.gives_way and failure.is_among(known))]
        hits = [failure.hit for failure in failures if not failure.shape.is_last_resort]
        return hits + [each.hit for each in failures if each.shape.is_last_resort and not each.is_among(hits)]

    def _read_passage(self, shape: Shape, passage: Passage) -> None:
        """Read the passage with its broken lines joined, and then as it stands if that gives nothing."""
        for reading in (passage.unbroken(), passage):
            verdicts = list(shape.read(reading)) if reading else []
            if reading and verdicts:
                for verdict in verdicts:
                    words = squeeze(verdict.match[0].encode())
                    self._keep(_Failure(self._hit(verdict, reading, shape), shape, words))
                return

    def _hit(self, verdict: Verdict, passage: Passage, shape: Shape) -> Hit:
        signature = self._signatures[verdict.signature]
        if shape.is_last_resort:
            signature = signature._replace(symptom=True, follows=(*signature.follows, "*"))
        if verdict.is_mild:
            signature = signature._replace(severity="warning")
        fields = {name: value for name, value in verdict.fields.items() if value}
        return Hit(signature, passage.quote(verdict.match), {**passage.surroundings, **fields}, verdict.is_mild)

    def _keep(self, failure: _Failure) -> None:
        """Keep the failure, unless an earlier one has all its facts. It replaces those that had only some of them."""
        hit = failure.hit
        earlier = self._hits.setdefault(hit.signature.name, [])
        comparable = [other for other in earlier if other.hit.signature == hit.signature]
        if any(hit.fields.items() <= other.hit.fields.items() for other in comparable):
            return
        for other in comparable:
            if other.hit.fields.items() <= hit.fields.items():
                earlier.remove(other)
        if len(earlier) < _MOST_HITS:
            earlier.append(failure)


def _one_for_each_line(text: bytes, offsets: Sequence[int]) -> Iterator[int]:
    """The sorted offsets, without those whose passage would have the same marked line as an earlier one's."""
    previous = None
    for offset in offsets:
        if previous is None or offset - previous > LONGEST_HALF_LINE // 2 or b"\n" in text[previous:offset]:
            previous = offset
            yield offset
