"""`check -f --solve` and `fix -f --solve` for a whole file, with all the ways in which it can be installed."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..coverage import Coverage
from ..envfile.correction import can_make, listing_of, outcome_of, unread_notes
from ..envfile.coverage import coverage_of_selection
from ..envfile.model import EnvFile
from ..envfile.reading import reread
from ..envfile.review.listing import Edit, FileFinding
from ..envfile.review.names import misnamed
from ..envfile.review.recognition import uses_in
from ..envfile.review.run import corrected
from ..envfile.review.safety import ASK_THE_SOLVER
from ..envfile.selections import Outcome, is_for_other_hosts, merged_coverage, merged_findings
from ..findings import Finding
from ..rules.machine import Machine
from ..rules.neighbours import STANDALONE
from .following import Draft, Following, NoEdit, proved
from .judging import Solved, edits_in_file, on_python, refused
from .moving import Moving
from .solution import Refusal
from .solver import Solver

_MOST_CURES = 10
_CURED = "The edits cure this. They were solved, and the solution was checked again."


class Report(NamedTuple):
    """The findings for a solved file, and what was judged to find them."""

    findings: list[Finding]
    coverage: Coverage


class Mended(NamedTuple):
    """The proved correction of a file. With no edits, `contents` is the file as it was."""

    contents: EnvFile
    edits: list[Edit]
    before: Report
    after: Report


class _Checked(NamedTuple):
    """The result for one selection. `solved` is None if it has no solution, or needs no solver."""

    outcome: Outcome
    coverage: Coverage
    solved: Solved | None = None
    is_refused: bool = False


def check_solved(solver: Solver, contents: EnvFile) -> Report:
    """Solve the file, and hold the result to the rules."""
    return _report(contents, _check_all(solver, contents))


def mend_solved(solver: Solver, contents: EnvFile) -> Mended:
    """Correct the file by edits that solve, and whose solution the rules pass. Nothing is written."""
    first = _check_all(solver, contents)
    checked = first
    edits: list[Edit] = []
    reasons: dict[str, str] = {}  # by a finding's summary, why it got no edit
    result = contents
    for position in range(len(first)):
        if is_for_other_hosts(checked[position].outcome, [each.outcome for each in checked]):
            continue
        draft = _mend(solver, checked[position], reasons)
        if draft is None:
            continue
        edited = reread(result, draft.solved.contents.document.text)
        again = _check_all(solver, edited) if result.others else [_checked(draft.solved)]
        if _harms(checked, again, position):
            summaries = [finding.summary for finding in checked[position].outcome.findings if finding.cures]
            reasons.update(dict.fromkeys(summaries, "No edit was made, because it would break another selection."))
        else:
            result, checked = edited, again
            edits += draft.edits
    after = _report(result, checked, reasons)
    left = {finding.summary for finding in after.findings}
    before = _report(contents, first, reasons)
    findings = [each if each.summary in left else each._replace(remedy=_CURED) for each in before.findings]
    return Mended(result, edits, before._replace(findings=findings), after)


def _check_all(solver: Solver, contents: EnvFile) -> list[_Checked]:
    """The result for each selection. One that adds only packages which bear on no framework shares the default's."""
    default = _check(solver, contents)
    checked = [default]
    for other in contents.others:
        added = {line.name for line in set(other.requirements) - set(contents.requirements)}
        is_same = (
            other.locked is None and other.sources == contents.sources and other.system_cuda == contents.system_cuda
        )
        if is_same and set(contents.requirements) <= set(other.requirements) and added <= STANDALONE:
            coverage = Coverage(judged={}, not_judged={name: name for name in sorted(added)})
            checked.append(_Checked(Outcome(other, findings=(), gpu_frameworks=()), coverage))
        else:
            checked.append(_check(solver, other))
    return checked


def _has_misnamed_line(contents: EnvFile, machine: Machine) -> bool:
    """Whether a pip line has conda's name for a framework. A solver may take a placeholder of that name."""
    listing = listing_of(contents).on(machine)
    return any(misnamed(listing, use) for use in uses_in(listing) if use.installer == "pip")


def _check(solver: Solver, contents: EnvFile) -> _Checked:
    table, machine = solver.table, solver.machine
    if contents.locked is not None or _has_misnamed_line(contents, machine):
        outcome = outcome_of(table, contents, machine)
        return _Checked(outcome, coverage_of_selection(contents, machine, outcome.findings, table))
    solution = solver.solve(contents)
    if isinstance(solution, Refusal):
        return _Checked(*refused(table, machine, contents, solution), is_refused=True)
    return _checked(Solved(table, machine, contents, solution))


