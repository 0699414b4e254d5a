"""Takes away what terminals, launchers, JSON, notebooks, forums and mail put around a log's text."""

from __future__ import annotations

import binascii
import functools
import html
import re
from collections.abc import Iterable, Iterator

_LONGEST_TOKEN = 4096  # an escape, tag or line that is longer may be cut between two blocks
_LONGEST_CELL = 1024 * 1024

_NOTEBOOK = re.compile(rb'"cells"\s*:\s*\[|"nbformat"\s*:')
_SOURCE_KEY = re.compile(rb'"source"\s*:\s*(?=["\[])')
_SOURCE_TOKEN = re.compile(rb'\\.|["\[\]]', re.DOTALL)
_BETWEEN_STRINGS = re.compile(rb'",\s{0,40}"')

_QUOTED_PRINTABLE = re.compile(rb"=(?:3D|20|1B|09|0A|E2=)")
_WINDOWS_PATH = re.compile(rb""":\\(?<=\W[A-Z]:\\)[^\\nrtux"']""")
_BACKSLASHES = re.compile(rb"\\\\+")
_ESCAPED_BREAK = re.compile(rb"\\(?:r\\n|[nr])(?!v(?:cc|idia|rtc|vm|ml|cuda))")
_PLAIN_ESCAPES = {
    **dict.fromkeys((rb"\u001b", rb"\u001B", rb"\x1b", rb"\033"), b"\x1b"),
    **{b"\\" + mark: mark for mark in (b'"', b"'", b"/")},
    rb"\e[": b"\x1b[",
    rb"\t": b" ",
}
_ESCAPED_CODE = re.compile(rb"\\(?:u([0-9a-fA-F]{4})|x([0-9a-f]{2}))")

_ATTRIBUTES = rb"(?:\s[^<>]{0,2000})?/?>"
_BREAKING_TAG = re.compile(rb"<(?i:br|/(?:p|div|li|tr|pre|h[1-6]|blockquote))" + _ATTRIBUTES)
_TAG = re.compile(
    rb"</?(?i:span|font|div|code|pre|p|a|b|i|u|s|em|strong|mark|wbr|tt|kbd|samp|small|t[dhr]|table|tbody|[uo]l|li"
    rb"|h[1-6]|blockquote|html|head|body|meta|o:p|details|summary)" + _ATTRIBUTES
)
_ENTITY = re.compile(rb"&(?:amp;)?(#?\w{2,8};)")

_CONTROL_SEQUENCE = re.compile(
    rb"\x1b(?:\[[0-?]{0,64}[ -/]?[@-~]|[\]P_^][^\a\x1b\n]{0,2000}(?:\a|\x1b\\)|[()][0-9A-B])"
)
_VISIBLE_ESCAPES = (b"^[[", "␛[".encode(), "\ufffd[".encode(), "←[".encode())
_BARE_COLOUR = re.compile(rb"\[\d{1,2}(?:;\d{1,3}){0,8}m")

_CLOCK = rb"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?"
_LABEL = (
    rb"(?:\d{4}[-/]\d\d[-/]\d\d[T ])?" + _CLOCK + rb":?(?: std(?:out|err) [FP])?",
    rb"\[[\w .,:/+|=-]{1,48}\](?:<std(?:out|err)>)?:?(?=[ \[\n]|(?<=:))",  # [rank0]:, [1,0]<stderr>:, [12:00:01]
    rb"\(\w[\w .:-]{0,40}pid=[^)\n]{1,40}\)",  # Ray and vLLM workers
    rb"[a-z][\w.-]{0,40} {1,20}\|",  # docker compose
    rb"[A-Z][a-z]{2} [ \d]\d " + _CLOCK + rb" [\w.-]{1,64} [\w.\[\]-]{1,64}:",  # syslog
    rb"[IWEF]\d{4} " + _CLOCK + rb" +\d{1,16} [\w.]{1,64}:\d{1,6}\]",  # glog
    rb"(?:INFO|WARNING|ERROR) \d\d-\d\d " + _CLOCK,
    rb"(?:[Rr]ank|node|worker)[ -]?\d{1,5}:",
)
_PREFIX = re.compile(rb"\n(?:(?:" + b"|".join(_LABEL) + rb") ?){1,4}")
_BLANK_LINES = re.compile(rb"\n\n+")
_TASK_NUMBER = re.compile(rb"\n {0,4}\d{1,5}: ")  # srun --label

# IPython and Rich show numbered lines around the failing one, and with them the text of errors that weren't raised.
_NEARBY_SOURCE = re.compile(
    rb"""\n(?: |\xe2\x94\x82){2,9}\d{1,5} (?: |\xe2\x94\x82){1,80}(?:(?:raise )?[\w.]{1,40}(?:\(| = \(?))?[fr]?["'].*"""
)


