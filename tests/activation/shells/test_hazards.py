"""One table of hazards, which every real shell runs.

Each hazard is a generator that is given a session and two environments. It adds its steps to the session, and yields.
Once the session has run, it is resumed, and asserts what must be true.
"""

import shutil

import pytest

from tests.support.prefixes import Prefix, system_toolkit, tf211, write
from tests.support.shells import DIALECTS, Session, assert_whole, ours, view_of, visible

FLAG = "--xla_gpu_cuda_data_dir="
OWN = {"LD_LIBRARY_PATH": "/own/a:/own b", "XLA_FLAGS": "--xla_dump_to=/own", "CUDA_HOME": "/own/cuda"}
AWKWARD = (
    "two\nlines\n\nend",
    'it\'s "quoted" \\ \\n \\\\',
    "$(touch pwned) `touch pwned` (touch pwned) ; touch pwned $HOME ${HOME}",
    "* ? [a-z] {a,b} ~ ! !! !$ # & | < > %s",
    "  spaces\t and tabs  ",
    "naïve 環境",
    "-n",
    "x" * 5000,
)
SHELLS_THAT_SHOW_ERRORS = [shell for shell in DIALECTS if shell != "xonsh"]  # Its source-bash drops standard error.
HAZARDS = []


def hazard(function):
    """Add a generator to the table of hazards."""
    HAZARDS.append(function)
    return function


@hazard
def plain_activation(shell, a, b):
    shell.activate(a)
    active = shell.look()
    shell.deactivate(a)
    after = shell.look()
    yield
    view = view_of(active)
    assert visible(active) == {"LD_LIBRARY_PATH": f"{view}/lib64", "XLA_FLAGS": f"{FLAG}{view}", "CUDA_HOME": str(view)}
    assert_whole(view)
    assert ours(after) == {}


@hazard
def own_values(shell, a, b):
    shell.set(**OWN)
    shell.activate(a)
    active = shell.look()
    shell.deactivate(a)
    after = shell.look()
    yield
    assert active["LD_LIBRARY_PATH"] == f"{view_of(active)}/lib64:/own/a:/own b"
    assert active["XLA_FLAGS"] == f"--xla_dump_to=/own {FLAG}{view_of(active)}"
    assert ours(after) == OWN


@hazard
def empty_stays_empty(shell, a, b):
    shell.set(**dict.fromkeys(OWN, ""))
    before = shell.look()
    shell.activate(a)
    active = shell.look()
    shell.deactivate(a)
    after = shell.look()
    yield
    assert active["LD_LIBRARY_PATH"] == f"{view_of(active)}/lib64"
    assert ours(after) == ours(before) == dict.fromkeys(OWN, "")


@hazard
def edits_while_active(shell, a, b):
    shell.set(**OWN)
    shell.activate(a)
    shell.edit("LD_LIBRARY_PATH", "/first:", ":/last")
    shell.edit("XLA_FLAGS", "--first ", "\t--last")
    shell.set(CUDA_HOME="/chosen")
    shell.deactivate(a)
    after = shell.look()
    yield
    assert ours(after) == {
        "LD_LIBRARY_PATH": "/first:/own/a:/own b:/last",
        "XLA_FLAGS": "--first --xla_dump_to=/own\t--last",
        "CUDA_HOME": "/chosen",
    }


@hazard
def unsetting_while_active(shell, a, b):
    shell.set(**OWN)
    shell.activate(a)
    shell.set(**dict.fromkeys(OWN))
    shell.deactivate(a)
    after = shell.look()
    yield
    assert ours(after) == {}


@hazard
def activating_twice(shell, a, b):
    shell.set(**OWN)
    shell.activate(a)
    once = shell.look()
    shell.activate(a)
    twice = shell.look()
    shell.deactivate(a)
    after = shell.look()
    yield
    assert ours(once) == ours(twice) != ours(after) == OWN


@hazard
def a_to_b(shell, a, b):
    shell.activate(a)
    shell.deactivate(a)
    shell.activate(b)
    active = shell.look()
    yield
    assert view_of(active).is_relative_to(b) and str(a) not in str(ours(active))


@hazard
def stacking(shell, a, b):
    shell.set(**OWN)
    shell.activate(a)
    outer = shell.look()
    shell.activate(b)
    inner = shell.look()
    shell.deactivate(b)
    shell.activate(a)
    popped = shell.look()
    shell.deactivate(a)
    after = shell.look()
    yield
    assert view_of(inner).is_relative_to(b) and str(a) not in str(ours(inner))
    assert ours(popped) == ours(outer)
    assert ours(after) == OWN


@hazard
def child_shell_of_another_family(shell, a, b):
    shell.set(**OWN)
    shell.activate(a)
    parent = shell.look()
    child = shell.child("fish" if shell.shell == "bash" else "bash")
    child.activate(a)
    again = child.look()
    child.deactivate(a)
    left = child.look()
    yield
    assert ours(again) == ours(parent) != ours(left) == OWN


@hazard
def installing_while_active(shell, a, b):
    """conda runs the new package's deactivate script, although its activate script never ran."""
    shell.set(**OWN)
    shell.deactivate(a, ["zz-gpu-env-hooks"])
    after = shell.look()
    yield
    assert ours(after) == OWN


@hazard
def removing_while_active(shell, a, b):
    prefix = tf211(shell.folder / "removed").hooks()
    shell.set(**OWN)
    shell.activate(prefix)
    scripts = prefix.path.glob("etc/conda/*/zz-gpu-env-hooks.*")
    shell.program(shutil.which("rm"), "-r", prefix.path / "share", *scripts)
    shell.deactivate(prefix, ["zz-gpu-env-undo"])
    after = shell.look()
    yield
    assert ours(after) == OWN


