"""A text file that can be written back in the encoding, and with the line ends, that it came in."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from ..errors import GpuEnvError, InputError
from ..posix.files import replace_file
from .encoding import exact_encoding, marked_encoding
from .sources import read_start

MAX_BYTES = 5_000_000
LINE_END = re.compile(r"\r\n|\n|\r")


class Document(NamedTuple):
    """A file's text, with the encoding and the byte order mark that it was saved with."""

    path: str
    text: str
    encoding: str = "utf-8"
    mark: bytes = b""

    @property
    def newline(self) -> str:
        """The line end that the text uses first, or a line feed if it has none."""
        found = LINE_END.search(self.text)
        return found[0] if found else "\n"


def read_document(path: str) -> Document:
    """Read a file, or standard input. Raises InputError if it can't be read, is too large, or is not text."""
    try:
        raw = read_start(path, MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(raw) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES // 1_000_000} MB, which no environment file is")
    return decode(path, raw)


def decode(path: str, raw: bytes) -> Document:
    """The document that these bytes hold. Raises InputError, which names `path`, if they are not text."""
    encoding = exact_encoding(raw)
    if encoding:
        return Document(path=path, text=encoding.decode(raw), encoding=encoding.name, mark=encoding.mark)
    marked = marked_encoding(raw)
    if marked:
        raise InputError(f"{path} is not a text file: it starts as {marked.name} and goes on as something else")
    raise InputError(f"{path} is not a text file")


def write_document(document: Document, text: str) -> None:
    """Replace the document's file with this text in one step, following a link.

    Raises GpuEnvError, and writes nothing, if the file is read-only or someone has saved it since it was read.
    """
    path = os.path.realpath(document.path)
    if not os.path.exists(path):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        open(path, "xb").close()  # This gives the new file the user's usual mode.
    elif read_document(path).text != document.text:
        raise GpuEnvError(f"{document.path} changed after it was read, so it was left alone")
    elif not os.access(path, os.W_OK):
        raise GpuEnvError(f"{document.path} is read-only")
    replace_file(path, document.mark + text.encode(document.encoding))
