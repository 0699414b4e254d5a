"""The program that the shell scripts start: run.py activate|describe PREFIX.

It prints lines in the format of `answers`, then "end". Without that line the shell tries the next Python.
"""

import os
import sys

OLDEST_PYTHON = (3, 9)


def _load_standard_library() -> None:
    """These have their own compiled files, which a cache prefix would hide."""
    for name in ("__future__", "collections.abc", "contextlib", "functools", "re", "shlex", "struct", "typing", "zlib"):
        __import__(name)


def _lines(verb: str, prefix: str) -> "list[str]":
    import importlib

    if sys.platform != "linux":
        return [] if verb == "activate" else ["print The hooks do nothing here: they support Linux and WSL2 only."]
    _load_standard_library()
    # Compiled files beside the source would outlive the package.
    sys.pycache_prefix = os.path.join(prefix, "var", "gpu-env", "bytecode")
    sys.dont_write_bytecode = verb != "activate"
    sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    if verb == "describe":
        text = importlib.import_module("activation.describe").describe(prefix, os.environ)
        return ["print " + "".join(letter if letter.isprintable() else "?" for letter in line) for line in text]
    # Compiled files make the state folder, which must be as open to others as the environment is.
    umask = os.umask(~os.stat(prefix).st_mode & 0o077 | 0o002)
    engine = importlib.import_module("activation.engine")
    os.umask(umask)
    sys.pycache_prefix, sys.dont_write_bytecode = None, True
    return list(engine.refresh(prefix, os.environ))


def main() -> None:
    if sys.version_info < OLDEST_PYTHON:
        return
    try:
        lines = _lines(sys.argv[1], sys.argv[2])
    except Exception as error:  # activation must go on
        lines = ["say\t-\tnothing is set, for the engine failed: " + ascii(error)]
    sys.stdout.buffer.write(os.fsencode("\n".join([*lines, "end"])))


if __name__ == "__main__":
    main()
