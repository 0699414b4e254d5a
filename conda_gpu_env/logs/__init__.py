"""Finds the cause of an error from its log. The text passes through these modules in turn:

decode.py    reads the file in blocks, as UTF-8
clean.py     takes away colours, escapes, HTML and the prefixes of lines
reading.py   hands each window of the text to four searches:
  shapes/      reads failures by their shape; each one that a rule decides is a hit
  scan.py      finds the messages that have no such shape, which signatures.py lists; each is a hit too
  pastes/      finds lists of packages and descriptions of a machine
  places.py    finds the environments that paths lead into
rank.py      groups the hits into suspects, and puts the root cause first
reason.py    turns the suspects into findings, with the help of facts.py, advice.py and remedies/

settle.py lets a paste choose among a message's causes. confirm.py and inspection.py do that for an environment.
"""

from __future__ import annotations

from collections.abc import Iterable

from ..findings import Finding
from .decode import BLOCK_SIZE
from .reading import read_log
from .reason import findings_in_text
from .scan import Hit


def find_hits(blocks: Iterable[bytes]) -> list[Hit]:
    """Every known message and every failure of a known shape in a log, given as consecutive pieces of UTF-8.

    Mild failures are left out. They must not take the place of the error of a step that is known to have failed.
    """
    return [hit for hit in read_log(blocks).hits if not hit.is_mild]


def diagnose_text(text: str) -> list[Finding]:
    """The findings that a program's output shows, root cause first; none if it holds no known failure."""
    data = text.encode(errors="replace")
    blocks = (data[start : start + BLOCK_SIZE] for start in range(0, len(data), BLOCK_SIZE))
    return findings_in_text(read_log(blocks))
