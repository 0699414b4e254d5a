"""The steps for a package that an installer can't find or build."""

from __future__ import annotations

import re

from ...activation.frameworks import FRAMEWORKS
from ...activation.reading.versions import dotted
from ...rules.dependencies import allows
from ...rules.spelling import index_option
from ...table.versions import Pair
from .case import Case

_SYSTEMS = {"win_amd64": "Windows", "linux_x86_64": "Linux", "linux_aarch64": "Linux on Arm", "macosx": "macOS"}


def without_isolation(case: Case) -> str:
    """The step for a build that could not import the installed PyTorch."""
    if not case.package.is_on_pypi:
        return ""
    return f"Install torch first. Then run: {case.pip_install(case.package.name, options='--no-build-isolation')}"


def other_python(case: Case) -> str:
    """The step for a requirement that no wheel on the index meets."""
    name = case.field("package")
    package = case.package
    if not name:
        return ""
    spec = name + case.field("releases")
    if package.is_linux_only and case.on_windows:
        return f"{name} has no official build for Windows. Use WSL2, or do without it."
    variant = re.search(r"\+(cu\d+|cpu)$", spec)
    own_index = FRAMEWORKS[package.framework].own_index if package.framework else ""
    is_on_own_index = package.role == "framework" or name in FRAMEWORKS["torch"].companions
    steps = []
    if variant and own_index and is_on_own_index:
        command = case.pip_install(spec, options=index_option(own_index + variant[1]))
        steps.append(f"That build is only on its maker's index. Run: {command}")
    if pythons := case.field("pythons").split() or _pythons_with_wheels(name, case):
        span = pythons[0] if len(pythons) == 1 else f"{pythons[0]} to {pythons[-1]}"
        steps.append(f"{spec} has wheels for Python {span}. Use one of those, or another release.")
    elif not steps:
        system = " It has none for Windows or macOS." if package.is_linux_only else ""
        steps.append(f"Use a Python for which {spec} has a wheel, or another release.{system}")
    return "\n".join(steps)


def _pythons_with_wheels(name: str, case: Case) -> list[str]:
    """The Pythons for which the table knows a wheel of the wanted releases, oldest first."""
    specifier = case.field("releases").partition("+")[0]
    pythons: set[Pair] = set()
    for release in case.table.releases_of(name.lower()):
        if allows(specifier, release.version):
            pythons.update(release.pythons.get(case.platform or "linux-64", ()))
    return [dotted(python) for python in sorted(pythons)]


def other_wheel(case: Case) -> str:
    """The step for a wheel's file that was made for another Python or system."""
    if not case.field("package"):
        return ""
    pythons = case.field("pythons").split()
    parts = [f"Python {pythons[0]}" if pythons else "", _SYSTEMS.get(case.field("wheel_platform"), "")]
    made_for = " on ".join(part for part in parts if part) or "another Python or system"
    return f"That file is for {made_for}. Take the wheel of {case.package.name} for your own Python and system."
