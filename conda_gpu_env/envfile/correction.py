"""Between a file's contents and the rules: its findings, and its corrected text."""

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
    return Listing(
        tuple(contents.requirements), tuple(contents.indexes), tuple(contents.channels), contents.installer == "conda"
    )


def can_make(contents: EnvFile, edit: Edit) -> bool:
    """Not in another file, not among hashes or addresses that we can't supply, and not for another installer."""
    if contents.hashed and edit.installer == "pip":
        return False
    if contents.dependencies is None and (
        edit.installer != contents.installer or "@EXPLICIT" in contents.document.text
    ):
        return False
    place = edit.old and edit.old.place
    if not place:
        return True
    return place.path == contents.document.path and bool(edit.text or comment_mark(contents.document.text, place))


def findings_in(table: Table, contents: EnvFile, machine: Machine) -> list[Finding]:
    """A finding has cures only if they can be made in this file."""
    findings = [
        finding._replace(cures=tuple(EditFile(str(edit)) for edit in edits))
        if all(can_make(contents, edit) for edit in edits)
        else finding
        for finding, edits in review(table, listing_of(contents), machine)
    ]
    if contents.unread:
        summary = "An included file is not here, so what it asks for was not checked."
        findings.append(Finding("check-skipped", "note", summary, tuple(contents.unread)))
    return findings


def correct(table: Table, contents: EnvFile, machine: Machine) -> tuple[EnvFile, list[Edit]]:
    """The file as it should be, read back from its new text, and the edits that make it so."""
    before = listing_of(contents)
    after = corrected(table, before, machine, lambda edit: can_make(contents, edit))
    edits = [
        Edit(new.installer, new.text, old) for old, new in zip(before.requirements, after.requirements) if new != old
    ]
    added = [Edit(new.installer, new.text) for new in after.requirements[len(before.requirements) :] if new.text]
    added += [Edit("pip", index_option(url)) for url, _ in after.indexes[len(before.indexes) :]]
    needs_pip = contents.dependencies and not contents.pip_list and not before.named("conda", "pip")
    if needs_pip and any(edit.installer == "pip" for edit in added):
        added.append(Edit("conda", "pip"))
    if not edits and not added:
        return contents, []
    replaced = {edit.old.place: edit.text for edit in edits if edit.old and edit.old.place}
    conda, pip = ([edit.text for edit in added if edit.installer == installer] for installer in ("conda", "pip"))
    text = edited(contents, replaced, conda, pip)
    result = read_env_file(contents.document._replace(text=text), machine.platform)
    if _texts(after.requirements) - _texts(result.requirements):
        raise GpuEnvError(
            f"{contents.document.path} is laid out in a way that can't be edited safely; it was left alone"
        )
    return result, edits + added


def _texts(requirements: Iterable[Requirement]) -> set[tuple[str, str]]:
    return {(each.installer, each.text) for each in requirements if each.text}
