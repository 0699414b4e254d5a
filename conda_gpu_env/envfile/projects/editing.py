"""Writes the review's edits, which are lines for pip or conda, into a manifest in its own notation."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...activation.frameworks import framework_owning
from ...activation.reading.versions import cuda_from_tag
from ...cures import Installer
from ...rules.requirement import Location, Requirement, parse, specifier_of
from ..model import EnvFile
from ..toml_editor import TomlEditor, Value
from ..toml_tree import KeyPath, Table, Text
from .layout import Entry, Notation, layout_of
from .pixi_editing import (
    DRIVER_PACKAGE,
    is_only_for_cuda,
    needed_cuda,
    pixi_fields,
    require_cuda,
    target_of,
)
from .sources import IndexWriter, can_pin, takes_variant_index
from .variants import variant_of_index

_LOCAL_TAG = re.compile(r"\+[\w.]+")


class _Change(NamedTuple):
    """A line to write, and the one that it replaces, if any."""

    new: Requirement
    old: Requirement | None = None
    entry: Entry | None = None


def can_write_in_manifest(contents: EnvFile, installer: Installer, text: str, old: Requirement | None) -> bool:
    """`can_write` for a manifest."""
    if installer == "conda" and contents.tool != "pixi":
        return False
    if text.startswith("-"):
        url = text.split()[-1]
        return bool(variant_of_index(url)) and takes_variant_index(contents) and _suits_selection(contents, url)
    new = parse(installer, text) if text else None
    if new and not _suits_selection(contents, new.build):
        return False
    if new and installer == "pip" and new.build and not can_pin(contents, new.name):
        return False
    if old is None or old.place is None:
        return home_for_new_lines(contents, installer) is not None
    return old.place.path == contents.document.path and old.place in layout_of(contents).entries and not old.url


def _suits_selection(contents: EnvFile, tag: str) -> bool:
    """Whether a build may go into the selection. An extra that is named cu118 must not be given another CUDA."""
    named, wanted = cuda_from_tag(contents.selection), cuda_from_tag(tag)
    return not named or not wanted or wanted[: len(named)] == named


def home_for_new_lines(contents: EnvFile, installer: Installer) -> Entry | None:
    """An entry beside which new lines go: a framework's, or else one that stands for the main dependencies."""
    layout = layout_of(contents)
    own_lines = [line for line in contents.requirements if line.place and line.place.path == contents.document.path]
    frameworks = [line for line in own_lines if line.installs and framework_owning(line.name)]
    entries = [layout.entries[line.place] for line in frameworks if line.place]
    entries = [entry for entry in entries if "override-dependencies" not in entry.holder]
    if contents.tool == "pixi":
        feature = entries[0].feature if entries else layout.feature
        table = "dependencies" if installer == "conda" else "pypi-dependencies"
        is_in_target = bool(entries) and "target" in entries[0].holder
        parent = entries[0].holder[:-1] if is_in_target else feature
        return _stand_in("pixi", (*parent, table, ""), contents)._replace(feature=feature)
    if entries:
        return entries[-1]  # An extra's own line comes after the main ones.
    project = layout.root.table("project")
    if contents.tool == "poetry" and "dependencies" not in project:
        return _stand_in("poetry", ("tool", "poetry", "dependencies", ""), contents)
    if not project or "dependencies" in project.strings("dynamic"):
        return None
    return _stand_in("pep508", ("project", "dependencies", 0), contents)


def _stand_in(notation: Notation, path: KeyPath, contents: EnvFile) -> Entry:
    return Entry(notation, Table(contents.document.path, path, {}))


def edited_manifest(
    contents: EnvFile, replaced: Mapping[Location, str], conda: Sequence[str], pip: Sequence[str]
) -> str:
    """`edited` for a manifest."""
    entries = layout_of(contents).entries
    editor = TomlEditor(contents.document)
    by_place = {line.place: line for line in contents.requirements}
    changes = []
    for place, text in replaced.items():
        new = parse(by_place[place].installer, text) if text else None
        if new:
            changes.append(_Change(new, by_place[place], entries[place]))
        else:
            _remove(editor, entries[place])
    added = [parse("conda", text) for text in conda] + [parse("pip", text) for text in pip if not text.startswith("-")]
    changes += [_Change(line) for line in added if line]
    new_indexes = [text.split()[-1] for text in pip if text.startswith("-")]
    _ManifestWriter(contents, editor, changes, new_indexes).write()
    return editor.result()


