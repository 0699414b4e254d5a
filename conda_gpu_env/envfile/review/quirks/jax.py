"""JAX's parts and extras.

jax is pure Python. The GPU code is in jaxlib or, in later releases, in a plugin for each CUDA major. An extra of jax,
as in jax[cuda12], brings the GPU code and NVIDIA's wheels. The table goes by jaxlib's versions.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ....activation.reading.versions import dotted, numbers
from ....findings import Finding
from ....rules.candidates import Candidate
from ....rules.constraint import Constraint, satisfiable
from ....rules.jax_parts import jaxlib_skew, parts_taken_by, plugin_skew
from ....rules.requirement import Requirement
from ....table import BuildRow, Table
from ..listing import allowed_by, exact_release
from ..uses import Use

_EXTRA_WITH_WHEELS = re.compile(r"with-cuda|cuda\d+(-pip)?")
_FIRST_WITH_WHEELS_IN_CUDA_EXTRA = (0, 4, 30)  # before it, jax[cuda] gave the GPU code alone
# Up to this release, these extras ask for a jaxlib with a tag such as +cuda12.cudnn89, which PyPI does not have.
_LAST_WITH_TAGGED_JAXLIB = (0, 4, 29)
_EXTRA_WITH_TAGGED_JAXLIB = re.compile(r"cuda|cuda\d+-(pip|local)")
_PAGE_OF_TAGGED_JAXLIBS = "https://storage.googleapis.com/jax-releases/jax_cuda_releases.html"


def is_pure_python(line: Requirement) -> bool:
    """Whether the line asks for jax alone, with no extra that brings compiled code."""
    return line.name == "jax" and not line.extras


def _compiled(lines: Iterable[Requirement]) -> tuple[Requirement, ...]:
    """The lines for jaxlib and the plugins."""
    return tuple(line for line in lines if line.name != "jax")


def with_deciding_lines(use: Use) -> Use:
    """The use, with `binaries` narrowed to the lines that decide the release of the GPU code.

    jax decides only where no line pins jaxlib or a plugin. A plugin may be a release apart from jaxlib.
    """
    if use.framework != "jax":
        return use
    compiled = _compiled(use.lines)
    jaxlib = tuple(use.named("jaxlib"))
    if allowed_by(jaxlib).pinned and all(line.version.pinned for line in compiled):
        return use._replace(binaries=jaxlib)
    if allowed_by(compiled).pinned:
        return use._replace(binaries=compiled)
    return use


def is_named_by_major(build: BuildRow) -> bool:
    """Whether the build is JAX's one variant for a whole CUDA major, so that a minor in a line's tag is ignored."""
    return build.framework == "jax" and build.variant == f"cuda{build.cuda[0]}"


def defaults_to_oldest_major(use: Use) -> bool:
    """Whether lines that name no CUDA major get the oldest that the release has, as jax[cuda] does."""
    return use.framework == "jax" and use.installer == "pip"


def why_cpu_only(use: Use) -> str:
    """A sentence for pip's lines that ask for JAX with no GPU code; else empty."""
    if use.framework != "jax" or use.cuda or "cuda" in use.extras:
        return ""
    return "Without a CUDA extra or plugin, pip installs JAX for the CPU. If you want that, write jax[cpu]."


def other_extra_brings_wheels(use: Use, chosen: Candidate) -> bool:
    """Whether JAX's lines have an extra that brings NVIDIA's wheels. It has several, and a row names only one."""
    if use.framework != "jax":
        return False
    if "cuda" in use.extras and numbers(chosen.version) >= _FIRST_WITH_WHEELS_IN_CUDA_EXTRA:
        return True
    return any(_EXTRA_WITH_WHEELS.fullmatch(extra) for extra in use.extras)


def page_for_extras(use: Use, chosen: Candidate) -> str:
    """The page of links from which JAX's extras need a jaxlib, even where PyPI has the plugin; else empty."""
    if use.framework != "jax" or numbers(chosen.version)[:3] > _LAST_WITH_TAGGED_JAXLIB:
        return ""
    needs_page = any(_EXTRA_WITH_TAGGED_JAXLIB.fullmatch(extra) for extra in use.extras)
    return _PAGE_OF_TAGGED_JAXLIBS if needs_page else ""


def parts_skew(table: Table, use: Use) -> Finding | None:
    """The finding for JAX's lines, unless some release of jax that they allow takes their jaxlib and their plugin."""
    if use.framework != "jax":
        return None
    plugin_lines = [line for line in use.lines if use.record.is_plugin(line.name)]
    plugin = exact_release(plugin_lines)
    # An installer that is free to choose jaxlib can take the plugin's release.
    jaxlib = exact_release(use.named("jaxlib")) or plugin
    if not jaxlib:
        return None
    finding = None
    for release in _possible_releases(table, allowed_by(use.named("jax")), jaxlib):
        taken = parts_taken_by(table, release)
        finding = jaxlib_skew(release, jaxlib, taken)
        if not finding and plugin:
            finding = plugin_skew(plugin_lines[0].name, plugin, jaxlib, release, taken)
        if not finding:
            return None
    return finding


def _possible_releases(table: Table, allowed: Constraint, jaxlib: str) -> list[str]:
    """The releases of jax that could be installed, ending with the one that is likeliest to be meant."""
    listed = [version for version in map(dotted, table.jax_parts) if allowed.allows(version)]
    if allowed.allows(jaxlib):
        return [*listed, jaxlib]
    if listed:
        return listed
    return [allowed.pinned] if allowed.pinned else allowed.boundary_versions()


def leading_lines_first(lines: Sequence[Requirement]) -> list[Requirement]:
    """The lines, beginning with those whose version the others should take.

    That is jax's if the compiled parts agree with each other, and after it or otherwise jaxlib's.
    """
    leaders = ["jax", "jaxlib"] if satisfiable(allowed_by(_compiled(lines))) else ["jaxlib"]
    ordered = []
    for name in leaders:
        ordered += [line for line in lines if line.name == name]
    return ordered + [line for line in lines if line.name not in leaders]


def new_package(use: Use, line: Requirement, build: BuildRow) -> str:
    """The plugin or the extra that one of JAX's pip lines must name after a move to the build; else empty."""
    if use.framework != "jax":
        return ""
    if use.record.is_plugin(line.name):
        return _plugin_for(line, build)
    if line.name != "jax":
        return ""
    if not line.extras and any(other.name.endswith("-plugin") for other in use.lines):
        return ""  # the plugin's own line brings the GPU code
    uses_local_cuda = any(extra.endswith("local") for extra in use.extras)
    return f"jax[cuda{build.cuda[0]}-local]" if uses_local_cuda else build.package


def _plugin_for(line: Requirement, build: BuildRow) -> str:
    """The line's plugin, with its extras, for the build's CUDA major."""
    part = line.name.rpartition("-")[2]
    package = f"jax-cuda{build.cuda[0]}-{part}"
    if line.extras:
        package += f"[{','.join(sorted(line.extras))}]"
    return package
