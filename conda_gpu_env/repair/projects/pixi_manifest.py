"""Puts a request into the shadow of pixi's manifest, with `pixi add` and `pixi remove`."""

from __future__ import annotations

from collections.abc import Sequence

from ...cures import Installer
from ...envfile.model import EnvFile
from ...envfile.projects.editing import home_for_new_lines
from ...envfile.projects.layout import Entry, layout_of
from ...envfile.projects.pixi_editing import needed_cuda, pixi_fields, require_cuda
from ...envfile.projects.pixi_workspace import selection_label
from ...envfile.projects.sources import IndexWriter
from ...envfile.projects.variants import variant_of_index
from ...envfile.reading import read_env_file
from ...envfile.toml_editor import TomlEditor
from ...envfile.toml_tree import Table, Text
from ...installers.project_tools import PixiProject
from ...rules.requirement import Requirement, specifier_of
from ...table.platforms import this_platform
from ..guard import Refused
from ..request import Request
from .shadow import Shadow
from .tool import Wanted


class ManifestChange:
    """One change to a workspace, for one of its environments on this platform."""

    def __init__(self, pixi: PixiProject, shadow: Shadow, manifest: str) -> None:
        self._pixi = pixi
        self._shadow = shadow
        self._manifest = manifest

    def make(self, wanted: Sequence[Wanted], request: Request) -> tuple[str, ...]:
        """Have the environment ask for these lines and drop the request's removals. Returns notes for the plan."""
        contents = self._read()
        for installer in ("conda", "pip"):
            for name in sorted(request.removals(installer) - request.named(installer)):
                for old, entry in _declared(contents, installer, name):
                    self._edit("remove", old.installer, entry, _target_in(entry), name)
        for each in wanted:
            declared = _declared(contents, each.line.installer, each.line.name)
            for old, entry in declared:
                self._add(contents, each, old, entry)
            if not declared and (home := home_for_new_lines(contents, each.line.installer)):
                self._add(contents, each, None, home)
        self._set_indexes(wanted)
        return self._require_driver(wanted)

    def _add(self, contents: EnvFile, wanted: Wanted, old: Requirement | None, entry: Entry) -> None:
        """Add a line beside the entry, for this platform alone, because the others may have no CUDA."""
        has_targets = entry.notation != "pep508"
        target = (_target_in(entry) or layout_of(contents).target) if has_targets else ""
        self._edit("add", wanted.line.installer, entry, target, _spec(wanted, old))

    def _read(self) -> EnvFile:
        label = selection_label(self._pixi.environment)
        for contents in read_env_file(self._shadow.document(self._manifest), this_platform()).selections():
            if contents.selection == label:
                return contents
        raise Refused(f"{self._manifest} has no environment {self._pixi.environment} for {this_platform()}")

    def _edit(self, verb: str, installer: Installer, entry: Entry, target: str, text: str) -> None:
        """Run pixi on the feature that holds the entry."""
        options = ["--pypi"] if installer == "pip" else []
        if target:
            options.append(f"--platform={target}")
        if entry.feature[-2:-1] == ("feature",):
            options.append(f"--feature={entry.feature[-1]}")
        elif entry.feature[-2:-1] == ("environments",):
            options.append(f"--environment={entry.feature[-1]}")
        self._pixi.edit(self._shadow.path(self._manifest), verb, *options, "--", text)

    def _set_indexes(self, wanted: Sequence[Wanted]) -> None:
        """Have each build come from its own index, or from PyPI. pixi add has no option for that."""
        contents = self._read()
        editor = TomlEditor(contents.document)
        indexes = IndexWriter(contents, editor, [each.cure.index_url for each in wanted if each.cure.index_url])
        for line, cure in wanted:
            needs_index = bool(cure.index_url) and (bool(line.build) or not variant_of_index(cure.index_url))
            leaves_index = bool(cure.moves_framework) and bool(variant_of_index(contents.sources.get(line.name, "")))
            if line.installer != "pip" or not (needs_index or leaves_index):
                continue
            if variant_of_index(cure.index_url) and indexes.serve(line) is None:
                continue  # An index that serves every package has been changed.
            url = cure.index_url if needs_index else ""
            old, entry = _declared(contents, "pip", line.name)[-1]
            if isinstance(entry.value, Table):
                editor.update(entry.value, {"index": url})
            elif entry.notation == "pep508":
                indexes.pin_beside(old, entry, {"index": url})
            elif isinstance(entry.value, Text):
                editor.replace(entry.value, {"version": entry.value.value, "index": url})
        self._shadow.write(contents.document, editor.result())

    def _require_driver(self, wanted: Sequence[Wanted]) -> tuple[str, ...]:
        """Declare the driver that a CUDA build needs, without which pixi sees none. Returns the note on that."""
        contents = self._read()
        major = needed_cuda([each.line for each in wanted], contents)
        home = home_for_new_lines(contents, "conda")
        if not major or home is None:
            return ()
        major = next((each.cure.cuda for each in wanted if each.cure.cuda and each.line.installer == "conda"), major)
        editor = TomlEditor(contents.document)
        require_cuda(editor, contents, major, home.feature)
        self._shadow.write(contents.document, editor.result())
        return (
            f"The manifest will require a driver for CUDA {major}. On a machine with none, pixi then needs "
            f"CONDA_OVERRIDE_CUDA={major}.",
        )


def _declared(contents: EnvFile, installer: Installer, name: str) -> list[tuple[Requirement, Entry]]:
    """The lines of the manifest itself that ask for a package."""
    entries = layout_of(contents).entries
    lines = [line for line in contents.requirements if (line.installer, line.name) == (installer, name)]
    return [
        (line, entries[line.place])
        for line in lines
        if line.place and line.place.path == contents.document.path and line.installs and line not in contents.overrides
    ]


def _target_in(entry: Entry) -> str:
    """This platform if a target holds the entry, and otherwise nothing."""
    own_part = entry.holder[len(entry.feature) :]
    return this_platform() if own_part[:1] == ("target",) else ""


def _spec(wanted: Wanted, old: Requirement | None) -> str:
    """The text for pixi add. Unless the cure moves a framework, it keeps the old line's build, channel and extras."""
    line = wanted.line
    kept = old if old and not wanted.cure.moves_framework else line
    if line.installer == "pip":
        specifier = wanted.beside(old) or specifier_of(line).lstrip("*")
        if variant_of_index(wanted.cure.index_url):
            specifier = specifier.partition("+")[0]  # The index chooses the variant.
        extras = sorted(line.extras | kept.extras)
        return line.name + (f"[{','.join(extras)}]" if extras else "") + specifier
    fields, old_fields = pixi_fields(line), pixi_fields(kept)
    channel = fields["channel"] or (pixi_fields(old)["channel"] if old else "")
    spec = f"{line.name} {wanted.beside(old) or fields['version']} {fields['build'] or old_fields['build']}".rstrip()
    return f"{channel}::{spec}" if channel else spec
