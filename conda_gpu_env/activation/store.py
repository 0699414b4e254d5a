"""Where views are kept, how one is written, and when an old one goes.

A view is named for its links and never changes. It is built aside and renamed into place, so there is no lock, nobody
sees half of one, and a rebuild takes nothing from a running job.
"""

from __future__ import annotations

import contextlib
import os
import time

from .environment import Environment
from .files import is_within, list_folder, make_folder, scratch_name, write_file
from .view import FORMAT, NVCC_LINK, NVCC_SCRIPT, View
from .witness import Witness

STATE = "var/gpu-env"
KEEP_RETIRED_SECONDS = 30 * 24 * 3600  # longer than clusters let a job run
KEEP_SCRATCH_SECONDS = 3600
_RETIRED = ".retired"


def environment_state(prefix: str) -> str:
    return os.path.join(prefix, STATE)


def user_cache(witness: Witness) -> str | None:
    """The folder that platformdirs names."""
    home = witness.variable("HOME")
    base = witness.variable("XDG_CACHE_HOME") or (home and f"{home}/.cache")
    return f"{base}/conda-gpu-env" if base and os.path.isabs(base) else None


def user_state(prefix: str, witness: Witness) -> str | None:
    """The prefix is spelt out, not hashed, so that a shell can find the folder."""
    cache = user_cache(witness)
    return cache and f"{cache}/prefixes{prefix}/@"


def writable(folder: str) -> bool:
    while not os.path.lexists(folder):
        folder = os.path.dirname(folder)
    return os.path.isdir(folder) and os.access(folder, os.W_OK | os.X_OK)


def prepare_user_state(prefix: str, witness: Witness) -> str | None:
    cache, state = user_cache(witness), user_state(prefix, witness)
    if not cache or not state:
        return None
    try:
        os.makedirs(cache, mode=0o700, exist_ok=True)
        if os.stat(cache).st_uid != os.geteuid():  # as under sudo, with the caller's HOME
            return None
        os.chmod(cache, 0o700)
        make_folder(state)
    except OSError:
        return None
    return state


def _is_shareable(view: View, environment: Environment) -> bool:
    roots = (environment.prefix, environment.conda_prefix)
    return all(any(is_within(target, root) for root in roots) for target in view.links.values())


def _is_whole(view: View, path: str) -> bool:
    return all(os.path.exists(f"{path}/{name}") for name in view.links if os.path.exists(view.links[name]))


def predict_path(view: View, environment: Environment, witness: Witness) -> str:
    """Where activation would put the view, without writing anything."""
    shared = f"{environment_state(environment.prefix)}/views/{view.name}"
    if _is_shareable(view, environment) and (os.path.isdir(shared) or writable(shared)):
        return shared
    state = user_state(environment.prefix, witness)
    return f"{state}/views/{view.name}" if state else shared


def publish(view: View, environment: Environment, witness: Witness) -> str | None:
    """The view's path, once it is whole on disk; None where there is nowhere to write."""
    prefix = environment.prefix
    if _is_shareable(view, environment) and (path := _publish_in(environment_state(prefix), view, prefix)):
        return path
    state = prepare_user_state(prefix, witness)
    return _publish_in(state, view, prefix) if state else None


def _publish_in(state: str, view: View, prefix: str) -> str | None:
    path = f"{state}/views/{view.name}"
    try:
        if not os.path.isdir(path):
            scratch = scratch_name(path)
            try:
                _write_links(view, scratch, prefix)
                os.rename(scratch, path)
            except OSError:  # perhaps only because another process was first
                remove_tree(scratch)
        if not _is_whole(view, path):  # conda-pack and careless clean-ups drop links
            _write_links(view, path, prefix)
    except OSError:
        return None
    return path


def _write_links(view: View, folder: str, prefix: str) -> None:
    """Links within the environment are relative, so that it can be cloned, renamed or packed."""
    make_folder(folder)
    real_prefix, real_folder = os.path.realpath(prefix), os.path.realpath(folder)
    for parent in {os.path.dirname(name) for name in view.links}:
        make_folder(f"{folder}/{parent}")
    if view.has_compiler:
        write_file(f"{folder}/bin/nvcc", NVCC_SCRIPT, 0o755)
    relative = is_within(real_folder, real_prefix)
    for name in sorted(view.links, key=lambda name: name == NVCC_LINK):
        target = view.links[name]
        if relative and is_within(target, prefix):
            depth = real_folder[len(real_prefix) :].count("/") + name.count("/")
            target = "../" * depth + target[len(prefix) + 1 :]
        with contextlib.suppress(FileExistsError):
            os.symlink(target, f"{folder}/{name}")


def latest_view(prefix: str) -> str | None:
    """The view that was current when the environment could last be written to."""
    folder = f"{environment_state(prefix)}/views"
    names = list_folder(folder)
    current = [
        name for name in names if name.startswith(f"v{FORMAT}-") and "." not in name and name + _RETIRED not in names
    ]
    return f"{folder}/{current[0]}" if current else None


def retire_others(state: str, current: str) -> None:
    """Note when each other view went out of use, and remove those that no job can still be running on."""
    folder = f"{state}/views"
    for name in list_folder(folder):
        path = f"{folder}/{name}"
        with contextlib.suppress(OSError):
            age = time.time() - os.lstat(path).st_mtime
            if name.startswith("."):
                if age > KEEP_SCRATCH_SECONDS:
                    remove_tree(path)
            elif name == current + _RETIRED:
                os.unlink(path)
            elif name.endswith(_RETIRED):
                if age > KEEP_RETIRED_SECONDS:
                    remove_tree(path[: -len(_RETIRED)])
                    os.unlink(path)
            elif name != current:
                write_file(path + _RETIRED, b"")


def remove_tree(path: str) -> None:
    import shutil  # slow to import, and seldom needed

    shutil.rmtree(path, ignore_errors=True)
