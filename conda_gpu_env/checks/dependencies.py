"""Checks the installed Python packages that must keep in step with a framework."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..activation.frameworks.jax import plugins
from ..activation.packages.environment import Dependency, Distribution
from ..activation.reading.versions import Version, dotted, numbers
from ..cures import Installer, InstallPackages
from ..findings import Finding, Severity
from ..rules.dependencies import allows, companion_for_other_cuda, companion_skew, dependency_too_new, python_caps
from ..rules.jax_parts import jaxlib_skew, parts_taken_by, plugin_skew
from ..table.rows import JaxParts
from .subject import Subject

# How bad it is when one of these is a whole major beyond the bound in a framework's own metadata.
_BEYOND_DECLARED_BOUND: dict[str, Severity] = {"numpy": "error", "protobuf": "warning"}
_FIRST_JAX_RELEASED_WITH_JAXLIB = (0, 4)  # from then on, each jaxlib has a jax of the same version


def _declared_by(subject: Subject, distribution: str) -> list[Dependency]:
    """The requirements in a distribution's metadata."""
    return subject.snapshot.packages.requirements.get(distribution, [])


def _required(subject: Subject, by: str, name: str) -> list[str]:
    """The specifiers with which one package requires another. There may be several, each for some Pythons."""
    wanted = [item for item in _declared_by(subject, by) if item.name == name and not item.optional]
    return [re.sub(r"\+[\w.]+", "", item.specifier) for item in wanted]  # without a local tag, such as +cu124


def _installer(subject: Subject, distribution: Distribution) -> Installer:
    return "conda" if subject.snapshot.disk.installed_by_conda(distribution) else "pip"


def _about(finding: Finding, parts: list[Distribution], cure: InstallPackages | None) -> Finding:
    """A rule's finding, with the installed packages that it is about and its cure."""
    names = " and ".join(part.name for part in parts)
    return finding._replace(
        evidence=tuple(part.path for part in parts),
        remedy=f"Install releases of {names} that were made for each other.",
        cures=(cure,) if cure else (),
    )


def jax_parts(subject: Subject) -> Iterator[Finding]:
    """A jax or a CUDA plugin that does not go with the installed jaxlib."""
    environment = subject.survey.environment
    jax = environment.distributions.get("jax")
    jaxlib = environment.distributions.get("jaxlib")
    if subject.build.key != "jax" or not jaxlib:
        return
    installed_plugins = plugins(environment)
    release = dotted(numbers(jaxlib.version))
    jax_version = jax.version if jax else ""
    if all(part.version == release for part in (jax or jaxlib, *installed_plugins)):
        return  # the usual case, which needs no table
    taken = parts_taken_by(subject.table.confirmed, jax_version, _parts_declared_by_jax(subject))

    if jax and (finding := jaxlib_skew(jax.version, jaxlib.version, taken)):
        cure = None
        if numbers(release) >= _FIRST_JAX_RELEASED_WITH_JAXLIB:
            # jaxlib holds the GPU build, so the small pure-Python half is the one to move.
            cure = InstallPackages(_installer(subject, jax), (f"jax=={release}",), moves_framework="jax")
        yield _about(finding, [jax, jaxlib], cure)

    skewed = {}
    for plugin in installed_plugins:
        if finding := plugin_skew(plugin.name, plugin.version, jaxlib.version, jax_version, taken):
            skewed[plugin] = finding
    if skewed:
        cure = InstallPackages("pip", tuple(f"{plugin.name}=={release}" for plugin in skewed))
        yield _about(next(iter(skewed.values())), [*skewed, jaxlib], cure)


def _parts_declared_by_jax(subject: Subject) -> JaxParts:
    """The floors in the installed jax's metadata. A plugin is named only by an extra."""
    declared = _declared_by(subject, "jax")
    for_plugins = [item.specifier for item in declared if subject.framework.is_plugin(item.name)]
    return JaxParts(_lowest_floor(_required(subject, "jax", "jaxlib")), _lowest_floor(for_plugins))


