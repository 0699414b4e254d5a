"""Plans and reversals, as text and as JSON."""

from __future__ import annotations

import textwrap

from ..installers.access import without_login
from ..repair.plan import Plan
from ..repair.revert import Reversal
from ..repair.steps import Action
from .terminal import say, styled


def size_text(size: int) -> str:
    for unit, bytes_in_unit in (("GB", 10**9), ("MB", 10**6)):
        if size >= bytes_in_unit:
            return f"{size / bytes_in_unit:.1f} {unit}"
    return f"{-(-size // 1000)} kB"


def _download(action: Action) -> str:
    if action.change is None or action.change.new is None:
        return ""
    size = action.change.size
    return "  (size unknown)" if size is None else f"  ({size_text(size) if size else 'in the cache'})"


def print_plan(plan: Plan) -> None:
    say(f"Plan for {plan.inventory.prefix}:")
    for action in plan.actions:
        say(f"  {action.summary}{_download(action)}")
    sizes = [action.change.size for action in plan.actions if action.change]
    if any(sizes):
        known = size_text(sum(filter(None, sizes)))
        say(f"Download: more than {known}" if None in sizes else f"Download: {known}")
    for note in plan.notes:
        say(note)
    for action in filter(plan.moves_framework, plan.actions):
        print(styled(f"THIS CHANGES YOUR FRAMEWORK ({action.summary}). Test your own code afterwards.", "warning"))
    say()


def print_refusal(finding_id: str, reason: str) -> None:
    say(f"Can't cure {finding_id}:\n{textwrap.indent(reason, '  ')}\n")


def print_reversal(heading: str, reversal: Reversal) -> None:
    if reversal.since:
        print(styled("The environment has changed since that fix. These later changes are not undone:", "warning"))
        say("".join(f"  {change}\n" for change in reversal.since))
    summaries = [summary for entry in reversal.entries for summary in entry.summaries]
    if summaries:
        say(heading + "".join(f"\n  {summary}" for summary in summaries) + "\n")
    for entry, reason in reversal.kept:
        say(f"This must stay, because {reason}:" + "".join(f"\n  {summary}" for summary in entry.summaries) + "\n")


def plan_as_json(plan: Plan, status: str) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for action in plan.actions:
        rows.append({"action": action.kind, "summary": action.summary, "status": status})
        if action.path:
            rows[-1]["path"] = action.path
        if action.change:
            old, new, size, channel = action.change
            rows[-1] |= {
                "installer": action.change.package.installer,
                "name": action.change.package.name,
                "from": old.release if old else None,
                "to": new.release if new else None,
                "channel": without_login(channel) or None,
                "download_bytes": size,
                "moves_framework": plan.moves_framework(action),
            }
    return rows


def reversal_as_json(reversal: Reversal, status: str) -> list[dict[str, object]]:
    outcomes = [(entry, {"status": status}) for entry in reversal.entries]
    outcomes += [(entry, {"status": "kept", "reason": reason}) for entry, reason in reversal.kept]
    return [{"action": "revert", "summary": line, **outcome} for entry, outcome in outcomes for line in entry.summaries]
