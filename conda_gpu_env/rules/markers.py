"""pip's environment markers (PEP 508), evaluated for a platform and a Python other than this process's."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..activation.packages.environment import canonical
from ..activation.reading.versions import dotted, numbers
from .constraint import Constraint

if TYPE_CHECKING:
    from packaging.markers import Marker

_LINUX = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}
_PLATFORMS = {
    "linux-64": {**_LINUX, "platform_machine": "x86_64"},
    "linux-aarch64": {**_LINUX, "platform_machine": "aarch64"},
    "win-64": {"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt", "platform_machine": "AMD64"},
}
_EXTRA_TEST = re.compile(r"""extra\s*(?P<operator>[=!]=)\s*["'](?P<name>[^"']*)["']""")
_LATE_PATCH = 99  # Where only the minor is known, the user is taken to have one of its last releases.
# These are all the minors that a GPU project may be for, with room for those to come.
PYTHONS = tuple(f"3.{minor}" for minor in range(6, 20))


def marker_values(platform: str, python: str) -> dict[str, str]:
    """The value of each marker, for CPython of a version such as "3.11" or "3.11.4"."""
    version = numbers(python)
    full_version = dotted((*version, _LATE_PATCH)[:3])
    return {
        **_PLATFORMS[platform],
        "python_version": dotted(version[:2]),
        "python_full_version": full_version,
        "implementation_version": full_version,
        "implementation_name": "cpython",
        "platform_python_implementation": "CPython",
        "extra": "",
    }


@functools.lru_cache(maxsize=4096)
def _parsed(marker: str) -> Marker:
    from packaging.markers import Marker

    return Marker(marker)


@functools.lru_cache(maxsize=16384)
def marker_holds(marker: str, platform: str, python: str) -> bool:
    """Whether the marker holds there. An empty one does. ValueError says what is wrong with it."""
    if not marker:
        return True
    try:
        return _parsed(marker).evaluate(marker_values(platform, python))
    except RecursionError:
        raise ValueError("a marker is nested too deep") from None
    except (ValueError, KeyError):
        raise ValueError(f"{marker!r} is not a marker") from None


def marker_holds_for(marker: str, platform: str, pythons: Constraint) -> bool:
    """Whether the marker holds on the platform for any of the allowed Pythons."""
    return not marker or any(marker_holds(marker, platform, python) for python in PYTHONS if pythons.touches(python))


def with_extras(marker: str, extras: Iterable[str]) -> str:
    """The marker, with each of its tests of `extra` decided. Unlike pip, uv lets several extras be on at once."""
    if "extra" not in marker:
        return marker
    active = set(map(canonical, extras))

    def decided(test: re.Match[str]) -> str:
        holds = (canonical(test["name"]) in active) == (test["operator"] == "==")
        return "os_name != ''" if holds else "os_name == ''"

    return _EXTRA_TEST.sub(decided, marker)
