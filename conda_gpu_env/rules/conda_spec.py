"""The parts of a conda package spec, in each of conda's notations."""

from __future__ import annotations

import re
from typing import NamedTuple

PACKAGE_NAME = r"[A-Za-z0-9_][A-Za-z0-9._-]*"
_SPEC = re.compile(rf"(?:(?P<channel>\S+)::)?(?P<name>{PACKAGE_NAME})(?P<rest>[^\[]*)(?:\[(?P<fields>.*)\])?")
_VERSION_AND_BUILD = re.compile(r"(?P<version>.*?[^<>=!~,|(\s])(?:\s+|=)(?P<build>[^<>=!~,|()\s]+)")
# A field in brackets, such as version='>=2'. Only one of the three groups for its value matches.
_FIELD = re.compile(r"""(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^,\s]*))""")
_SPACED_OPERATOR = re.compile(r"\s*([,|])\s*|([<>=])\s+")


class CondaSpec(NamedTuple):
    """A spec such as `conda-forge::pytorch=2.5.1=*cuda*`, in parts. A missing channel or build is empty."""

    channel: str
    name: str
    version: str  # It is "1.2.*" for a series, "1.2.3" for one version, a range such as ">=1,<2", or "*" for any.
    build: str


def split_conda_spec(spec: str) -> CondaSpec:
    """The parts of a spec. Raises ValueError for text that is not one."""
    found = _SPEC.fullmatch(spec.strip())
    if not found:
        raise ValueError(f"{spec!r} is not a conda package spec")
    version, build = _version_and_build(found["rest"].strip())
    fields = {key: "".join(values) for key, *values in _FIELD.findall(found["fields"] or "")}
    return CondaSpec(
        channel=fields.get("channel", found["channel"] or ""),
        name=found["name"],
        version=_plain_version(fields.get("version", version)),
        build=fields.get("build", build),
    )


def _version_and_build(text: str) -> tuple[str, str]:
    """Split what follows the package's name."""
    found = _VERSION_AND_BUILD.fullmatch(text)
    if not found:
        return text, ""
    version = found["version"]
    if not version.startswith("=="):
        version = version.removeprefix("=")  # Before a build, "=1.2" means that very version, and not its series.
    return version, found["build"]


def _plain_version(text: str) -> str:
    """The version in the form that `CondaSpec.version` describes."""
    version = _SPACED_OPERATOR.sub(r"\1\2", text)
    if "," in version or "(" in version:
        return version
    version = re.sub(r"^=([\w.]+)(?=\||$)", r"\1.*", version)
    return re.sub(r"^==?(?!=)", "", version) or "*"
