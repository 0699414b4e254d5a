"""The steps for a package that does not fit another, or that was built without what it needs."""

from __future__ import annotations

from ...activation.frameworks import FRAMEWORKS
from ...rules.spelling import index_option
from ..packages import Package, package_named
from .case import Case

_AFRESH = "--force-reinstall --no-deps --no-cache-dir"


def rebuild(case: Case) -> str:
    """The step that gets an extension's build for the installed framework."""
    package = case.package
    if not package.name or package.role in ("framework", "library", "dependency"):
        return ""
    if package.advice:
        return package.advice
    if any(package.name in framework.companions for framework in FRAMEWORKS.values()):
        return _companion(package, case)
    framework = f"your {case.label(package.framework or 'framework')}"
    python = f"Python {case.field('python')}" if case.field("python") else "this Python"
    step = f"Install a wheel of {package.name} that was built for {framework}, its CUDA and {python}."
    # Few Windows machines have the compilers, and most extensions do not build there.
    if case.on_windows:
        return step
    return f"{step}\n{_from_source(package, case)}"


def import_first_or_rebuild(case: Case) -> str:
    """The step for an extension that does not find PyTorch's libraries."""
    step = rebuild(case)
    return f"Import torch before {case.package.name}. If the error remains:\n{step}" if step else ""


def _from_source(package: Package, case: Case) -> str:
    """The sentences on compiling a package against the installed framework."""
    options = f"{_AFRESH} --no-build-isolation"
    if package.is_on_pypi:
        command = case.pip_install(package.name, options=f"{options} --no-binary={package.name}")
        return f"Or compile it, which needs nvcc. Run: {command}"
    return f"Or delete its build folder, and install it from its source again with pip's options {options}."


def _companion(package: Package, case: Case) -> str:
    """The step for a package that is released together with its framework."""
    framework = FRAMEWORKS[package.framework]
    version = case.versions.get(framework.key, "")
    paired = case.table.confirmed.companions_of(framework.key, version).get(package.name) if version else None
    if not paired:
        return f"Install {framework.key} and {package.name} in one command, from one index."
    variant = version.partition("+")[2]
    index = f" {index_option(framework.own_index + variant)}" if variant.startswith(("cu", "cpu")) else ""
    command = case.pip_install(package.name + paired, options=_AFRESH + index)
    return f"Install the {package.name} that goes with {case.label(framework.key)}. Run: {command}"


def build_with_cuda(case: Case) -> str:
    """The step for a package beside the framework that has no compiled CUDA part."""
    package = case.package
    if not package.name or package.role == "framework":
        return ""
    if package.advice or package.role != "extension":
        return package.advice or f"Install a build of {package.name} for CUDA, or compile it with nvcc present."
    return f"{rebuild(case)}\nSet FORCE_CUDA=1 for a build on a machine that has no GPU."


def reinstall(case: Case) -> str:
    """The step for a package whose files are damaged, or come from two releases."""
    name = case.field("package") or case.field("provider")
    if not name:
        return ""
    return f"Uninstall {name} until no copy is left, with pip and with conda, and then install it once."


def for_older_glibc(case: Case) -> str:
    """The step for a package that needs a newer C library."""
    package = case.package
    if not package.name:
        return ""
    step = f"Install an earlier release of {package.name}, whose wheel was built on an older system."
    return f"{step}\n{_from_source(package, case)}" if package.role == "extension" and not package.advice else step


def match_releases(case: Case) -> str:
    """The step for two packages of which one asks for something that the other's release lacks."""
    provider = package_named(case.field("provider"))
    if not provider.name:
        return ""
    importer = case.field("package") or "the code that failed"
    releases = case.field("releases")
    other_way = f"install a release of {importer} that was made for the installed {case.label(provider.name)}"
    if not releases:
        if provider.role == "internal" and provider.framework:
            wanted = f"the {provider.name} that {case.label(provider.framework)} requires, which pip check names"
            return f"Install {wanted}. If you have it, {other_way}."
        return f"Install releases of {importer} and {provider.name} from the same period. pip check may name them."
    spec = provider.name + releases
    # Alone, these would bring another framework, whose build might not fit the machine.
    moves_framework = provider.role in ("framework", "extension", "internal")
    if moves_framework or not provider.is_on_pypi:
        return f"Install {spec}, with the packages that are released with it, or {other_way}."
    return f"Run: {case.pip_install(spec)}\nOr {other_way}."


def match_neighbours(case: Case) -> str:
    """The step for a package that does not fit some other, where the log does not show which."""
    if not case.package.name:
        return ""
    package = case.label(case.package.name)
    return f"Install another release of {package}, or the releases of its dependencies that came out with it."
