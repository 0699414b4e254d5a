"""The source archives that the solves of one command have met."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..installers.stand_ins import StandIn
from ..installers.uv_output import Locked
from .solution import SourceOnly

if TYPE_CHECKING:
    from ..installers.sdists import Source

# A larger archive is not read just to learn that it is pure, because hardly any is.
_MOST_BYTES_OF_PURE_SOURCE = 3_000_000


class Sources:
    """Reads each archive once, and keeps the stand-ins that hold for any Python for the later solves."""

    def __init__(self) -> None:
        self.deadline = 0.0
        self.lasting: dict[StandIn, SourceOnly] = {}
        self._read: dict[str, Source | None] = {}

    def read(self, release: Locked) -> Source | None:
        """What the release's archive shows, or None if it can't be read."""
        from ..installers.sdists import read_source

        if release.sdist not in self._read:
            self._read[release.sdist] = read_source(release.sdist, self.deadline)
        return self._read[release.sdist]

    def is_pure(self, release: Locked | None) -> bool:
        """Whether the release is a source with no code to compile."""
        if release is None or not release.sdist or release.sdist_size > _MOST_BYTES_OF_PURE_SOURCE:
            return False
        source = self.read(release)
        return source is not None and source.is_pure
