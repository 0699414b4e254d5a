"""Whether JAX's three parts go together: jax, which is pure Python; jaxlib; and the CUDA plugin."""

from __future__ import annotations

from ..activation.reading.versions import numbers
from ..findings import Finding
from ..table import Table
from ..table.rows import JaxParts

_FIRST_TO_REFUSE_A_NEWER_JAXLIB = (0, 3)


def parts_taken_by(table: Table, jax: str, declared: JaxParts | None = None) -> JaxParts:
    """The oldest parts that a release of jax takes. What its own metadata declares outranks the table."""
    if declared and declared.oldest_jaxlib and declared.oldest_plugin:
        return declared
    listed = table.jax_parts.get(numbers(jax), JaxParts())
    if not declared:
        return listed
    return JaxParts(declared.oldest_jaxlib or listed.oldest_jaxlib, declared.oldest_plugin or listed.oldest_plugin)


def jaxlib_skew(jax: str, jaxlib: str, taken: JaxParts) -> Finding | None:
    """The finding for a jaxlib that is older than this jax takes, or newer than jax itself."""
    ours, theirs = numbers(jax), numbers(jaxlib)
    too_new = theirs > ours >= _FIRST_TO_REFUSE_A_NEWER_JAXLIB
    too_old = theirs != ours and theirs < taken.oldest_jaxlib
    if not too_new and not too_old:
        return None
    summary = f"jax {jax} does not work with jaxlib {jaxlib}."
    return Finding("version-skew", "error", summary, consequence="Its import will fail.")


def plugin_skew(name: str, plugin: str, jaxlib: str, jax: str, taken: JaxParts) -> Finding | None:
    """The finding for a plugin of another release than jaxlib. `jax` is empty if its version is not known.

    A few releases of jax install a plugin and a jaxlib that are one release apart, and that pair works.
    """
    releases = (numbers(plugin)[:3], numbers(jaxlib)[:3])
    if releases[0] == releases[1]:
        return None
    if taken.oldest_plugin and taken.oldest_plugin <= min(releases) and max(releases) <= numbers(jax):
        return None
    return Finding(
        "version-skew",
        "error",
        f"{name} is {plugin}, and must be the same release as jaxlib, {jaxlib}.",
        consequence="JAX will pass the plugin over and run on the CPU, or fail in its GPU kernels.",
    )
