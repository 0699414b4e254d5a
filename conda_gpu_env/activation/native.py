"""This operating system's environments and hooks."""

import sys

if sys.platform == "win32":
    from .windows import installation
    from .windows.environment import WindowsEnvironment as Environment
    from .windows.paths import conda_program, python_program, script_paths
else:
    from . import installation
    from .packages.environment import Environment
    from .posix.paths import conda_program, python_program, script_paths

__all__ = ["Environment", "conda_program", "installation", "python_program", "script_paths"]
