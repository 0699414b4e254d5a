"""Writes to a terminal, in colour where that is wanted, and never passes on a secret or a control sequence."""

from __future__ import annotations

import os
import sys

from ..credentials import without_secrets

# The ANSI code of each style. The three severities are bold red, bold yellow and bold cyan, and "good" is green.
_COLOURS = {"error": "1;31", "warning": "1;33", "note": "1;36", "good": "32", "bold": "1", "faint": "2"}

_CONTROLS = (*range(0x20), *range(0x7F, 0xA0))
_BIDI_CONTROLS = (*range(0x202A, 0x202F), *range(0x2066, 0x206A))  # These reorder the text on the screen.
_SURROGATES = range(0xD800, 0xE000)  # These stand for bytes that were not valid text, and can't be encoded.
_ESCAPES = {code: f"\\x{code:02x}" for code in _CONTROLS if chr(code) not in "\n\t"}
_ESCAPES |= {code: f"\\u{code:04x}" for code in (*_BIDI_CONTROLS, *_SURROGATES)}


def plain(text: str) -> str:
    """The text with its secrets masked, and every control character but newline and tab spelt out."""
    return without_secrets(text).translate(_ESCAPES)


def styled(text: str, style: str) -> str:
    """The text made `plain`, in the style's colour if standard output is a terminal that wants colour."""
    wanted = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return f"\x1b[{_COLOURS[style]}m{plain(text)}\x1b[0m" if wanted else plain(text)


def say(text: str = "") -> None:
    """Print the text, made `plain`, on standard output."""
    print(plain(text), flush=True)


def warn(text: str) -> None:
    """Print the text, made `plain`, on standard error."""
    print(plain(text), file=sys.stderr, flush=True)
