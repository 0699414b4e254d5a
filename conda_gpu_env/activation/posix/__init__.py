"""What is true of POSIX systems alone: file ownership, and how paths, libraries and processors are named."""
