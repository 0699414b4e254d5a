"""The cures that give an environment a whole toolchain at once."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from ...activation.nvidia.launcher import LAUNCHER
from ...activation.posix.paths import programs_folder
from ...activation.reading.versions import Version, dotted
from ...activation.variables.build_tools import DRIVER_FOR_LINKING
from ...cures import AddProgram, Cure, InstallPackages
from ...observe.snapshot import Snapshot
from ...resolve.programs import has_activated_compiler
from ...rules.toolchain import GccRange, Limit
from ...table.platforms import this_platform
from ...table.versions import Pair
from ..advice import by_hand, cure_at
from ..python_headers import python_cures
from .choice import NVCC_METAPACKAGES, Collision, Source, choose_source, is_gcc_package, require_some_gcc
from .demands import Part, part_with
from .faults import compiler_faults, driver_name_faults, missing_tools, toolkit_faults, unfit_nvcc
from .subject import ToolchainSubject

# cuda-nvcc-impl is nvcc without the scripts of cuda-nvcc, which also brings a gcc whether or not one is needed.
_CONDA_NVCC = "cuda-nvcc-impl"
_CONDA_STUB = "cuda-driver-dev"
_NVCC_EXTRAS = ("cccl", "crt", "nvcc", "nvvm")
# Each of these holds gcc to one version, so it must be free to move.
_COMPILER_METAPACKAGES = ("c-compiler", "cxx-compiler", "fortran-compiler", "compilers")
_VERSIONED_GCC_MAJORS = range(20, 4, -1)  # Debian and Ubuntu name them as g++-12.
_NVCC_LAUNCHER = AddProgram("nvcc", LAUNCHER, purpose="a script that starts the nvcc in CUDA_HOME")


class Supply(NamedTuple):
    """One way to complete the toolchain."""

    nvcc: Version  # the release that it leads to
    limits: Sequence[Limit]  # those on the compiler, with that nvcc
    conda: Sequence[str] = ()
    pip: Sequence[str] = ()
    others: Sequence[Cure] = ()

    @property
    def package_cures(self) -> tuple[InstallPackages, ...]:
        """A cure for each installer that has something to do."""
        cures = [InstallPackages("conda", tuple(self.conda)), InstallPackages("pip", tuple(self.pip))]
        return tuple(cure for cure in cures if cure.specs)


def supplies(subject: ToolchainSubject) -> list[Supply]:
    """The ways to complete the toolchain, the best first. Raises Collision if there is none."""
    toolkit = subject.hooked
    if not toolkit_faults(subject, toolkit):
        kept = Supply(toolkit.version, subject.limits_with(toolkit.version, toolkit))
        return [_completed(subject, kept, brings_nvcc=False)]
    released = _release_of_users_toolkit(subject)
    source = _source_of_own_nvcc(subject) or choose_source(subject)
    ways = []
    collisions = []
    for release in source.releases:
        way = _from_wheels(subject, release) if source.installer == "pip" else _from_conda(subject, release)
        try:
            ways.append(_completed(subject, way._replace(others=released), brings_nvcc=source.installer == "conda"))
        except Collision as collision:
            collisions.append(collision)
    if not ways:
        raise collisions[0]
    return ways


def cures_of(ways: Sequence[Supply], snapshot: Snapshot) -> tuple[Cure, ...]:
    """The cures for the best way, with the packages of the other ways as their fallbacks."""
    best, *rest = ways
    cures: list[Cure] = list(best.package_cures)
    if best.package_cures:
        # A fallback can change only the packages.
        alike = [way for way in rest if list(way.others) == list(best.others)]
        fallbacks = [(*way.package_cures, *python_cures(snapshot)) for way in alike]
        cures[0] = best.package_cures[0]._replace(fallbacks=tuple(fallbacks))
    return (*cures, *python_cures(snapshot), *best.others, *snapshot.hooks_cure)


def _release_of_users_toolkit(subject: ToolchainSubject) -> tuple[Cure, ...]:
    """The cure that drops a CUDA_HOME of the user's which doesn't serve, and which the hooks would leave in place."""
    toolkit = subject.hooked
    if toolkit.root == subject.environment.conda_prefix:  # The cure completes that very toolkit.
        return ()
    found = subject.snapshot.toolkit_at(toolkit.root)
    hooks_would_keep_it = bool(found and found.compiler and found.fits(subject.demands.cuda))
    if not (toolkit.home and toolkit.is_users_choice and hooks_would_keep_it):
        return ()
    source = subject.snapshot.user.blame(toolkit.home.via)
    if cure := cure_at(source):
        return cure
    raise Collision(
        f"your {toolkit.home.via} asks for the toolkit in {toolkit.root}",
        "a build needs what that one lacks",
        by_hand(source, f"Unset {toolkit.home.via}, so that the environment can have a toolkit of its own"),
    )


def _source_of_own_nvcc(subject: ToolchainSubject) -> Source | None:
    """The source and release of the environment's own nvcc, if it fits and only lacks some files."""
    toolkit = subject.hooked
    if not toolkit.copy or len(toolkit.version) < 2 or not subject.has_conda or any(unfit_nvcc(subject, toolkit)):
        return None
    return Source("pip" if toolkit.copy.origin == "wheel" else "conda", [(toolkit.version[0], toolkit.version[1])])


