"""`fix -f --solve`. The real uv judges each edit once more, apart from the product."""

import subprocess
import sys

import pytest

from tests.support.tools import tool


def solves(text):
    command = [tool("uv"), "pip", "compile", "-", "--no-build", "--python", sys.executable, "--python-version", "3.11"]
    return subprocess.run(command, input=text, text=True, capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("before", "gpu", "after"),
    [
        # The companions and the framework's own pins follow. Other pins stay.
        (
            "torch==2.4.1  # why\ntorchvision==0.19.1\ntriton==3.0.0\nplain==1.0\n",
            "RTX 5090",
            "torch==2.8.0  # why\ntorchvision==0.23.0\ntriton==3.4.0\nplain==1.0\n",
        ),
        # The neighbour has no release for the nearest PyTorch, so both go one further.
        ("torch==2.4.1\nserving==1.5\n", "RTX 5090", "torch==2.9.1\nserving==2.0\n"),
        ("serving<2\n", "RTX 5090", "serving==2.0\ntorch==2.9.1\n"),
        # Going back, the neighbour must not fall to its first release, which takes any PyTorch.
        ("serving\n", "A100", "serving\ntorch==2.9.1\n"),
        ("serving==3.0\ntorch\n", "A100", "serving==2.0\ntorch==2.9.1\n"),
        ("torch==2.1.2\nimaging==4.2\n", "A100", "torch==2.1.2\nimaging==4.1\nnumpy<2\n"),
        ("torch==2.4.1\ntorchaudio\n", "A100", "torch==2.4.1\ntorchaudio==2.4.1\n"),
        # A file with no solution gets the edit that its own lines call for.
        ("torch==2.4.1\ntorchvision==0.23.0\n", "A100", "torch==2.4.1\ntorchvision==0.19.1\n"),
    ],
)
def test_the_neighbours_that_must_move_do(fix, before, gpu, after):
    text, answer = fix(before, gpu=gpu)
    assert text == after
    assert (answer.code, answer.document["applied"], answer.document["findings"]) == (0, True, [])
    assert solves(text)


@pytest.mark.parametrize(
    ("before", "words"),
    [
        ("torch==2.1.2\nspeech==1.0\n", "speech==1.0"),
        ("chat\n", "serving==1.5 depends on torch==2.4.1"),
        ("torch==2.4.1\nflash-attn==2.8.3\n", "flash-attn==2.8.3 is for the present build"),
        ("torch==2.4.1 --hash=sha256:00\n", "can't be written into this file"),
    ],
)
def test_no_edit_is_better_than_one_that_is_not_proved(fix, before, words):
    text, answer = fix(before)
    assert text == before
    assert (answer.code, answer.document["actions"]) == (1, [])
    finding = answer.finding("gpu-too-new")
    assert words in finding["remedy"]
    assert not finding["fixable"]


def test_a_part_that_is_pulled_in_is_brought_into_step_and_no_more(fix):
    text, answer = fix("jax==0.4.20\nlayers\n", gpu="A100")
    assert (text, answer.ids()) == ("jax==0.4.20\nlayers\njaxlib==0.4.20\n", [])


def test_a_dry_run_writes_nothing(fix):
    text, answer = fix("torch==2.4.1\n", "--dry-run")
    assert text == "torch==2.4.1\n"
    assert answer.document["diff"][-1] == "+torch==2.8.0"


def test_a_project_is_edited_in_its_own_notation(fix):
    before = '[project]\nname = "demo"\nrequires-python = ">=3.10"\ndependencies = [\n  "serving==1.5",  # why\n]\n'
    text, answer = fix(before, name="pyproject.toml")
    assert text == before.replace('1.5",  # why\n', '2.0",  # why\n  "torch==2.9.1",\n')
    assert answer.code == 0


def test_the_offline_fix_prints_a_command_that_makes_the_edit(run, tmp_path):
    (tmp_path / "r.txt").write_text("torch==2.4.1\nserving==1.5\n")
    remedy = run("fix", "-f", "r.txt", "--yes", gpu="RTX 5090").finding("gpu-too-new")["remedy"]
    assert remedy.endswith("Run: gpu-env fix -f r.txt --driver 580.95.05 --gpu 'RTX 5090' --solve")
    assert (tmp_path / "r.txt").read_text() == "torch==2.4.1\nserving==1.5\n"
