"""Where views are kept, how one is written, and when an old one goes.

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
from .layout import FORMAT, View

STATE = "var/gpu-env"
KEEP_RETIRED_SECONDS = 30 * 24 * 3600  # longer than clusters let a job run
KEEP_SCRATCH_SECONDS = 3600
_RETIRED = ".retired"


def environment_state(prefix: str) -> str:
    return os.path.join(prefix, STATE)


def shared_state(prefix: str) -> str | None:
    """The environment's own state folder, if this user may write there."""
    state = environment_state(prefix)
    return state if may_write(state, prefix) else None


def readable_states(prefix: str, inputs: Inputs) -> list[str]:
    """The state folders whose content can be trusted: the environment's, and this user's own."""
    states = [environment_state(prefix)]
    unnoted = Inputs(prefix, inputs.variables)  # what is kept there changes no decision
    cache, private = user_cache(unnoted), user_state(prefix, unnoted)
    if cache and private and is_mine(cache):
        states.append(private)
    return states


def user_cache(inputs: Inputs) -> str | None:
    """The folder that platformdirs names."""
    base = inputs.variable("XDG_CACHE_HOME") or ""
    if not os.path.isabs(base):
        home = inputs.variable("HOME") or account_home()
        if home is None:
            return None
        base = f"{home}/.cache"
    return f"{base}/conda-gpu-env" if os.path.isabs(base) else None


def user_state(prefix: str, inputs: Inputs) -> str | None:
    """The prefix is spelt out, not hashed, so that a shell can find the folder."""
    cache = user_cache(inputs)
    return cache and f"{cache}/prefixes{prefix}/@"


def prepare_user_state(prefix: str, inputs: Inputs) -> str | None:
    cache, state = user_cache(inputs), user_state(prefix, inputs)
    if not cache or not state or not make_private_folder(cache):
        return None
    return state if writable(state) else None


def _is_shareable(view: View, environment: Environment) -> bool:
    roots = (environment.prefix, environment.conda_prefix)
    return all(any(is_within(target, root) for root in roots) for target in view.links.values())


def _leads_to(link: str, target: str) -> bool:
    try:
        return os.path.samefile(link, target)
    except OSError:
        return not os.path.exists(target) and os.path.islink(link)


def _is_whole(view: View, path: str) -> bool:
    linked = all(_leads_to(f"{path}/{name}", target) for name, target in view.links.items())
    written = all(read_bytes(f"{path}/{name}") == content for name, content in view.files.items())
    return linked and written and (not view.has_compiler or os.access(f"{path}/bin/nvcc", os.X_OK))


def retirement_note(view_path: str) -> str:
    return view_path + _RETIRED


def predict_path(view: View, environment: Environment, inputs: Inputs) -> str:
    """Where activation would put the view, without writing anything."""
    shared = f"{environment_state(environment.prefix)}/views/{view.name}"
    if _is_shareable(view, environment) and (os.path.isdir(shared) or may_write(shared, environment.prefix)):
        return shared
    state = user_state(environment.prefix, inputs)
    return f"{state}/views/{view.name}" if state else shared


def publish(view: View, environment: Environment, inputs: Inputs) -> str | None:
    """The view's path, once it is whole on disk; None where there is nowhere to write."""
    prefix = environment.prefix
    if _is_shareable(view, environment):
        path = f"{environment_state(prefix)}/views/{view.name}"
        if not os.path.lexists(retirement_note(path)) and _is_whole(view, path):
            return path
        if may_write(path, prefix) and _publish_in(environment_state(prefix), view, prefix):
            return path
    state = prepare_user_state(prefix, inputs)
    return _publish_in(state, view, prefix) if state else None


def _publish_in(state: str, view: View, prefix: str) -> str | None:
    path = f"{state}/views/{view.name}"
    try:
        if os.path.lexists(retirement_note(path)):  # whoever can't call it back must not start a job on it
            with contextlib.suppress(FileNotFoundError):
                os.unlink(retirement_note(path))
        if not os.path.isdir(path):
            scratch = scratch_name(path)
            try:
                _write_links(view, scratch, prefix)
                os.rename(scratch, path)
                return path
            except OSError:
                remove_tree(scratch)
                if not os.path.isdir(path):  # otherwise another process was first
                    raise
        if not _is_whole(view, path):  # copies and careless clean-ups drop links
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
    for name, content in view.files.items():
        write_file(f"{folder}/{name}", content, 0o755)
    relative = is_within(real_folder, real_prefix)
    for name, target in view.links.items():
        if relative and is_within(target, prefix):
            depth = real_folder[len(real_prefix) :].count("/") + name.count("/")
            target = "../" * depth + target[len(prefix) + 1 :]
        link = f"{folder}/{name}"
        try:
            os.symlink(target, link)
        except FileExistsError:
            if not _leads_to(link, view.links[name]):
                _replace_link(link, target)
        inherit(link)


def _replace_link(link: str, target: str) -> None:
    if os.path.isdir(link) and not os.path.islink(link):  # from a copy that followed links
        remove_tree(link)
    scratch = scratch_name(link)
    os.symlink(target, scratch)
    os.replace(scratch, link)


def latest_view(prefix: str) -> str | None:
    """The view that was current when the environment could last be written to."""
    folder = f"{environment_state(prefix)}/views"
    views = (f"{folder}/{name}" for name in list_folder(folder) if name.startswith(f"v{FORMAT}-") and "." not in name)
    return min(views, key=lambda path: os.path.exists(retirement_note(path)), default=None)


def retire_unused(state: str, in_use: str) -> None:
    """Note when each view that this text doesn't name went out of use; remove those that no job can be running on."""
    folder = f"{state}/views"
    for name in list_folder(folder):
        path = f"{folder}/{name}"
        with contextlib.suppress(OSError):
            age = time.time() - os.lstat(path).st_mtime
            if name.startswith("."):
                if age > KEEP_SCRATCH_SECONDS:
                    remove_tree(path)
            elif name.removesuffix(_RETIRED) in in_use:
                continue
            elif not name.endswith(_RETIRED):
                write_file(retirement_note(path), b"")
            elif age > KEEP_RETIRED_SECONDS:
                scratch = scratch_name(path)
                with contextlib.suppress(FileNotFoundError):
                    os.rename(path.removesuffix(_RETIRED), scratch)
                os.unlink(path)
                remove_tree(scratch)


def remove_tree(path: str) -> None:
    import shutil  # slow to import, and seldom needed

    shutil.rmtree(path, ignore_errors=True)
