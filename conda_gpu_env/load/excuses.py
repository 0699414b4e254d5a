"""Recognises the failed imports that show no GPU fault: those for want of a GPU, or of another Python package."""

from __future__ import annotations

import re

from ..findings import FAMILIES
from ..logs.scan import Hit
from .package_import import ModuleImport, PackageImport
from .verdict import headline, hits_in

# These causes lie in the machine that runs the child, and say nothing where that is not the one to be judged.
HOST_CAUSES = frozenset({*FAMILIES["Driver"], "gpu-too-new", "gpu-too-old"})
# These are the words of glibc's loader.
_LOADER_ERROR = re.compile(r"undefined symbol: |cannot open shared object file|version `[\w.]+' not found")
# These are the driver's own libraries and functions.
_OF_THE_DRIVER = re.compile(r"lib(cuda|nvidia-[\w-]+|nvcuvid|nvoptix)\.so|undefined symbol: (cu[A-Z]|nvml)")
_GPU_WORDS = re.compile(r"cuda|gpu|nvidia|nvml|driver|device|accelerator", re.IGNORECASE)
_ASKS_FOR_A_PACKAGE = re.compile(r"(pip|conda|please) install|not installed|no module named", re.IGNORECASE)
_FOLDERS = re.compile(r"""(?<=File ").*/|/[^\s"']*/""")
_LAST_LINES = 6  # of the output, which hold a traceback's last frames


def excuse_for(result: PackageImport, gpu_expected: bool) -> str:
    """Why the import's failure shows no GPU fault in the environment, as a clause. It is empty if it may show one."""
    failure = result.modules[-1]
    if failure.outcome == "timed-out":
        return ""
    if _lacks_another_package(failure, result):
        if failure.missing_module:
            return f"it needs the Python module {failure.missing_module}, which this Python does not find"
        return f"it asks for another Python package ({headline(failure.error)})"
    if not gpu_expected and _may_need_a_gpu(failure):
        return f"no GPU is known to be usable here, which may be why it failed ({headline(failure.error)})"
    return ""


def is_loader_error(failure: ModuleImport) -> bool:
    """Whether a binary could not be loaded, for a reason other than the driver."""
    return bool(_LOADER_ERROR.search(failure.error)) and not _OF_THE_DRIVER.search(failure.error)


def telling_text(failure: ModuleImport) -> str:
    """The text to read for the cause: the error alone if it names one, because earlier lines may be mere warnings."""
    if is_loader_error(failure) or _faults_in(failure.error):
        return failure.error
    return failure.output


def is_about_the_host(hit: Hit) -> bool:
    """Whether the message's likeliest cause is the driver or the GPU, or a machine with neither also prints it."""
    causes = hit.signature.causes
    return bool(causes) and (causes[0] in HOST_CAUSES or "no-driver" in causes or causes == ("cpu-build",))


def _lacks_another_package(failure: ModuleImport, result: PackageImport) -> bool:
    """Whether the import stopped for want of a Python package, and not of one of its own parts."""
    missing = failure.missing_module
    # A venv may not see the packages of the conda environment that it was made from.
    is_out_of_sight = missing == result.modules[0].module
    if missing.partition(".")[0] in result.package.modules and not is_out_of_sight:
        return False
    if missing and failure.error.startswith("ModuleNotFoundError"):
        return True
    if is_loader_error(failure) or _faults_in(failure.error):
        return False
    return bool(missing) or (bool(_ASKS_FOR_A_PACKAGE.search(failure.error)) and not _speaks_of_gpus(failure.error))


def _may_need_a_gpu(failure: ModuleImport) -> bool:
    """Whether the failure could be gone on a machine that has a GPU."""
    if is_loader_error(failure):
        return False
    if _OF_THE_DRIVER.search(failure.error):
        return True
    if hits := _faults_in(telling_text(failure)):
        return all(map(is_about_the_host, hits))
    # Compiled code that finds no driver may well abort without a word.
    last_lines = "\n".join(failure.output.splitlines()[-_LAST_LINES:])
    return failure.outcome == "crashed" or _speaks_of_gpus(f"{last_lines}\n{failure.error}")


def _faults_in(text: str) -> list[Hit]:
    """The known messages in the text that name a fault."""
    return [hit for hit in hits_in(text) if hit.signature.causes and "harmless" not in hit.signature.causes]


def _speaks_of_gpus(text: str) -> bool:
    """Whether the text has a word about GPUs. Folders don't count, because an environment may be named "gpu"."""
    return bool(_GPU_WORDS.search(_FOLDERS.sub("", text)))
