"""Who may write in a shared environment, and whose the new files are.

Two rules hold for all that the hooks write. Nobody can write it who could not already write the environment, and the
environment's owner can remove it.
"""

from __future__ import annotations

import contextlib
import os
import stat

_ACL = "system.posix_acl_access"
_WRITE_BY_OTHERS = stat.S_IWGRP | stat.S_IWOTH
_PRIVATE = 0o700
_ROOT = 0


def inherit(path: str) -> None:
    """Give a new file, link or folder the owner and group of the folder that it is in; give a folder its mode too.

    Only root can change the owner, and only a member the group. What can't be passed on is left, with no error.
    """
    if os.name != "posix":
        return
    with contextlib.suppress(OSError):
        parent_path = os.path.dirname(os.path.abspath(path))
        parent = os.stat(parent_path)
        own = os.lstat(path)
        owner = parent.st_uid if os.geteuid() == _ROOT else own.st_uid
        has_group = (own.st_uid, own.st_gid) == (owner, parent.st_gid) or _give(path, owner, parent.st_gid)
        if stat.S_ISDIR(own.st_mode):
            _inherit_mode(path, parent_path, stat.S_IMODE(parent.st_mode), has_group=has_group)


def _inherit_mode(folder: str, parent: str, mode: int, *, has_group: bool) -> None:
    """Give a folder its parent's mode, less any right to write that would then reach new people."""
    if mode & stat.S_ISVTX:
        # In a folder such as /tmp, others may add entries but not touch ours.
        mode &= ~(stat.S_ISVTX | _WRITE_BY_OTHERS)
    elif access_list := _access_list(parent):
        # The group's bits are only the list's mask, so they may be passed on only together with the list.
        os.chmod(folder, mode & ~_WRITE_BY_OTHERS)
        if not has_group:
            return
        os.setxattr(folder, _ACL, access_list)
    elif not has_group and not mode & stat.S_IWOTH:
        mode &= ~stat.S_IWGRP
    os.chmod(folder, mode)


def _give(path: str, owner: int, group: int) -> bool:
    """Change the owner and group, and return whether that was allowed."""
    try:
        os.chown(path, owner, group, follow_symlinks=False)
    except OSError:
        return False
    return True


def _access_list(path: str) -> bytes:
    """The folder's access control list. It is empty if there is none."""
    try:
        return os.getxattr(path, _ACL)
    except (AttributeError, OSError):
        return b""


def nearest_existing(path: str) -> str:
    """The path itself if it exists, and otherwise the closest folder above it that does."""
    while not os.path.lexists(path) and os.path.dirname(path) != path:  # On Windows, a drive may be missing.
        path = os.path.dirname(path)
    return path


def writable(folder: str) -> bool:
    """Whether this user can make the folder, or write in it."""
    folder = nearest_existing(folder)
    return os.path.isdir(folder) and os.access(folder, os.W_OK | os.X_OK)


def may_write(folder: str, prefix: str) -> bool:
    """Whether this user can make folders there, and the environment's owner could then empty them."""
    if not writable(folder):
        return False
    folder = nearest_existing(folder)
    owner = os.stat(prefix).st_uid
    found = os.stat(folder)
    if os.geteuid() in (_ROOT, owner) or owner == _ROOT:
        return True
    if found.st_mode & stat.S_ISVTX or _access_list(folder):
        return False
    if found.st_mode & stat.S_IWOTH:
        return True
    is_member = found.st_gid in (os.getegid(), *os.getgroups())
    return bool(found.st_mode & stat.S_IWGRP) and is_member and _belongs_to(owner, found.st_gid)


def is_mine(path: str) -> bool:
    """Whether the file or folder exists and belongs to this user."""
    try:
        return os.stat(path).st_uid == os.geteuid()
    except OSError:
        return False


def make_private_folder(path: str) -> bool:
    """Make a folder that only this user can enter, and return whether there now is one at this path."""
    try:
        # sudo can keep the caller's HOME, and root must leave nothing of its own there.
        if os.geteuid() == _ROOT and not is_mine(nearest_existing(path)):
            return False
        os.makedirs(path, mode=_PRIVATE, exist_ok=True)
        if not is_mine(path):
            return False
        os.chmod(path, _PRIVATE)
    except OSError:
        return False
    return True


def have_same_owner(first: str, second: str) -> bool:
    """Whether two files or folders belong to one user. Raises OSError if either is missing."""
    return os.stat(first).st_uid == os.stat(second).st_uid


def account_home() -> str | None:
    """The home folder of this user's account, or None if there is no account, as can happen in a container."""
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_dir
    except KeyError:
        return None


def _belongs_to(user: int, group: int) -> bool:
    """Whether the user is a member of the group."""
    import pwd

    try:
        account = pwd.getpwuid(user)
    except KeyError:
        # A node may not know the cluster's accounts, and owners are nearly always in their folders' group.
        return True
    return group in os.getgrouplist(account.pw_name, account.pw_gid)
