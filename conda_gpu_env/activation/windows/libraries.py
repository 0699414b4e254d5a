"""How NVIDIA names its DLLs, in terms of the sonames that the table lists."""

from __future__ import annotations

import re

# The stem is followed by 64_ or, for nvJitLink, by _. Some names then repeat a 0, and a second build has ".alt".
_DLL_NAME = r"(?i)([a-z][\w-]*?)(?:64)?_(\d{1,4})(?:_0)?(?:\.alt)?\.dll"
_ENDS_IN_ZERO = ("nvrtc", "nvJitLink")
_FIRST_MAJOR_ALONE = 12  # From this CUDA on, a soname has no minor, although some DLLs' names have a 0 for one.
_LEAST_WITH_A_MINOR = 60  # No library has reached this major, so such a number ends in a minor, as in 110 for 11.0.
_SPELLINGS = {stem.lower(): stem for stem in ("cublasLt", "cusolverMg", "cusparseLt", "nvJitLink", "nvToolsExt")}


def split_dll_name(name: str) -> tuple[str, tuple[int, ...]] | None:
    """The stem and version of the soname for a DLL's name: ("cudart", (11, 0)) for cudart64_110.dll, or else None."""
    parts = re.fullmatch(_DLL_NAME, name)
    if not parts:
        return None
    stem = parts[1].lower()  # Windows ignores case.
    number = int(parts[2])
    version = divmod(number, 10) if number >= _LEAST_WITH_A_MINOR else (number,)
    if version[1:] == (0,) and version[0] >= _FIRST_MAJOR_ALONE:
        version = version[:1]
    return _SPELLINGS.get(stem, stem), version


def dll_name(stem: str, version: tuple[int, ...]) -> str:
    """The DLL's name for a soname's stem and version."""
    if stem not in _ENDS_IN_ZERO:
        return f"{stem}64_{''.join(map(str, version))}.dll"
    major, minor = (*version, 0)[:2]
    return f"{stem}{'64' if stem == 'nvrtc' else ''}_{major}{minor}_0.dll"
