"""The manual's links lead somewhere, and the commands print its samples that need no environment and no network."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from tests.support.tools import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
NEEDS_MORE = re.compile(r" -[nf] |--solve|gpu-env (fix|list)")


def name_of(page):
    return str(page.relative_to(ROOT))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def samples():
    for page in PAGES:
        for block in re.findall(r"(?s)```console\n(.*?)```", page.read_text()):
            for command, output in re.findall(r"(?ms)^\$ (.*?)\n(.*?)(?=^\$ |\Z)", block):
                if "gpu-env " in command and not NEEDS_MORE.search(command):
                    yield pytest.param(command, output, id=f"{page.stem}: {command[:40]}")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_each_link_leads_to_a_file_and_a_heading(page):
    for link in re.findall(r"\]\((?!https:)([^)]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize(("command", "output"), list(samples()))
def test_a_sample_is_what_the_command_prints(command, output):
    script = f'gpu-env() {{ {shlex.quote(sys.executable)} -m conda_gpu_env "$@"; }}; {command}'
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    result = subprocess.run(["bash", "-c", script], env=variables, capture_output=True, text=True)
    assert result.stdout + result.stderr == output
