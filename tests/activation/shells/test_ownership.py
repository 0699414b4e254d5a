"""What activation writes is open to nobody who can't write the environment, and its owner can remove it."""

import grp
import pwd
import subprocess

import pytest

from tests.support.prefixes import tf211
from tests.support.shells import assert_whole, sourced, view_of
from tests.support.tools import tool
from tests.support.users import SYSTEM_PYTHON, become, make_home

OWNER, MEMBER, OUTSIDER = 2001, 2002, 2003
LAB, EVERYONE = 3000, 100


def with_umask(mask):
    return ["/bin/sh", "-c", f'umask {mask} && exec "$@"', "sh"]


def environment(cluster, mode, owner=OWNER, group=LAB):
    prefix = tf211(cluster / "envs/env", python=SYSTEM_PYTHON).hooks()
    subprocess.run(["chown", "-hR", f"{owner}:{group}", cluster / "envs"], check=True)
    subprocess.run(["find", prefix, "-type", "d", "-exec", "chmod", mode, "{}", "+"], check=True)
    return prefix


def writable_by(user, prefix):
    return subprocess.check_output([*user, "find", prefix, "!", "-type", "l", "-writable"], text=True).splitlines()


def assert_removable_by(user, prefix):
    result = subprocess.run([*user, "rm", "-rf", prefix], capture_output=True, text=True)
    assert (result.stderr, prefix.path.exists()) == ("", False)


@pytest.mark.parametrize("umask", ["000", "077"])
@pytest.mark.parametrize("mode", ["775", "2775"])
def test_a_member_of_the_group_opens_nothing_to_outsiders(cluster, mode, umask):
    prefix = environment(cluster, mode)
    member = [*become(MEMBER, EVERYONE, [LAB]), *with_umask(umask)]
    view = view_of(sourced(prefix, member, HOME=make_home(cluster / "member", MEMBER))[0])
    assert view.is_relative_to(prefix)
    assert writable_by(become(OUTSIDER, EVERYONE), prefix) == []
    assert view_of(sourced(prefix, become(OUTSIDER, EVERYONE), HOME="/nonexistent")[0]) == view
    assert_removable_by(become(OWNER, EVERYONE, [LAB]), prefix)


def test_what_root_writes_is_the_owners(cluster):
    prefix = environment(cluster, "755")
    assert view_of(sourced(prefix)[0]).is_relative_to(prefix)
    entries = [path.lstat() for path in prefix.path.rglob("*")]
    assert {(entry.st_uid, entry.st_gid) for entry in entries} == {(OWNER, LAB)}
    assert_removable_by(become(OWNER), prefix)


def test_an_owner_outside_the_group_keeps_the_group_out_of_new_folders(cluster):
    prefix = environment(cluster, "775")
    assert view_of(sourced(prefix, become(OWNER, EVERYONE), HOME="/nonexistent")[0]).is_relative_to(prefix)
    assert writable_by(become(OUTSIDER, EVERYONE), prefix) == []


@pytest.mark.parametrize("mode", ["777", "1777"])
def test_an_environment_that_anyone_can_write_stays_removable(cluster, mode):
    prefix = environment(cluster, mode)
    variables, said = sourced(prefix, become(OUTSIDER), HOME=make_home(cluster / "outsider", OUTSIDER))
    assert_whole(view_of(variables))
    assert said == ""
    assert_removable_by(become(OWNER), prefix)


def test_a_member_keeps_out_where_the_owner_is_not_in_the_group(cluster):
    owner = pwd.getpwnam("daemon").pw_uid
    assert LAB not in [group.gr_gid for group in grp.getgrall() if "daemon" in group.gr_mem]
    prefix = environment(cluster, "775", owner=owner)
    home = make_home(cluster / "member", MEMBER)
    assert view_of(sourced(prefix, become(MEMBER, LAB), HOME=home)[0]).is_relative_to(home)
    assert_removable_by(become(owner), prefix)


def test_an_access_lists_mask_is_not_taken_for_the_groups_right(cluster):
    prefix = environment(cluster, "755")
    if subprocess.run([tool("setfacl"), "-m", f"user:{MEMBER}:rwx", prefix]).returncode:
        pytest.skip("this file system has no access lists")
    assert view_of(sourced(prefix, become(OWNER, LAB), HOME="/nonexistent")[0]).is_relative_to(prefix)
    assert writable_by(become(OUTSIDER, LAB), prefix) == []
