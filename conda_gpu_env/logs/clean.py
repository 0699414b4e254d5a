"""Takes away what terminals, launchers, JSON, notebooks, forums and mail put around a log's text.

Every byte of a log passes through here. So, where they can, the steps first rule their work out with a cheap test,
and the patterns start with fixed text and limit their repeats.
"""

from __future__ import annotations

import binascii
import functools
import html
import re
from collections.abc import Iterable, Iterator

from .notebook import without_notebook_sources

_LONGEST_TOKEN = 4096  # An escape, a tag or a line that is longer than this may be cut between two pieces.
_CUTTING_POINTS = (b"\n", b"\\n", b"<", b" ")  # what a piece may start with, the best first

# Mail.
_QUOTED_PRINTABLE = re.compile(rb"=(?:3D|20|1B|09|0A|E2=)")  # its commonest codes, such as =3D for "="

# The escapes of JSON and of Python's repr.
# A path such as C:\Users, whose backslashes are no escapes. Looking behind for the drive lets the pattern start fixed.
_WINDOWS_PATH = re.compile(rb""":\\(?<=\W[A-Za-z]:\\)(?:[^\\nrtux"']|[a-z][\w -]{0,40}\\(?![\\nrtux"']))""")
_WINDOWS_PACKAGE = re.compile(rb"""-packages\\(?:[^\\nr"']|n(?:umpy|umba|vidia))""")
# The same path once it has been escaped. Its separators have more backslashes than the escapes around it.
_ESCAPED_SEPARATOR = re.compile(rb":(?<=\W[A-Za-z]:)(\\\\+)\w[\w -]{0,40}\1(?!\\)")
_KEPT_BACKSLASH = b"\0"  # Zero bytes were removed before, so one can stand in for a separator.
_BACKSLASHES = re.compile(rb"\\\\+")  # two or more, as in text that was escaped twice
_ESCAPED_BREAK = re.compile(rb"\\(?:r\\n|[nr])(?!v(?:cc|idia|rtc|vm|ml|cuda))")  # \n or \r, but not as in bin\nvcc
_PLAIN_ESCAPES = {
    rb"\u001b": b"\x1b",
    rb"\u001B": b"\x1b",
    rb"\x1b": b"\x1b",
    rb"\033": b"\x1b",
    rb"\"": b'"',
    rb"\'": b"'",
    rb"\/": b"/",
    rb"\e[": b"\x1b[",
    rb"\t": b" ",
}
_ESCAPED_CODE = re.compile(rb"\\(?:u(?P<character>[0-9a-fA-F]{4})|x(?P<byte>[0-9a-f]{2}))")  # \u2502 or \xe2

# HTML. Only known tags are removed, because a traceback has <module> and <stdin>.
_ATTRIBUTES = rb"(?:\s[^<>]{0,2000})?/?>"  # the rest of a tag, after its name
_BREAKING_TAG = re.compile(rb"<(?i:br|/(?:p|div|li|tr|pre|h[1-6]|blockquote))" + _ATTRIBUTES)  # It ends a line.
_TAG = re.compile(
    rb"</?(?i:span|font|div|code|pre|p|a|b|i|u|s|em|strong|mark|wbr|tt|kbd|samp|small|t[dhr]|table|tbody|[uo]l|li"
    rb"|h[1-6]|blockquote|html|head|body|meta|o:p|details|summary)" + _ATTRIBUTES
)
_ENTITY = re.compile(rb"&(?:amp;)?(?P<name>#?\w{2,8};)")  # &lt; or &#39;, or &amp;lt; if it was escaped twice

# Terminals.
_CONTROL_SEQUENCE = re.compile(
    rb"""
    \x1b (?:
        \[ [0-?]{0,64} [ -/]? [@-~]                    # a colour or a movement of the cursor, such as ESC[1;31m
      | [\]P_^] [^\a\x1b\n]{0,2000} (?:\a|\x1b\\)      # a string with its terminator, such as a window's title
      | [()] [0-9A-B]                                  # a choice of character set, such as ESC(B
    )
    """,
    re.VERBOSE,
)
# How ESC[ looks once it has been copied from a program that shows control characters.
_VISIBLE_ESCAPES = (b"^[[", "␛[".encode(), "\ufffd[".encode(), "←[".encode())
_BARE_COLOUR = re.compile(rb"\[\d{1,2}(?:;\d{1,3}){0,8}m")  # [1;31m, whose ESC was lost

# What launchers and loggers put before each line.
_CLOCK = rb"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?"  # 04:05:06, or 04:05:06.123+01:00
_LABEL = (
    rb"(?:\d{4}[-/]\d\d[-/]\d\d[T ])?" + _CLOCK + rb":?(?: std(?:out|err) [FP])?",  # a time, as in a container's log
    rb"\[(?!WinError|Errno)[\w .,:/+|=-]{1,48}\](?:<std(?:out|err)>)?:?(?=[ \[\n]|(?<=:))",  # [rank0]:, [12:00]
    rb"\(\w[\w .:-]{0,40}pid=[^)\n]{1,40}\)",  # Ray and vLLM: (RayTrainWorker pid=4242)
    rb"[a-z][\w.-]{0,40} {1,20}\|",  # Docker Compose: trainer-1  |
    rb"[A-Z][a-z]{2} [ \d]\d " + _CLOCK + rb" [\w.-]{1,64} [\w.\[\]-]{1,64}:",  # syslog: Feb  3 04:05:06 node7 sh[9]:
    rb"[IWEF]\d{4} " + _CLOCK + rb" +\d{1,16} [\w.]{1,64}:\d{1,6}\]",  # glog: W0203 04:05:06.12 911 dso_loader.cc:64]
    rb"(?:INFO|WARNING|ERROR) \d\d-\d\d " + _CLOCK,  # INFO 02-03 04:05:06
    rb"(?:[Rr]ank|node|worker)[ -]?\d{1,5}:",  # rank 3:
)
_PREFIX = re.compile(rb"\n(?:(?:" + b"|".join(_LABEL) + rb") ?){1,4}")  # up to four labels at a line's start
_BLANK_LINES = re.compile(rb"\n\n+")
_TASK_NUMBER = re.compile(rb"\n {0,4}\d{1,5}: ")  # " 12: ", from srun --label

