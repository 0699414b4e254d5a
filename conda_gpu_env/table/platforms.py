"""The platform that this process runs on, by conda's name for it."""

from __future__ import annotations

import os
import sys


def this_platform() -> str:
    """One of the table's platforms. A Mac has no CUDA, so its user is choosing for a Linux server."""
    if sys.platform == "win32":
        return "win-64"
    return "linux-aarch64" if sys.platform == "linux" and os.uname().machine == "aarch64" else "linux-64"
