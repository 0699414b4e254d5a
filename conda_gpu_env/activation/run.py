"""The program that run.sh starts: run.py activate|start-up|describe PREFIX.

It prints lines in the format of cache/lines.py, then "end". Without that line, run.sh tries the next Python.
"""

import os
import sys

OLDEST_PYTHON = (3, 9)


def _lines(verb: str, prefix: str) -> "list[str]":
    """The engine's output. The engine is imported only here, because an older Python could not even compile it."""
    from importlib import import_module

    if sys.platform != "linux":
        return (
            ["print The hooks do nothing here: they support Linux, WSL2 and Windows only."]
            if verb == "describe"
            else []
        )
    # In an environment, this folder is a top-level package named "activation".
    sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    if verb == "describe":
        printable = import_module("activation.cache.lines").printable
        text = import_module("activation.describe").describe(prefix, os.environ)
        return ["print " + printable(line) for line in text]
    return list(import_module("activation.engine").refresh(prefix, os.environ, for_startup=verb == "start-up"))


def main() -> None:
    """Print the lines for the verb and prefix on the command line, or nothing at all if this Python is too old."""
    if sys.version_info < OLDEST_PYTHON:
        return
    sys.dont_write_bytecode = True
    try:
        lines = _lines(sys.argv[1], sys.argv[2])
    except Exception as error:  # Activation must go on.
        lines = ["fail\t-\tnothing is set, because the engine failed: " + ascii(error)]
    sys.stdout.buffer.write(os.fsencode("\n".join([*lines, "end"])))


if __name__ == "__main__":
    main()
