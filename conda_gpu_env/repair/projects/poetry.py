"""A cure for a venv that Poetry installs. pip changes the packages, and the manifest and poetry.lock follow."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ...activation.frameworks import framework_owning
from ...envfile.editing import can_write, edited
from ...envfile.model import EnvFile
from ...envfile.reading import read_env_file
from ...errors import InputError
from ...installers.project_tools import PoetryProject
from ...rules.requirement import Requirement, rewritten, specifier_of
from ...rules.spelling import index_option
from ...table.platforms import this_platform
from ..files import read_or_empty
from ..guard import Refused
from ..inventory import Inventory
from ..request import Request
from .owner import Owner
from .shadow import temporary_shadow
from .tool import Wanted, wanted_lines


def locked_files(poetry: PoetryProject, owner: Owner, inventory: Inventory, request: Request) -> dict[str, bytes]:
    """The manifest and the lock file with the request in them. Raises Refused or InstallerError where that fails."""
    installed = {item.package.name: item.package.version for item in inventory.of("pip")}
    wanted = list(wanted_lines(request, installed))
    files = {path: read_or_empty(path) for path in (owner.manifest, owner.lock_file)}
    with temporary_shadow(owner.folder, files) as shadow:
        document = shadow.document(owner.manifest)
        try:
            contents = _installed_selection(read_env_file(document, this_platform()), installed)
        except InputError as error:
            raise Refused(str(error).replace(document.path, owner.manifest)) from error
        text = _with_request(contents, wanted, request, owner)
        if text == document.text:
            return files
        shadow.write(document, text)
        poetry.lock(document.path)
        return shadow.contents()


def _installed_selection(contents: EnvFile, installed: Collection[str]) -> EnvFile:
    """The first selection that asks for the most of the installed frameworks."""

    def frameworks_in(selection: EnvFile) -> int:
        names = {line.name for line in selection.requirements if framework_owning(line.name)}
        return len(names.intersection(installed))

    return max(contents.selections(), key=frameworks_in)


def _with_request(contents: EnvFile, wanted: Sequence[Wanted], request: Request, owner: Owner) -> str:
    """The manifest's text with these lines, and without the request's removals."""
    removed = request.removals("pip") - request.named("pip")
    lines = [line for line in contents.requirements if line.installs]
    changes: list[tuple[str, Requirement | None]] = [("", line) for line in lines if line.name in removed]
    for each in wanted:
        declared = [line for line in lines if line.name == each.line.name]
        changes += [(_text(each, old), old) for old in declared] or [(each.line.text, None)]
    changes += [(index_option(url), None) for url in request.indexes]
    for text, old in changes:
        if not can_write(contents, "pip", text, old):
            subject = old.text if old else text
            raise Refused(f"Poetry would take the change back, and {subject} can't be written in {owner.manifest}")
    replaced = {old.place: text for text, old in changes if old and old.place}
    return edited(contents, replaced, conda=(), pip=[text for text, old in changes if old is None])


def _text(wanted: Wanted, old: Requirement) -> str:
    """The old line with the wanted versions, and with the wanted extras if there are any."""
    line = wanted.line
    package = f"{line.name}[{','.join(sorted(line.extras))}]" if line.extras else ""
    return rewritten(old, wanted.beside(old) or specifier_of(line).lstrip("*"), package)
