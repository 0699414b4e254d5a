"""Plans and reversals, as text and as JSON."""

from __future__ import annotations

import difflib
import math
import textwrap
from collections.abc import Iterable

from ..installers.access import without_login
from ..repair.plan import Plan
from ..repair.project_files import FileEdit
from ..repair.revert import Reversal
from ..repair.steps import Action
from ..text.encoding import decode_leniently
from .terminal import say, styled

_LARGE_UNITS = {"GB": 10**9, "MB": 10**6}
_KILOBYTE = 1000
_DIFF_HEADER_LINES = 3  # These name the two files and the first hunk.


def size_text(size: int) -> str:
    """A number of bytes for a reader, such as "1.2 GB". Kilobytes are rounded up, so that no download shows as 0."""
    for unit, bytes_in_unit in _LARGE_UNITS.items():
        if size >= bytes_in_unit:
            return f"{size / bytes_in_unit:.1f} {unit}"
    return f"{math.ceil(size / _KILOBYTE)} kB"


def _download_remark(action: Action) -> str:
    """What follows an action's line to say how much it downloads. It is empty if the action installs nothing."""
    if action.change is None or action.change.new is None:
        return ""
    if action.change.size is None:
        return "  (size unknown)"
    if action.change.size == 0:
        return "  (in the cache)"
    return f"  ({size_text(action.change.size)})"


def print_plan(plan: Plan) -> None:
    """Print the plan's lines, the size of its download, and what the user should know before agreeing."""
    say(f"Plan for {plan.inventory.prefix}:")
    for action in plan.actions:
        say(f"  {action.summary}{_download_remark(action)}")
    for step in plan.steps:
        for edit in step.file_edits:
            if not edit.is_lock_file:
                _print_edit(edit)
    sizes = [action.change.size for action in plan.actions if action.change]
    known_bytes = sum(size for size in sizes if size is not None)
    if known_bytes:
        total = size_text(known_bytes)
        say(f"Download: more than {total}" if None in sizes else f"Download: {total}")
    for note in plan.notes:
        say(note)
    for action in plan.actions:
        if plan.moves_framework(action):
            print(styled(f"THIS CHANGES YOUR FRAMEWORK ({action.summary}). Test your own code afterwards.", "warning"))
    say()


def _print_edit(edit: FileEdit) -> None:
    """Print the lines of a manifest that change."""
    before, after = (decode_leniently(content).splitlines() for content in (edit.before, edit.after))
    say(f"In {edit.path}:")
    for line in list(difflib.unified_diff(before, after, lineterm="", n=1))[_DIFF_HEADER_LINES:]:
        say(f"  {line}" if not line.startswith("@@") else "  ...")


def print_refusal(finding_id: str, reason: str) -> None:
    """Print why a finding can't be cured."""
    say(f"Can't cure {finding_id}:\n{textwrap.indent(reason, '  ')}\n")


def print_reversal(heading: str, reversal: Reversal) -> None:
    """Print what others have changed since the fix, what would be taken back, and what must stay."""
    if reversal.since:
        print(styled("The environment has changed since that fix. These later changes are not undone:", "warning"))
        _print_list(reversal.since)
    if reversal.summaries:
        say(heading)
        _print_list(reversal.summaries)
    for entry, reason in reversal.kept:
        say(f"This must stay, because {reason}:")
        _print_list(entry.summaries)


def _print_list(lines: Iterable[str]) -> None:
    """Print the lines indented, and an empty line after them."""
    for line in lines:
        say(f"  {line}")
    say()


def plan_as_json(plan: Plan, status: str) -> list[dict[str, object]]:
    """The plan's entries for the JSON key `actions`."""
    return [_action_as_json(action, plan, status) for action in plan.actions]


def _action_as_json(action: Action, plan: Plan, status: str) -> dict[str, object]:
    row: dict[str, object] = {"action": action.kind, "summary": action.summary, "status": status}
    if action.path:
        row["path"] = action.path
    change = action.change
    if change:
        row |= {
            "installer": change.package.installer,
            "name": change.package.name,
            "from": change.old.release if change.old else None,
            "to": change.new.release if change.new else None,
            "channel": without_login(change.source) or None,
            "download_bytes": change.size,
            "moves_framework": plan.moves_framework(action),
        }
    return row


def reversal_as_json(reversal: Reversal, status: str) -> list[dict[str, object]]:
    """The reversal's entries for the JSON key `actions`. A step that must stay has the status "kept" instead."""
    rows: list[dict[str, object]] = []
    for summary in reversal.summaries:
        rows.append({"action": "revert", "summary": summary, "status": status})
    for entry, reason in reversal.kept:
        for summary in entry.summaries:
            rows.append({"action": "revert", "summary": summary, "status": "kept", "reason": reason})
    return rows
