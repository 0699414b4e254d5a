"""Writes the step that cures one failure, with the names of its package and for its operating system.

Each function takes a Case. It returns "" where the log tells too little, and the general remedy is then used.
"""

from __future__ import annotations

from collections.abc import Callable

from . import compilers, installers, libraries, packages
from .case import Case

_Step = Callable[[Case], str]

# The steps for a signature's likeliest cause.
_BY_SIGNATURE: dict[str, _Step] = {
    "provider-not-loaded": libraries.for_onnx_runtime,
    "other-library": libraries.other_library,
    "dll-dependency": libraries.dll_dependency,
    "damaged-binary": packages.reinstall,
    "package-mixed": packages.reinstall,
    "torch-extension-abi": packages.rebuild,
    "torch-core-library": packages.import_first_or_rebuild,
    "tensorflow-extension-abi": packages.rebuild,
    "extension-not-loaded": packages.rebuild,
    "symbol-of-another-python": packages.rebuild,
    "image-extension": packages.rebuild,
    "extension-not-built": packages.build_with_cuda,
    "cpu-build": packages.build_with_cuda,
    "import-across-packages": packages.match_releases,
    "import-from-dependency": packages.match_releases,
    "import-may-be-skew": packages.match_releases,
    "import-may-be-too-new": packages.match_releases,
    "package-fails-by-itself": packages.match_neighbours,
    "version-demand": packages.match_releases,
    "requirement-unmet": packages.match_releases,
    "python-headers": compilers.python_headers,
    "launcher-not-compiled": compilers.for_triton,
    "compiler-missing": compilers.install_compiler,
    "compiler-headers": compilers.install_compiler,
    "compiler-refused": compilers.other_compiler,
    "compiler-crashed": compilers.after_a_crash,
    "cuda-headers": compilers.cuda_headers,
    "nvcc-version": compilers.matching_nvcc,
    "isolated-build": installers.without_isolation,
    "no-wheel": installers.other_python,
    "wheel-for-another-platform": installers.other_wheel,
}
# The steps for a cause, whichever message showed it.
_BY_CAUSE: dict[str, _Step] = {
    "no-driver": libraries.install_driver,
    "driver-stuck": libraries.restart_driver,
    "library-missing": libraries.install_library,
    "cudnn-missing": libraries.install_cudnn,
    "library-not-on-path": libraries.put_on_path,
    "library-shadowed": libraries.remove_other_copy,
    "glibcxx-too-old": libraries.newer_cxx_runtime,
    "glibc-too-old": packages.for_older_glibc,
    "version-skew": packages.rebuild,
    "host-compiler": compilers.install_compiler,
    "cuda-home-unset": compilers.install_toolkit,
}


def step_for_signature(name: str, case: Case) -> str:
    """The step for the likeliest cause of this signature's failure, or ""."""
    return _BY_SIGNATURE[name](case) if name in _BY_SIGNATURE else ""


def step_for_cause(finding_id: str, case: Case) -> str:
    """The step for a failure that has this cause, or ""."""
    return _BY_CAUSE[finding_id](case) if finding_id in _BY_CAUSE else ""
