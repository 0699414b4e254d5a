"""conda and mamba take /t/NAME for a token and mask it, also in a file's path such as /homes/t/tsmith."""

from __future__ import annotations

import os
import re
from collections.abc import Collection

from ..activation.reading.files import list_folder
from ..posix.files import is_own

_MASK = re.compile(r"(?<=/t/)(\*{5,}|<TOKEN>)")


def unmasked(path: str, hints: Collection[str] = ()) -> str:
    """The path as it was before it was masked; unchanged where that can't be told.

    `hints` are texts that may hold the same folder, such as the value of HOME. They outrank what the disk holds.
    """
    mask = _MASK.search(path)
    if not mask:
        return path
    parent, rest = path[: mask.start()], path[mask.end() :]
    hinted = [name for hint in hints for name in re.findall(rf"{re.escape(parent)}([^/:]+)", hint)]
    for names in (hinted, list_folder(parent)):
        # The mask ends at the first character that no token has, as in "t.smith".
        ending = rest.partition("/")[0]
        starts = dict.fromkeys(name.removesuffix(ending) for name in names if name.endswith(ending))
        paths = [unmasked(parent + start + rest, hints) for start in starts]
        existing = list(filter(os.path.exists, paths))
        fitting = existing if len(existing) == 1 else list(filter(is_own, existing))
        if fitting:
            return fitting[0]
        if hinted and paths:  # a folder that is yet to be made
            return paths[0]
    return path


def is_masked(path: str) -> bool:
    return bool(_MASK.search(path))
