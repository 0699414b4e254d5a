"""Joins a file to the review: the findings for the file, and its corrected text."""

from __future__ import annotations

from collections.abc import Iterable

from ..cures import EditFile
from ..errors import GpuEnvError
from ..findings import Finding
from ..rules.machine import Machine
from ..rules.requirement import Requirement
from ..rules.spelling import index_option
from ..table import Table
from .editing import comment_mark, edited
from .reading import EnvFile, read_env_file
from .review.listing import Edit, Listing
from .review.run import corrected, review


def listing_of(contents: EnvFile) -> Listing:
    """What the file asks for, in the form that the review takes."""
    return Listing(
        requirements=tuple(contents.requirements),
        indexes=tuple(contents.indexes),
        channels=tuple(contents.channels),
        has_conda=contents.installer == "conda",
    )


def can_make(contents: EnvFile, edit: Edit) -> bool:
    """Whether the edit can be made in this file."""
    document = contents.document
    if contents.hashed and edit.installer == "pip":
        return False  # the new line would need a hash
    if contents.dependencies is None:  # the file is not YAML, and so has lines for one installer only
        needs_addresses = "@EXPLICIT" in document.text
        if edit.installer != contents.installer or needs_addresses:
            return False
    if edit.old is None or edit.old.place is None:
        return True  # the line is a new one
    if edit.old.place.path != document.path:
        return False  # the line is in an included file
    comments_out = not edit.text
    return not comments_out or bool(comment_mark(document.text, edit.old.place))


def findings_in(table: Table, contents: EnvFile, machine: Machine) -> list[Finding]:
    """The findings for a file. A finding has cures only if all its edits can be made in this file."""
    findings = []
    for finding, edits in review(table, listing_of(contents), machine):
        if all(can_make(contents, edit) for edit in edits):
            findings.append(finding._replace(cures=tuple(EditFile(str(edit)) for edit in edits)))
        else:
            findings.append(finding)
    if contents.unread:
        summary = "An included file was not found, so its packages were not checked."
        findings.append(Finding("check-skipped", "note", summary, evidence=tuple(contents.unread)))
    return findings


def correct(table: Table, contents: EnvFile, machine: Machine) -> tuple[EnvFile, list[Edit]]:
    """The file as it should be, read back from its new text, and the edits that make it so. Nothing is written."""
    before = listing_of(contents)
    after = corrected(table, before, machine, possible=lambda edit: can_make(contents, edit))
    edits = _edits_between(before, after)
    if not edits:
        return contents, []
    if _needs_pip_line(contents, before, edits):
        edits.append(Edit("conda", "pip"))
    document = contents.document._replace(text=_text_after(contents, edits))
    result = read_env_file(document, machine.platform)
    if _texts(after.requirements) - _texts(result.requirements):
        raise GpuEnvError(f"{document.path} is laid out in a way that can't be edited safely; it was left alone")
    return result, edits


def _edits_between(before: Listing, after: Listing) -> list[Edit]:
    """The net edits of all the rounds: the changed lines, then the new lines, then the new indexes."""
    pairs = zip(before.requirements, after.requirements)
    new_lines = after.requirements[len(before.requirements) :]
    new_indexes = after.indexes[len(before.indexes) :]
    edits = [Edit(new.installer, new.text, old) for old, new in pairs if new != old]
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