def _lowest_floor(specifiers: list[str]) -> Version:
    floors = re.findall(r"[>=]= ?([\d.]+)", " ".join(specifiers))
    return min(map(numbers, floors), default=())


def companions(subject: Subject) -> Iterator[Finding]:
    """A companion, such as torchvision, that is built for another release of the framework or for another CUDA."""
    build = subject.build
    distributions = subject.survey.environment.distributions
    main = distributions.get(build.packages[0])
    if not main:
        return
    release = dotted(numbers(build.version))
    for name in subject.framework.companions:
        companion = distributions.get(name)
        if not companion:
            continue
        paired = subject.table.companions_of(build.key, release).get(name, "")
        is_for_this_release = all(allows(specifier, release) for specifier in _required(subject, name, main.name))
        its_cuda = subject.snapshot.packages.companion_cuda.get(name)
        if not is_for_this_release:
            finding = companion_skew(build.key, build.label, name, companion.version, paired)
        elif its_cuda and build.cuda and its_cuda[0] != build.cuda[0]:
            finding = companion_for_other_cuda(build.label, dotted(build.cuda), name, dotted(its_cuda))
        else:
            continue
        cure = _companion_cure(subject, name, paired, reinstall=is_for_this_release)
        yield _about(finding, [companion, main], cure)


def _companion_cure(subject: Subject, name: str, paired: str, reinstall: bool) -> InstallPackages | None:
    """The cure that installs the paired companion from where the framework came, if that is known."""
    build, row = subject.build, subject.row
    by_conda = build.origin == "conda"
    row_is_a_neighbours = not by_conda and row is not None and bool(build.cuda) and row.cuda != build.cuda[:2]
    if not paired or row_is_a_neighbours:  # a neighbour's index has another variant
        return None
    index = row.index_url if row else ""
    tag = f"+{row.variant}" if row and index and paired.startswith("==") else ""
    installer: Installer = "conda" if by_conda else "pip"
    return InstallPackages(installer, (f"{name}{paired}{tag}",), reinstall=reinstall, index_url=index)


def dependencies(subject: Subject) -> Iterator[Finding]:
    """A dependency that is beyond the table's cap for the build, or far beyond the bound in the build's metadata."""
    build = subject.build
    row = subject.row or subject.table.confirmed.build(build.key, build.version)
    caps = python_caps(row) if row else {}
    for name in sorted({*caps, *_BEYOND_DECLARED_BOUND}):
        installed = subject.survey.environment.distributions.get(name)
        if not installed or not numbers(installed.version):
            continue
        declared = _required(subject, build.packages[0], name)
        if not allows(caps.get(name, ""), installed.version):
            cap = caps[name]
            finding = dependency_too_new(build.label, name, cap, installed.version)
        elif name in _BEYOND_DECLARED_BOUND and (cap := _bound_passed_by_a_major(declared, installed.version)):
            finding = dependency_too_new(build.label, name, cap, installed.version, _BEYOND_DECLARED_BOUND[name])
        else:
            continue
        floors = re.findall(r">=[\d.]+", declared[0].replace(" ", "")) if declared else []
        cure = InstallPackages(_installer(subject, installed), (name + ",".join([*floors, cap]),))
        yield finding._replace(evidence=(installed.path,), cures=(cure,))


def _bound_passed_by_a_major(specifiers: list[str], version: str) -> str:
    """The upper bound, if every specifier has one that the version is a whole major beyond. Less mostly works."""
    major = numbers(version)[0]
    passed = ""
    for specifier in specifiers:
        found = re.search(r"(<=?) ?([\d.]*\d)", specifier)
        if not found:
            return ""
        operator, bound = found[1], numbers(found[2])
        excludes_its_whole_major = operator == "<" and not any(bound[1:])  # such as <2 or <2.0.0
        first_excluded_major = bound[0] if excludes_its_whole_major else bound[0] + 1
        if major < first_excluded_major:
            return ""
        passed = operator + found[2]
    return passed
