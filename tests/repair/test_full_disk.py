"""`undo` needs no free space."""

import shutil
import subprocess

import pytest

from conda_gpu_env.repair.state import unfinished
from tests.support.tools import tool

# Runs a command with the environment moved to a full disk, then copies it back. Each file gets a second link, as it
# has in a package cache, so that deleting it frees nothing.
ON_A_FULL_DISK = """
set -e
prefix=$1 disk=$2
shift 2
mount -t tmpfs -o size=32m tmpfs "$disk"
cp -a "$prefix" "$disk/env"
cp -al "$disk/env" "$disk/cache"
cat /dev/zero >"$disk/filler" 2>/dev/null || true
mount --bind "$disk/env" "$prefix"
code=0
"$@" || code=$?
umount "$prefix"
rm -rf "$prefix"
cp -a "$disk/env" "$prefix"
exit $code
"""


@pytest.fixture
def full_disk(shop):
    namespace = [tool("unshare"), "--mount", "--map-root-user"]
    if subprocess.run([*namespace, "true"], check=False).returncode:
        pytest.skip("this user can't make a mount namespace")
    (shop.folder / "disk").mkdir()
    return [*namespace, shutil.which("sh"), "-c", ON_A_FULL_DISK, "sh", shop.prefix, shop.folder / "disk"]


def test_undo_works_on_a_full_disk(shop, full_disk):
    shop.break_everything()
    tree = shop.tree()
    shop.run("fix", "--yes")
    shop.run("undo", "--yes", launcher=full_disk)
    assert shop.tree() == tree


def test_an_undo_that_is_killed_on_a_full_disk_shows_as_unfinished_and_can_be_finished(shop, full_disk):
    shop.break_everything()
    tree = shop.tree()
    shop.run("fix", "--yes")
    shop.run("undo", "--yes", launcher=full_disk, breakage="kill", at=40, expect=137)
    assert "pip: change numpy 2.0 to 1.26" in unfinished(str(shop.prefix))
    shop.run("undo", "--yes", launcher=full_disk)
    assert shop.tree() == tree
