"""What `status` shows of the GPU packages that are no framework, as JSON values and as text."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..activation.reading.versions import dotted
from ..checks.gpu_packages.subject import PackageSubject
from ..host.model import Host
from ..observe.coverage import judged_by_their_toolchain
from ..observe.snapshot import Snapshot
from ..rules.kernels import architectures_in
from ..table import Table


def gpu_packages_as_json(snapshot: Snapshot, table: Table) -> list[dict[str, Any]]:
    """The value of the key "gpu_packages". It describes the files alone, so it needs no host."""
    return [_item(PackageSubject(package, snapshot, Host(), table)) for package in snapshot.gpu_packages()]


def _item(subject: PackageSubject) -> dict[str, Any]:
    package = subject.package
    why_unread = subject.snapshot.why_not_judged(package)
    is_judged = not why_unread or package.name in judged_by_their_toolchain(subject.snapshot)
    return {
        "name": package.name,
        "version": package.version,
        "installer": package.installer,
        "cuda": None if why_unread else dotted(subject.cuda) or None,
        "architectures": None if why_unread else _architectures(subject),
        "why_not_judged": None if is_judged else why_unread,
    }


def _architectures(subject: PackageSubject) -> dict[str, list[str]] | None:
    """The capabilities that the binaries in use have code for. It is None if they have none, or some can't be read."""
    found = architectures_in(subject.containers(everything=True))
    if not found.machine_code and not found.ptx:
        return None
    return {
        "machine_code": [dotted(capability) for capability in found.machine_code],
        "ptx": [dotted(capability) for capability in found.ptx],
    }


def gpu_package_lines(items: Iterable[dict[str, Any]]) -> list[str]:
    """A line for each item of "gpu_packages", with its architectures beneath it where they are known."""
    lines = []
    for item in items:
        line = f"{item['name']} {item['version']} from {item['installer']}"
        if item["why_not_judged"]:
            line += f", not judged because {item['why_not_judged']}"
        elif item["cuda"]:
            line += f", built for CUDA {item['cuda']}"
        lines.append(line)
        if item["architectures"]:
            lines.append(f"  {_architectures_text(item['architectures'])}")
    return lines


def _architectures_text(architectures: dict[str, list[str]]) -> str:
    """The architectures in words, such as "machine code for 8.0, 9.0; PTX for 9.0"."""
    parts = []
    if architectures["machine_code"]:
        parts.append(f"machine code for {', '.join(architectures['machine_code'])}")
    if architectures["ptx"]:
        parts.append(f"PTX for {', '.join(architectures['ptx'])}")
    return "; ".join(parts)
