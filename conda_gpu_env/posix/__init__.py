"""What the plugin knows of POSIX alone: locks, signals, child processes, and the owners and modes of files.

Each module here can be imported on any system, so that a command can start there and say what is not supported.
"""
