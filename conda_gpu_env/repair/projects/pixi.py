"""A cure for an environment that pixi installs from its manifest and pixi.lock."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ...activation.packages.environment import canonical
from ...activation.reading.files import list_folder
from ...activation.reading.versions import dotted
from ...envfile.toml_editor import TomlEditor
from ...host.model import Host
from ...installers.packages import Change, Incoming, Package, wheel_package
from ...installers.process import Runner
from ...installers.project_tools import PixiProject
from ...text.documents import decode
from ..files import read_or_empty
from ..guard import Refused
from ..inventory import Installed, Inventory
from ..request import Request
from .owner import Owner
from .pixi_manifest import ManifestChange
from .shadow import Shadow, temporary_shadow
from .tool import ProjectTool, Solution, wanted_lines

_SETTINGS = os.path.join(".pixi", "config.toml")
_STATE_FILES = ("pixi", "pixi_env_prefix", "history", ".pixi-environment-fingerprint")  # They are in conda-meta.
_INSTALLER = "uv-pixi"  # pixi writes this into the INSTALLER file of each wheel, and removes no other wheel.
_ARCHIVES = (".whl", ".tar.gz", ".zip", ".conda", ".tar.bz2")


class PixiTool(ProjectTool):
    """pixi, for one of a workspace's environments."""

    removes_packages = True

    def __init__(self, owner: Owner, program: str, prefix: str, runner: Runner, host: Host) -> None:
        self.owner = owner
        self._prefix = prefix
        # pixi installs only where it finds the driver that the manifest asks for, and a login node has none.
        if host.cuda and (host.declared or not runner.environ.get("CONDA_OVERRIDE_CUDA")):
            runner = runner.with_variables(CONDA_OVERRIDE_CUDA=dotted(host.cuda))
        self._pixi = PixiProject(program, os.path.basename(os.path.realpath(prefix)), runner)

    def solve(self, inventory: Inventory, request: Request) -> Solution:
        manifest = self.owner.manifest
        if os.path.realpath(self._pixi.prefix(manifest)) != os.path.realpath(self._prefix):
            raise Refused(f"pixi made this environment, but it is no longer one of those of {manifest}")
        installed = {canonical(item.package.name): item.package.version for item in inventory.own if _is_pixis(item)}
        files = {path: read_or_empty(path) for path in (manifest, self.owner.lock_file)}
        with temporary_shadow(self.owner.folder, files) as shadow:
            self._keep_environments_in(shadow)
            change = ManifestChange(self._pixi, shadow, manifest)
            notes = change.make(list(wanted_lines(request, installed)), request)
            records = self._pixi.lock(shadow.path(manifest))
            files = shadow.contents()
        names = set(map(_identity, records))
        own = [item.package for item in inventory.own if _is_pixis(item)]
        return Solution(
            files=files,
            packages=[_incoming(record) for record in records if _is_archive(record)],
            leaving=[package for package in own if (package.installer, package.name) not in names],
            local=frozenset(canonical(record["name"]) for record in records if not _is_archive(record)),
            notes=notes,
        )

    def _keep_environments_in(self, shadow: Shadow) -> None:
        """Give the shadow the project's settings, but have whatever pixi installs for it stay inside it."""
        settings = os.path.join(self.owner.folder, _SETTINGS)
        document = decode(shadow.path(settings), read_or_empty(settings))
        editor = TomlEditor(document)
        editor.set(("detached-environments",), False)
        os.makedirs(os.path.dirname(document.path), exist_ok=True)
        shadow.write(document, editor.result())

    def install_spare(self, solution: Solution, changes: Sequence[Change], folder: str) -> str:
        shadow = Shadow(folder, self.owner.folder, solution.files)
        self._keep_environments_in(shadow)
        incoming = [change.new for change in changes if change.new]
        # To install a wheel, pixi needs a Python that runs. To place any package, it needs to know Python's version.
        needs_python = any(package.installer == "pip" for package in incoming)
        unchanged = [new.package for new in solution.packages if new.package not in incoming]
        skipped = {package.name for package in unchanged if package.installer == "pip" or not needs_python}
        needed = {"python", *(package.name for package in incoming)}
        manifest = shadow.path(self.owner.manifest)
        self._pixi.install(manifest, skipped=sorted(skipped.union(solution.local) - needed))
        return self._pixi.prefix(manifest)

    def install(self, solution: Solution, changes: Sequence[Change]) -> None:
        rewritten = [change.package.name for change in changes if change.old == change.new]
        if rewritten:
            self._pixi.reinstall(self.owner.manifest, rewritten)
        else:
            self._pixi.install(self.owner.manifest)

    def own_files(self) -> list[str]:
        present = [name for name in list_folder(os.path.join(self._prefix, "conda-meta")) if "pixi" in name]
        names = {*_STATE_FILES, *(name for name in present if not name.endswith(".json"))}
        return [".lock", *(os.path.join("conda-meta", name) for name in sorted(names))]


def _is_pixis(item: Installed) -> bool:
    """Whether pixi removes the package if the lock file lacks it."""
    return item.package.installer == "conda" or item.source == _INSTALLER


def _identity(record: Mapping[str, Any]) -> tuple[str, str]:
    """A package's installer and name, as the inventory spells them."""
    return ("conda", record["name"]) if record["kind"] == "conda" else ("pip", canonical(record["name"]))


def _is_archive(record: Mapping[str, Any]) -> bool:
    """Whether the package is downloaded, and not built from a folder or a repository."""
    addresses = [str(record.get(key) or "").partition("#")[0] for key in ("url", "file_name", "source")]
    return any(address.endswith(_ARCHIVES) for address in addresses)


def _incoming(record: Mapping[str, Any]) -> Incoming:
    if record["kind"] == "conda":
        package = Package("conda", record["name"], record["version"], record["build"])
        return Incoming(package, size=record.get("size_bytes"), source=record.get("source") or "")
    return Incoming(wheel_package(record["name"], record["version"]), size=None, source=record.get("index_url") or "")
