"""A stand-in for NVIDIA's driver, compiled from the C files here. It answers questions; no kernel ever runs."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from tests.support.tools import DEV, USER_ENVIRON, tool

HERE = Path(__file__).parent
VERSION = "580.95.05"
A100 = ("NVIDIA A100-SXM4-40GB", "8.0")
RTX_4090 = ("NVIDIA GeForce RTX 4090", "8.9")
GTX_1080 = ("NVIDIA GeForce GTX 1080", "6.1")


def compiled(source, soname):
    digest = hashlib.sha256((HERE / source).read_bytes() + (HERE / "settings.h").read_bytes()).hexdigest()[:16]
    library = DEV / "driver" / digest / soname
    if not library.exists():
        library.parent.mkdir(parents=True, exist_ok=True)
        partial = library.with_name(f"{soname}.{os.getpid()}")
        flags = ["-O2", "-Wall", "-shared", "-fPIC", "-Wl,-Bsymbolic", f"-Wl,-soname,{soname}"]
        subprocess.run([tool("gcc"), *flags, "-o", partial, HERE / source, "-ldl"], env=USER_ENVIRON, check=True)
        partial.replace(library)
    return library


def install_library(folder, source, stem, version):
    """Named and linked as NVIDIA's installer does it."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(compiled(source, f"{stem}.so.1"), folder / f"{stem}.so.{version}")
    (folder / f"{stem}.so.1").symlink_to(f"{stem}.so.{version}")
    (folder / f"{stem}.so").symlink_to(f"{stem}.so.1")
    return folder


def install_driver(folder, version=VERSION):
    install_library(folder, "nvml.c", "libnvidia-ml", version)
    return install_library(folder, "cuda.c", "libcuda", version)


def driver_variables(version=VERSION, cuda="13.0", gpus=(A100,), fault=""):
    """`gpus` are (name, capability) pairs; settings.h lists the faults."""
    return {
        "FAKE_DRIVER_VERSION": version,
        "FAKE_DRIVER_CUDA": cuda,
        "FAKE_DRIVER_GPUS": "".join(f"{capability} {name};" for name, capability in gpus),
        "FAKE_DRIVER_FAULT": fault,
    }
