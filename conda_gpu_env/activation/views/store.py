"""Where views are kept, how one is written, and when an old one goes.

Views and caches live in a state folder. The environment has one, which all of its users share. Each user has a private
one in their cache folder, for what can't be shared.

A view is named for its links and never changes. It is built aside and renamed into place, so there is no lock, nobody
sees half of one, and a rebuild takes nothing from a running job.
"""

from __future__ import annotations

import contextlib
import os
import time

from ..cache.inputs import Inputs
from ..packages.environment import Environment
from ..posix.ownership import account_home, inherit, is_mine, make_private_folder, may_write, writable
from ..reading.files import is_within, list_folder, make_folder, read_bytes, scratch_name, write_file
from .layout import DRIVER_LINK, FORMAT, View

STATE = "var/gpu-env"
KEEP_RETIRED_SECONDS = 30 * 24 * 3600  # This is longer than clusters let a job run.
KEEP_SCRATCH_SECONDS = 3600
_RETIRED = ".retired"


def environment_state(prefix: str) -> str:
    """The path of the environment's own state folder."""
    return os.path.join(prefix, STATE)


def shared_state(prefix: str) -> str | None:
    """The environment's own state folder, if this user may write there."""
    state = environment_state(prefix)
    return state if may_write(state, prefix) else None


def readable_states(prefix: str, inputs: Inputs) -> list[str]:
    """The state folders whose content can be trusted: the environment's, and this user's own."""
    states = [environment_state(prefix)]
    # What is cached there changes no decision, so the variables that locate it must not become inputs.
    unrecorded = Inputs(prefix, inputs.variables)
    cache = user_cache(unrecorded)
    private = user_state(prefix, unrecorded)
    if cache and private and is_mine(cache):
        states.append(private)
    return states


def user_cache(inputs: Inputs) -> str | None:
    """This user's cache folder, which is the one that platformdirs names. It is None if the user has no home."""
    base = inputs.variable("XDG_CACHE_HOME") or ""
    if not os.path.isabs(base):
        home = inputs.variable("HOME") or account_home()
        if home is None:
            return None
        base = f"{home}/.cache"
    return f"{base}/conda-gpu-env" if os.path.isabs(base) else None


def user_state(prefix: str, inputs: Inputs) -> str | None:
    """The path of this user's private state folder. It spells the prefix out, so that a shell can find it."""
    cache = user_cache(inputs)
    # The last part keeps this folder apart from those of any environments inside this one.
    return f"{cache}/prefixes{prefix}/@" if cache else None


def prepare_user_state(prefix: str, inputs: Inputs) -> str | None:
    """This user's private state folder, or None if it can't be written safely. The cache folder is made if needed."""
    cache = user_cache(inputs)
    state = user_state(prefix, inputs)
    if not cache or not state or not make_private_folder(cache):
        return None
    return state if writable(state) else None


def _is_shareable(view: View, environment: Environment) -> bool:
    """Whether the view links only to the environment's files or to the driver, and to none of a user's own."""
    if DRIVER_LINK in view.links:
        return True
    targets = view.links.values()
    return all(is_within(path, environment.prefix) or is_within(path, environment.conda_prefix) for path in targets)


def _leads_to(link: str, target: str) -> bool:
    """Whether the link leads to the target. If the target has gone, a dangling link is as good as it can be."""
    try:
        return os.path.samefile(link, target)
    except OSError:
        return not os.path.exists(target) and os.path.islink(link)


def _is_whole(view: View, path: str) -> bool:
    """Whether the folder has all of the view's links and files."""
    linked = all(_leads_to(f"{path}/{name}", target) for name, target in view.links.items())
    written = all(read_bytes(f"{path}/{name}") == content for name, content in view.files.items())
    return linked and written and (not view.has_compiler or os.access(f"{path}/bin/nvcc", os.X_OK))


def retirement_note(view_path: str) -> str:
    """The path of the empty file whose time says when a view went out of use."""
    return view_path + _RETIRED


def _path_in(state: str, view: View) -> str:
    return f"{state}/views/{view.name}"


def predict_path(view: View, environment: Environment, inputs: Inputs) -> str:
    """Where activation would put the view, without writing anything."""
    shared = _path_in(environment_state(environment.prefix), view)
    if _is_shareable(view, environment) and (os.path.isdir(shared) or may_write(shared, environment.prefix)):
        return shared
    private = user_state(environment.prefix, inputs)
    return _path_in(private, view) if private else shared


