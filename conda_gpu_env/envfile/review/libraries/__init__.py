"""Whether a file gives a build the CUDA libraries, the cuDNN and the ptxas that it needs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....rules.machine import Machine
from ....table import Table
from ..listing import FileFinding, Listing
from ..quirks import pytorch
from ..settled import Settled
from .context import BuildContext
from .cuda import missing_libraries
from .cudnn import wrong_cudnn
from .ptxas import missing_ptxas, old_ptxas


class LibraryReview:
    """Judges what one framework needs from NVIDIA. `everyone` is all the file's settled frameworks, `own` included."""

    def __init__(
        self, table: Table, listing: Listing, own: Settled, everyone: Sequence[Settled], machine: Machine
    ) -> None:
        self.context = BuildContext(table, listing, own, everyone, machine)

    def faults(self) -> Iterator[FileFinding]:
        """Yields the findings for CUDA's libraries, for cuDNN and for ptxas, in that order."""
        context = self.context
        if context.build.libraries == "bundled" or pytorch.channel_brings_libraries(context.own.use):
            return
        if missing := missing_libraries(context):
            yield missing
            adds_extra = context.build.libraries != "none" and any(edit.old in context.lines for edit in missing.edits)
            if adds_extra:
                return  # the extra brings cuDNN and ptxas too
        for rule in (wrong_cudnn, missing_ptxas, old_ptxas):
            if found := rule(context):
                yield found
