"""A stand-in for a project's folder, in which its tool may edit and solve. The project itself is not touched."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import quote

from ...activation.reading.files import list_folder
from ...text.documents import Document, decode
from ..files import read_or_empty

# A tool would install into these.
_ENVIRONMENT_FOLDERS = (".venv", ".pixi")
_STEPS_UP = re.compile(rb"(?:\.\./)+|[\"' ]\.\.[\"'\s]")
_LENGTH_OF_A_STEP = len(b"../")


class Shadow:
    """A folder with copies of a project's manifests and lock file, and with links to all else that is around them.

    So a path in the manifest, such as README.md or ../library, leads to the same thing as in the project.
    """

    def __init__(self, folder: str, project: str, files: Mapping[str, bytes]) -> None:
        self._project = project
        self._files = list(files)
        # Only as many of the folders above are shadowed as some path climbs.
        climbs = [len(steps) for content in files.values() for steps in _STEPS_UP.findall(content)]
        top = os.path.realpath(project)
        for _ in range(max(climbs, default=0) // _LENGTH_OF_A_STEP):
            top = os.path.dirname(top)
        self._folder = os.path.realpath(folder)
        self._original = os.path.dirname(top).rstrip(os.sep)  # The shadow's own folder stands for this one.
        own_top = os.path.join(self._folder, os.path.basename(top))
        self._own_project = os.path.normpath(os.path.join(own_top, os.path.relpath(os.path.realpath(project), top)))
        for path, content in files.items():
            os.makedirs(os.path.dirname(self.path(path)), exist_ok=True)
            if content:
                with open(self.path(path), "wb") as file:
                    file.write(content)
        for parent, _, _ in list(os.walk(own_top)):
            _link_the_rest(parent, os.path.join(top, os.path.relpath(parent, own_top)))

    def path(self, original: str) -> str:
        """Where the shadow has one of the project's files."""
        return os.path.normpath(os.path.join(self._own_project, os.path.relpath(original, self._project)))

    def has_copy(self, own_path: str) -> bool:
        """Whether this path in the shadow leads to a copy, and not through a link to the project's own file."""
        return os.path.realpath(own_path) in map(self.path, self._files)

    def document(self, original: str) -> Document:
        """One of the files as it is in the shadow."""
        return decode(self.path(original), read_or_empty(self.path(original)))

    def write(self, document: Document, text: str) -> None:
        """Give one of the shadow's documents another text."""
        with open(document.path, "wb") as file:
            file.write(document.mark + text.encode(document.encoding))

    def contents(self) -> dict[str, bytes]:
        """What each of the files now holds, by its path in the project."""
        return {path: self._with_original_paths(read_or_empty(self.path(path))) for path in self._files}

    def _with_original_paths(self, content: bytes) -> bytes:
        """The content, in which each path or URL that leads into the shadow leads to the original."""
        own_url, original_url = (f"file://{quote(folder)}".encode() for folder in (self._folder, self._original))
        return content.replace(own_url, original_url).replace(os.fsencode(self._folder), os.fsencode(self._original))


def _link_the_rest(folder: str, original: str) -> None:
    for name in set(list_folder(original)).difference(os.listdir(folder), _ENVIRONMENT_FOLDERS):
        os.symlink(os.path.normpath(os.path.join(original, name)), os.path.join(folder, name))


@contextmanager
def temporary_shadow(project: str, files: Mapping[str, bytes]) -> Iterator[Shadow]:
    """Yield a shadow that is deleted when the block ends."""
    with tempfile.TemporaryDirectory(prefix="gpu-env-") as folder:
        yield Shadow(folder, project, files)
