"""What a repair needs of the file system."""

import sys

if sys.platform == "win32":
    from ..windows.files import (
        anonymous_file,
        files_in_use,
        folder_states,
        is_read_only,
        share_installed,
        stand_for,
        stand_for_python,
    )
else:
    from ..posix.files import anonymous_file, files_in_use, is_read_only, stand_for, stand_for_python
    from ..posix.sharing import folder_states, share_installed

__all__ = [
    "anonymous_file",
    "files_in_use",
    "folder_states",
    "is_read_only",
    "share_installed",
    "stand_for",
    "stand_for_python",
]