def publish(view: View, environment: Environment, inputs: Inputs) -> str | None:
    """Make the view whole on disk, and return its path. Returns None if there is nowhere to write."""
    prefix = environment.prefix
    if _is_shareable(view, environment):
        path = _path_in(environment_state(prefix), view)
        if not os.path.lexists(retirement_note(path)) and _is_whole(view, path):
            return path
        if may_write(path, prefix) and _publish_at(path, view, prefix):
            return path
    private = prepare_user_state(prefix, inputs)
    if private and _publish_at(_path_in(private, view), view, prefix):
        return _path_in(private, view)
    return None


def _publish_at(path: str, view: View, prefix: str) -> bool:
    """Write or mend the view at this path, and return whether it can now be used."""
    try:
        # A retired view will be removed, so a user who can't remove the note must not start a job on it.
        if os.path.lexists(retirement_note(path)):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(retirement_note(path))
        is_new = not os.path.isdir(path) and _create(path, view, prefix)
        if not is_new and not _is_whole(view, path):  # Copies and careless clean-ups drop links.
            _write_content(view, path, prefix)
    except OSError:
        return False
    return True


def _create(path: str, view: View, prefix: str) -> bool:
    """Build the view aside and rename it into place. Returns False if another process was first."""
    scratch = scratch_name(path)
    try:
        _write_content(view, scratch, prefix)
        os.rename(scratch, path)
    except OSError:
        remove_tree(scratch)
        if not os.path.isdir(path):
            raise
        return False
    return True


def _write_content(view: View, folder: str, prefix: str) -> None:
    """Write the view's links and files into a folder, in place of any that are wrong."""
    make_folder(folder)
    for parent in {os.path.dirname(name) for name in view.links}:
        make_folder(f"{folder}/{parent}")
    for name, content in view.files.items():
        write_file(f"{folder}/{name}", content, mode=0o755)
    for name, text in _link_texts(view, folder, prefix).items():
        link = f"{folder}/{name}"
        try:
            os.symlink(text, link)
        except FileExistsError:
            if not _leads_to(link, view.links[name]):
                _replace_link(link, text)
        inherit(link)


def _link_texts(view: View, folder: str, prefix: str) -> dict[str, str]:
    """What each link must say. Links within the environment are relative, so that it can be cloned, moved or packed."""
    real_prefix = os.path.realpath(prefix)
    real_folder = os.path.realpath(folder)
    if not is_within(real_folder, real_prefix):
        return view.links
    folder_depth = real_folder.removeprefix(real_prefix).count("/")
    texts = dict(view.links)
    for name, target in view.links.items():
        if is_within(target, prefix):
            up_to_prefix = "../" * (folder_depth + name.count("/"))
            texts[name] = up_to_prefix + target[len(prefix) + 1 :]
    return texts


def _replace_link(link: str, target: str) -> None:
    if os.path.isdir(link) and not os.path.islink(link):  # A copy that followed links leaves a folder here.
        remove_tree(link)
    scratch = scratch_name(link)
    os.symlink(target, scratch)
    os.replace(scratch, link)


def latest_view(prefix: str) -> str | None:
    """The view that was current when the environment could last be written to."""
    folder = f"{environment_state(prefix)}/views"
    views = [f"{folder}/{name}" for name in list_folder(folder) if name.startswith(f"v{FORMAT}-") and "." not in name]
    views = [path for path in views if not os.path.lexists(f"{path}/{DRIVER_LINK}")]
    current = [path for path in views if not os.path.exists(retirement_note(path))]
    candidates = current or views
    return candidates[0] if candidates else None


def retire_unused(state: str, in_use: str) -> None:
    """Retire each view that the text `in_use` does not name, and remove those that were retired long ago."""
    folder = f"{state}/views"
    for name in list_folder(folder):
        path = f"{folder}/{name}"
        with contextlib.suppress(OSError):
            age = time.time() - os.lstat(path).st_mtime
            if name.startswith("."):  # A process that was killed left this scratch folder.
                if age > KEEP_SCRATCH_SECONDS:
                    remove_tree(path)
            elif name.removesuffix(_RETIRED) in in_use:
                continue
            elif not name.endswith(_RETIRED):
                write_file(retirement_note(path), b"")
            elif age > KEEP_RETIRED_SECONDS:
                _remove_view(path.removesuffix(_RETIRED))


def _remove_view(path: str) -> None:
    """Remove a view and its retirement note. It is renamed first, so that nobody sees half of it."""
    scratch = scratch_name(path)
    with contextlib.suppress(FileNotFoundError):
        os.rename(path, scratch)
    os.unlink(retirement_note(path))
    remove_tree(scratch)


def remove_tree(path: str) -> None:
    """Remove a folder and all in it, as far as this user may."""
    import shutil  # It is slow to import, and seldom needed.

    shutil.rmtree(path, ignore_errors=True)
