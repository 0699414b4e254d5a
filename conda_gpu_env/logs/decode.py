"""Reading a log from a file or a pipe, however it was saved, as blocks of UTF-8 of bounded size."""

from __future__ import annotations

import codecs
import itertools
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from ..errors import InputError
from ..text.encoding import SAMPLE_SIZE, Encoding, likely_encodings

BLOCK_SIZE = 256 * 1024
# Text has at most this share of control characters. Random bytes have 0.09. Colours and backspaces don't count.
_MOST_CONTROLS = 0.05
_CONTROLS_ALWAYS_ALLOWED = 3

_PICTURE = "a picture; copy the error as text"
# The first bytes of each binary format that people mistake for a log, with what to do about it.
_FORMATS = {
    b"\x1f\x8b": "compressed with gzip; pipe it through zcat",
    b"BZh91AY": "compressed with bzip2; pipe it through bzcat",
    b"\xfd7zXZ": "compressed with xz; pipe it through xzcat",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; pipe it through zstdcat",
    b"PK\x03\x04": "a zip archive or an office document; take the log out of it",
    b"%PDF-": "a PDF; copy the error as text",
    b"\x7fELF": "a program or library; run it, and pipe its output here",
    b"\x89PNG": _PICTURE,
    b"\xff\xd8\xff": _PICTURE,
    b"GIF89a": _PICTURE,
}
_CONTROLS = bytes(code for code in range(1, 0x20) if code not in b"\a\b\t\n\f\r\x1b")


def read_blocks(stream: BinaryIO, name: str) -> Iterator[bytes]:
    """The log in blocks of UTF-8. Binary input raises InputError, which calls the log by `name`.

    Invalid bytes pass through, because no signature holds one.
    """
    first = stream.read(BLOCK_SIZE)
    if not first:
        return
    encoding = likely_encodings(first)[0]
    _require_text(first, encoding, name)
    blocks: Iterable[bytes] = [first.removeprefix(encoding.mark)]
    # A terminal gives end-of-file only once, and a short read has used it up.
    has_ended = stream.isatty() and len(first) < BLOCK_SIZE
    if not has_ended:
        blocks = itertools.chain(blocks, iter(lambda: stream.read(BLOCK_SIZE), b""))
    if encoding.is_wide:
        yield from (text.encode() for text in codecs.iterdecode(blocks, encoding.name, "replace"))
    else:
        yield from blocks


def _require_text(first_block: bytes, encoding: Encoding, name: str) -> None:
    """Raise InputError if the input is binary."""
    for magic, description in _FORMATS.items():
        if first_block.startswith(magic):
            raise InputError(f"{name} is binary, not a text log: it is {description}")
    sample = first_block
    if encoding.is_wide:
        sample = encoding.decode(first_block[:SAMPLE_SIZE], "replace").encode()
    if _is_binary(sample):
        raise InputError(f"{name} is binary, not a text log")


def _is_binary(sample: bytes) -> bool:
    """Whether the sample has too many control characters to be text.

    Zero bytes beside text prove nothing, because a crash, NFS or log rotation leaves them in text.
    """
    content = sample.replace(b"\0", b"")
    if not content:
        return True
    controls = len(content) - len(content.translate(None, _CONTROLS))
    return controls > max(_CONTROLS_ALWAYS_ALLOWED, len(content) * _MOST_CONTROLS)
