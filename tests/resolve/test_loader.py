"""The model of the loader, held to what glibc really does."""

import itertools
import os
import re
import subprocess
from pathlib import Path

import pytest

from conda_gpu_env.activation.reading.ldcache import default_folders, parse_cache
from conda_gpu_env.observe.disk import Disk
from conda_gpu_env.resolve.loader import Loader
from tests.support.prefixes import library, link, write
from tests.support.tools import tool

OPENER = "#include <dlfcn.h>\nint main(int n, char **a) { while (*++a) if (!dlopen(*a, RTLD_NOW)) return 1; }"
KINDS = ("", "rpath", "runpath")


@pytest.fixture(scope="module")
def openers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("openers")
    source = write(folder / "open.c", OPENER)
    for kind in KINDS:
        flags = [f"-Wl,--{'enable' if kind == 'runpath' else 'disable'}-new-dtags,-rpath,$ORIGIN/../lib"] * bool(kind)
        subprocess.run([tool("gcc"), source, *flags, "-ldl", "-o", folder / f"with-{kind}"], check=True)
    return {kind: (folder / f"with-{kind}").read_bytes() for kind in KINDS}


def compare(program, opened, library_path):
    """Both say the same of whether all loads, and of which files; returns those, by name."""
    variables = {"LD_DEBUG": "libs", "LD_LIBRARY_PATH": library_path}
    result = subprocess.run([program, *opened], env=variables, capture_output=True, text=True)
    real = {os.path.realpath(path) for path in re.findall(r"calling init: (.*)", result.stderr)}
    cache = parse_cache(Path("/etc/ld.so.cache").read_bytes())
    loader = Loader(Disk({}), str(program), library_path, cache, default_folders())
    loader.open("libc.so.6", loader.program)
    for name in map(str, opened):
        loader.open_path(name) if "/" in name else loader.open(name, loader.program)
    assert all(load.ok for load in loader.loads.values()) == (result.returncode == 0)
    if result.returncode == 0:
        modelled = {os.path.realpath(load.path) for load in loader.loads.values()}
        assert {path for path in real if "libdl" not in path} == modelled
    return {name: load.path and os.path.realpath(load.path) for name, load in loader.loads.items()}


@pytest.mark.parametrize(("exe", "top", "middle", "on_path"), list(itertools.product(KINDS, KINDS, KINDS, (0, 1))))
def test_every_mix_of_rpath_runpath_and_library_path(tmp_path, openers, exe, top, middle, on_path):
    program = write(tmp_path / "bin/python", openers[exe], 0o755)
    library(tmp_path / "site/libtop.so", needed=["libmiddle.so"], **({top: "$ORIGIN/../tops"} if top else {}))
    for folder in ("lib", "tops", "path"):
        library(
            tmp_path / folder / "libmiddle.so",
            needed=["libleaf.so"],
            **({middle: "${ORIGIN}/../own"} if middle else {}),
        )
    for folder in ("lib", "tops", "path", "own"):
        library(tmp_path / folder / "libleaf.so")
    compare(program, [tmp_path / "site/libtop.so"], str(tmp_path / "path") * on_path)


@pytest.fixture
def program(tmp_path, openers):
    return write(tmp_path / "bin/python", openers[""], 0o755)


def test_origin_is_the_links_folder(tmp_path, program):
    library(tmp_path / "real/liba.so", needed=["libb.so"], rpath="$ORIGIN")
    library(tmp_path / "real/libb.so")
    link(tmp_path / "view/liba.so", "../real/liba.so")
    assert compare(program, ["liba.so"], str(tmp_path / "view"))["libb.so"] == ""


def test_what_is_preloaded_wins(tmp_path, program):
    own = library(tmp_path / "own/libb.so")
    library(tmp_path / "path/libb.so")
    top = library(tmp_path / "liba.so", needed=["libb.so"])
    assert compare(program, [own, top], str(tmp_path / "path"))["libb.so"] == str(own)


def test_a_foreign_file_is_passed_over_and_a_damaged_one_is_fatal(tmp_path, program):
    good = library(tmp_path / "second/liba.so")
    content, folders = good.read_bytes(), f"{tmp_path}/first;{tmp_path}/second"
    write(tmp_path / "first/liba.so", content[:18] + b"\x15\x00" + content[20:])
    assert compare(program, ["liba.so"], folders)["liba.so"] == str(good)
    write(tmp_path / "first/liba.so", b"not a library" * 100)
    assert compare(program, ["liba.so"], folders)["liba.so"] == str(tmp_path / "first/liba.so")


def test_the_cache_serves_what_no_path_does(program):
    assert compare(program, ["libm.so.6"], "")["libm.so.6"]
