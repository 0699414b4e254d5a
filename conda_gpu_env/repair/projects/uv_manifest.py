"""Puts a request into the shadow of a pyproject.toml, with `uv add` and `uv remove`."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence

from ...activation.frameworks import framework_owning
from ...activation.reading.versions import cuda_from_tag
from ...envfile.model import EnvFile
from ...envfile.projects.layout import Entry, layout_of
from ...envfile.projects.selection import Selection
from ...envfile.projects.sources import IndexWriter, can_pin
from ...envfile.projects.uv import UvManifest
from ...envfile.projects.variants import variant_of_index
from ...envfile.toml_editor import TomlEditor
from ...envfile.toml_tree import Text, read_toml
from ...installers.project_tools import UvProject
from ...rules.markers import marker_holds
from ...rules.requirement import Requirement, specifier_of
from ...table.platforms import this_platform
from ...text.documents import read_document
from ..guard import Refused
from .shadow import Shadow
from .tool import Wanted


class ManifestChange:
    """One change to a project, for the extras, the groups and the Python that its environment has."""

    def __init__(self, uv: UvProject, shadow: Shadow, manifest: str, selection: Selection, python: str) -> None:
        self._uv = uv
        self._shadow = shadow
        self._manifest = manifest
        self._selection = selection
        self._python = python

    def make(self, wanted: Sequence[Wanted], removed: Collection[str]) -> None:
        """Have the project ask for these lines, each where its package is declared, and drop these packages."""
        contents = self._read()
        frameworks = [line.name for line in contents.requirements if framework_owning(line.name)]
        # A new line goes beside a framework's, which may be in an extra, a group or a member of the workspace.
        home = next((entry for name in frameworks for _, entry in self._declared(contents, name)), None)
        for name in sorted(removed):
            for _, entry in self._declared(contents, name):
                self._edit(entry, "remove", name)
        for each in wanted:
            declared = self._declared(contents, each.line.name)
            for old, entry in declared:
                self._drop_extras_of_other_builds(old, each.line)
                self._edit(entry, "add", _spec(each, old))
            if not declared:
                self._edit(home, "add", _spec(each, None))
        self._set_sources(wanted)

    def _read(self) -> EnvFile:
        document = self._shadow.document(self._manifest)
        return UvManifest(document, read_toml(document)).read(self._selection, this_platform())

    def _declared(self, contents: EnvFile, name: str) -> list[tuple[Requirement, Entry]]:
        """The lines that ask for a package in this environment, in the manifests that the shadow has copies of."""
        entries = layout_of(contents).entries
        found = []
        for line in contents.requirements:
            if line.name != name or not line.installs or line.place not in entries or line in contents.overrides:
                continue
            if self._shadow.has_copy(line.place.path) and marker_holds(line.marker, this_platform(), self._python):
                found.append((line, entries[line.place]))
        return found

    def _edit(self, entry: Entry | None, verb: str, text: str) -> None:
        """Run uv on the list that holds the entry, or else on the main dependencies."""
        options = []
        if entry and entry.extra:
            options.append(f"--optional={entry.extra}")
        elif entry and entry.group:
            options.append(f"--group={entry.group}")
        manifest = entry.value.place.path if entry else self._shadow.path(self._manifest)
        self._uv.edit(os.path.abspath(manifest), verb, *options, "--", text)

    def _drop_extras_of_other_builds(self, old: Requirement, new: Requirement) -> None:
        """Take away an extra such as jax's cuda11 where the new line has cuda12. uv add would keep both."""
        stale = {extra for extra in old.extras - new.extras if cuda_from_tag(extra) or extra in ("cpu", "cuda")}
        if not stale or not new.extras or old.place is None:
            return
        for line, entry in self._declared(self._read(), old.name):
            if line.text == old.text and isinstance(entry.value, Text):
                document = read_document(entry.value.place.path)
                editor = TomlEditor(document)
                marker = f"; {old.marker}" if old.marker else ""
                editor.replace(entry.value, _with_extras(old.name, old.extras - stale) + marker)
                self._shadow.write(document, editor.result())
                return

    def _set_sources(self, wanted: Sequence[Wanted]) -> None:
        """Have each build come from its own index, or from PyPI. uv add would let that index serve every package."""
        contents = self._read()
        layout = layout_of(contents)
        editor = TomlEditor(contents.document)
        indexes = IndexWriter(contents, editor, [each.cure.index_url for each in wanted if each.cure.index_url])
        for line, cure in wanted:
            source = layout.sources.get(line.name)
            old_url = contents.sources.get(line.name, "")
            needs_index = bool(cure.index_url) and (bool(line.build) or not variant_of_index(cure.index_url))
            leaves_index = not needs_index and bool(cure.moves_framework) and bool(variant_of_index(old_url))
            if old_url == cure.index_url or not (needs_index or leaves_index):
                continue
            if source is not None and "extra" in source:
                extra = source.string("extra")
                raise Refused(f"the project's extra {extra} chooses this build of {line.name}; sync with another extra")
            if not can_pin(contents, line.name) or (source is not None and source.file != contents.document.path):
                raise Refused(f"the sources of {line.name} in {self._manifest} must be changed by hand")
            if leaves_index:
                indexes.unpin(line.name)
            elif not variant_of_index(cure.index_url):
                indexes.pin_beside(line, None, {"index": indexes.name_of(cure.index_url)})
            elif field := indexes.serve(line):
                indexes.pin_beside(line, None, field)
        self._shadow.write(contents.document, editor.result())


def _spec(wanted: Wanted, old: Requirement | None) -> str:
    """The text for uv add. It has the old line's marker, by which uv knows which line to change."""
    line = wanted.line
    specifier = wanted.beside(old) or specifier_of(line).lstrip("*")
    if variant_of_index(wanted.cure.index_url) and not (old and old.build):
        # The source chooses the variant. Without the tag, the line also holds on platforms that lack it.
        specifier = specifier.partition("+")[0]
    marker = old.marker if old else ""
    if old is None and line.name.startswith("nvidia-"):
        marker = "sys_platform == 'linux'"
    return _with_extras(line.name, line.extras) + specifier + (f"; {marker}" if marker else "")


def _with_extras(name: str, extras: Collection[str]) -> str:
    return f"{name}[{','.join(sorted(extras))}]" if extras else name
