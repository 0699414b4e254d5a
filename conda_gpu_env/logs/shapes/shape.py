"""What every kind of failure provides: where to look for it, and how to read it there."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from .passage import Passage


class Verdict(NamedTuple):
    """What the rules made of one failure."""

    signature: str  # the name of the section in data/logs that gives its causes and its words
    match: re.Match[str]  # where the passage shows it
    fields: Mapping[str, str]  # its facts, such as the package and the file
    is_mild: bool = False  # It is at most a warning, because nothing shows that it is what stopped a GPU program.


class Shape(NamedTuple):
    """One kind of failure. Only the passages around its tokens and phrases are read."""

    read: Callable[[Passage], Iterable[Verdict]]
    # Each token costs a pass over the whole log, so there are few. They match as they are written.
    tokens: tuple[str, ...] = ()
    # Phrases cost nothing if they have eleven letters. Only their letters are compared.
    phrases: tuple[str, ...] = ()
    # A pattern for further words, in any case. It is too slow for a whole log, so it is sought only near the end.
    closing_words: str = ""
    gives_way: bool = False  # A signature knows better what the same words mean.
    is_last_resort: bool = False  # So does any other shape, and any other fault in the log accounts for this one.
