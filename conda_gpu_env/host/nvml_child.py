"""Asks the driver about itself and its GPUs. It runs as a child process, because NVML can crash or hang.

    python nvml_child.py PYNVML_FOLDER NVML_LIBRARY SECONDS

Each record is a line of tab-separated fields. It is written as soon as it is known, so that a crash loses only what
would have followed. These are the kinds of record:

    driver VERSION                   such as 535.104.05
    cuda NUMBER                      such as 12020, for CUDA 12.2
    gpu NAME CAPABILITY UUID
    unreachable INDEX REASON CODE    NVML counts this GPU, but can't open it
    error CODE REASON                NVML did not start
    refused CODE                     there is no NVML, and libcuda did not start
    unloadable REASON                there is no NVML, and libcuda lists no GPU
    failed EXCEPTION                 pynvml raised something unexpected
    libcuda PATH                     the copy that the loader finds
    done
"""

import ctypes
import os
import sys

# The file descriptor for the records. Standard output won't do, because NVIDIA's stub library prints warnings there.
REPORT = 3
UUID_GROUPS = ((0, 4), (4, 6), (6, 8), (8, 10), (10, 16))  # the ranges of bytes that hyphens separate


def report(*fields: object) -> None:
    """Write one record."""
    line = "\t".join(str(field).replace("\n", " ") for field in fields)
    os.write(REPORT, os.fsencode(line + "\n"))


def ask_libcuda() -> bool:
    """Report the GPUs through CUDA's own driver API, and return whether there were any.

    This is for hosts that have no NVML: JetPack 5, and containers that were given only the driver's CUDA libraries.
    """
    # NVML lists every GPU, in the order of the bus, and the caller applies these two variables itself.
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    os.environ["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"
    try:
        libcuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    # These calls return 0 for success.
    if code := libcuda.cuInit(0):
        report("refused", code)
        return False
    if libcuda.cuDeviceGetCount(ctypes.byref(count)) != 0 or count.value == 0:
        return False
    cuda = ctypes.c_int()
    libcuda.cuDriverGetVersion(ctypes.byref(cuda))
    report("cuda", cuda.value)
    for index in range(count.value):
        report_libcuda_gpu(libcuda, index)
    return True


def report_libcuda_gpu(libcuda: ctypes.CDLL, index: int) -> None:
    """Report one GPU from libcuda, in the form in which NVML would give it."""
    device = ctypes.c_int()
    libcuda.cuDeviceGet(ctypes.byref(device), index)
    name = ctypes.create_string_buffer(256)
    libcuda.cuDeviceGetName(name, len(name), device)
    major, minor = ctypes.c_int(), ctypes.c_int()
    libcuda.cuDeviceComputeCapability(ctypes.byref(major), ctypes.byref(minor), device)
    uuid = ctypes.create_string_buffer(16)
    libcuda.cuDeviceGetUuid(uuid, device)
    uuid_text = "-".join(uuid.raw[start:end].hex() for start, end in UUID_GROUPS)
    report("gpu", name.value.decode(errors="replace"), f"{major.value}.{minor.value}", f"GPU-{uuid_text}")


def ask_driver(pynvml_folder: str, library: str) -> None:
    """Report the driver and its GPUs through NVML, or through libcuda if NVML can't be loaded."""
    try:
        # Loading NVML first makes pynvml use this copy, and saves pynvml's slow import on a host with no driver.
        ctypes.CDLL(library)
    except OSError as error:
        if not ask_libcuda():
            report("unloadable", error)
        return
    sys.path.append(pynvml_folder)
    ask_nvml()


def ask_nvml() -> None:
    """Report the driver's versions and each GPU."""
    import pynvml

    try:
        pynvml.nvmlInit()
        report("driver", call_nvml("nvmlSystemGetDriverVersion"))
        report("cuda", call_nvml("nvmlSystemGetCudaDriverVersion"))
        count = pynvml.nvmlDeviceGetCount()
    except pynvml.NVMLError as error:
        report("error", error.value, error)
        return
    for index in range(count):
        try:
            device = pynvml.nvmlDeviceGetHandleByIndex(index)
        except pynvml.NVMLError as error:
            report("unreachable", index, error, error.value)
            continue
        capability = call_nvml("nvmlDeviceGetCudaComputeCapability", device)
        dotted = ".".join(map(str, capability)) if isinstance(capability, tuple) else ""
        report("gpu", call_nvml("nvmlDeviceGetName", device), dotted, call_nvml("nvmlDeviceGetUUID", device))


def call_nvml(function_name: str, *arguments: object) -> object:
    """The answer of one of pynvml's functions, or "" if the driver gives none that can be used."""
    import pynvml

    try:
        answer = getattr(pynvml, function_name)(*arguments)
        return answer.decode() if isinstance(answer, bytes) else answer
    except (pynvml.NVMLError, UnicodeDecodeError):  # WSL2's drivers 555.85 and 555.99 give garbage for a name.
        return ""


def find_libcuda() -> None:
    """Report the libcuda that the loader finds. Loading the library does not start CUDA."""
    try:
        ctypes.CDLL("libcuda.so.1")
        with open("/proc/self/maps", "rb") as maps:
            # The path is the sixth column, and may hold spaces.
            paths = [os.fsdecode(line.split(None, 5)[-1].rstrip(b"\n")) for line in maps if b"/libcuda.so" in line]
    except OSError:
        return
    if paths:
        report("libcuda", paths[0])


def main(pynvml_folder: str, library: str, seconds: str) -> None:
    """Write all the records, and end the process."""
    import resource  # windows_child.py imports this file too.

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A crash in the driver must leave no core file.
    ctypes.CDLL(None).alarm(int(seconds))  # This ends a hung child even if its parent was killed.
    try:
        ask_driver(pynvml_folder, library)
    except Exception as error:
        report("failed", repr(error))
    find_libcuda()
    report("done")
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
