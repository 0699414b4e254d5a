"""The verdict that ends a report: the result, then what was judged, what was not, and what was changed."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence

from ..coverage import Coverage, skipped_questions
from ..findings import Finding, error_ids
from ..target import Target
from .terminal import plain, styled
from .text import tally

_MOST_NAMES = 8
_NOTHING_JUDGED = "No package was judged, so this is no sign that anything works on the GPU."


def listed(items: Iterable[str]) -> str:
    """The distinct items as a phrase, such as "a, b and c". A long list ends in "and 5 more"."""
    names = list(dict.fromkeys(items))
    if len(names) > _MOST_NAMES:
        shown = names[: _MOST_NAMES - 1]
        names = [*shown, f"{len(names) - len(shown)} more"]
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def check_result(findings: Sequence[Finding], coverage: Coverage) -> str:
    """The sentence that sums up a check."""
    if any(finding.severity != "note" for finding in findings):
        return f"Found {tally(findings)}."
    if not coverage.judged:
        return _NOTHING_JUDGED
    return f"No fault was found {_in_what_was_judged(coverage)}."


def fix_result(errors_before: Sequence[str], findings: Sequence[Finding], coverage: Coverage, changed: bool) -> str:
    """The sentence that sums up a fix that ran to its end. "Repaired" means that an error was there, and is gone."""
    left = tally([finding for finding in findings if finding.severity != "note"])
    if error_ids(findings):
        if changed:
            return f"Applied, but NOT repaired: a second check finds {left}."
        return f"NOT repaired: fix could apply no cure, and leaves {left}."
    warnings = f" It leaves {left}." if left else ""
    if errors_before and changed:
        second_check = f"a second check finds no error {_in_what_was_judged(coverage)}"
        return f"Repaired {listed(errors_before)}: {second_check}.{warnings}"
    if not coverage.judged:
        return f"{_NOTHING_JUDGED}{warnings}"
    return f"There was no error to cure {_in_what_was_judged(coverage)}.{warnings}"


def _in_what_was_judged(coverage: Coverage) -> str:
    """The words that limit a result, so that a reader who stops at the first line does not take it for more."""
    if coverage.not_judged:
        return "in what was judged, but not every package was judged"
    return "in what was judged"


def question_of_running(coverage: Coverage, target: Target) -> list[str]:
    """The open question for an environment of which only the files were read."""
    if not coverage.judged:
        return []
    if sys.platform != "linux":
        return ["how it runs, because only files were read"]
    return [f"how it runs, because only files were read ({target.command('check --load')} runs it)"]


def print_verdict(result: str, findings: Sequence[Finding], coverage: Coverage, changes: Sequence[str] = ()) -> None:
    """Print the result, and what was judged, not judged and changed. `changes` names what this run changed."""
    print(styled(result, "bold"), flush=True)
    for line in _scope_lines(coverage.leaving_open(*skipped_questions(findings)), changes):
        print(plain(line), flush=True)


def _scope_lines(coverage: Coverage, changes: Sequence[str]) -> list[str]:
    """The lines "Judged", "Not judged" and "Changed"."""
    lines = [f"Judged: {listed(coverage.judged.values()) or 'no package'}."]
    if coverage.not_judged:
        packages = listed(coverage.not_judged.values())
        lines.append(f"Not judged: {packages}. A fault there would not show in this report.")
    lines += [f"Not judged: {question}." for question in coverage.open_questions]
    lines.append(f"Changed: {listed(changes) or 'nothing'}.")
    return lines
