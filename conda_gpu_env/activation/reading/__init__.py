"""Reading files, binaries and version numbers, any of which may be missing or damaged."""
