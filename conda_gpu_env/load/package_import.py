"""The record of what happened when one GPU package was imported, and of what that proves."""

from __future__ import annotations

import os
from typing import NamedTuple

from ..observe.package_files import GpuPackage


class ModuleImport(NamedTuple):
    """The outcome of importing one module."""

    module: str
    outcome: str  # passed, failed, crashed or timed-out
    error: str = ""
    output: str = ""  # what was printed during this import alone
    missing_module: str = ""  # the module that was not found, if the error is that or was raised because of that


class PackageImport(NamedTuple):
    """One package's import, in a child of its own."""

    package: GpuPackage
    framework: str = ""  # the framework's module, which is imported first
    modules: tuple[ModuleImport, ...] = ()  # those of its own that were tried; only the last can have failed
    binaries: tuple[str, ...] = ()  # the paths of its GPU binaries that the process loaded
    main_binary: str = ""  # the path of the one that its GPU path can't do without
    excuse: str = ""  # why it was not imported, or why the failure shows no fault in it

    @property
    def passed(self) -> bool:
        """Whether every one of its modules was imported."""
        return bool(self.modules) and self.modules[-1].outcome == "passed"

    def unproved(self) -> list[str]:
        """What the import could not prove, each as "WHAT: WHY"."""
        if self.excuse:
            return [f"that it can be imported: {self.excuse}"]
        if not self.passed:
            return ["anything on a GPU: it stopped at the import"]
        unproved = []
        # Many packages load their binaries only on first use, or catch the error and carry on without them.
        if self.main_binary and self.main_binary not in self.binaries:
            unproved.append(f"that its GPU code loads: the import did not load {os.path.basename(self.main_binary)}")
        return [*unproved, "anything on a GPU: it was only imported"]

    def as_json(self) -> dict[str, object]:
        """One item of the JSON key "imports"."""
        return {
            "name": self.package.name,
            "version": self.package.version,
            "after": self.framework or None,
            "modules": [{"name": each.module, "outcome": each.outcome, "error": each.error} for each in self.modules],
            "binaries": list(self.binaries),
            "unproved": self.unproved(),
        }

    def lines(self) -> list[str]:
        """Its part of the report, as text."""
        after = f", after {self.framework}" if self.framework else ""
        lines = [f"Importing {self.package.label}{after}"]
        lines += [f"  import {each.module}: {each.outcome.replace('-', ' ')}" for each in self.modules]
        lines += [f"  loaded {path}" for path in self.binaries]
        return lines + [f"  not proved: {text}" for text in self.unproved()]
