"""The catalogue of known messages, read from data/logs/*.ini. docs/explain.md describes the format."""

from __future__ import annotations

import configparser
import functools
import re
import string
from pathlib import Path
from typing import NamedTuple, cast

from ..findings import Severity

_FOLDER = Path(__file__).parent.parent / "data" / "logs"
_LOWER_CASE = bytes(range(256)).lower()
_NOT_ALPHANUMERIC = bytes(set(range(256)) - set((string.ascii_letters + string.digits).encode()))
_PLACEHOLDER = re.compile(r"(<[a-z_]+>|\.\.\.)")  # <name> or ... in a wording
_UNREAD_PLACEHOLDERS = {"...", "<word>", "<number>"}  # These only skip text. Any other gives a value that is used.
LIBRARY_FIELDS = ("library",)  # the fields of a hit that name a library which did not load

# What the placeholders match. These patterns are applied to squeezed text, which has only letters and digits.
_GAP = rb".{0,160}?"  # for ...
_NUMBER = rb"\d{1,12}"  # for a <name> that has no pattern of its own; 12.4.1 is squeezed to 1241
_FIELDS = {
    "architectures": rb"(?:(?:sm|compute)\d{2,3}[af]?){1,40}",  # such as "sm_80 sm_90a compute_90"
    "word": rb"[a-z0-9]{1,40}?",
}
# In a library's name, * stands for a few letters, and # for a version, which may be absent.
_LIBRARY_WILDCARDS = {"*": rb"[a-z]{0,32}?", "#": rb"\d{0,8}"}


def squeeze(text: bytes) -> bytes:
    """The text's letters and digits alone, in lower case.

    Messages are compared in this form, so that wrapping, quoting, box drawing and punctuation change nothing.
    """
    return text.translate(_LOWER_CASE, _NOT_ALPHANUMERIC)


class Signature(NamedTuple):
    """One known failure and what it means: a section of one of the files.

    A hit reaches it through one of its wordings, or through a rule in shapes/ that names it.
    A signature with no causes is a clue. It is no fault itself, but it may choose among another signature's causes.
    """

    name: str
    messages: tuple[str, ...]  # its wordings, with placeholders
    unless: tuple[str, ...]  # words that, soon after the message, show that it means something else
    unless_next: tuple[str, ...]  # words that show this only if they come straight after the message
    libraries: tuple[str, ...]  # a failure to load one of these libraries also leads to this signature
    codes: tuple[str, ...]  # a message with one of these CUDA error numbers also leads to this signature
    causes: tuple[str, ...]  # finding ids, the likeliest first; a clue has none
    conditions: tuple[tuple[str, tuple[str, ...]], ...]  # a clue's name, and the causes in a log that shows it
    symptom: bool  # it says little alone, so it gives way to a message that names one of its causes
    follows: tuple[str, ...]  # other findings that account for it; "*" is any fault
    severity: Severity | None  # None for the usual severity of its cause
    says: str  # the finding's summary
    detail: str  # lines with {fields}, of which the first is used whose fields the hit has
    remedy: str  # empty if the one on the finding's page will do
    sources: tuple[str, ...]  # where the message was read
    unchecked: bool = False  # `check` has no test for this fault, and so `fix` has no cure
    only_in: str = ""  # the release, such as "torch==2.4.0", to which its likeliest cause is confined


class Template(NamedTuple):
    """One wording of a signature, prepared for the scan."""

    signature: Signature
    anchor: bytes  # the wording's longest run of fixed text, squeezed
    pattern: bytes  # a regular expression; compiling is slow, so it waits until the anchor has been seen
    has_fields: bool  # a match gives a value, such as a version


class Catalogue(NamedTuple):
    """All the signatures, and a template for each of their wordings."""

    signatures: tuple[Signature, ...]
    templates: tuple[Template, ...]

    def for_library(self, name: str) -> Signature | None:
        """The first signature that lists this library, or None."""
        squeezed = squeeze(name.encode())
        for signature in self.signatures:
            if signature.libraries and re.fullmatch(_library_pattern(signature.libraries), squeezed):
                return signature
        return None

    def for_code(self, code: str) -> Signature | None:
        """The signature that lists this CUDA error number, or None."""
        return next((signature for signature in self.signatures if code in signature.codes), None)


@functools.cache
def load_catalogue() -> Catalogue:
    """The catalogue, read from the data files."""
    parser = configparser.ConfigParser(interpolation=None, delimiters=("=",), comment_prefixes=("#",))
    parser.read_string("\n".join(path.read_text(encoding="utf-8") for path in sorted(_FOLDER.glob("*.ini"))))
    signatures = tuple(_signature(name, dict(parser[name])) for name in parser.sections())
    templates = []
    for signature in signatures:
        templates += [_template(signature, message) for message in signature.messages]
    return Catalogue(signatures, tuple(templates))


def _signature(name: str, entry: dict[str, str]) -> Signature:
    """The signature in one section. Each key is removed from `entry` as it is read, so any that remain are unknown."""

    def lines(key: str) -> tuple[str, ...]:
        return tuple(line for line in entry.pop(key, "").splitlines() if line)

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
        conditions=tuple((key.removeprefix("if-"), words(key)) for key in list(entry) if key.startswith("if-")),
        symptom=entry.pop("symptom", "") == "yes",
        follows=words("follows"),
        severity=cast("Severity | None", entry.pop("severity", None)),
        says=" ".join(lines("says")),
        detail="\n".join(lines("detail")),
        remedy=" ".join(lines("remedy")),
        sources=lines("source"),
        unchecked=entry.pop("unchecked", "") == "yes",
        only_in=entry.pop("only-in", ""),
    )
    if entry:
        raise ValueError(f"signature {name} has unknown keys: {', '.join(entry)}")
    return signature


@functools.cache
def _library_pattern(names: tuple[str, ...]) -> bytes:
    """A pattern that matches any of these names of libraries in squeezed text."""
    choices = []
    for name in names:
        parts = [_LIBRARY_WILDCARDS.get(character) or squeeze(character.encode()) for character in name]
        choices.append(b"".join(parts))
    return b"(?:" + b"|".join(choices) + b")"


def _template(signature: Signature, message: str) -> Template:
    """The template for one of the signature's wordings."""
    # The split gives fixed text and placeholders by turns. It starts and ends with fixed text, which may be empty.
    parts = _PLACEHOLDER.split(message)
    fixed_texts = [squeeze(part.encode()) for part in parts[0::2]]
    placeholders = parts[1::2]
    pattern = fixed_texts[0]
    for placeholder, following_text in zip(placeholders, fixed_texts[1:]):
        pattern += _placeholder_pattern(placeholder) + following_text
    pattern += _not_followed_by(signature.unless, gap=_GAP)
    pattern += _not_followed_by(signature.unless_next, gap=b"")
    return Template(
        signature=signature,
        anchor=max(fixed_texts, key=len),
        pattern=pattern,
        has_fields=not _UNREAD_PLACEHOLDERS.issuperset(placeholders),
    )


def _placeholder_pattern(placeholder: str) -> bytes:
    """The pattern for "...", or a named group for "<name>"."""
    if placeholder == "...":
        return _GAP
    name = placeholder.strip("<>")
    return b"(?P<%s>%s)" % (name.encode(), _FIELDS.get(name, _NUMBER))


def _not_followed_by(phrases: tuple[str, ...], gap: bytes) -> bytes:
    """A pattern that fails if one of the phrases comes after the gap. With no phrases, it is empty."""
    if not phrases:
        return b""
    return b"(?!%s(?:%s))" % (gap, b"|".join(squeeze(phrase.encode()) for phrase in phrases))
