"""The packages that a pixi.lock holds for each environment."""

from __future__ import annotations

import re
from collections.abc import Iterator
from urllib.parse import unquote

from ...activation.packages.environment import canonical
from ...errors import InputError
from ...rules.package_list import ListedPackage, PackageList
from ...rules.requirement import CONDA_ARCHIVE
from ...text.documents import LINE_END, Document
from ..limits import MAX_LINES
from ..mistakes import first_mistake
from ..model import EnvFile
from ..yaml_tree import Node, read_yaml
from .install import joined
from .pixi_workspace import DEFAULT_ENVIRONMENT, not_for_platform, selection_label

_FIRST_WITH_ENVIRONMENTS = 4  # This is the version of the format.
_VALUES_IN_AN_ENTRY = 4
# Nine tenths of the file are the packages' records. Each environment lists the files' names, which say enough.
_RECORDS = re.compile(r"(?<=[\r\n])packages:[ \t]*(?:[\r\n]+[- #][^\r\n]*)+")
_WHEEL_OR_SOURCE = re.compile(r"(?P<name>[^/]+?)-(?P<version>\d[^/-]*)(?:-[^/]+\.whl|\.tar\.gz|\.zip)(?:[#?].*)?$")


def read_pixi_lock(document: Document, platform: str) -> EnvFile:
    """The default environment's packages on the platform, with the other environments as further selections."""
    if "<<<<<<< " in document.text and (found := first_mistake(document.text, len(document.text))):
        raise InputError(f"{document.path}:{found[0]}: malformed YAML: {found[1]}")
    text = _RECORDS.sub(lambda records: "".join(LINE_END.findall(records[0])), document.text)
    root = read_yaml(document._replace(text=text), most_values=MAX_LINES * _VALUES_IN_AN_ENTRY)
    if root is None or root.get("environments").kind != "map":
        version = root.get("version").value if root else ""
        if version.isdecimal() and int(version) < _FIRST_WITH_ENVIRONMENTS:
            raise InputError(f"{document.path} has the old format {version}; 'pixi lock' writes it anew")
        raise InputError(f"{document.path} is not pixi's lock file: it has no 'environments:' at its top level")
    return joined(_environments(document, root, platform))


def _environments(document: Document, root: Node, platform: str) -> Iterator[EnvFile]:
    """Yields each environment that is for the platform, the default one first."""
    rows = {row.get("name").value: row for row in root.get("platforms").items}
    subdirs: list[str] = []
    known: dict[ListedPackage, ListedPackage] = {}
    is_empty = True
    for key, environment in sorted(root.get("environments").pairs(), key=_is_not_default):
        lists = {name.value: entries for name, entries in environment.get("packages").pairs()}
        subdir_of = {name: (rows[name].get("subdir").value if name in rows else "") or name for name in lists}
        subdirs += subdir_of.values()
        names = [name for name in lists if subdir_of[name] == platform]
        # Beside a platform that declares CUDA, one that does not is for machines with no GPU.
        names = [name for name in names if name in rows and _declares_cuda(rows[name])] or names[:1]
        for name in names:
            label = selection_label(key.value)
            if name != names[0]:
                label = f"the environment {key.value} on the platform {name}"
            contents = EnvFile(document, installer="conda", platform=platform, tool="pixi", selection=label)
            contents.channels = [channel.get("url").value for channel in environment.get("channels").items]
            packages = filter(None, [_package(entry, contents) for entry in lists[name].items])
            # A package is cited by its first line, so that environments which share a fault get one finding.
            contents.locked = PackageList(
                tuple(known.setdefault(each._replace(cited_as=""), each) for each in packages)
            )
            is_empty = False
            yield contents
    if is_empty:
        raise not_for_platform(document.path, platform, subdirs)


def _is_not_default(environment: tuple[Node, Node]) -> bool:
    return environment[0].value != DEFAULT_ENVIRONMENT


def _declares_cuda(platform: Node) -> bool:
    return any(package.value.startswith("__cuda=") for package in platform.get("virtual-packages").items)


def _package(entry: Node, contents: EnvFile) -> ListedPackage | None:
    """The package in an environment's entry. A folder or a repository is noted as a line that names no package."""
    conda, pypi = unquote(entry.get("conda").value), unquote(entry.get("pypi").value)
    if archive := CONDA_ARCHIVE.fullmatch(conda):
        channel, name, version, build = archive.groups("")
        package = ListedPackage("conda", name, version, build=build, channel=channel)
    elif not pypi.startswith("git+") and (file := _WHEEL_OR_SOURCE.fullmatch(pypi.rpartition("/")[2])):
        extras = frozenset(canonical(extra.value) for extra in entry.get("extras").items)
        index = pypi.removeprefix("direct+").rpartition("/")[0] if "+" in file["version"] else ""
        package = ListedPackage("pip", canonical(file["name"]), file["version"], channel=index, extras=extras)
    else:
        contents.unnamed.append(next((value.value for _, value in entry.pairs()), entry.value))
        return None
    return package._replace(cited_as=f"{contents.document.path}:{entry.line}: {package.label}")
