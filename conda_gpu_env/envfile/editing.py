"""Changing a file's lines where they stand, so that every other byte stays as it was.

YAML has two styles of list. A flow list is in brackets, and a block list has a dash before each entry.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ..cures import Installer
from ..rules.requirement import Location, Requirement
from ..text.documents import LINE_END, Document
from .model import EnvFile
from .yaml_quoting import yaml_scalar

if TYPE_CHECKING:
    from .yaml_tree import Node

_ANCHORS_AND_TAGS = re.compile(r"(?:[&!]\S*\s+)+")
_DASH_AND_SPACES = re.compile(r"-(?: +(?=\S)|(?=\s))")

# The start and end offsets of some old text, and the new text that replaces it.
Splice = tuple[int, int, str]


def can_write(contents: EnvFile, installer: Installer, text: str, old: Requirement | None) -> bool:
    """Whether `edited` can put this text in the place of the old line, or add it if there is no old line."""
    document = contents.document
    if contents.locked is not None:
        return False
    if contents.layout is not None:
        from .projects.editing import can_write_in_manifest

        return can_write_in_manifest(contents, installer, text, old)
    if contents.hashed and installer == "pip":
        return False  # the new line would need a hash
    if contents.dependencies is None:  # the file is not YAML, and so has lines for one installer only
        needs_addresses = "@EXPLICIT" in document.text
        if installer != contents.installer or needs_addresses:
            return False
    if old is None or old.place is None:
        return True  # the line is a new one
    if old.place.path != document.path:
        return False  # the line is in an included file
    comments_out = not text
    return not comments_out or bool(comment_mark(document.text, old.place))


def edited(contents: EnvFile, replaced: Mapping[Location, str], conda: Sequence[str], pip: Sequence[str]) -> str:
    """The file's text, with some entries replaced, and new ones added for conda and for pip.

    An entry whose replacement is empty becomes a comment.
    """
    if contents.layout is not None:
        from .projects.editing import edited_manifest

        return edited_manifest(contents, replaced, conda, pip)
    document = contents.document
    splices = []
    rewritten = {}
    for location, new in replaced.items():
        if new:
            rewritten[location] = new
        elif mark := comment_mark(document.text, location):
            splices.append(mark)

    if contents.dependencies is None:
        splices += [(location.start, location.end, new) for location, new in rewritten.items()]
        splices.append(_lines_after(document, len(document.text.rstrip()), [*conda, *pip]))
        return _spliced(document.text, splices)

    splices += _rewritten_scalars(document.text, contents.dependencies, rewritten)
    if conda:
        splices.append(_new_entries(document, contents.dependencies, conda))
    if pip and contents.pip_list:
        splices.append(_new_entries(document, contents.pip_list, pip))
    elif pip:
        splices.append(_new_pip_list(document, contents.dependencies, pip))
    return _spliced(document.text, splices)


def comment_mark(text: str, place: Location) -> Splice | None:
    """The splice that turns an entry into a comment. It is None unless the entry has one whole line and no anchor."""
    before = _line_before(text, place.start)
    source = text[place.start : place.end]
    after = text[place.end : _line_end(text, place.end)].strip()
    starts_its_line = before.strip() in ("", "-")
    ends_its_line = not after or after.startswith("#")
    if not starts_its_line or not ends_its_line or LINE_END.search(source) or source.startswith("&"):
        return None
    return _insertion(place.start - len(before.lstrip()), "# ")


def _spliced(text: str, splices: list[Splice]) -> str:
    """The text with the splices applied. Of two insertions at one offset, the one that is listed first comes first."""
    by_start = sorted(splices, key=lambda splice: splice[0])
    for start, end, new in reversed(by_start):  # Working from the end keeps the earlier offsets right.
        text = text[:start] + new + text[end:]
    return text


def _insertion(offset: int, new: str) -> Splice:
    return offset, offset, new


def _lines_after(document: Document, offset: int, lines: Sequence[str]) -> Splice:
    """The splice that adds lines below the line that holds this offset."""
    return _insertion(_line_end(document.text, offset), "".join(document.newline + line for line in lines))


def _line_end(text: str, offset: int) -> int:
    """The offset at which the line that holds this offset ends."""
    found = LINE_END.search(text, offset)
    return found.start() if found else len(text)


def _line_before(text: str, offset: int) -> str:
    """The part of the line that comes before this offset."""
    line_start = max(text.rfind("\n", 0, offset), text.rfind("\r", 0, offset)) + 1
    return text[line_start:offset]


def _scalars(node: Node, *, in_flow: bool = False) -> Iterator[tuple[Node, bool]]:
    """Each scalar at any depth under the node, and whether it stands between brackets."""
    in_flow = in_flow or node.style == "flow"
    for item in node.items:
        if item.kind == "scalar":
            yield item, in_flow
        yield from _scalars(item, in_flow=in_flow)


def _quoted(text: str, style: str, *, in_flow: bool) -> str:
    """The text as a YAML scalar, in the quotes that `style` names if it names any."""
    if style == "'":
        return "'" + text.replace("'", "''") + "'"
    if style == '"':
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return yaml_scalar(text, in_flow=in_flow)


def _rewritten_scalars(text: str, dependencies: Node, rewritten: Mapping[Location, str]) -> Iterator[Splice]:
    """The splices that give YAML entries new values. Each keeps its kind of quotes, its anchor and its tag."""
    by_offset = {node.start: (node, in_flow) for node, in_flow in _scalars(dependencies)}
    for location, new in rewritten.items():
        node, in_flow = by_offset[location.start]
        source = text[node.start : node.end]
        kept = _ANCHORS_AND_TAGS.match(source)
        start = node.start + kept.end() if kept else node.start
        end = node.start + len(source.rstrip())
        yield start, end, _quoted(new, node.style, in_flow=in_flow)


def _new_entries(document: Document, entries: Node, lines: Sequence[str]) -> Splice:
    """The splice that adds entries after a list's last package, or at its start if it has none.

    They are quoted as the packages are, if those are all quoted alike.
    """
    text = document.text
    # An alias has the position of its anchor, which may come before the list.
    packages = [item for item in entries.items if item.kind == "scalar" and item.value and item.start >= entries.start]
    styles = {item.style for item in packages}
    style = styles.pop() if len(styles) == 1 else ""

    if entries.style == "flow":
        values = [_quoted(line, style, in_flow=True) for line in lines]
        if packages:
            return _insertion(packages[-1].end, "".join(f", {value}" for value in values))
        return _insertion(text.index("[", entries.start) + 1, "".join(f"{value}, " for value in values))

    dash = _dash(text, entries)
    new_lines = [dash + _quoted(line, style, in_flow=False) for line in lines]
    if packages:
        return _lines_after(document, len(text[: packages[-1].end].rstrip()), new_lines)
    first_dash = text.index("-", entries.start)
    line_start = first_dash - len(_line_before(text, first_dash))
    return _insertion(line_start, "".join(line + document.newline for line in new_lines))


def _new_pip_list(document: Document, dependencies: Node, lines: Sequence[str]) -> Splice:
    """The splice that adds a `pip:` list with these entries at the end of the dependencies."""
    if dependencies.style == "flow":
        values = ", ".join(yaml_scalar(line, in_flow=True) for line in lines)
        return _insertion(dependencies.items[-1].end, f", {{pip: [{values}]}}")
    dash = _dash(document.text, dependencies)
    # The new list is indented from its key as far as the outer list is from the margin.
    outer_indent = len(dash) - len(dash.lstrip())
    indent = " " * (len(dash) + outer_indent)
    new_lines = [f"{dash}pip:", *(f"{indent}- {yaml_scalar(line)}" for line in lines)]
    last_end = max(node.end for node, _ in _scalars(dependencies))
    return _lines_after(document, last_end, new_lines)


def _dash(text: str, entries: Node) -> str:
    """What starts an entry of this block list: its indentation, the dash and the spaces after it."""
    found = _DASH_AND_SPACES.search(text, entries.start)
    assert found is not None
    return " " * len(_line_before(text, found.start())) + found[0].ljust(2)
