"""What pasting or merging leaves in a file. A parser stumbles over it only later, and blames something else."""

from __future__ import annotations

import re

from ..text.documents import LINE_END

# A pattern for the start of a line, and the words for it.
_MISTAKES = {
    r"```": "a Markdown fence; remove it and the one that closes it",
    r"<<<<<<< ": "a merge conflict that has not been resolved",
    r"""[^#"']*\xa0""": "a no-break space (U+00A0); type a plain space in its place",
}


def first_mistake(text: str, last_line: int) -> tuple[int, str] | None:
    """The number of the first line, up to this one, that has such a mistake, and the words for it."""
    for number, line in enumerate(LINE_END.split(text, maxsplit=last_line)[:last_line], 1):
        for pattern, mistake in _MISTAKES.items():
            if re.match(pattern, line):
                return number, mistake
    return None
