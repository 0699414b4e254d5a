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


def ask_libcuda() -> bool:
    """Lists the GPUs through CUDA's own driver API, and says whether there were any.

    This is for hosts that have no NVML: JetPack 5, and containers that were given only the driver's compute half.
    """
    # NVML lists every GPU, in the order of the bus, and the caller applies these two variables itself.
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    os.environ["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"
    try:
        libcuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count, cuda = ctypes.c_int(), ctypes.c_int()
    if libcuda.cuInit(0) or libcuda.cuDeviceGetCount(ctypes.byref(count)) or not count.value:
        return False
    libcuda.cuDriverGetVersion(ctypes.byref(cuda))
    report("cuda", cuda.value)
    for index in range(count.value):
        device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
        name, uuid = ctypes.create_string_buffer(256), ctypes.create_string_buffer(16)
        libcuda.cuDeviceGet(ctypes.byref(device), index)
        libcuda.cuDeviceGetName(name, len(name), device)
        libcuda.cuDeviceComputeCapability(ctypes.byref(major), ctypes.byref(minor), device)
        libcuda.cuDeviceGetUuid(uuid, device)
        groups = (uuid.raw[start:end].hex() for start, end in ((0, 4), (4, 6), (6, 8), (8, 10), (10, 16)))
        report("gpu", name.value.decode(errors="replace"), f"{major.value}.{minor.value}", "GPU-" + "-".join(groups))
    return True


def ask_nvml(pynvml_folder: str, library: str) -> None:
    try:
        ctypes.CDLL(library)  # pynvml then gets this copy; with no driver, its slow import is saved
    except OSError as error:
        if not ask_libcuda():
            report("unloadable", error)
        return
    sys.path.append(pynvml_folder)
    import pynvml

    def optional(function_name: str, *arguments: object) -> object:
        try:
            answer = getattr(pynvml, function_name)(*arguments)
            return answer.decode() if isinstance(answer, bytes) else answer
        except (pynvml.NVMLError, UnicodeDecodeError):  # WSL2's drivers 555.85 and 555.99 give garbage for a name
            return ""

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
