"""An error log -> findings: `decode` and `clean` give plain text, `scan` finds signatures, `reason` weighs them."""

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
    return findings_from(find_hits(data[start : start + BLOCK_SIZE] for start in range(0, len(data), BLOCK_SIZE)))
