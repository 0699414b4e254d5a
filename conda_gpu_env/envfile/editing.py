"""Changing a file's lines where they stand, so that every other byte stays as it was."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ..rules.requirement import Location
from ..text.documents import LINE_END
from .reading import EnvFile
from .yaml_quoting import yaml_scalar

if TYPE_CHECKING:
    from .yaml_tree import Node

Splice = tuple[int, int, str]  # start, end, and what goes there


def edited(contents: EnvFile, replaced: Mapping[Location, str], conda: Sequence[str], pip: Sequence[str]) -> str:
    text = contents.document.text
    marks = (comment_mark(text, place) for place, new in replaced.items() if not new)
    splices = list(filter(None, marks))
    replaced = {place: new for place, new in replaced.items() if new}
    if contents.dependencies is None:
        splices += [(place.start, place.end, new) for place, new in replaced.items()]
        splices += _appended(contents, [*conda, *pip])
    else:
        splices += [*_rewritten(text, contents.dependencies, replaced), *_inserted(contents, conda, pip)]
    # From the end, so that offsets hold; of two insertions at one offset, the first stays first.
    for _, (start, end, new) in sorted(enumerate(splices), key=lambda each: (each[1][0], each[0]), reverse=True):
        text = text[:start] + new + text[end:]
    return text


def comment_mark(text: str, place: Location) -> Splice | None:
    """What turns an entry into a comment, if it has a line to itself and no anchor."""
    before, after = _line_before(text, place.start), text[place.end : _line_end(text, place.end)]
    source = text[place.start : place.end]
    if before.strip() not in ("", "-") or after.strip()[:1] not in ("", "#") or re.search(r"^&|[\r\n]", source):
        return None
    at = place.start - len(before.lstrip())
    return at, at, "# "


def _appended(contents: EnvFile, lines: Sequence[str]) -> list[Splice]:
    end = _line_end(contents.document.text, len(contents.document.text.rstrip()))
    return [(end, end, "".join(contents.document.newline + line for line in lines))]


def _line_end(text: str, offset: int) -> int:
    found = LINE_END.search(text, offset)
    return found.start() if found else len(text)


def _line_before(text: str, offset: int) -> str:
    return text[max(text.rfind("\n", 0, offset), text.rfind("\r", 0, offset)) + 1 : offset]


def _scalars(node: Node, in_flow: bool = False) -> Iterator[tuple[Node, bool]]:
    for item in node.items:
        if item.kind == "scalar":
            yield item, in_flow or node.style == "flow"
        yield from _scalars(item, in_flow or node.style == "flow")


def _quoted(new: str, style: str, in_flow: bool) -> str:
    if style == "'":
        return "'" + new.replace("'", "''") + "'"
    if style == '"':
        return '"' + new.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return yaml_scalar(new, in_flow)


def _rewritten(text: str, dependencies: Node, replaced: Mapping[Location, str]) -> Iterator[Splice]:
    nodes = {node.start: (node, in_flow) for node, in_flow in _scalars(dependencies)}
    for place, new in replaced.items():
        node, in_flow = nodes[place.start]
        source = text[node.start : node.end]
        properties = len(source) - len(re.sub(r"^(?:[&!]\S*\s+)+", "", source))  # an anchor or a tag stays
        yield node.start + properties, node.start + len(source.rstrip()), _quoted(new, node.style, in_flow)


def _inserted(contents: EnvFile, conda: Sequence[str], pip: Sequence[str]) -> Iterator[Splice]:
    dependencies = contents.dependencies
    assert dependencies is not None
    if conda:
        yield _new_entries(contents, dependencies, conda)
    if pip and contents.pip_list:
        yield _new_entries(contents, contents.pip_list, pip)
    elif pip and dependencies.style == "flow":
        end = dependencies.items[-1].end
        yield end, end, f", {{pip: [{', '.join(yaml_scalar(line, in_flow=True) for line in pip)}]}}"
    elif pip:
        text, newline = contents.document.text, contents.document.newline
        dash = _dash(text, dependencies)
        indent = len(dash) - len(dash.lstrip())
        lines = [f"{dash}pip:", *(" " * (len(dash) + indent) + f"- {yaml_scalar(line)}" for line in pip)]
        end = _line_end(text, max(node.end for node, _ in _scalars(dependencies)))
        yield end, end, "".join(newline + line for line in lines)


def _dash(text: str, entries: Node) -> str:
    """What starts an entry of this list: its indentation, the dash and the spaces after it."""
    found = re.compile(r"-(?: +(?=\S)|(?=\s))").search(text, entries.start)
    assert found is not None
    return " " * len(_line_before(text, found.start())) + found[0].ljust(2)


def _new_entries(contents: EnvFile, entries: Node, lines: Sequence[str]) -> Splice:
    """After the list's last package, in its manner of quoting if all are quoted alike."""
    text, newline = contents.document.text, contents.document.newline
    own = [item for item in entries.items if item.kind == "scalar" and item.value and item.start >= entries.start]
    styles = {item.style for item in own}
    style = styles.pop() if len(styles) == 1 else ""
    if entries.style == "flow":
        new = [_quoted(line, style, in_flow=True) for line in lines]
        at = own[-1].end if own else text.index("[", entries.start) + 1
        return at, at, "".join(f", {each}" if own else f"{each}, " for each in new)
    dash = _dash(text, entries)
    new = [dash + _quoted(line, style, in_flow=False) for line in lines]
    if own:
        at = _line_end(text, len(text[: own[-1].end].rstrip()))
        return at, at, "".join(newline + line for line in new)
    first = text.index("-", entries.start)
    at = first - len(_line_before(text, first))
    return at, at, "".join(line + newline for line in new)
