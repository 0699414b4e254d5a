"""Finding a program, and writing commands for the reader's shell."""

import sys

if sys.platform == "win32":
    from ..windows.programs import command_line, find_program, quoted, set_command
else:
    from ..posix.programs import command_line, find_program, quoted, set_command

__all__ = ["command_line", "find_program", "quoted", "set_command"]