def _missing_parts(subject: ToolchainSubject, release: Pair) -> list[Part]:
    """The parts whose headers the view will lack once it has this nvcc. A library's wheel brings its own."""
    links = subject.snapshot.survey.view.links
    has_right_major = subject.snapshot.survey.selection.cuda[:1] == release[:1]
    missing = [name for name in subject.demands.headers if f"include/{name}" not in links or not has_right_major]
    return list(dict.fromkeys(filter(None, map(part_with, missing))))


def _from_wheels(subject: ToolchainSubject, release: Pair) -> Supply:
    extras = sorted({*_NVCC_EXTRAS, *(part.extra for part in _missing_parts(subject, release))})
    spec = f"cuda-toolkit[{','.join(extras)}]=={dotted(release)}.*"
    return Supply(release, subject.limits_with(release), pip=[spec])


def _from_conda(subject: ToolchainSubject, release: Pair) -> Supply:
    installed = subject.environment.conda_packages
    versioned = [_CONDA_NVCC, "cuda-version", *filter(installed.get, NVCC_METAPACKAGES)]
    specs = [f"{name}={dotted(release)}" for name in versioned]
    specs += [_CONDA_STUB, *(part.conda for part in _missing_parts(subject, release))]
    return Supply(release, subject.limits_with(release), conda=specs)


def _completed(subject: ToolchainSubject, way: Supply, *, brings_nvcc: bool) -> Supply:
    """The way, with a compiler, the tools, a stub of the driver and an nvcc on PATH, where those are lacking.

    `brings_nvcc` says that conda installs nvcc, with its stub and under its own name on PATH.
    """
    way = _with_compiler(subject, way, brings_nvcc=brings_nvcc)
    tools = missing_tools(subject)
    build = subject.demands.build
    if subject.has_conda and (way.conda or not build or build.origin == "conda"):
        way = way._replace(conda=[*way.conda, *tools])
    else:
        way = way._replace(pip=[*way.pip, *tools])
    if brings_nvcc or not subject.has_conda:
        return way
    if _will_lack_stub(subject, way):
        way = way._replace(conda=[*way.conda, *_stub_alone(subject, way.nvcc)])
    if needs_launcher(subject):
        way = way._replace(others=[*way.others, _NVCC_LAUNCHER])
    return way


def _stub_alone(subject: ToolchainSubject, nvcc: Version) -> list[str]:
    """The specs for the package that has the driver's stub and brings no library.

    A stub of any release will link, so a CUDA that conda has installed is left as it is.
    """
    stub = f"{_CONDA_STUB}_{this_platform()}"
    if "cuda-version" in subject.environment.conda_packages or len(nvcc) < 2:
        return [stub]
    return [stub, f"cuda-version>={nvcc[0]},<{nvcc[0]}.{nvcc[1] + 1}"]


def _will_lack_stub(subject: ToolchainSubject, way: Supply) -> bool:
    """Whether the view is to be the toolkit, and the linker will then need conda's stub of the driver."""
    toolkit = subject.hooked
    keeps_toolkit = not toolkit_faults(subject, toolkit)
    if keeps_toolkit and (not toolkit.copy or toolkit.library(DRIVER_FOR_LINKING)):
        return False
    brings_gcc = any(spec.startswith("gxx") for spec in way.conda)
    return not keeps_toolkit or brings_gcc or bool(driver_name_faults(subject, toolkit))


