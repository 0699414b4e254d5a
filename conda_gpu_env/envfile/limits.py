"""The limits past which a file is refused, besides the one on its size in text/documents.py."""

MAX_LINES = 20_000  # entries in a file, or packages in a lock file
MAX_SPEC = 2_000  # characters in an entry, hashes aside
MAX_INCLUDES = 50
MAX_DEPTH = 20
MAX_SELECTIONS = 500  # a project's extras, dependency groups and environments
MAX_LINES_OF_ALL_SELECTIONS = 200_000  # a line counts once for each selection that has it
