"""The command line: a module for each command that main.py lists, and modules for the options that they share.

A command's module has `configure(parser)`, which adds its options, and `run(options)`, which returns the exit code.
Many imports are inside functions, so that a command loads only what it needs, and does so while the driver is asked.
"""
