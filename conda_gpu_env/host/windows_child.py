"""nvml_child.py for Windows, which writes the same records to standard output.

python windows_child.py PYNVML_FOLDER SECONDS
"""

import ctypes
import faulthandler
import os
import sys
from typing import Any

_SPARE_SECONDS = 2
_NO_ERROR_DIALOGS = 0x8003  # SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX and SEM_NOOPENFILEERRORBOX


def nvml_path() -> str:
    """Where the driver keeps NVML: in System32 or, before the driver's present packaging, beside nvidia-smi."""
    system = os.path.join(os.environ.get("WINDIR", r"C:\Windows"), "System32", "nvml.dll")
    older = os.path.join(os.environ.get("PROGRAMFILES", r"C:\Program Files"), r"NVIDIA Corporation\NVSMI\nvml.dll")
    return older if os.path.isfile(older) and not os.path.isfile(system) else system


def main(pynvml_folder: str, seconds: str) -> None:
    """Write all the records, and end the process."""
    ctypes.windll.kernel32.SetErrorMode(_NO_ERROR_DIALOGS)
    faulthandler.dump_traceback_later(float(seconds) + _SPARE_SECONDS, exit=True)  # Its parent may have been killed.
    sys.path.append(os.path.dirname(os.path.abspath(__file__)))
    child: Any = __import__("nvml_child")
    sys.path.pop()
    child.REPORT = sys.stdout.fileno()
    try:
        ctypes.CDLL(nvml_path())
    except OSError:
        child.report("unloadable", f"{nvml_path()} is missing or can't be loaded")
    else:
        sys.path.append(pynvml_folder)
        try:
            child.ask_nvml()
        except Exception as error:
            child.report("failed", repr(error))
    child.report("done")
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
