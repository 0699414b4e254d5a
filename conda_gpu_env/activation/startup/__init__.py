"""What runs inside the user's own Python, from 3.6 on.

The program must not be able to tell that it is there. So these files are run and not imported, and they call `posix`
itself: a test suite's mocks of `os`, `open` and `subprocess` neither see them nor break them.
"""
