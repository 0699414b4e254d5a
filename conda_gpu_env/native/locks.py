"""Locks on files."""

import sys

if sys.platform == "win32":
    from ..windows.locks import claim, is_still_at, open_lock_file, try_lock, wait_for_lock
else:
    from ..posix.claims import claim
    from ..posix.locks import is_still_at, open_lock_file, try_lock, wait_for_lock

__all__ = ["claim", "is_still_at", "open_lock_file", "try_lock", "wait_for_lock"]
