"""Taking over from the hooks of release 0.1.0."""

from __future__ import annotations

import contextlib
import os

from ..packages.environment import Environment
from ..posix.ownership import have_same_owner, inherit
from ..reading.files import list_folder
from ..views import store

# The script that 0.1.0's `fix` installed runs these from the gpu-env-hooks package if that is there. Here they make it
# do nothing. The package's own script runs next, and its engine removes the older one.
STAND_INS_FOR_OLDER_FIX = {
    "shell/undo.sh": b"# See upgrade.py.\n",
    "shell/recall.sh": b"# See upgrade.py.\n_gpu_word=end\n",
    "shell/act.sh": b"# See upgrade.py.\n",
}
# The older hooks put this module in site-packages, and these entries in the state folder.
_OLD_STARTUP_MODULE = "_gpu_env_startup.py"
_OLD_STATE = ("bytecode", "answers-1", "answers-2", "imports-1", "packages-1")


def startup_leftovers(site: str) -> list[str]:
    """The paths of the older start-up hook's module, and of the bytecode that Python wrote for it."""
    stem = _OLD_STARTUP_MODULE.removesuffix("py")
    compiled = (name for name in list_folder(f"{site}/__pycache__") if name.startswith(stem))
    return [f"{site}/{_OLD_STARTUP_MODULE}", *(f"{site}/__pycache__/{name}" for name in compiled)]


def clear_leftovers(environment: Environment) -> None:
    """Remove what the older hooks wrote, as far as this user may. Their views stay, because jobs may be using them."""
    site = environment.site_packages
    state = store.environment_state(environment.prefix)
    candidates = [f"{state}/{name}" for name in _OLD_STATE]
    if site and os.path.exists(f"{site}/{_OLD_STARTUP_MODULE}"):
        candidates += startup_leftovers(site)
    leftovers = list(filter(os.path.lexists, candidates))
    for path in leftovers:
        # Each may be a folder or a file.
        store.remove_tree(path)
        with contextlib.suppress(OSError):
            os.unlink(path)
    if leftovers:
        _mend_ownership(state, environment.prefix)


def _mend_ownership(state: str, prefix: str) -> None:
    """Give the state folder the environment's owner and group. The older hooks gave it those of the first user."""
    with contextlib.suppress(OSError):
        var = os.path.dirname(state)
        holds_only_our_folder = os.listdir(var) == [os.path.basename(state)]
        if holds_only_our_folder or not have_same_owner(var, prefix):
            inherit(var)
    inherit(state)
    for folder, folders, files in os.walk(state):
        for name in (*folders, *files):
            inherit(f"{folder}/{name}")
