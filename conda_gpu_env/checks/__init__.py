"""Snapshot to findings. A check reads only what it is given, and names the cure without applying it."""
