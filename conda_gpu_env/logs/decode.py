"""A file or pipe, however it was saved -> UTF-8 in blocks of bounded size."""

from __future__ import annotations

import codecs
import itertools
from collections.abc import Iterator
from typing import BinaryIO

from ..errors import InputError
from ..text.encoding import SAMPLE_SIZE, likely_encodings

BLOCK_SIZE = 256 * 1024
_MOST_CONTROLS = 0.05  # random bytes have 0.09; colours and backspaces don't count

_PICTURE = "a picture; copy the error as text"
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
    """Invalid bytes pass through, for no signature holds one. Binary input raises InputError."""
    blocks = iter(lambda: stream.read(BLOCK_SIZE), b"")
    first = next(blocks, b"")
    if not first:
        return
    for magic, description in _FORMATS.items():
        if first.startswith(magic):
            raise InputError(f"{name} is binary, not a text log: it is {description}")
    encoding = likely_encodings(first)[0]
    sample = encoding.decode(first[:SAMPLE_SIZE], "replace").encode() if encoding.is_wide else first
    if _is_binary(sample):
        raise InputError(f"{name} is binary, not a text log")
    # A terminal gives end-of-file once, and a short read has used it up.
    whole = itertools.chain(
        [first.removeprefix(encoding.mark)], () if stream.isatty() and len(first) < BLOCK_SIZE else blocks
    )
    if encoding.is_wide:
        yield from (text.encode() for text in codecs.iterdecode(whole, encoding.name, "replace"))
    else:
        yield from whole


def _is_binary(sample: bytes) -> bool:
    """Zero bytes beside text prove nothing: a crash, NFS or log rotation leaves them in text."""
    content = sample.replace(b"\0", b"")
    if not content:
        return True
    controls = len(content) - len(content.translate(None, _CONTROLS))
    return controls > max(3, len(content) * _MOST_CONTROLS)