def _checked(solved: Solved) -> _Checked:
    return _Checked(solved.outcome(), solved.coverage(), solved)


def _report(contents: EnvFile, checked: Sequence[_Checked], reasons: dict[str, str] | None = None) -> Report:
    findings = []
    for finding in merged_findings([each.outcome for each in checked]):
        if reasons and finding.summary in reasons:
            finding = finding._replace(remedy=reasons[finding.summary], cures=())
        findings.append(finding)
    return Report(findings + unread_notes(contents), merged_coverage(each.coverage for each in checked))


def _harms(before: Sequence[_Checked], after: Sequence[_Checked], edited_at: int) -> bool:
    """Whether the edits for one selection leave another with no solution, or with an error that they can't cure."""
    for position, (old, new) in enumerate(zip(before, after)):
        known = {finding.id for finding in old.outcome.findings}
        errors = {each.id for each in new.outcome.findings if each.severity == "error" and not each.cures}
        if position != edited_at and errors - known:
            return True
    return False


def _mend(solver: Solver, checked: _Checked, reasons: dict[str, str]) -> Draft | None:
    """The proved draft for one selection, or None if there is no edit. Adds to `reasons` why a finding got none."""
    contents = checked.outcome.contents
    if checked.solved:
        start = Draft(contents, listing_of(contents), [], checked.solved)
    elif checked.is_refused and (first := _first_draft_that_solves(solver, checked, reasons)):
        start = first
    else:
        return None
    drafts = _cure_in_turn(solver, start, reasons)
    # A cure can bring to light a fault that has none. The last draft without such a fault is kept.
    known = {each.finding.summary for each in start.solved.found}
    sound = next(draft for draft in reversed(drafts) if not _new_errors(draft, known))
    if sound is not drafts[-1]:
        why = f"No edit was made, because the cure would lead to another fault. {_new_errors(drafts[-1], known)[0]}"
        reasons.update({each.finding.summary: why for each in sound.solved.found if each.edits})
    return sound if sound.edits else None


def _cure_in_turn(solver: Solver, start: Draft, reasons: dict[str, str]) -> list[Draft]:
    """The first draft, and the draft after each cure that was proved. Adds to `reasons` why a finding got none."""
    drafts = [start]
    failed: dict[str, str] = {}
    for _ in range(_MOST_CURES):
        solved = drafts[-1].solved
        found = next((each for each in solved.found if each.edits and each.finding.summary not in failed), None)
        if found is None:
            break
        try:
            drafts.append(_cure(solver, drafts[-1], found))
        except NoEdit as reason:
            failed[found.finding.summary] = f"No edit was made. {reason}"
            if found.finding.severity == "error" and solved.move_for(found):
                break  # What the present build needs is not worth an edit.
    reasons.update(failed)
    return drafts


def _new_errors(draft: Draft, known: Collection[str]) -> list[str]:
    """The summaries of the draft's errors, without the known ones."""
    findings = [each.finding for each in draft.solved.found]
    return [finding.summary for finding in findings if finding.severity == "error" and finding.summary not in known]


def _first_draft_that_solves(solver: Solver, checked: _Checked, reasons: dict[str, str]) -> Draft | None:
    """For a file that has no solution, the draft with the edits that its own lines call for, if that one has."""
    contents = checked.outcome.contents
    before = listing_of(contents)._replace(stays_on_pypi=True)
    after = corrected(solver.table, before, solver.machine, lambda edit: can_make(contents, edit), is_proved=True)
    if after == before:
        return None
    try:
        return proved(solver, contents, after, "the edits")
    except NoEdit as reason:
        curable = [each for each in checked.outcome.findings if each.cures or each.remedy.endswith(ASK_THE_SOLVER)]
        reasons.update({finding.summary: f"No edit was made. {reason}" for finding in curable})
        return None


def _cure(solver: Solver, draft: Draft, found: FileFinding) -> Draft:
    """The draft in which one finding is cured. Raises NoEdit if no cure can be proved."""
    solved = draft.solved
    if wanted := solved.move_for(found):
        return Moving(solver, draft, wanted).run()
    edits = edits_in_file(on_python(draft.listing, solved.solution.python, solver.machine), found.edits)
    edits = [edit for edit in edits if not edit.old or edit.old.text != edit.text]
    if not edits:
        raise NoEdit("Another package pulls it in, and no line of the file can leave it out.")
    doing = " and ".join(edit.text for edit in edits if edit.text) or "that line left out"
    cured = Following(solver, draft, doing, goes_back=found.finding.id == "dependency-too-new").make(edits)
    if found.finding.summary in {each.finding.summary for each in cured.solved.found}:
        raise NoEdit(f"With {doing}, the solver's answer has the same fault.")
    return cured
