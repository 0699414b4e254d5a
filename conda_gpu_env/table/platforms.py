"""The platform that this process runs on, by conda's name for it, and the newest Python that is out as it runs."""

from __future__ import annotations

import sys
import time

from ..activation.posix.libraries import processor
from .versions import Pair

# Python 3.9 came out in October 2020, and a new minor has followed each October (PEP 602).
_YEAR_OF_MINOR_ZERO = 2011
_MONTH_OF_RELEASES = 10


def this_platform() -> str:
    """The table's name for this platform. A Mac has no CUDA, so its user is choosing for a Linux server."""
    if sys.platform == "win32":
        return "win-64"
    if sys.platform == "linux" and processor() == "aarch64":
        return "linux-aarch64"
    return "linux-64"


def newest_python() -> Pair:
    """The newest series of Python that is out today."""
    today = time.gmtime()
    minor = today.tm_year - _YEAR_OF_MINOR_ZERO
    return 3, minor if today.tm_mon > _MONTH_OF_RELEASES else minor - 1
