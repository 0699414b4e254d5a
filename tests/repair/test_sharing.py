"""An environment that several people use."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.tools import tool
from tests.support.workshop import Workshop

OWNER, COLLEAGUE, TEAM = 2001, 2002, 3000
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")


def with_umask(mask):
    return ["sh", "-c", f'umask {mask} && exec "$@"', "sh"]


def as_user(user):
    """The user's own group is not the team's."""
    return [tool("setpriv"), f"--reuid={user}", f"--regid={user}", f"--groups={TEAM}"]


def all_in(folder):
    return [path for path in (folder, *folder.rglob("*")) if not path.is_symlink()]


def closed_to_others(shop):
    needed = {path: 0o005 if path.is_dir() else 0o004 for path in all_in(shop.prefix)}
    return {path for path, bits in needed.items() if path.stat().st_mode & bits != bits}


@pytest.mark.parametrize(("conda", "pip"), [("conda", "pip"), ("micromamba", "uv")])
def test_a_strict_umask_hides_nothing_from_other_users(shop, conda, pip):
    shop.use(conda, pip)
    shop.break_everything()
    closed = closed_to_others(shop)
    shop.run("fix", "--yes", launcher=with_umask("077"))
    assert closed_to_others(shop) <= closed
    assert (shop.prefix / "bin/f2py").stat().st_mode & 0o111 == 0o111
    shop.run("undo", "--yes", launcher=with_umask("077"))
    assert closed_to_others(shop) <= closed


@pytest.fixture
def open_shop(monkeypatch):
    """A workshop that other users can reach, which pytest's own folders are not."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)
        monkeypatch.setenv("HOME", f"{name}/home")
        monkeypatch.setenv("CONDA_PKGS_DIRS", f"{name}/home/pkgs")
        Path(name, "home").mkdir()
        shop = Workshop(Path(name))
        shop.break_everything()
        shutil.rmtree(f"{name}/home")
        if subprocess.run([*as_user(OWNER), shop.prefix / "bin/python", "-c", ""], check=False).returncode:
            pytest.skip("other users can't run this checkout's Python")
        yield shop


def hand_over(shop, folder_mode):
    for path in all_in(shop.prefix):
        os.chown(path, OWNER, TEAM)
        path.chmod(folder_mode if path.is_dir() else path.stat().st_mode | folder_mode & 0o020)


def run_as(shop, user, command):
    home = shop.folder / f"home-{user}"
    home.mkdir(exist_ok=True)
    os.chown(home, user, user)
    (shop.folder / "changes").unlink(missing_ok=True)
    shop.environ |= {"HOME": str(home), "CONDA_PKGS_DIRS": f"{home}/pkgs", "MAMBA_ROOT_PREFIX": f"{home}/mamba"}
    shop.run(command, "--yes", launcher=[*as_user(user), *with_umask("077")])


@needs_root
@pytest.mark.parametrize(("fixer", "mode"), [(COLLEAGUE, 0o2775), (COLLEAGUE, 0o770), (0, 0o755)])
def test_the_owner_can_use_and_undo_the_fix_of_another(open_shop, fixer, mode):
    shop = open_shop
    hand_over(shop, mode)
    tree = shop.tree()
    run_as(shop, fixer, "fix")

    folders = [path.stat() for path in all_in(shop.prefix) if path.is_dir()]
    assert {(folder.st_gid, folder.st_mode & 0o7777) for folder in folders} == {(TEAM, mode)}
    unreadable = [*as_user(OWNER), "find", shop.prefix, "!", "-readable"]
    assert subprocess.run(unreadable, capture_output=True, check=True).stdout == b""
    subprocess.run([*as_user(OWNER), "test", "-w", shop.prefix / "conda-meta/history"], check=True)

    run_as(shop, OWNER, "undo")
    assert shop.tree() == tree
