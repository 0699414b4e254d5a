"""The Python packages that must keep in step with a framework: its companions, and the dependencies that it caps."""

from __future__ import annotations

from ..activation.frameworks import FRAMEWORKS
from ..activation.reading.versions import dotted, numbers
from ..findings import Finding, Severity
from ..table import BuildRow


def allows(specifier: str, version: str) -> bool:
    """Whether a pip specifier allows a release, whatever its suffixes. What can't be read is allowed."""
    release = numbers(version)
    # The two usual cases are settled without `packaging`, which is slow to import.
    if not specifier or not release or specifier.replace(" ", "") == f"=={dotted(release)}":
        return True
    if specifier.startswith("<") and "," not in specifier and _is_below(release, numbers(specifier.lstrip("<= "))):
        return True
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        return SpecifierSet(specifier).contains(dotted(release))
    except InvalidSpecifier:
        return True


def _is_below(release: tuple[int, ...], bound: tuple[int, ...]) -> bool:
    return release + (0,) * len(bound) < bound


def python_caps(row: BuildRow) -> dict[str, str]:
    """The upper bounds that a build's metadata should have had. Those on cuDNN's wheel are left to cuDNN's rule."""
    return {name: cap for name, cap in row.caps.items() if not name.startswith("nvidia-")}


def dependency_too_new(label: str, name: str, cap: str, version: str, severity: Severity = "error") -> Finding:
    """The finding for a dependency beyond a framework's cap. `version` is empty if it is not known."""
    found = f"{name} {version}" if version else "a later one"
    verb = "will" if severity == "error" else "may"
    return Finding(
        "dependency-too-new",
        severity,
        f"{label} needs {name}{cap}, and would import {found}.",
        consequence=f"Its import, or its first use of {name}, {verb} fail.",
    )


def companion_skew(framework: str, label: str, name: str, version: str, paired: str) -> Finding:
    """The finding for a companion, such as torchvision, that was built for another release of its framework.

    `paired` is the specifier of the companion that does go with the framework's release, or empty if it is not known.
    """
    summary = f"{name} {version} is built for another release than {label}"
    if paired:
        summary += f", which goes with {name}{paired}"
    error = FRAMEWORKS[framework].companions[name]
    return Finding(
        "version-skew", "error", f"{summary}.", consequence=f'Importing {name} will fail, as with "{error}".'
    )


def companion_for_other_cuda(label: str, cuda: str, name: str, its_cuda: str) -> Finding:
    """The finding for a companion that was built for another CUDA than its framework."""
    return Finding(
        "version-skew",
        "error",
        f"{name} is built for CUDA {its_cuda}, and {label} for CUDA {cuda}.",
        consequence=f'Importing {name} will fail, as with "compiled with different CUDA".',
    )
