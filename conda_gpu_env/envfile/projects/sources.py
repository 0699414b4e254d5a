"""Has a manifest take a package from the index of one variant of PyTorch, and no other package from there."""

from __future__ import annotations

from collections.abc import Sequence

from ...activation.packages.environment import canonical
from ...rules.requirement import Requirement, specifier_of
from ...rules.spelling import is_page_of_links
from ..model import EnvFile
from ..toml_editor import TomlEditor, Value
from ..toml_tree import Text
from .layout import Entry, layout_of
from .pixi_editing import target_of
from .variants import variant_of_index

_UV_INDEXES = ("tool", "uv", "index")
_POETRY_SOURCES = ("tool", "poetry", "source")


def _general_variant_indexes(contents: EnvFile) -> list[Text]:
    """The addresses, in the file itself, of PyTorch's indexes for CUDA that serve any package."""
    own = [url for url in layout_of(contents).index_urls if url.place.path == contents.document.path]
    return [url for url in own if variant_of_index(url.value).startswith("cu")]


def takes_variant_index(contents: EnvFile) -> bool:
    """Whether the manifest can name another of PyTorch's indexes.

    pip reads no index from it. Poetry's source would hold for every platform, so it is only changed, and never added.
    """
    if contents.tool in ("uv", "pixi") or _general_variant_indexes(contents):
        return True
    return contents.tool == "poetry" and any(map(variant_of_index, contents.sources.values()))


def can_pin(contents: EnvFile, name: str) -> bool:
    """Whether the package can be given a source. uv refuses one that overlaps with another platform's or extra's."""
    layout = layout_of(contents)
    return name in layout.sources or name not in map(canonical, layout.root.table("tool", "uv", "sources"))


class IndexWriter:
    """Writes the indexes and the sources of one edit. `new_indexes` are the addresses that the edit adds."""

    def __init__(self, contents: EnvFile, editor: TomlEditor, new_indexes: Sequence[str]) -> None:
        self._contents = contents
        self._layout = layout_of(contents)
        self._editor = editor
        known = [*new_indexes, *contents.sources.values(), *(index.url for index in contents.indexes)]
        self._urls = {variant_of_index(url): url for url in reversed(known)}
        self._names: dict[str, str] = {}  # Each index that has been declared has its name here, by its address.

    @property
    def platform_marker(self) -> str:
        """The marker that keeps a line to the system that was judged."""
        return "sys_platform == 'win32'" if self._contents.platform == "win-64" else "sys_platform == 'linux'"

    def serve(self, line: Requirement) -> dict[str, Value] | None:
        """Has the index of the line's local tag serve it. Returns the field that names that source, if it needs one."""
        url = self._urls.get(line.build) if line.installer == "pip" and line.build else None
        if url is None:
            return None
        general = _general_variant_indexes(self._contents)
        if general and line.name not in self._contents.sources:
            # Beside it, the old index would go on supplying NVIDIA's wheels in its own versions.
            if all(variant_of_index(index.value) != line.build for index in general):
                self._editor.replace(general[0], url)
            return None
        if self._contents.tool == "pixi":
            return {"index": url}
        return {"source" if self._contents.tool == "poetry" else "index": self.name_of(url)}

    def name_of(self, url: str) -> str:
        """The name of an index, which is declared as an explicit one if the manifest lacks it."""
        is_poetry = self._contents.tool == "poetry"
        path = _POETRY_SOURCES if is_poetry else _UV_INDEXES
        declared = self._layout.root.table(*path[:-1]).tables(path[-1])
        for index in declared:
            if index.string("url").rstrip("/") == url.rstrip("/") and index.string("name"):
                return index.string("name")
        if url not in self._names:
            taken = {index.string("name") for index in declared}.union(self._names.values())
            name = f"pytorch-{variant_of_index(url)}" if variant_of_index(url) else "gpu-builds"
            while name in taken:
                name += "-new"
            self._names[url] = name
            explicit: dict[str, Value] = {"priority": "explicit"} if is_poetry else {"explicit": True}
            if is_page_of_links(url) and not is_poetry:
                explicit["format"] = "flat"
            self._editor.append(path, {"name": name, "url": url, **explicit})
        return self._names[url]

    def pin_beside(self, line: Requirement, entry: Entry | None, source: dict[str, Value]) -> None:
        """Gives a source to a line in PEP 508's notation, which has no room for one itself."""
        old_source = self._layout.sources.get(line.name)
        if old_source is not None and old_source.file == self._contents.document.path:
            self._editor.update(old_source, source)
        elif self._contents.tool == "poetry":
            self._editor.set(("tool", "poetry", "dependencies", line.name), source)
        elif self._contents.tool == "pixi" and entry:
            path = (*target_of(self._layout, entry), "pypi-dependencies", line.name)
            self._editor.set(path, {"version": specifier_of(line), **source})
        else:
            conditions: dict[str, Value] = {"marker": self.platform_marker}
            if entry and "conflicts" in self._layout.root.table("tool", "uv"):
                conditions |= {key: name for key, name in (("extra", entry.extra), ("group", entry.group)) if name}
            self._editor.set(("tool", "uv", "sources", line.name), source | conditions)

    def unpin(self, name: str) -> None:
        """Takes away the source that uv has for a package on this platform."""
        path = self._layout.sources[name].path
        is_in_list = isinstance(path[-1], int)
        is_last = is_in_list and len(self._layout.root.table("tool", "uv", "sources").tables(str(path[-2]))) == 1
        self._editor.delete(path[:-1] if is_last else path)
