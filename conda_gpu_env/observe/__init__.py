"""Reads all that the checks will want to know of an environment, and keeps it as a snapshot."""
