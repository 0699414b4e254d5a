"""Starting and stopping children."""

import sys

if sys.platform == "win32":
    from ..windows.processes import start_with_pipes, stop
else:
    from ..posix.processes import start_with_pipes, stop

__all__ = ["start_with_pipes", "stop"]
