"""Joins a file to the review: the findings for the file, and its corrected text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..activation.frameworks import framework_owning
from ..cures import EditFile, InstallPackages
from ..errors import GpuEnvError
from ..findings import Finding
from ..rules.candidates import TORCH_INDEX
from ..rules.machine import Machine
from ..rules.requirement import Requirement
from ..rules.spelling import index_option
from ..table import Table
from .editing import can_write, edited
from .exact import exact_listing, judge_packages
from .reading import EnvFile, reread
from .review.listing import Edit, FileFinding, Listing
from .review.other_pythons import faults_on_other_pythons
from .review.recognition import uses_in
from .review.run import corrected, review
from .selections import Outcome, is_for_other_hosts, merged_findings


def listing_of(contents: EnvFile) -> Listing:
    """What the file asks for, in the form that the review takes."""
    indexes = [(url, replaces_pypi or contents.first_index_wins) for url, replaces_pypi in contents.indexes]
    indexes += [(url, True) for name, url in contents.sources.items() if framework_owning(name)]
    return Listing(
        requirements=tuple(contents.requirements),
        indexes=tuple(indexes),
        channels=tuple(channel.lower() for channel in contents.channels),
        has_conda=contents.installer == "conda",
        stated_python=contents.python,
        sees_driver=contents.system_cuda != "",
        takes_indexes=contents.hashed or can_make(contents, Edit("pip", index_option(TORCH_INDEX))),
    )


def can_make(contents: EnvFile, edit: Edit) -> bool:
    """Whether the edit can be made in this file."""
    return can_write(contents, edit.installer, edit.text, edit.old)


def findings_in(table: Table, contents: EnvFile, machine: Machine) -> list[Finding]:
    """The findings for a file. A finding has cures only if all its edits can be made in this file."""
    return merged_findings([outcome_of(table, each, machine) for each in contents.selections()]) + unread_notes(
        contents
    )


def outcome_of(table: Table, contents: EnvFile, machine: Machine) -> Outcome:
    """The findings for one of the ways in which a file can be installed."""
    if contents.locked is not None:
        listing = exact_listing(contents.locked)
        findings = [_for_lock_file(each) for each in judge_packages(table, contents.locked, machine).findings]
    else:
        listing = listing_of(contents).on(machine)
        findings = [with_cures(contents, found) for found in review(table, listing, machine)]
        reported = {finding.summary for finding in findings}
        findings += faults_on_other_pythons(table, listing_of(contents), machine, listing.assumed_python, reported)
    return Outcome(contents, findings, gpu_frameworks=[use.framework for use in uses_in(listing)])


def with_cures(contents: EnvFile, found: FileFinding) -> Finding:
    """The finding, with its edits as its cures if all of them can be made in this file."""
    if all(can_make(contents, edit) for edit in found.edits):
        return found.finding._replace(cures=tuple(EditFile(str(edit)) for edit in found.edits))
    return found.finding


def _for_lock_file(finding: Finding) -> Finding:
    """The finding with a remedy that lasts. The next sync would undo what was installed by hand."""
    specs = [spec for cure in finding.cures if isinstance(cure, InstallPackages) for spec in cure.specs]
    if not specs:
        return finding
    return finding._replace(remedy=f"Ask for {' '.join(specs)} in the project's manifest, and lock it again.", cures=())


def unread_notes(contents: EnvFile) -> list[Finding]:
    """The note for included files that are not here, if there are any."""
    if not contents.unread:
        return []
    summary = "An included file was not found, so its packages were not checked."
    return [Finding("check-skipped", "note", summary, evidence=tuple(contents.unread))]


def correct(table: Table, contents: EnvFile, machine: Machine) -> tuple[EnvFile, list[Edit]]:
    """The file as it should be, read back from its new text, and the edits that make it so. Nothing is written."""
    edits: list[Edit] = []
    outcomes = [outcome_of(table, each, machine) for each in contents.selections()] if contents.others else []
    for position in range(len(contents.selections())):
        if outcomes and is_for_other_hosts(outcomes[position], outcomes):
            continue
        selection, its_edits = _correct_selection(table, contents.selections()[position], machine)
        if not its_edits:
            continue
        result = reread(contents, selection.document.text) if position else selection
        if not _harms_other_selections(table, contents, result, position, machine):
            contents = result
            edits += its_edits
    return contents, edits


def _correct_selection(table: Table, contents: EnvFile, machine: Machine) -> tuple[EnvFile, list[Edit]]:
    if contents.locked is not None:
        return contents, []
    before = listing_of(contents)
    after = corrected(table, before, machine, lambda edit: can_make(contents, edit))
    return with_edits(contents, edits_between(before, after))


def _harms_other_selections(table: Table, before: EnvFile, after: EnvFile, edited_at: int, machine: Machine) -> bool:
    """Whether the edits for the selection at one position give another a finding that it did not have."""
    for position, (old, new) in enumerate(zip(before.selections(), after.selections())):
        if position != edited_at and _incurable(table, new, machine) - _ids(table, old, machine):
            return True
    return False


def _ids(table: Table, contents: EnvFile, machine: Machine) -> set[str]:
    return {finding.id for finding in outcome_of(table, contents, machine).findings}


def _incurable(table: Table, contents: EnvFile, machine: Machine) -> set[str]:
    return {finding.id for finding in outcome_of(table, contents, machine).findings if not finding.cures}


def with_edits(contents: EnvFile, edits: Sequence[Edit]) -> tuple[EnvFile, list[Edit]]:
    """The file read back after these edits, and the edits with any that they call for."""
    if not edits:
        return contents, []
    edits = list(edits)
    before = listing_of(contents)
    if _needs_pip_line(contents, before, edits):
        edits.append(Edit("conda", "pip"))
    result = reread(contents, _text_after(contents, edits))
    is_checked_by_its_editor = contents.layout is not None  # TOML spells a line in its own way.
    if not is_checked_by_its_editor and _texts(before.after(edits).requirements) - _texts(result.requirements):
        raise GpuEnvError(
            f"{contents.document.path} is laid out in a way that can't be edited safely; it was left alone"
        )
    return result, edits


def edits_between(before: Listing, after: Listing) -> list[Edit]:
    """The net edits of all the rounds: the changed lines, then the new lines, then the new indexes."""
    pairs = zip(before.requirements, after.requirements)
    new_lines = after.requirements[len(before.requirements) :]
    new_indexes = after.indexes[len(before.indexes) :]
    edits = [Edit(old.installer, new.text, old) for old, new in pairs if new.text != old.text]
    edits += [Edit(line.installer, line.text) for line in new_lines if line.text]
    edits += [Edit("pip", index_option(url)) for url, _ in new_indexes]
    return edits


def _needs_pip_line(env_file: EnvFile, listing: Listing, edits: list[Edit]) -> bool:
    """Whether the edits give an environment.yml its first pip list, and conda is not yet asked for pip itself."""
    if not env_file.dependencies or env_file.pip_list or listing.named("conda", "pip"):
        return False
    return any(edit.old is None and edit.installer == "pip" for edit in edits)


def _text_after(env_file: EnvFile, edits: list[Edit]) -> str:
    replaced = {edit.old.place: edit.text for edit in edits if edit.old and edit.old.place}
    added_for_conda = [edit.text for edit in edits if edit.old is None and edit.installer == "conda"]
    added_for_pip = [edit.text for edit in edits if edit.old is None and edit.installer == "pip"]
    return edited(env_file, replaced, added_for_conda, added_for_pip)


def _texts(requirements: Iterable[Requirement]) -> set[tuple[str, str]]:
    """The installer and the text of each line that is not commented out."""
    return {(line.installer, line.text) for line in requirements if line.text}
