"""The readers of binary files and metadata: right on real files, and never raising on damaged ones."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from conda_gpu_env.activation.packages.contents import libraries_named_by
from conda_gpu_env.activation.reading.elf import constants, constants_in_pieces, read_elf, symbol_names
from conda_gpu_env.activation.reading.ldcache import parse_cache
from conda_gpu_env.activation.variables import xla_flags
from conda_gpu_env.diagnosis import diagnose
from conda_gpu_env.host.model import Host
from conda_gpu_env.target import Target
from tests.support.prefixes import library, tf211, write

seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
# Most of what the readers look at lies in a file's first bytes.
damage = st.tuples(
    st.lists(st.tuples(st.integers(0, 1500) | st.integers(0, 10**5), st.integers(0, 255))), st.floats(0, 2)
)


def damaged(content, how):
    """The content with some bytes changed, and perhaps cut short. `how` is drawn from `damage`."""
    if not content:
        return content
    edits, kept = how
    result = bytearray(content)
    for position, value in edits:
        result[position % len(result)] = value
    return bytes(result[: int(len(result) * kept)])


def test_elf_headers(tmp_path):
    elf = read_elf(str(library(tmp_path / "a.so", soname="liba.so.1", needed=["libb.so.2"], rpath="$ORIGIN:/x")))
    assert (elf.problem, elf.foreign) == ("", False)
    assert (elf.soname, elf.needed) == ("liba.so.1", ("libb.so.2",))
    assert (elf.rpath, elf.runpath) == (("$ORIGIN", "/x"), None)


def test_needed_versions_agree_with_the_loader():
    path = os.path.realpath(sys.executable)
    listing = subprocess.run(["ldd", "-v", path], capture_output=True, text=True, check=True).stdout
    expected = re.findall(r"\((\S+)\) =>", re.search(rf"{re.escape(path)}:\n((?:\t\t.*\n)+)", listing)[1])
    assert sorted(read_elf(path).needed_versions) == sorted(expected) != []


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda content: content[:2000], "truncated ELF file"),
        (lambda content: content[:18] + b"\x15\x00" + content[20:], "built for another processor"),
        (lambda content: b"version https://git-lfs", "not an ELF file"),
    ],
)
def test_elf_problems_are_named(tmp_path, change, problem):
    path = library(tmp_path / "a.so")
    assert read_elf(str(write(path, change(path.read_bytes())))).problem == problem


def test_a_named_pipe_does_not_hang(tmp_path):
    os.mkfifo(tmp_path / "libcudart.so.12")
    assert read_elf(str(tmp_path / "libcudart.so.12")).problem == "not a regular file"


def test_ld_so_cache_agrees_with_ldconfig():
    ldconfig = shutil.which("ldconfig", path="/sbin:/usr/sbin")
    listing = subprocess.run([ldconfig, "-p"], capture_output=True, text=True, check=True).stdout
    expected = dict(reversed(re.findall(r"\t(\S+) \(libc6,(?:x86-64|AArch64)(?:, OS[^)]*)?\) => (.*)", listing)))
    assert "libc.so.6" in expected
    assert parse_cache(Path("/etc/ld.so.cache").read_bytes()) == expected


@seeded
@given(damage)
def test_damaged_elf(tmp_path, how):
    path = library(tmp_path / "a.so", needed=["libb.so.2"], runpath="$ORIGIN")
    path = str(write(path, damaged(path.read_bytes(), how)))
    elf = read_elf(path)
    assert not (elf.problem and elf.needed)
    assert len(symbol_names(path, elf)) <= os.path.getsize(path)
    assert len(constants(path)) <= os.path.getsize(path)
    assert b"".join(constants_in_pieces(path, overlap=0)) == constants(path)


@seeded
@given(damage)
def test_damaged_ld_so_cache(how):
    content = damaged(Path("/etc/ld.so.cache").read_bytes(), how)
    assert len(parse_cache(content)) <= len(content) // 24


@seeded
@given(st.data(), damage)
def test_damaged_metadata_leaves_every_check_running(tmp_path, data, how):
    if not (tmp_path / "conda-meta").exists():
        prefix = tf211(tmp_path).torch().jax().wheels("12.4", "9.1.0").config_vars(XLA_FLAGS="--xla_a=1")
        prefix.script('export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$(dirname $CONDA_PREFIX)/x"\n')
    files = [path for path in sorted(tmp_path.rglob("*")) if path.is_file() and not path.is_symlink()]
    path = data.draw(st.sampled_from(files))
    whole = path.read_bytes()
    try:
        path.write_bytes(damaged(whole, how))
        findings = diagnose(Target(str(tmp_path)), Host("absent"), os.environ).findings
    finally:
        path.write_bytes(whole)
    assert not [finding for finding in findings if "could not run" in finding.summary]


@seeded
@given(st.text("-=\"'\\ \nab$({}):+#~;"))
def test_any_text_is_read_as_flags(text):
    assert all(name.startswith("-") for name, _ in xla_flags.parse(text).flags)


@pytest.mark.parametrize("shift", range(0, 64, 16))
def test_a_name_is_found_wherever_it_lies_among_large_constants(tmp_path, shift):
    # The names fill more than one piece, so some name lies across the end of a piece at each shift.
    names = {f"libcufoo{number:05}.so.12" for number in range(8000)}
    text = "x" * shift + "".join(f"\\000{name}" for name in sorted(names))
    code = f'#include <dlfcn.h>\nconst char names[] = "{text}";\nvoid *load(int at) {{ return dlopen(names + at, 1); }}'
    found = libraries_named_by(str(library(tmp_path / "module.so", code=code)))
    assert {name for name in found if name.startswith("libcu")} == names