def clean(blocks: Iterable[bytes]) -> Iterator[bytes]:
    for piece in _without_notebook_sources(_cut_between_tokens(blocks)):
        text = _without_colours(_without_html(_unescaped(_without_mail_encoding(piece))))
        yield _NEARBY_SOURCE.sub(b"", _without_prefixes(text))


def _cut_between_tokens(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Pieces that start with a line's break where there is one near, so that each can be cleaned alone."""
    rest = b"\n"
    for block in blocks:
        text = rest + block.replace(b"\0", b"")
        if b"\r" in text:
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        near_end = max(0, len(text) - _LONGEST_TOKEN)
        cuts = (text.rfind(boundary, near_end) for boundary in (b"\n", b"\\n", b"<", b" "))
        cut = next((position for position in cuts if position >= 0), len(text))
        if len(block) < _LONGEST_TOKEN and len(text) < 4 * _LONGEST_TOKEN:
            cut = 0
        yield text[:cut]
        rest = text[cut:]
    yield rest


def _without_notebook_sources(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """A notebook's code and prose may quote an error that never happened: only its outputs count."""
    head = next(filter(None, pieces), b"")
    if not (head.lstrip(b"\xef\xbb\xbf \t\n").startswith(b"{") and _NOTEBOOK.search(head)):
        yield head
        yield from pieces
        return
    outputs, unfinished = _split_sources(head)
    yield outputs
    for piece in pieces:
        outputs, unfinished = _split_sources(unfinished + piece)
        yield outputs
        if len(unfinished) > _LONGEST_CELL:
            unfinished = b""


def _split_sources(text: bytes) -> tuple[bytes, bytes]:
    """The text without its "source" values, and the start of one that runs past the end."""
    kept, position, unfinished = [], 0, b""
    while key := _SOURCE_KEY.search(text, position):
        kept.append(text[position : key.start()])
        end = _end_of_value(text, key.end())
        position = len(text) if end is None else end
        unfinished = text[key.start() :] if end is None else b""
    kept.append(text[position:])
    return _BETWEEN_STRINGS.sub(b"\n", b"\n".join(kept)), unfinished


def _end_of_value(text: bytes, start: int) -> int | None:
    in_list, in_string = text[start : start + 1] == b"[", False
    for token in _SOURCE_TOKEN.finditer(text, start):
        if token[0] == b'"':
            in_string = not in_string
        if not in_string and token[0] == (b"]" if in_list else b'"'):
            return token.end()
    return None


def _without_mail_encoding(text: bytes) -> bytes:
    return binascii.a2b_qp(text) if _QUOTED_PRINTABLE.search(text) and b"=\n" in text else text


def _unescaped(text: bytes) -> bytes:
    """JSON's and repr's escapes, applied once or twice."""
    if b"\\" not in text or _WINDOWS_PATH.search(text):
        return text
    text = _ESCAPED_BREAK.sub(b"\n", _BACKSLASHES.sub(rb"\\", text))
    for escape, character in _PLAIN_ESCAPES.items():
        if b"\\" not in text:
            return text
        text = text.replace(escape, character)
    return _ESCAPED_CODE.sub(_escaped_character, text)


def _escaped_character(escape: re.Match[bytes]) -> bytes:
    return chr(int(escape[1], 16)).encode(errors="ignore") if escape[1] else bytes([int(escape[2], 16)])


def _without_html(text: bytes) -> bytes:
    """Only known tags go: a traceback has <module> and <stdin>."""
    if b"<" in text:
        text = _TAG.sub(b"", _BREAKING_TAG.sub(b"\n", text))
    return _ENTITY.sub(lambda entity: _entity_text(entity[1]), text) if b"&" in text else text


@functools.lru_cache(maxsize=256)
def _entity_text(name: bytes) -> bytes:
    if name.lower() in (b"#27;", b"#x1b;"):  # html.unescape drops control characters
        return b"\x1b"
    return html.unescape(f"&{name.decode()}").replace("\xa0", " ").encode()


def _without_colours(text: bytes) -> bytes:
    if b"[" not in text and b"\x1b" not in text:
        return text
    for visible in _VISIBLE_ESCAPES:
        if visible[:1] in text:  # far quicker to rule out than the whole
            text = text.replace(visible, b"\x1b[")
    if b"\x1b" in text:
        text = _CONTROL_SEQUENCE.sub(b"", text)
    return _BARE_COLOUR.sub(b"", text)


def _without_prefixes(text: bytes) -> bytes:
    """A prefix would break a message that spans lines. A bare number counts only where most lines have one."""
    sample = text[:_LONGEST_TOKEN].rstrip()
    if len(_TASK_NUMBER.findall(sample)) > max(1, sample.count(b"\n") / 2):
        text = _TASK_NUMBER.sub(b"\n", text)
    return _PREFIX.sub(b"\n", _BLANK_LINES.sub(b"\n", text))
