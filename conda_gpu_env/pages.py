"""Each finding's page, from data/pages.ini: `explain ID` prints it, and docs/findings.md is made from it."""

from __future__ import annotations

import configparser
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple


class Page(NamedTuple):
    """The explanation of one finding id."""

    id: str
    title: str
    cause: str
    cure: str
    remedy: str  # the step to take by hand, for a finding that has no better one
    examples: tuple[str, ...]  # lines that a log shows, in full, so that a search for one finds the page
    command: str = ""  # the gpu-env command that can help: fix, check or pins


@functools.cache
def load_pages() -> Mapping[str, Page]:
    """Every page, by its finding's id."""
    parser = configparser.ConfigParser(interpolation=None, delimiters=("=",), comment_prefixes=("#",))
    parser.read_string((Path(__file__).parent / "data" / "pages.ini").read_text(encoding="utf-8"))
    return {name: _page(name, parser[name]) for name in parser.sections()}


def _page(finding_id: str, entry: Mapping[str, str]) -> Page:
    def paragraph(key: str) -> str:
        return " ".join(entry[key].split())

    return Page(
        id=finding_id,
        title=paragraph("title"),
        cause=paragraph("cause"),
        cure=paragraph("cure"),
        remedy=paragraph("remedy"),
        examples=tuple(line for line in entry.get("examples", "").splitlines() if line),
        command=entry.get("command", ""),
    )
