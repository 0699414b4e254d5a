"""Wheels that hold only metadata. In a solve, one stands for a source, or for a package that conda supplies."""

from __future__ import annotations

import os
import re
import zipfile
from typing import NamedTuple


class StandIn(NamedTuple):
    """The metadata of one such wheel."""

    name: str
    version: str
    needs: tuple[str, ...] = ()


def write_stand_in(folder: str, stand_in: StandIn) -> None:
    """Write the wheel into the folder. A need that PEP 508 can't read, or that is an address, is left out."""
    needs = [need for need in stand_in.needs if _is_plain_requirement(need)]
    extras = {extra for need in needs for extra in re.findall(r"""extra\s*==\s*['"]([\w.-]+)""", need)}
    headers = ["Metadata-Version: 2.1", f"Name: {stand_in.name}", f"Version: {stand_in.version}"]
    headers += [f"Provides-Extra: {extra}" for extra in sorted(extras)]
    headers += [f"Requires-Dist: {need}" for need in needs]
    stem = f"{stand_in.name.replace('-', '_')}-{stand_in.version}"
    with zipfile.ZipFile(os.path.join(folder, f"{stem}-py3-none-any.whl"), "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", "\n".join([*headers, ""]))
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")


def _is_plain_requirement(text: str) -> bool:
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        return Requirement(text).url is None and "\n" not in text
    except (InvalidRequirement, RecursionError):
        return False
