"""Finding the folder behind a path that an installer has masked.

conda and mamba take /t/NAME for a token and mask it, also in a file's path such as /homes/t/tsmith.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence

from ..activation.reading.files import list_folder
from ..posix.files import is_own

_MASK = re.compile(r"(?<=/t/)(\*{5,}|<TOKEN>)")


def unmasked(path: str, hints: Collection[str] = ()) -> str:
    """The path as it was before it was masked. It comes back unchanged where that can't be told.

    `hints` are texts that may hold the same folder, such as the value of HOME. They outrank what the disk holds.
    """
    mask = _MASK.search(path)
    if not mask:
        return path
    parent = path[: mask.start()]
    rest = path[mask.end() :]
    hinted_names = [name for hint in hints for name in re.findall(rf"{re.escape(parent)}([^/:]+)", hint)]
    for names in (hinted_names, list_folder(parent)):
        candidates = _candidates(parent, names, rest, hints)
        chosen = _likeliest_existing(candidates)
        if chosen:
            return chosen
        if hinted_names and candidates:  # The folder is yet to be made.
            return candidates[0]
    return path


def _candidates(parent: str, names: Sequence[str], rest: str, hints: Collection[str]) -> list[str]:
    """The whole path for each of the names that the mask could hide."""
    # The mask ends at the first character that no token has, as in "t.smith".
    ending = rest.partition("/")[0]
    hidden_parts = dict.fromkeys(name.removesuffix(ending) for name in names if name.endswith(ending))
    return [unmasked(parent + part + rest, hints) for part in hidden_parts]


def _likeliest_existing(paths: Sequence[str]) -> str | None:
    """The only one of the paths that exists, or else the first that is this user's own."""
    existing = [path for path in paths if os.path.exists(path)]
    if len(existing) == 1:
        return existing[0]
    return next((path for path in existing if is_own(path)), None)


def is_masked(path: str) -> bool:
    """Whether a part of the path is hidden by a mask."""
    return bool(_MASK.search(path))
