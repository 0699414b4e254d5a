"""A text file that can be written back in the encoding, and with the line ends, that it came in."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from typing import NamedTuple

from ..errors import GpuEnvError, InputError
from ..posix.files import replace_file
from .encoding import exact_encoding, marked_encoding

MAX_BYTES = 5_000_000
STANDARD_INPUT = "-"
LINE_END = re.compile(r"\r\n|\n|\r")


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
    encoding = exact_encoding(raw)
    if encoding:
        return Document(path=path, text=encoding.decode(raw), encoding=encoding.name, mark=encoding.mark)
    marked = marked_encoding(raw)
    if marked:
        raise InputError(f"{path} is not a text file: it starts as {marked.name} and goes on as something else")
    raise InputError(f"{path} is not a text file")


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
