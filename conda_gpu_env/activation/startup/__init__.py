"""The start-up hook, which does activation's work inside the user's own Python, from 3.6 on.

Each file loads the next only when it is needed. finder.py waits for an import, imports.py tells whether that import
needs NVIDIA's libraries, and process.py sets the process up. It gets the decision from the cache through recall.py, or
from the engine through launch.py.

The program must not be able to tell that the hook is there. So these files are run and not imported, and they call the
modules `posix` and `_io` directly, where a test suite's mocks of `os`, `open` and `subprocess` don't reach.
"""
