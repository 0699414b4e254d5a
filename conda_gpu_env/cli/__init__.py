"""A file per command. Each has `configure(parser)` and `run(options)`, which returns the exit code."""
