"""The user's variables on Windows, as they would be with and without activation, before our hooks."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping

from ...activation.packages.environment import Environment
from ...activation.reading.files import list_folder, read_text
from ...activation.windows import record
from ...activation.windows.paths import folders_on_path, same_folder, split_path
from ..variables import Source, UserVariables, conda_settings

_MAX_SCRIPT_BYTES = 1 << 18
_ABOUT_CUDA = re.compile("cuda|cudnn|nvidia", re.IGNORECASE)


def user_variables(environment: Environment, environ: Mapping[str, str]) -> UserVariables:
    """The variables once the environment is activated. Their `shell` is what a Python that nobody activated gets."""
    shell = record.undone(environ)
    path = split_path(shell.get("PATH"))
    if active := shell.pop("CONDA_PREFIX", ""):
        of_conda = folders_on_path(active)
        path = [folder for folder in path if not any(same_folder(folder, other) for other in of_conda)]
    shell["PATH"] = ";".join(path)

    prefix = environment.conda_prefix
    settings = list(conda_settings(prefix))
    values = shell | {setting.name.upper(): setting.after or "" for setting in settings}
    if not environment.is_venv:  # A venv's script activates no conda environment beneath it.
        values["PATH"] = ";".join([*folders_on_path(prefix), *split_path(values["PATH"])])
        values["CONDA_PREFIX"] = prefix
    return UserVariables(values, sources=(*settings, *_unread_scripts(prefix)), shell=shell)


def _unread_scripts(prefix: str) -> Iterator[Source]:
    """The activation scripts that may point one of our variables at CUDA. No .bat or .ps1 is followed."""
    folder = os.path.join(prefix, "etc", "conda", "activate.d")
    for name in list_folder(folder):
        if not name.lower().endswith((".bat", ".ps1")) or name.startswith("zz-gpu-env-"):
            continue
        path = os.path.join(folder, name)
        text = read_text(path, _MAX_SCRIPT_BYTES).replace("\0", "")  # PowerShell may have saved it as UTF-16.
        for variable in record.VARIABLES:
            if _ABOUT_CUDA.search(text) and re.search(rf"(?i)(?:set +\"?|env:){variable} *\+?=", text):
                yield Source("script", variable, path, understood=False)
