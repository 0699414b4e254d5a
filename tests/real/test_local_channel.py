"""The built channel comes last, and the channels in force stay as they were, however conda is configured."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.real.scenarios import conda_create, scratch_folder
from tests.support.prefixes import write
from tests.support.tools import ROOT

pytestmark = pytest.mark.real

# The user's .condarc and base's. No command here reaches a channel.
OPEN = {
    "nothing": ("", ""),
    "base's alone": ("", "channels: [conda-forge]"),
    "both": ("channels: [one, two]\nchannel_priority: strict", "channels: [conda-forge]"),
    "no defaults": ("channels: [conda-forge, nodefaults]", ""),
}
CLOSED = {
    "final": ("", "channels: #!final\n  - conda-forge"),
    "an allowlist": ("channels: [conda-forge]\nallowlist_channels: [conda-forge]", ""),
}


@pytest.fixture(scope="module", params=[["conda"], ["conda=23.11", "python=3.9"]], ids=["newest", "23.11"])
def base(request):
    with scratch_folder() as folder:
        conda_create(folder / "base", request.param)
        yield folder / "base"


def channels(base):
    return json.loads(subprocess.check_output([base / "bin/conda", "config", "--show", "channels", "--json"]))[
        "channels"
    ]


def local_channel(verb, base, *paths):
    command = [base / "bin/python", "-I", ROOT / "devtools/local_channel.py", verb, base, *paths]
    return subprocess.check_output(command, text=True).strip()


@pytest.mark.parametrize("name", [*OPEN, *CLOSED])
def test_adding_twice_and_removing(base, name, built_channel):
    for path, text in zip((Path.home() / ".condarc", base / ".condarc"), (OPEN | CLOSED)[name]):
        write(path, text + "\n")
    before, files = channels(base), sorted(base.iterdir())
    for _ in range(2):
        url = local_channel("copy", base, built_channel)
        said = local_channel("add", base)
        assert channels(base) == ([*before, url] if name in OPEN else before)
        assert (f"-c {url}" in said) == (name in CLOSED)
    local_channel("remove", base)
    assert (channels(base), sorted(base.iterdir())) == (before, files)
