"""Notices the packages that compile code while they run. Where all is well, that takes a few looks at files."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator

from ..activation.nvidia.driver import LIBCUDA
from ..activation.variables.build_tools import DRIVER_FOR_LINKING
from ..activation.variables.triton import VARIABLE
from ..findings import Finding
from ..observe.gpu_packages import NVCC_USERS
from ..resolve.programs import Command, find_command, missing_python_header, with_condas_compilers
from .subject import Subject

_TRITON_NAMES = ("triton", "pytorch-triton", "torchtriton")
_WITHOUT_TRITON = "PyTorch runs, but torch.compile and every other use of Triton will fail"


def nvcc_users(subject: Subject) -> Iterator[Finding]:
    """What the packages that compile CUDA code at run time will lack."""
    if subject.framework.builds_extensions and any(map(subject.survey.environment.distributions.get, NVCC_USERS)):
        from .toolchain.run_time import findings_for_nvcc_users  # Most environments are spared this import.

        yield from findings_for_nvcc_users(subject)


def triton(subject: Subject) -> Iterator[Finding]:
    """What Triton lacks to compile the C launcher of its kernels. It brings its own ptxas and CUDA headers."""
    installed = next(filter(None, map(subject.survey.environment.distributions.get, _TRITON_NAMES)), None)
    if not installed or not subject.framework.builds_extensions:
        return
    snapshot = subject.snapshot
    label = f"Triton {installed.version}"
    variables = with_condas_compilers(snapshot, snapshot.variables)
    compiler = find_command(snapshot, variables, "CC", "gcc", "clang")
    if lack := _lack_of_compiler(compiler, subject):
        from .toolchain.run_time import with_c_compiler

        summary = f"{label} compiles C code when it first runs a kernel, and {lack}."
        finding = Finding("host-compiler", "warning", summary, consequence=f"{_WITHOUT_TRITON}.")
        yield with_c_compiler(finding, compiler, subject)
    if header := missing_python_header(snapshot):
        from .python_headers import advice_for_python_headers, python_cures

        yield Finding(
            id="host-compiler",
            severity="warning",
            summary=f"{label} compiles against Python's headers, and there is no {header}.",
            consequence=f'{_WITHOUT_TRITON} with "Python.h: No such file or directory".',
            remedy=advice_for_python_headers(snapshot),
            cures=python_cures(snapshot),
        )
    yield from _lack_of_driver_name(label, subject)


def _lack_of_compiler(compiler: Command, subject: Subject) -> str:
    """A clause that says why the compiler won't do, or nothing."""
    disk = subject.snapshot.disk
    if not compiler.path:
        return f"CC names {compiler.label}, which is no program" if compiler.variable else "no gcc or clang is on PATH"
    if compiler.path.startswith("/usr/bin/") and not disk.exists("/usr/include/stdlib.h"):
        return f"{compiler.path} was installed without the headers of the C library"
    return ""


def _lack_of_driver_name(label: str, subject: Subject) -> Iterator[Finding]:
    """A driver that came without libcuda.so, beside a Triton that links with that name."""
    snapshot, library = subject.snapshot, subject.host.libcuda
    if subject.host.declared or not library:
        return
    folder = os.path.dirname(library.path)
    if snapshot.disk.exists(f"{folder}/{DRIVER_FOR_LINKING}"):
        return
    linking = snapshot.disk.triton_linking(snapshot.survey.environment)
    own_folder = snapshot.user.values.get(VARIABLE) if linking.reads_variable else None
    hooks_cure_it = linking.reads_variable and not own_folder
    if not linking.needs_plain_name or (hooks_cure_it and snapshot.hooks_act and not snapshot.hooks_are_older):
        return
    if own_folder and snapshot.disk.exists(f"{own_folder}/{DRIVER_FOR_LINKING}"):
        return
    link = shlex.join(["sudo", "ln", "-s", LIBCUDA, f"{folder}/{DRIVER_FOR_LINKING}"])
    yield Finding(
        id="library-not-on-path",
        severity="warning",
        summary=f"{label} links with {DRIVER_FOR_LINKING}, and the driver in {folder} came without that name.",
        consequence=f'{_WITHOUT_TRITON} with "cannot find -lcuda" or "libcuda.so cannot found".',
        remedy=f"Run: unset {VARIABLE}" if own_folder else f"Run: {link}",
        cures=subject.hooks if hooks_cure_it else (),
    )
