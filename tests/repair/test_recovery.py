"""Every step failed in turn, and the process killed at every step: the environment always comes back."""

import json
import re
import shutil
import signal

import pytest

from conda_gpu_env.activation import installation
from conda_gpu_env.repair.state import unfinished
from tests.support.tiny_packages import add_conda_package, add_wheel
from tests.support.tools import tool

KILLED = -signal.SIGKILL
# The process group of a link script's parent: that of the run under test, which has a session of its own.
KILL_ALL = "kill -9 -$(cut -d ' ' -f 5 /proc/$PPID/stat)"
# Run by every Python of the environment, so also inside pip, which it stops halfway through writing a wheel.
SABOTAGE = """
import os, sys
def hook(event, arguments):
    if event == "open" and str(arguments[0]).endswith("site-packages/numpy/core/old.py") and os.environ.get("BREAK"):
        if os.environ["BREAK"] == "kill":
            os.killpg(0, 9)
        if os.environ["BREAK"] == "hang-up":
            os.killpg(0, 1)
        raise OSError(28, "No space left on device")
sys.addaudithook(hook)
"""


def rehearse(shop):
    shop.break_everything()
    tree = shop.tree()
    shop.run("fix", "--yes")
    of_fix = shop.moments()
    shop.run("undo", "--yes")
    assert shop.tree() == tree
    return tree, of_fix, shop.moments()


def test_a_fix_killed_at_any_step_is_finished_or_undone_by_the_next_run(shop):
    tree, of_fix, _ = rehearse(shop)
    assert len(of_fix) > 20
    for turn, moment in enumerate(of_fix):
        shop.run("fix", "--yes", breakage="kill", at=moment, expect=KILLED)
        (shop.prefix / ".lock").unlink(missing_ok=True)  # uv's own, empty, which it leaves wherever it is used
        if turn % 3 == 0:
            assert shop.json("fix", "--yes")["findings"] == []
        shop.run("undo", "--yes")
        assert shop.tree() == tree, moment


def test_a_killed_undo_is_finished_by_the_next(shop):
    tree, _, of_undo = rehearse(shop)
    for moment in of_undo[::2]:
        shop.run("fix", "--yes")
        shop.run("undo", "--yes", breakage="kill", at=moment, expect=KILLED)
        shop.run("undo", "--yes")
        assert shop.tree() == tree, moment


@pytest.mark.parametrize(("breakage", "code"), [("disk-full", 1), ("interrupt", 130)])
def test_a_failure_in_any_step_is_rolled_back_at_once(shop, breakage, code):
    shop.break_everything()
    tree = shop.tree()
    shop.run("fix", "--yes")
    renames = {n: change for n, change in enumerate(shop.changes(), 1) if change.startswith("os.rename")}
    shop.run("undo", "--yes")
    *before_steps, settling, _closing = (number for number, change in renames.items() if "journal" in change)
    in_the_hooks = [next(n for n, change in renames.items() if name in change) for name in ("engine.py", "hooks.pth")]
    # After the journal's new file has taken its name, one more change sweeps up, and the next is the step's own.
    for moment in [*(number + 2 for number in before_steps[:-1]), *in_the_hooks, settling]:
        result = shop.run("fix", "--yes", breakage=breakage, at=moment, expect=code)
        assert "olled back" in result.stdout + result.stderr
        assert shop.tree() == tree, moment


def users_own_work(shop):
    """Done between the kill and the next run, in the very folders that were being changed."""
    (shop.site / "numpy/core").mkdir(parents=True, exist_ok=True)
    paths = [shop.site / "numpy/core/mine.py", shop.site / "~notes", shop.prefix / "lib/mine.so"]
    for path in paths:
        path.write_text("mine")
    return paths


@pytest.mark.parametrize("how", ["kill", "fail", "hang-up"])
def test_pip_stopped_halfway_through_a_wheel(shop, how):
    shop.use("micromamba", "pip")
    (shop.site / "sitecustomize.py").write_text(SABOTAGE)
    shop.faults = [shop.old_cudnn(), shop.new_numpy()]
    tree = shop.tree()
    shop.environ["BREAK"] = how
    result = shop.run("fix", "--yes", expect={"kill": KILLED, "fail": 1, "hang-up": 130}[how])
    del shop.environ["BREAK"]
    if how == "fail":
        assert "No space left" in result.stderr
    elif how == "kill":
        assert list(shop.site.glob("~umpy*"))
        mine = users_own_work(shop)
        shop.run("undo", "--yes")
        for path in mine:
            assert path.read_text() == "mine"
            path.unlink()
        (shop.site / "numpy/core").rmdir()
    assert shop.tree() == tree


@pytest.mark.parametrize(
    ("conda", "script"),
    [("conda", KILL_ALL), ("conda", "exit 1"), ("micromamba", KILL_ALL)],
    ids=["conda-killed", "conda-fails", "micromamba-killed"],
)
def test_conda_stopped_halfway_through_a_transaction(shop, conda, script):
    shop.use(conda, "uv")
    add_conda_package(shop.channel, "zl", "2", {"share/zl": "", "bin/.zl-post-link.sh": script})
    shop.faults = [shop.old_cudnn()]
    tree = shop.tree()
    shop.run("fix", "--yes", expect=KILLED if "kill" in script else 1)
    if "kill" in script:
        assert shop.tree() != tree
        assert "conda: change cudnn 7.6 0 to 8.1 0" in unfinished(str(shop.prefix))
        assert "was interrupted" in shop.run("fix", "--dry-run", expect=1).stdout
        shop.run("undo", "--yes")
    assert unfinished(str(shop.prefix)) == ()
    assert shop.tree() == tree


