"""Each finding's page, from data/pages.ini: `explain ID` prints it, and docs/findings.md is made from it."""

from __future__ import annotations

import configparser
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple


class Page(NamedTuple):
    id: str
    title: str
    cause: str
    cure: str
    remedy: str  # the step to take by hand, for a finding that has no better one
    examples: tuple[str, ...]  # lines that a log shows, in full, so that a search for one finds the page
    command: str = ""  # the one of ours that can help: fix, check or pins


@functools.cache
def load_pages() -> Mapping[str, Page]:
    parser = configparser.ConfigParser(interpolation=None, delimiters=("=",), comment_prefixes=("#",))
    parser.read_string((Path(__file__).parent / "data" / "pages.ini").read_text(encoding="utf-8"))
    return {name: _page(name, parser[name]) for name in parser.sections()}


def _page(finding_id: str, entry: Mapping[str, str]) -> Page:
    title, cause, cure, remedy = (" ".join(entry[key].split()) for key in ("title", "cause", "cure", "remedy"))
    examples = tuple(filter(None, entry.get("examples", "").splitlines()))
    return Page(finding_id, title, cause, cure, remedy, examples, entry.get("command", ""))
