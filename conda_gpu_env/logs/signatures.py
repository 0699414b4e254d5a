"""The catalogue of known messages, read from data/logs/*.ini. docs/explain.md describes the format."""

from __future__ import annotations

import configparser
import functools
import re
import string
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, cast

from ..findings import Severity

_FOLDER = Path(__file__).parent.parent / "data" / "logs"
_LOWER_CASE = bytes(range(256)).lower()
_NOT_ALPHANUMERIC = bytes(set(range(256)) - set((string.ascii_letters + string.digits).encode()))
_PLACEHOLDER = re.compile(r"(<[a-z_]+>|\.\.\.)")
_GAP = rb".{0,160}?"
_NUMBER = rb"\d{1,12}"
_FIELDS = {"architectures": rb"(?:(?:sm|compute)\d{2,3}[af]?){1,40}", "word": rb"[a-z0-9]{1,40}?"}
LIBRARY_FIELDS = ("library", "soname")


def squeeze(text: bytes) -> bytes:
    """Only letters and digits, in lower case: wrapping, quoting, box drawing and punctuation then change nothing."""
    return text.translate(_LOWER_CASE, _NOT_ALPHANUMERIC)


class Signature(NamedTuple):
    name: str
    messages: tuple[str, ...]
    unless: tuple[str, ...]  # words that, soon after the message, show that it means something else
    unless_next: tuple[str, ...]  # words that do so only straight after it: "__cuda" is no "cuda-toolkit"
    libraries: tuple[str, ...]  # it also stands for a loader's failure to open one of these
    codes: tuple[str, ...]  # and for these CUDA error numbers
    causes: tuple[str, ...]  # finding ids, the likeliest first; a clue has none
    conditions: tuple[tuple[str, tuple[str, ...]], ...]  # a clue's name, and the causes in a log that shows it
    symptom: bool  # says little alone, so it gives way to a message that names one of its causes
    follows: tuple[str, ...]  # other findings that account for it; "*" is any fault
    severity: Severity | None
    says: str
    detail: str  # a sentence with {fields}, used when the message gave them all
    remedy: str
    sources: tuple[str, ...]
    unchecked: bool = False  # `check` has no test for this fault, and so `fix` has no cure


class Template(NamedTuple):
    signature: Signature
    anchor: bytes  # the longest run of fixed text, squeezed
    pattern: bytes  # compiled only once the anchor has been seen
    has_fields: bool


class Catalogue(NamedTuple):
    signatures: tuple[Signature, ...]
    templates: tuple[Template, ...]

    def for_library(self, name: str) -> Signature | None:
        squeezed = squeeze(name.encode())
        known = (signature for signature in self.signatures if signature.libraries)
        return next((each for each in known if re.fullmatch(_library_pattern(each.libraries), squeezed)), None)

    def for_code(self, code: str) -> Signature | None:
        return next((signature for signature in self.signatures if code in signature.codes), None)


@functools.cache
def load_catalogue() -> Catalogue:
    parser = configparser.ConfigParser(interpolation=None, delimiters=("=",), comment_prefixes=("#",))
    parser.read_string("\n".join(path.read_text(encoding="utf-8") for path in sorted(_FOLDER.glob("*.ini"))))
    signatures = tuple(_signature(name, dict(parser[name])) for name in parser.sections())
    libraries = tuple(library for signature in signatures for library in signature.libraries)
    fields = {
        **_FIELDS,
        "library": _library_pattern(libraries),
        # A message that opens with a field is found quickly only if the field opens with fixed text.
        "soname": b"lib" + _library_pattern(tuple(name[3:] for name in libraries if name.startswith("lib"))),
    }
    templates = (_template(signature, message, fields) for signature in signatures for message in signature.messages)
    return Catalogue(signatures, tuple(templates))


def _signature(name: str, entry: dict[str, str]) -> Signature:
    def lines(key: str) -> tuple[str, ...]:
        return tuple(filter(None, entry.pop(key, "").splitlines()))

    def words(key: str) -> tuple[str, ...]:
        return tuple(entry.pop(key, "").split())

    signature = Signature(
        name=name,
        messages=lines("match"),
        unless=lines("unless"),
        unless_next=words("unless-next"),
        libraries=words("libraries"),
        codes=words("codes"),
        causes=words("causes"),
        conditions=tuple((key[3:], words(key)) for key in list(entry) if key.startswith("if-")),
        symptom=entry.pop("symptom", "") == "yes",
        follows=words("follows"),
        severity=cast("Severity | None", entry.pop("severity", None)),
        says=" ".join(lines("says")),
        detail=" ".join(lines("detail")),
        remedy=" ".join(lines("remedy")),
        sources=lines("source"),
        unchecked=entry.pop("unchecked", "") == "yes",
    )
    if entry:
        raise ValueError(f"signature {name} has unknown keys: {', '.join(entry)}")
    return signature


def _library_pattern(names: tuple[str, ...]) -> bytes:
    """In a name, * stands for a few letters and # for a version, which may be absent."""
    wildcards = {"*": rb"[a-z]{0,32}?", "#": rb"\d{0,8}"}
    choices = (b"".join(wildcards.get(letter) or squeeze(letter.encode()) for letter in name) for name in names)
    return b"(?:" + b"|".join(choices) + b")"


def _template(signature: Signature, message: str, fields: Mapping[str, bytes]) -> Template:
    parts = _PLACEHOLDER.split(message)
    fixed = [squeeze(part.encode()) for part in parts[0::2]]
    pattern = fixed[0]
    for placeholder, text in zip(parts[1::2], fixed[1:]):
        name = placeholder[1:-1]
        pattern += _GAP if placeholder == "..." else b"(?P<%s>%s)" % (name.encode(), fields.get(name, _NUMBER))
        pattern += text
    for gap, exceptions in ((_GAP, signature.unless), (b"", signature.unless_next)):
        if exceptions:
            pattern += b"(?!%s(?:%s))" % (gap, b"|".join(squeeze(words.encode()) for words in exceptions))
    return Template(signature, max(fixed, key=len), pattern, bool(set(parts[1::2]) - {"...", "<word>", "<number>"}))
