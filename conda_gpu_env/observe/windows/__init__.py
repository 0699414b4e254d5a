"""Taking the snapshot of an environment on Windows. It has the same parts as on Linux, read from DLLs."""
