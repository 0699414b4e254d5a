"""What the plugin knows of POSIX alone: locks, signals and child processes."""
