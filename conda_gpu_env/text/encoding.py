"""Which encoding a file was saved in. `check` reads the table through this module, so it imports little."""

from __future__ import annotations

import codecs
from typing import NamedTuple

SAMPLE_SIZE = 8192


class Encoding(NamedTuple):
    """A codec, with the byte order mark that stands before the text, if one does."""

    name: str
    mark: bytes = b""

    @property
    def is_wide(self) -> bool:
        """Whether even an ASCII character takes several bytes."""
        return self.name.startswith(("utf-16", "utf-32"))

    def decode(self, raw: bytes, errors: str = "strict") -> str:
        """The text after the mark."""
        return raw.removeprefix(self.mark).decode(self.name, errors)


# The mark of UTF-32-LE starts with that of UTF-16-LE, so it comes first.
_MARKED = (
    Encoding("utf-32-le", codecs.BOM_UTF32_LE),
    Encoding("utf-32-be", codecs.BOM_UTF32_BE),
    Encoding("utf-16-le", codecs.BOM_UTF16_LE),
    Encoding("utf-16-be", codecs.BOM_UTF16_BE),
    Encoding("utf-8", codecs.BOM_UTF8),
)
_UTF_8 = Encoding("utf-8")
_SINGLE_BYTE = (Encoding("cp1252"), Encoding("latin-1"))
# Latin text in UTF-16 has a zero in nearly every second byte, and hardly any between. These are shares of all bytes.
_MANY_ZEROS = 1 / 4
_FEW_ZEROS = 1 / 20
_LAST_LATIN_CHARACTER = "\xff"


def marked_encoding(raw: bytes) -> Encoding | None:
    """The encoding whose byte order mark the bytes start with."""
    for encoding in _MARKED:
        if raw.startswith(encoding.mark):
            return encoding
    return None


def likely_encodings(raw: bytes) -> list[Encoding]:
    """The encodings that a file with this start may be in, the likeliest first. There is at least one."""
    sample = raw[:SAMPLE_SIZE]
    marked = marked_encoding(sample)
    if marked and marked.is_wide:
        # Wide text has a zero byte in each space and line end. With none, the mark is probably a stray one.
        return [marked] if b"\0" in sample else [_UTF_8, marked]
    if marked:
        return [*_by_zero_bytes(sample), marked]
    return [*_by_zero_bytes(sample), _UTF_8, *_by_first_character(sample), *_SINGLE_BYTE]


def _by_zero_bytes(sample: bytes) -> list[Encoding]:
    """UTF-16, if the zero bytes fall as they do in it. PowerShell and iconv also write it without a mark."""
    even_zeros = sample[0::2].count(0)
    odd_zeros = sample[1::2].count(0)
    many = len(sample) * _MANY_ZEROS
    few = len(sample) * _FEW_ZEROS
    if odd_zeros > many and even_zeros < few:
        return [Encoding("utf-16-le")]
    if even_zeros > many and odd_zeros < few:
        return [Encoding("utf-16-be")]
    return []


def _by_first_character(sample: bytes) -> list[Encoding]:
    """The wide encoding, if there is one, in which the text would start with a Latin character."""
    if sample[0:2] == b"\0\0":
        return [Encoding("utf-32-be")]
    if sample[0:1] == b"\0":
        return [Encoding("utf-16-be")]
    if sample[1:4] == b"\0\0\0":
        return [Encoding("utf-32-le")]
    if sample[1:2] == b"\0":
        return [Encoding("utf-16-le")]
    return []


def exact_encoding(raw: bytes) -> Encoding | None:
    """The likeliest encoding in which every byte is text, or None if there is no such encoding."""
    for encoding in likely_encodings(raw):
        try:
            text = encoding.decode(raw)
        except UnicodeDecodeError:
            continue
        # PowerShell's >> appends UTF-16 to a file in UTF-8, whose own lines would then pass for Chinese.
        starts_otherwise = encoding.is_wide and not encoding.mark and text[0] > _LAST_LATIN_CHARACTER
        if "\0" not in text and not starts_otherwise:
            return encoding
    return None


def decode_leniently(raw: bytes) -> str:
    """The text, with U+FFFD for the bytes that are invalid. Use it where nothing will be written back."""
    encodings = likely_encodings(raw)
    for encoding in encodings:
        text = encoding.decode(raw, "replace")
        if "\0" not in text:
            return text
    return encodings[0].decode(raw, "replace")
