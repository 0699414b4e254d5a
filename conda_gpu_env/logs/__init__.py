"""Finds the cause of an error from its log. The text passes through these modules in turn:

decode.py   reads the file in blocks, as UTF-8
clean.py    takes away colours, escapes, HTML and the prefixes of lines
scan.py     finds the known messages, which signatures.py lists; each one that is found is a hit
rank.py     groups the hits into suspects, and puts the root cause first
reason.py   turns the suspects into findings, with the help of facts.py, advice.py and confirm.py
"""

from __future__ import annotations

from collections.abc import Iterable

from ..findings import Finding
from .clean import clean
from .decode import BLOCK_SIZE
from .reason import findings_from
from .scan import Hit, scan
from .signatures import load_catalogue


def find_hits(blocks: Iterable[bytes]) -> list[Hit]:
    """Every known message in a log, given as consecutive pieces of UTF-8."""
    return scan(clean(blocks), load_catalogue())


def diagnose_text(text: str) -> list[Finding]:
    """The findings that a program's output shows, root cause first; none if it holds no known message."""
    data = text.encode(errors="replace")
    blocks = (data[start : start + BLOCK_SIZE] for start in range(0, len(data), BLOCK_SIZE))
    return findings_from(find_hits(blocks))
