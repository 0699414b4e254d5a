"""Choosing versions that work together, and holding environment files to the same rules."""
