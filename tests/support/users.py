"""Acting as other users, which needs root. The fixture `cluster` gives a folder that they can enter."""

import os

from tests.support.tools import tool

SYSTEM_PYTHON = "/usr/bin/python3"  # another user may not reach the tests' own
OTHER = 65534


def become(user, group=None, groups=()):
    """The start of a command that runs the rest as this user."""
    others = f"--groups={','.join(map(str, groups))}" if groups else "--clear-groups"
    return [tool("setpriv"), f"--reuid={user}", f"--regid={user if group is None else group}", others]


def make_home(path, user):
    path.mkdir(parents=True)
    os.chown(path, user, user)
    return path