def _remove(editor: TomlEditor, entry: Entry) -> None:
    if isinstance(entry.value, Text):
        editor.comment_out(entry.value)
    else:
        editor.delete(entry.value.path)


class _ManifestWriter:
    """Writes the changed and the new lines of one edit."""

    def __init__(self, contents: EnvFile, editor: TomlEditor, changes: list[_Change], new_indexes: list[str]) -> None:
        self._contents = contents
        self._editor = editor
        self._changes = changes
        self._indexes = IndexWriter(contents, editor, new_indexes)
        # pixi solves for all its platforms, and most have no CUDA. The lines of one edit belong together.
        self._is_for_one_target = contents.tool == "pixi" and any(is_only_for_cuda(each.new) for each in changes)

    def write(self) -> None:
        """Hands every change to the editor."""
        for change in self._changes:
            if change.new.name == DRIVER_PACKAGE:
                continue
            entry = change.entry or home_for_new_lines(self._contents, change.new.installer)
            assert entry is not None
            self._write(change, entry)
        lines = [change.new for change in self._changes]
        home = home_for_new_lines(self._contents, "conda")
        if self._contents.tool == "pixi" and home and (major := needed_cuda(lines, self._contents)):
            require_cuda(self._editor, self._contents, major, home.feature)

    def _write(self, change: _Change, entry: Entry) -> None:
        new, old = change.new, change.old
        source = self._indexes.serve(new)
        if source is not None and not (old and old.build):
            # The source chooses the variant. Without the tag, the line also holds on platforms that lack it.
            new = new._replace(text=_LOCAL_TAG.sub("", new.text), build="")
        if old is None and self._contents.tool != "pixi" and new.name.startswith("nvidia-") and not new.marker:
            marker = self._indexes.platform_marker
            new = new._replace(text=f"{new.text}; {marker}", marker=marker)
        if entry.notation == "pep508":
            self._write_string(new, entry, is_new=old is None)
            if source:
                self._indexes.pin_beside(new, entry, source)
        elif entry.notation == "poetry":
            fields = {**_poetry_fields(new, is_new=old is None), **(source or {})}
            self._write_key(change._replace(new=new), entry, entry.holder, fields)
        else:
            holder = entry.holder
            if self._is_for_one_target:
                holder = (*target_of(layout_of(self._contents), entry), holder[-1])
            self._write_key(change._replace(new=new), entry, holder, {**pixi_fields(new), **(source or {})})

    def _write_string(self, new: Requirement, entry: Entry, *, is_new: bool) -> None:
        if is_new:
            self._editor.append(entry.holder, new.text)
        else:
            assert isinstance(entry.value, Text)
            self._editor.replace(entry.value, new.text)

    def _write_key(self, change: _Change, entry: Entry, holder: KeyPath, fields: dict[str, Value]) -> None:
        """Writes a line into a table of dependencies. Of its fields, an empty one is to be left out."""
        old_value = entry.value
        written = {key: value for key, value in fields.items() if value}
        short = written["version"] if len(written) == 1 else written
        is_renamed = change.old is not None and change.old.name != change.new.name
        if change.old is None or is_renamed or holder != entry.holder:
            kept = _other_fields(old_value, fields) if change.old else {}
            self._editor.set((*holder, change.new.name), {**written, **kept} if kept else short)
            if is_renamed:
                _remove(self._editor, entry)
        elif isinstance(old_value, Text):
            self._editor.replace(old_value, short)
        else:
            self._editor.update(old_value, fields)


def _other_fields(value: Text | Table, fields: Mapping[str, Value]) -> dict[str, Value]:
    """The fields of an old line that the new one does not speak of, and which move with it."""
    if isinstance(value, Text):
        return {}
    kept: dict[str, Value] = {key: value.string(key) for key in value if key not in fields and value.is_text(key)}
    if value.flag("optional"):
        kept["optional"] = True
    return kept


def _poetry_fields(line: Requirement, *, is_new: bool) -> dict[str, Value]:
    """A line's fields in Poetry's table. An old line keeps its own conditions."""
    version = specifier_of(line)
    is_exact = version.startswith("==") and "," not in version
    fields: dict[str, Value] = {"version": version.lstrip("=") if is_exact else version, "extras": sorted(line.extras)}
    if is_new:
        fields["markers"] = line.marker
    return fields
