"""A text file that can be written back in the encoding, and with the line ends, that it came in."""

from __future__ import annotations

import codecs
import contextlib
import os
import re
import sys
from typing import NamedTuple

from ..errors import GpuEnvError, InputError
from ..posix.files import replace_file

MAX_BYTES = 5_000_000
STANDARD_INPUT = "-"
LINE_END = re.compile(r"\r\n|\n|\r")

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


class Document(NamedTuple):
    path: str
    text: str
    encoding: str = "utf-8"
    mark: bytes = b""

    @property
    def newline(self) -> str:
        found = LINE_END.search(self.text)
        return found[0] if found else "\n"


def read_document(path: str) -> Document:
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else open(path, "rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(raw) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES // 1_000_000} MB, which no environment file is")
    return decode(path, raw)


def decode(path: str, raw: bytes) -> Document:
    mark, marked = next(((mark, encoding) for mark, encoding in _MARKS if raw.startswith(mark)), (b"", ""))
    unmarked = ["utf-16-be" if raw[0] == 0 else "utf-16-le"] if 0 in raw[:2] else ["utf-8", "cp1252", "latin-1"]
    for encoding in [marked] if marked else unmarked:
        with contextlib.suppress(UnicodeDecodeError):
            text = raw[len(mark) :].decode(encoding)
            if "\0" not in text:
                return Document(path, text, encoding, mark)
    raise InputError(
        f"{path} is not a text file" + (f": it starts as {marked} and goes on as something else" * bool(marked))
    )


def write_document(document: Document, text: str) -> None:
    """All or nothing, through a link, and never over what someone saved since it was read."""
    path = os.path.realpath(document.path)
    exists = os.path.exists(path)
    if exists and read_document(path).text != document.text:
        raise GpuEnvError(f"{document.path} changed after it was read, so it was left alone")
    if exists and not os.access(path, os.W_OK):
        raise GpuEnvError(f"{document.path} is read-only")
    if not exists:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        open(path, "xb").close()  # gives the new file the user's usual mode
    replace_file(path, document.mark + text.encode(document.encoding))
