"""Runs as a child, for NVML can crash or hang: prints what the driver says, a tab-separated line for each fact.

Arguments: the folder that holds pynvml, the NVML library to load, and the seconds after which to give up.
Each line is written as soon as it is known, so that a late crash loses only what follows.
"""

import ctypes
import os
import resource
import sys

REPORT = 3  # NVIDIA's stub library prints its own warnings on standard output


def report(*fields: object) -> None:
    os.write(REPORT, os.fsencode("\t".join(str(field).replace("\n", " ") for field in fields) + "\n"))


def ask_nvml(pynvml_folder: str, library: str) -> None:
    try:
        ctypes.CDLL(library)  # pynvml then gets this copy; with no driver, its slow import is saved
    except OSError as error:
        report("unloadable", error)
        return
    sys.path.append(pynvml_folder)
    import pynvml

    def optional(function_name: str, *arguments: object) -> object:
        try:
            answer = getattr(pynvml, function_name)(*arguments)
        except pynvml.NVMLError:
            return ""
        return answer.decode() if isinstance(answer, bytes) else answer

    try:
        pynvml.nvmlInit()
        report("driver", optional("nvmlSystemGetDriverVersion"))
        report("cuda", optional("nvmlSystemGetCudaDriverVersion"))
        count = pynvml.nvmlDeviceGetCount()
    except pynvml.NVMLError as error:
        report("error", error.value, error)
        return
    for index in range(count):
        try:
            device = pynvml.nvmlDeviceGetHandleByIndex(index)
        except pynvml.NVMLError as error:
            report("unreachable", index, error)
            continue
        capability = optional("nvmlDeviceGetCudaComputeCapability", device)
        dotted = ".".join(map(str, capability)) if isinstance(capability, tuple) else ""
        report("gpu", optional("nvmlDeviceGetName", device), dotted, optional("nvmlDeviceGetUUID", device))


def find_libcuda() -> None:
    """Ask the loader itself. Loading the library does not start CUDA."""
    try:
        ctypes.CDLL("libcuda.so.1")
        with open("/proc/self/maps", "rb") as maps:
            paths = [os.fsdecode(line.split(None, 5)[-1].rstrip(b"\n")) for line in maps if b"/libcuda.so" in line]
    except OSError:
        return
    if paths:
        report("libcuda", paths[0])


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.CDLL(None).alarm(int(sys.argv[3]))  # so that a hung child ends even if its parent was killed
    try:
        ask_nvml(sys.argv[1], sys.argv[2])
    except Exception as error:
        report("failed", repr(error))
    find_libcuda()
    report("done")
    os._exit(0)
