"""A file's lines for pip, as a request to uv."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from packaging.version import InvalidVersion, Version

from ..activation.reading.versions import numbers
from ..envfile.model import EnvFile
from ..envfile.review.listing import is_held
from ..installers.packages import Package, pypi_name
from ..installers.pip_settings import pip_mirror
from ..installers.stand_ins import StandIn
from ..installers.uv_resolver import WheelRequest
from ..rules.neighbours import NUMERIC, STANDALONE
from ..rules.package_list import ListedPackage
from ..rules.requirement import Requirement
from ..table.platforms import this_platform

FROM_CONDA = "+conda"  # This tag marks the stand-in of a package that conda has installed before pip runs.
_OPTION_OR_COMMENT = re.compile(r"\s(?:--?[a-zA-Z]|#)")
_VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")  # pip fills these in from the environment.
_UV_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL")
_FLAGS_FOR_OPTIONS = {"--pre": "--prerelease=allow", "--no-index": "--no-index"}
# uv takes any minor of glibc 2 in this range, and below it only these.
_GLIBC_MINORS = (17, 28, *range(31, 41))
_MACHINES = {"linux-64": "x86_64", "linux-aarch64": "aarch64"}


def local_glibc(platform: str) -> str:
    """The version of this machine's C library, if the machine is of that platform; else empty."""
    if platform != this_platform():
        return ""
    try:
        return (os.confstr("CS_GNU_LIBC_VERSION") or "").removeprefix("glibc ")
    except (AttributeError, OSError, ValueError):
        return ""


def _uv_platform(platform: str) -> str:
    """uv's name for a platform. The C library is this machine's, or else a recent one."""
    if platform not in _MACHINES:
        return "x86_64-pc-windows-msvc"
    glibc = numbers(local_glibc(platform)) or (2, _GLIBC_MINORS[-1])
    minor = max((each for each in _GLIBC_MINORS if (2, each) <= glibc), default=_GLIBC_MINORS[0])
    return f"{_MACHINES[platform]}-manylinux_2_{minor}"


def request_for(
    contents: EnvFile,
    lines: Sequence[Requirement],
    python: str,
    by_conda: Sequence[ListedPackage],
    environ: Mapping[str, str],
) -> WheelRequest:
    """The request for these of the file's lines, in an environment in which conda has installed those packages."""
    if not contents.tool:
        lines = sorted(lines, key=_turn_with_pip)
    specs = [(line, spec) for line in lines if (spec := spec_of(line))]
    with_extras = {line.name for line in lines if line.extras}  # A stand-in has no extras to offer.
    stand_ins = [each for each in _conda_stand_ins(by_conda) if each.name not in with_extras]
    installed = [f"{each.name}=={each.version}" for each in stand_ins]
    # pip replaces a package of conda's if its own lines rule that release out, and pixi never does.
    fixed, preferred = (installed, []) if contents.tool == "pixi" else ([], installed)
    flags = [_FLAGS_FOR_OPTIONS[option] for option in contents.pip_options if option in _FLAGS_FOR_OPTIONS]
    flags.append("--index-strategy=first-index" if contents.first_index_wins else "--index-strategy=unsafe-best-match")
    if contents.exclude_newer:
        flags.append(f"--exclude-newer={contents.exclude_newer}")
    return WheelRequest(
        lines=[spec for line, spec in specs if line.installs],
        python=python,
        platform=_uv_platform(contents.platform),
        constraints=[*(spec for line, spec in specs if not line.installs), *fixed],
        overrides=list(filter(None, map(spec_of, contents.overrides))),
        preferences=preferred,
        main_index=_main_index(contents, environ),
        index_lines=list(_index_lines(contents)),
        sources=contents.sources,
        flags=flags,
        stand_ins=stand_ins,
    )


def _turn_with_pip(line: Requirement) -> tuple[bool, bool]:
    """A sort key that has uv decide the packages much as pip does: first those with an upper bound.

    uv keeps to the order of the lines. Given NumPy first, it takes the newest, and for that a package from years ago.
    """
    return not is_held(line), line.name in NUMERIC or line.name in STANDALONE


def spec_of(line: Requirement) -> str:
    """The line as uv reads it. It is empty for a source that only its own code could describe, or that is not here."""
    if line.text.endswith("=pypi_0"):  # This is how conda exports what pip installed.
        local_tag = f"+{line.build}" if line.build else ""
        return f"{line.name}{line.version}{local_tag}"
    if not line.url:
        return _OPTION_OR_COMMENT.split(line.text)[0].strip()
    address = re.sub(r"^[\w.-]+\s*(?:\[[^\]]*\])?\s*@\s*", "", line.url)
    if ".whl" not in address:
        return ""
    if not re.match(r"https?://", address):
        folder = os.path.dirname(line.place.path) if line.place else ""
        path = Path(folder, re.sub(r"^file:(//)?", "", address).partition("#")[0]).absolute()
        if not os.path.isfile(path):
            return ""
        address = path.as_uri()
    extras = f"[{','.join(sorted(line.extras))}]" if line.extras else ""
    return f"{line.name}{extras} @ {address}"


def _main_index(contents: EnvFile, environ: Mapping[str, str]) -> str:
    """The file's index in place of PyPI. If pip installs the file, its own mirror counts unless uv is given one."""
    named = [url for url, replaces_pypi in contents.indexes if replaces_pypi]
    if named:
        return _absolute(contents, _VARIABLE.sub(lambda found: environ.get(found[1], found[0]), named[-1]))
    if contents.tool or any(map(environ.get, _UV_INDEX_VARIABLES)):
        return ""
    return pip_mirror(environ)


def _index_lines(contents: EnvFile) -> Iterator[str]:
    """Yields the file's further indexes and pages of links, as options."""
    for url, replaces_pypi in contents.indexes:
        if not replaces_pypi:
            option = "--find-links" if url in contents.link_pages else "--extra-index-url"
            yield f"{option} {_absolute(contents, url)}"


def _absolute(contents: EnvFile, address: str) -> str:
    """The address of an index, with a path taken from the file's own folder."""
    if "://" in address or address.startswith("${"):
        return address
    return Path(os.path.dirname(contents.document.path), address.removeprefix("file:")).absolute().as_uri()


def _conda_stand_ins(by_conda: Sequence[ListedPackage]) -> Iterator[StandIn]:
    """Yields a stand-in for each of conda's packages that pip would find installed."""
    for package in by_conda:
        if "python" in package.needs or package.build.startswith("py") or "_py" in package.build:
            name = pypi_name(Package("conda", package.name, package.version))
            with suppress(InvalidVersion):
                yield StandIn(name, Version(package.version).public + FROM_CONDA)