@hazard
def awkward_values(shell, a, b):
    looks = []
    is_xonsh = shell.shell == "xonsh"
    for text in AWKWARD:
        if is_xonsh and "\n" in text:  # Its source-bash reads back only a value's first line.
            continue
        path = text.replace("$HOME", "") if is_xonsh else text  # It expands that in its own path lists.
        own = {"LD_LIBRARY_PATH": path, "XLA_FLAGS": f"--flag={text}", "CUDA_HOME": text}
        shell.set(**own)
        for _ in ("the engine decides", "the cached decision is used"):
            shell.activate(a)
            active = shell.look()
            shell.deactivate(a, ["zz-gpu-env-undo"])
            looks.append((own, active, shell.look()))
    yield
    for own, active, after in looks:
        assert active["LD_LIBRARY_PATH"] == f"{view_of(active)}/lib64:{own['LD_LIBRARY_PATH']}"
        assert ours(after) == own


@hazard
def awkward_prefix(shell, a, b):
    name = "my env [é環] *! $(touch pwned) `touch pwned` '\""
    prefix = tf211(shell.folder / name).hooks()
    looks = []
    for _ in ("the engine decides", "the cached decision is used"):
        shell.activate(prefix)
        looks.append(shell.look())
        shell.deactivate(prefix)
    after = shell.look()
    yield
    assert ours(looks[0]) == ours(looks[1])
    assert view_of(looks[0]).is_relative_to(prefix)
    assert_whole(view_of(looks[0]))
    assert ours(after) == {}


@hazard
def off_switch(shell, a, b):
    shell.set(**OWN)
    shell.activate(a)
    shell.set(GPU_ENV_HOOKS="off")
    shell.activate(b)
    off = shell.look()
    yield
    assert ours(off) == OWN


@hazard
def module_loaded_before(shell, a, b):
    """`module load cuda/12`, beside an environment that has CUDA 11, and unloaded while that is active."""
    module = system_toolkit(shell.folder / "cuda-12.4", "12.4")
    shell.set(LD_LIBRARY_PATH=f"{module}/lib64", CUDA_HOME=module)
    shell.activate(a)
    active = shell.look()
    shell.deactivate(a)
    after = shell.look()
    yield
    assert active["LD_LIBRARY_PATH"] == f"{view_of(active)}/lib64:{module}/lib64"
    assert ours(after) == {"LD_LIBRARY_PATH": f"{module}/lib64", "CUDA_HOME": str(module)}


@hazard
def module_loaded_after(shell, a, b):
    module = system_toolkit(shell.folder / "cuda-11.8", "11.8")
    shell.activate(a)
    shell.edit("LD_LIBRARY_PATH", f"{module}/lib64:")
    shell.set(CUDA_HOME=module)
    shell.activate(a)
    again = shell.look()
    shell.deactivate(a)
    after = shell.look()
    yield
    assert again["LD_LIBRARY_PATH"] == f"{view_of(again)}/lib64:{module}/lib64"
    assert again["CUDA_HOME"] == str(module)
    assert ours(after) == {"LD_LIBRARY_PATH": f"{module}/lib64", "CUDA_HOME": str(module)}


@hazard
def environment_with_nothing(shell, a, b):
    shell.activate(Prefix(shell.folder / "bare").hooks())
    active = shell.look()
    yield
    assert ours(active) == {}


@pytest.fixture(scope="module", params=DIALECTS)
def resumable_hazards(request, tmp_path_factory):
    """Each hazard's generator, after its steps have run. They share a session, because some shells start slowly."""
    session = Session(request.param, tmp_path_factory.mktemp(request.param))
    prefixes = [tf211(session.folder / name).hooks() for name in ("one", "two")]
    started = {}
    for steps in HAZARDS:
        started[steps] = steps(session, *prefixes)
        next(started[steps])
        session.deactivate(prefixes[0], ["zz-gpu-env-hooks"])
        session.set(**dict.fromkeys([*OWN, "GPU_ENV_HOOKS"]))
    session.run()
    assert list(session.folder.rglob("pwned")) == []
    return started


@pytest.mark.parametrize("steps", HAZARDS, ids=lambda steps: steps.__name__)
def test_hazard(resumable_hazards, steps):
    assert next(resumable_hazards[steps], "finished") == "finished"


@pytest.mark.parametrize("shell", SHELLS_THAT_SHOW_ERRORS)
def test_a_missing_piece_gets_one_line_and_the_variables_are_still_set(shell, tmp_path):
    prefix = tf211(tmp_path / "env", ptxas=False).hooks()
    session = Session(shell, tmp_path)
    session.activate(prefix)
    active = session.look()
    said = session.run(silent=False)
    assert set(visible(active)) == set(OWN)
    assert said.count("\n") == 1 and "has no ptxas" in said and "pip install nvidia-cuda-nvcc-cu11" in said


@pytest.mark.parametrize("shell", SHELLS_THAT_SHOW_ERRORS)
def test_one_line_says_that_no_python_can_run(shell, tmp_path):
    prefix = tf211(tmp_path / "env").hooks()
    write(prefix.path / "bin/python", "#!/bin/sh\necho noise; echo noise >&2; kill -SEGV $$\n", 0o755)
    session = Session(shell, tmp_path)
    session.set(PATH=prefix.path / "bin")
    session.activate(prefix)
    active = session.look()
    said = session.run(silent=False)
    assert said.count("\n") == 1 and "no Python 3.9 or later could be run" in said
    assert ours(active) == {}
