"""The checks of an installed environment. They turn a snapshot into findings.

A check is a function that yields findings. It takes a `Snapshot` if it is about the whole environment, or a `Subject`
if it is about one framework's build, and run.py lists it. It reads files only through the snapshot, and it names the
cure without applying it. A finding that has cures needs no remedy, because advice.py words one from them.
"""
