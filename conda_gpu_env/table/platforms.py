"""The platform that this process runs on, by conda's name for it."""

from __future__ import annotations

import sys

from ..activation.posix.libraries import processor


def this_platform() -> str:
    """The table's name for this platform. A Mac has no CUDA, so its user is choosing for a Linux server."""
    if sys.platform == "win32":
        return "win-64"
    if sys.platform == "linux" and processor() == "aarch64":
        return "linux-aarch64"
    return "linux-64"
