"""After SIGHUP or SIGTERM at any step of a fix, the environment is as it was."""

import os
import pty
import signal

import pytest

from tests.support.tiny_packages import add_conda_package

INTERRUPTED = 130


@pytest.fixture
def dead_terminal():
    """Every write to it fails, as after an ssh session has dropped."""
    keyboard, terminal = pty.openpty()
    os.close(keyboard)
    yield terminal
    os.close(terminal)


def break_for_two_rounds(shop):
    shop.break_everything()
    cause, *_, variable = shop.faults
    shop.faults[-1] = variable._replace(hidden_by=cause)


def test_a_signal_at_any_step_takes_back_every_round(shop, dead_terminal):
    break_for_two_rounds(shop)
    tree = shop.tree()
    shop.start("fix", "--yes", "--json", stdout=dead_terminal, stderr=dead_terminal).wait()
    moments = shop.moments()
    assert len(moments) > 20
    assert not any(fault.present() for fault in shop.faults)  # so the loss of the terminal alone stops nothing
    shop.run("undo", "--yes")

    for turn, moment in enumerate(moments):
        if turn % 2:
            shop.run("fix", "--yes", breakage="terminate", at=moment, expect=None)
        else:
            gone = {"stdout": dead_terminal, "stderr": dead_terminal}
            shop.start("fix", "--yes", "--json", breakage="hangup", at=moment, **gone).wait()
        if len(shop.changes()) < moment:  # it ended first: the number of files that the hooks keep varies by a few
            assert moment > moments[-1] - 10
            shop.run("undo", "--yes")
        assert shop.tree() == tree, moment


def in_a_terminal(shop, *arguments):
    """Starts a fix that has a controlling terminal. Closing the file that is returned hangs up."""
    keyboard, terminal = pty.openpty()
    launcher = ["sh", "-c", f'exec "$@" <>{os.ttyname(terminal)} >&0 2>&0', "sh"]
    child = shop.start("fix", *arguments, launcher=launcher, stdout=terminal, stderr=terminal)
    os.close(terminal)
    return child, open(keyboard, "r+b", buffering=0)


@pytest.mark.parametrize("how", ["hang-up", "terminate"])
@pytest.mark.parametrize("conda", ["conda", "micromamba"])
def test_an_installer_is_stopped_with_all_that_it_started(shop, conda, how):
    shop.use(conda, "uv")
    gate = shop.folder / "gate"
    os.mkfifo(gate)
    add_conda_package(shop.channel, "zl", "2", {"share/zl": "", "bin/.zl-post-link.sh": f"cat {gate}"})
    shop.faults = [shop.old_cudnn()]
    tree = shop.tree()
    child, keyboard = in_a_terminal(shop, "--yes", "--quiet")
    with keyboard, open(gate, "wb", buffering=0) as to_the_script:  # opens once the script is reading
        assert shop.tree() != tree
        if how == "hang-up":
            keyboard.close()
        else:
            child.send_signal(signal.SIGTERM)
        child.wait()
        with pytest.raises(BrokenPipeError):
            to_the_script.write(b"is anyone still reading?")
    assert shop.tree() == tree


def test_a_hang_up_at_the_second_question_takes_back_the_first_round(shop):
    cause = shop.old_cudnn()
    shop.faults = [cause, shop.new_numpy(hidden_by=cause)]
    tree = shop.tree()
    child, keyboard = in_a_terminal(shop)
    with keyboard:
        keyboard.write(b"y\n")
        screen = b""
        while screen.count(b"Apply this plan?") < 2:
            screen += keyboard.read(4096)
        assert not cause.present()
    child.wait()
    assert shop.tree() == tree


def test_under_nohup_a_fix_goes_on(shop):
    shop.faults = [shop.new_numpy()]
    shop.run("fix", "--yes", launcher=["nohup"], breakage="hangup", at=10)
    assert shop.listed()["numpy"] == "1.26"


def test_a_signal_does_not_cut_an_undo_short(shop):
    shop.faults = [shop.old_cudnn(), shop.new_numpy()]
    tree = shop.tree()
    shop.run("fix", "--yes")
    shop.run("undo", "--yes", breakage="hangup", at=20, expect=INTERRUPTED)
    assert shop.tree() == tree
