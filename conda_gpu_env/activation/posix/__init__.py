"""What the engine knows of POSIX alone: file ownership, and how paths and libraries are spelt."""
