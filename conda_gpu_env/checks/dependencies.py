"""Python packages that must keep in step with a framework."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..activation.frameworks.jax import plugins
from ..activation.packages.environment import Distribution
from ..activation.reading.versions import dotted, numbers
from ..cures import Installer, InstallPackages
from ..findings import Finding, Severity
from ..table.lookup import COMPANIONS
from .subject import Subject

_TITLES = {"numpy": "NumPy", "protobuf": "protobuf"}
# What each companion's import says beside another release of PyTorch.
_SKEW_ERRORS = {"torchvision": "operator torchvision::nms does not exist", "torchaudio": "undefined symbol"}


def _allows(specifier: str, version: str) -> bool:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet  # slow to import, and seldom needed
    from packaging.version import InvalidVersion, Version

    try:
        return SpecifierSet(specifier).contains(Version(version).base_version, prereleases=True)
    except (InvalidSpecifier, InvalidVersion):
        return True


def _required(subject: Subject, by: str, name: str) -> list[str]:
    """There may be several, each for some Pythons."""
    wanted = subject.snapshot.packages.requirements.get(by, [])
    return [re.sub(r"\+[\w.]+", "", item.specifier) for item in wanted if item.name == name and not item.optional]


def _installer(subject: Subject, name: str) -> Installer:
    return "conda" if name in subject.snapshot.packages.by_conda else "pip"


def _skew(summary: str, parts: tuple[Distribution, ...], consequence: str, cure: InstallPackages | None) -> Finding:
    remedy = f"Install releases of {' and '.join(part.name for part in parts)} that were made for each other."
    paths = tuple(part.path for part in parts)
    return Finding("version-skew", "error", summary, paths, consequence, remedy, (cure,) if cure else ())


def _suits_jaxlib(subject: Subject, plugin: Distribution, release: str) -> bool:
    """Some releases of jax install a plugin and a jaxlib that are one release apart, and the pair works."""
    if numbers(plugin.version)[:3] == numbers(release)[:3]:
        return True
    name = plugin.name.replace("-pjrt", "-plugin")
    ranges = [item.specifier for item in subject.snapshot.packages.requirements.get("jax", []) if item.name == name]
    return any("<" in text and _allows(text, plugin.version) and _allows(text, release) for text in ranges)


def jax_parts(subject: Subject) -> Iterator[Finding]:
    environment = subject.survey.environment
    jax, jaxlib = (environment.distributions.get(name) for name in ("jax", "jaxlib"))
    if subject.build.key != "jax" or not jaxlib:
        return
    release = dotted(numbers(jaxlib.version))
    wanted = _required(subject, "jax", "jaxlib") if jax and numbers(jax.version) != numbers(release) else []
    too_new = jax and numbers(release) > numbers(jax.version) >= (0, 4)
    if jax and (too_new or not all(_allows(specifier, release) for specifier in wanted)):
        # jaxlib holds the GPU build, so the small pure-Python half is the one to move.
        cure = InstallPackages(_installer(subject, "jax"), (f"jax=={release}",), moves_framework="jax")
        summary = f"jax {jax.version} does not work with jaxlib {jaxlib.version}."
        yield _skew(summary, (jax, jaxlib), "Its import will fail.", cure if numbers(release) >= (0, 4) else None)
    strays = tuple(item for item in plugins(environment) if not _suits_jaxlib(subject, item, release))
    if strays:
        specs = tuple(f"{item.name}=={release}" for item in strays)
        summary = f"{strays[0].name} is {strays[0].version}, and must be the same release as jaxlib, {jaxlib.version}."
        consequence = "JAX will pass the plugin over and run on the CPU, or fail in its GPU kernels."
        yield _skew(summary, (*strays, jaxlib), consequence, InstallPackages("pip", specs))


def torch_companions(subject: Subject) -> Iterator[Finding]:
    build, distributions = subject.build, subject.survey.environment.distributions
    torch = distributions.get("torch")
    for name in COMPANIONS if build.key == "torch" and torch else ():
        companion = distributions.get(name)
        if not companion or not torch:
            continue
        release = dotted(numbers(build.version))
        wanted = [text for text in _required(subject, name, "torch") if text.replace(" ", "") != f"=={release}"]
        cuda = subject.snapshot.packages.companion_cuda.get(name)
        same_release = all(_allows(specifier, release) for specifier in wanted)
        if not same_release:
            summary = f"{name} {companion.version} is built for torch{wanted[0]}, and torch is {build.version}."
            error = _SKEW_ERRORS[name]
        elif cuda and build.cuda and cuda[0] != build.cuda[0]:
            summary = f"{name} is built for CUDA {dotted(cuda)}, and {build.label} for CUDA {dotted(build.cuda)}."
            error = "compiled with different CUDA"
        else:
            continue
        paired, index = subject.table.companions(release).get(name), subject.row.index_url if subject.row else ""
        if build.origin != "conda" and build.cuda and subject.row and subject.row.cuda != build.cuda[:2]:
            paired = None  # the row is a neighbour's, and so is its index
        tag = f"+{subject.row.variant}" if index and subject.row and paired and paired.startswith("==") else ""
        installer = "conda" if build.origin == "conda" else "pip"
        cure = InstallPackages(
            "conda" if installer == "conda" else "pip", (f"{name}{paired}{tag}",), same_release, index_url=index
        )
        consequence = f'Importing {name} will fail, as with "{error}".'
        yield _skew(summary, (companion, torch), consequence, cure if paired else None)


def _breaks(specifiers: list[str], version: str) -> str:
    """The upper bound that the version is a whole major beyond. Lesser excesses mostly work."""
    bounds = [re.search(r"<(=?) ?([\d.]+)", specifier) for specifier in specifiers]
    beyond = [
        bound
        for bound in bounds
        if bound and (numbers(version)[:1] > numbers(bound[2])[:1] or _is_major(bound[1], bound[2], version))
    ]
    return f"<{beyond[-1][1]}{beyond[-1][2].rstrip('.')}" if beyond and len(beyond) == len(bounds) else ""


def _is_major(inclusive: str, bound: str, version: str) -> bool:
    return not inclusive and not any(numbers(bound)[1:]) and numbers(version)[:1] == numbers(bound)[:1]


def dependencies(subject: Subject) -> Iterator[Finding]:
    build = subject.build
    row = subject.row or (subject.table.confirmed.build(build.key, build.version) if build.key != "numba" else None)
    for name, title in _TITLES.items():
        installed = subject.survey.environment.distributions.get(name)
        if not installed or not numbers(installed.version):
            continue
        cap = row.caps.get(name, "") if row else ""
        limit = numbers(cap.lstrip("<="))
        listed = cap if cap and numbers(installed.version) >= limit and not _allows(cap, installed.version) else ""
        stated = "" if listed else _breaks(_required(subject, build.packages[0], name), installed.version)
        if listed or stated:
            severity: Severity = "error" if listed or name == "numpy" else "warning"
            floors = (re.findall(r">= ?[\d.]+", text) for text in _required(subject, build.packages[0], name)[:1])
            spec = name + ",".join((*(bound.replace(" ", "") for found in floors for bound in found), listed or stated))
            yield Finding(
                "dependency-too-new",
                severity,
                f"{build.label} needs {title} {listed or stated}, and {installed.version} is installed.",
                (installed.path,),
                f"Its import, or its first use of {title}, {'will' if severity == 'error' else 'may'} fail.",
                cures=(InstallPackages(_installer(subject, name), (spec,)),),
            )