# IPython and Rich show numbered lines around the failing one, and with them the text of errors that weren't raised.
_SPACE_OR_BAR = rb"(?:[ ]|\xe2\x94\x82)"  # The bar is │ in UTF-8.
_NEARBY_SOURCE = re.compile(
    rb"""
    \n %(space)s{2,9} \d{1,5} [ ] %(space)s{1,80}          # a line's number, with no arrow before it
    (?: (?:raise[ ])? [\w.]{1,40} (?: \( | [ ]=[ ]\(? ) )?   # perhaps "raise Error(", "warn(" or "message = "
    [fr]? ["'] .*                                          # a string, and the rest of the line
    """
    % {b"space": _SPACE_OR_BAR},
    re.VERBOSE,
)


def clean(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The log's own text, in consecutive pieces. The outermost wrapping is taken off first."""
    for piece in without_notebook_sources(_cut_between_tokens(blocks)):
        text = _without_mail_encoding(piece)
        text = _unescaped(text)
        text = _without_html(text)
        text = _without_colours(text)
        text = _without_prefixes(text)
        yield _NEARBY_SOURCE.sub(b"", text)


def _cut_between_tokens(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The text in pieces that can each be cleaned alone, with plain line breaks and no zero bytes."""
    rest = b"\n"  # The patterns know the start of a line by the break before it, so the first line needs one too.
    for block in blocks:
        text = rest + block.replace(b"\0", b"")
        if b"\r" in text:
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        # Small blocks are gathered, because the tests for a notebook or for prefixes need enough text to look at.
        is_small = len(block) < _LONGEST_TOKEN and len(text) < 4 * _LONGEST_TOKEN
        cut = 0 if is_small else _last_cutting_point(text)
        yield text[:cut]
        rest = text[cut:]
    yield rest


def _last_cutting_point(text: bytes) -> int:
    """The offset near the text's end at which a cut is least likely to split an escape, a tag or a line."""
    near_end = max(0, len(text) - _LONGEST_TOKEN)
    for mark in _CUTTING_POINTS:
        position = text.rfind(mark, near_end)
        if position >= 0:
            return position
    return len(text)


def _without_mail_encoding(text: bytes) -> bytes:
    """The text decoded from quoted-printable, if it has both that encoding's codes and its wrapped lines."""
    return binascii.a2b_qp(text) if _QUOTED_PRINTABLE.search(text) and b"=\n" in text else text


def _unescaped(text: bytes) -> bytes:
    """The text with the escapes of JSON or repr decoded, even if they were applied twice."""
    if b"\\" not in text or _WINDOWS_PATH.search(text) or _WINDOWS_PACKAGE.search(text):
        return text
    if separator := _ESCAPED_SEPARATOR.search(text):
        return _decoded(text.replace(separator[1], _KEPT_BACKSLASH)).replace(_KEPT_BACKSLASH, b"\\")
    return _decoded(text)


def _decoded(text: bytes) -> bytes:
    text = _BACKSLASHES.sub(rb"\\", text)
    text = _ESCAPED_BREAK.sub(b"\n", text)
    for escape, character in _PLAIN_ESCAPES.items():
        if b"\\" not in text:
            return text
        text = text.replace(escape, character)
    return _ESCAPED_CODE.sub(_escaped_character, text)


def _escaped_character(escape: re.Match[bytes]) -> bytes:
    if escape["character"]:
        return chr(int(escape["character"], 16)).encode(errors="ignore")
    return bytes([int(escape["byte"], 16)])


def _without_html(text: bytes) -> bytes:
    """The text with HTML's tags removed and its entities decoded."""
    if b"<" in text:
        text = _BREAKING_TAG.sub(b"\n", text)
        text = _TAG.sub(b"", text)
    if b"&" in text:
        text = _ENTITY.sub(lambda entity: _entity_text(entity["name"]), text)
    return text


@functools.lru_cache(maxsize=256)
def _entity_text(name: bytes) -> bytes:
    """The character for an entity such as "lt;". A non-breaking space becomes a plain one."""
    if name.lower() in (b"#27;", b"#x1b;"):  # This is ESC, which html.unescape would drop.
        return b"\x1b"
    return html.unescape(f"&{name.decode()}").replace("\xa0", " ").encode()


def _without_colours(text: bytes) -> bytes:
    """The text without a terminal's control sequences, in whatever form they were copied."""
    if b"[" not in text and b"\x1b" not in text:
        return text
    for visible in _VISIBLE_ESCAPES:
        if visible[:1] in text:  # A search for one byte is far quicker than one for several.
            text = text.replace(visible, b"\x1b[")
    if b"\x1b" in text:
        text = _CONTROL_SEQUENCE.sub(b"", text)
    return _BARE_COLOUR.sub(b"", text)


def _without_prefixes(text: bytes) -> bytes:
    """The text without blank lines and the labels before lines, which would break a message that spans lines."""
    # A bare number is taken for a label only if most lines have one.
    sample = text[:_LONGEST_TOKEN].rstrip()
    if len(_TASK_NUMBER.findall(sample)) > max(1, sample.count(b"\n") / 2):
        text = _TASK_NUMBER.sub(b"\n", text)
    text = _BLANK_LINES.sub(b"\n", text)
    return _PREFIX.sub(b"\n", text)