def needs_launcher(subject: ToolchainSubject) -> bool:
    """Whether the toolkit's nvcc is not what the name nvcc starts, and a script in the environment would mend that."""
    snapshot, toolkit = subject.snapshot, subject.hooked
    if not subject.has_conda or "nvcc" in snapshot.disk.names(programs_folder(subject.environment.prefix)):
        return False
    if toolkit_faults(subject, toolkit):
        return True
    on_path = subject.which("nvcc")
    is_on_path = bool(on_path) and snapshot.disk.real(on_path or "") == snapshot.disk.real(toolkit.nvcc)
    return not is_on_path and bool(snapshot.hooked.get("CUDA_HOME"))


def _with_compiler(subject: ToolchainSubject, way: Supply, *, brings_nvcc: bool) -> Supply:
    """The way, with a compiler that meets its limits: the present one, another of the system's, or conda's."""
    wanted = GccRange.within(way.limits)
    from_conda = [name for name in subject.environment.conda_packages if is_gcc_package(name)]
    if not compiler_faults(subject, way.limits):
        # conda's nvcc has limits of its own on conda's gcc, and the solver must not meet them with too old a one.
        held = _moved_packages(subject, wanted) if brings_nvcc and from_conda else []
        return way._replace(conda=[*way.conda, *held])
    variables = [compiler.command.variable for compiler in subject.compilers if compiler.command.variable]
    if not variables and not from_conda and (scripts := _scripts_for_system_gcc(subject, wanted)):
        return way._replace(others=[*way.others, *scripts])
    require_some_gcc(subject, wanted)
    specs = [f"gxx{wanted.specifier}", *_moved_packages(subject, wanted)]
    if variables or has_activated_compiler(subject.snapshot, "gcc"):  # Its script sets CC and CXX over the user's.
        specs.append(f"gxx_{this_platform()}{wanted.specifier}")
    settings = _settings_to_drop(subject, variables)
    return way._replace(conda=[*way.conda, *dict.fromkeys(specs)], others=[*way.others, *settings])


def _moved_packages(subject: ToolchainSubject, wanted: GccRange) -> list[str]:
    """A spec for each of conda's installed compiler packages, so that none holds gcc where it is."""
    names = subject.environment.conda_packages
    of_gcc = [name for name in names if is_gcc_package(name)]
    outermost = [name for name in of_gcc if "_impl" not in name] or of_gcc
    return [f"{name}{wanted.specifier}" for name in outermost] + list(filter(names.get, _COMPILER_METAPACKAGES))


def _settings_to_drop(subject: ToolchainSubject, variables: Sequence[str]) -> list[Cure]:
    """The cures that disable the lines of the environment's own scripts which would set these variables again."""
    cures: list[Cure] = []
    for source in filter(None, map(subject.snapshot.user.blame, dict.fromkeys(variables))):
        if source.kind in ("script", "sourced"):
            if not cure_at(source):
                remedy = by_hand(source, f"Unset {source.name}")
                raise Collision(f"{source.place} sets {source.name}", "a build can't use that compiler", remedy)
            cures += cure_at(source)
    return cures


def _scripts_for_system_gcc(subject: ToolchainSubject, wanted: GccRange) -> list[Cure]:
    """The cures that give the usual names to a gcc which the system has under its version, if one fits."""
    taken = subject.snapshot.disk.names(programs_folder(subject.environment.prefix))
    for major in filter(wanted.allows, _VERSIONED_GCC_MAJORS):
        gcc, gxx = subject.which(f"gcc-{major}"), subject.which(f"g++-{major}")
        if not gcc or not gxx:
            continue
        programs = {"gcc": gcc, "cc": gcc, "g++": gxx, "c++": gxx}
        if not any(name in taken for name in programs):
            return [_script_for(name, path) for name, path in programs.items()]
    return []


def _script_for(name: str, path: str) -> AddProgram:
    script = f'#!/bin/sh\n# Added by gpu-env fix --build. It may be deleted.\nexec {shlex.quote(path)} "$@"\n'
    return AddProgram(name, script.encode(errors="surrogateescape"), purpose=f"a script that starts {path}")