@pytest.mark.parametrize("lost", ["channel/noarch/cudnn-8.1-0.tar.bz2", "index/numpy", "channel"])
def test_a_download_that_fails_changes_nothing(shop, lost):
    shop.faults = [shop.new_numpy() if "numpy" in lost else shop.old_cudnn()]
    path = shop.folder / lost
    path.unlink() if path.is_file() else shutil.rmtree(path)
    tree = shop.tree()
    shop.run("fix", "--yes", expect=1)
    assert shop.tree() == tree


def test_two_runs_take_turns_and_an_orphaned_installer_keeps_the_lock(shop):
    gate, wrapper = shop.folder / "gate", shop.folder / "micromamba"
    wrapper.write_text(
        '#!/bin/sh\ncase "$*" in *"my env"*)\n'
        f"    echo waiting; until [ -e {gate} ]; do sleep 0.05; done; exec >/dev/null 2>&1;;\nesac\n"
        f'exec {tool("micromamba")} "$@"\n'
    )
    wrapper.chmod(0o755)
    shop.faults = [shop.old_cudnn()]
    tree = shop.tree()
    shop.environ["GPU_ENV_CONDA"] = str(wrapper)
    first = shop.start("fix", "--yes")
    try:
        assert any("waiting" in line for line in first.stderr)
        first.kill()
        first.wait()
        assert unfinished(str(shop.prefix)) == ()  # its installer is still at work
        shop.use("micromamba", "uv")
        second = shop.start("fix", "--yes")
        assert "Waiting for another fix" in second.stderr.readline()
    finally:
        gate.touch()
    output, _ = second.communicate()
    assert "was interrupted" in output
    assert second.returncode == 0
    assert unfinished(str(shop.prefix)) == ()
    shop.run("undo", "--yes")
    assert shop.tree() == tree


def test_undo_says_what_has_changed_since_and_leaves_it(shop):
    shop.faults = [shop.old_cudnn(), shop.new_numpy()]
    listed = shop.listed()
    shop.run("fix", "--yes")
    add_conda_package(shop.channel, "later", "1")
    shop.conda_install("later")
    shop.pip_install("six")
    document = shop.json("undo", "--yes")
    assert document["changed_since"] == ["conda: install later 1 0", "pip: install six 1"]
    assert shop.listed() == listed | {"later": "1", "six": "1"}
    history = (shop.prefix / "conda-meta/history").read_text()
    assert "later" in history
    assert "8.1" not in history


def test_undo_keeps_a_step_that_later_work_rests_on(shop):
    shop.faults = [shop.old_cudnn(), shop.new_numpy(), shop.harmful_line(), shop.harmful_variable()]
    original = shop.script.read_text()
    shop.run("fix", "--yes")
    add_conda_package(shop.channel, "later", "1", depends=["zl"])
    shop.conda_install("later")
    add_wheel(shop.index, "numpy", "1.25")
    shop.pip_install("numpy==1.25")
    shop.script.write_text("export NEWER=1\n")
    output = shop.run("undo", "--yes", expect=1).stdout
    assert "later 1 0, installed since, needs zl" in output
    assert "numpy 1.25 has been installed since" in output
    assert (shop.listed()["numpy"], shop.listed()["cudnn"]) == ("1.25", "8.1")
    assert shop.script.read_text() == "export NEWER=1\n"
    assert (shop.prefix / re.search(r"the original is (.*):", output)[1]).read_text() == original
    assert "XLA_FLAGS" in (shop.prefix / "conda-meta/state").read_text()
    assert installation.hooks_present(str(shop.prefix))  # in the place of the line, which stays disabled


def test_a_moved_environment_can_be_undone(shop):
    shop.break_everything()
    tree = shop.tree()
    shop.run("fix", "--yes")
    shop.prefix = shutil.copytree(shop.prefix, shop.folder / "copy", symlinks=True)
    shop.run("undo", "--yes")
    assert shop.tree() == tree


def test_a_step_whose_copies_are_gone_is_not_half_undone(shop):
    shop.faults = [shop.new_numpy()]
    shop.run("fix", "--yes")
    next(shop.prefix.glob("var/gpu-env-fix/1/step-1/*new.py")).unlink()
    assert "is gone" in shop.run("undo", "--yes", expect=1).stdout
    assert shop.listed()["numpy"] == "1.26"


def test_a_journal_that_cannot_be_trusted_is_refused(shop):
    shop.faults = [shop.new_numpy()]
    shop.run("fix", "--yes")
    journal = shop.prefix / "var/gpu-env-fix/1/journal.json"
    text = journal.read_text()
    for content, message in [
        (text[:100], "damaged"),
        (text.replace("bin/f2py", "../condarc"), "not in the environment"),
        (json.dumps({"format": 3}), "newer"),
    ]:
        journal.write_text(content)
        tree = shop.tree()
        assert message in shop.run("undo", "--yes", expect=2).stderr
        assert shop.tree() == tree
