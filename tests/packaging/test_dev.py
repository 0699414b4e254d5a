"""How ./dev makes its tool environments, with the real micromamba and a local channel."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.tools import ROOT, tool


@pytest.fixture
def checkout(tmp_path, monkeypatch, built_channel):
    """A checkout whose lists name one small package, and in which "conda-forge" is the built channel."""
    folder = tmp_path / "my checkout"
    shutil.copytree(ROOT / "devtools", folder / "devtools")
    shutil.copy(ROOT / "dev", folder)
    for listing in folder.glob("devtools/environments/*.txt"):
        listing.write_text("gpu-env-hooks\n")
    (tmp_path / "channels").mkdir()
    (tmp_path / "channels/conda-forge").symlink_to(built_channel)
    (Path.home() / ".condarc").write_text(f"channel_alias: {(tmp_path / 'channels').as_uri()}\n")
    monkeypatch.setenv("MAMBA_EXE", str(tool("micromamba")))
    return folder


def dev(checkout, *arguments):
    return subprocess.run([checkout / "dev", *arguments], capture_output=True, text=True, cwd="/")


def test_an_environment_is_made_again_only_when_its_list_changes_or_it_is_unfinished(checkout):
    assert dev(checkout, "setup").returncode == 0
    assert (checkout / ".dev/tools/bin/gpu-env-hooks").exists()
    (checkout / "devtools/environments/shells.txt").write_text("# a remark\ngpu-env-hooks\n")
    assert dev(checkout, "setup").stderr == ""

    (checkout / "devtools/environments/shells.txt").write_text("gpu-env-hooks>0\n")
    (checkout / ".dev/build/.stamp").unlink()
    made = [line.rsplit("/", 1)[1] for line in dev(checkout, "setup").stderr.splitlines() if line.startswith("dev:")]
    assert made == ["build", "shells"]


def test_a_failed_solve_stops_and_is_not_taken_for_done(checkout):
    (checkout / "devtools/environments/tools.txt").write_text("gpu-env-hooks>99\n")
    result = dev(checkout, "setup")
    assert (result.returncode, "gpu-env-hooks >99" in result.stderr) == (1, True)
    assert not (checkout / ".dev/tools/.stamp").exists()


def test_a_wrong_call_shows_the_commands(checkout):
    result = dev(checkout, "tset")
    assert (result.returncode, "gpu-env fix -n NAME" in result.stderr) == (2, True)
