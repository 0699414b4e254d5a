"""Lines that show a file to be for another operating system than the one that it is checked for."""

from __future__ import annotations

import re

from ...rules.machine import Machine
from ...rules.requirement import Requirement
from .listing import FileFinding, Listing, file_finding

# The end of a wheel's name for each platform. A wheel for macOS has no platform here, because that has no CUDA.
_WHEEL_PLATFORMS = {
    "win-64": re.compile(r"[-.]win_amd64\.whl"),
    "linux-64": re.compile(r"linux[\w.]*_x86_64\.whl"),
    "linux-aarch64": re.compile(r"linux[\w.]*_aarch64\.whl"),
}
_ONLY_ON_WINDOWS = ("vc", "vs2015_runtime", "vs2015-runtime", "vc14-runtime", "ucrt", "pywin32", "wincertstore")


def other_platform(listing: Listing, machine: Machine) -> FileFinding | None:
    """The finding for lines that only another platform can install."""
    if listing.is_exact:
        return None
    foreign = [(line, _platform_of(line)) for line in listing.requirements if line.installs]
    foreign = [(line, platform) for line, platform in foreign if platform not in ("", machine.platform)]
    if not foreign:
        return None
    first, platform = foreign[0]
    system = "Windows" if platform == "win-64" else "Linux"
    return file_finding(
        "no-wheel",
        f"The file is for {system} ({platform}): its {first.name} has no build for {machine.platform}.",
        [line for line, _ in foreign],
        consequence="The installer will refuse it here, and so nothing in the file is edited.",
        remedy=f"To check it for that platform, add --platform {platform}.",
    )


def _platform_of(line: Requirement) -> str:
    """The one platform that can install the line; empty if it shows none."""
    if line.name in _ONLY_ON_WINDOWS:
        return "win-64"
    return next((platform for platform, tag in _WHEEL_PLATFORMS.items() if tag.search(line.url)), "")
