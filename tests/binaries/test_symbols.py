"""The readers of symbols agree with nm and the loader, and a damaged file gives a value."""

import ctypes
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conda_gpu_env.activation.reading.versions import numbers
from conda_gpu_env.binaries.symbols import SymbolIndex, missing_symbols, newest_version, undefined_symbols
from tests.binaries.damage import damage, overwrite
from tests.support.prefixes import library, write
from tests.support.properties import seeded
from tests.support.tools import tool

LONG_NAME = "long_" * 100
CODE = f"""
extern int wanted, {LONG_NAME}, optional __attribute__((weak));
int *present[] = {{&wanted, &{LONG_NAME}, &optional}};
int replaceable __attribute__((weak));
int private __attribute__((visibility("hidden")));
"""


def compiled(folder, code, hash_style):
    source = write(folder / "a.c", code)
    flags = ["-shared", "-fPIC", "-nostdlib", f"-Wl,--hash-style={hash_style}"]
    subprocess.run([tool("gcc"), *flags, "-o", folder / "a.so", source], check=True)
    return folder / "a.so"


def system_library(name):
    """The path of the library that the loader gives this process."""
    ctypes.CDLL(name)
    paths = [line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()]
    return next(path for path in paths if os.path.basename(path).startswith(name))


def nm(path, option):
    """The letter that nm gives each dynamic symbol, by its name without a version."""
    listing = subprocess.run([tool("nm"), "-D", "-P", option, path], capture_output=True, text=True, check=True).stdout
    return {name.partition("@")[0]: letter for name, letter, *_ in map(str.split, listing.splitlines())}


@pytest.mark.parametrize("hash_style", ["gnu", "sysv", "both"])
def test_what_a_library_needs_and_defines(tmp_path, hash_style):
    many = [f"a_function_with_the_number_{number}" for number in range(300)]
    path = str(compiled(tmp_path, CODE + "".join(f"int {name};" for name in many), hash_style))
    assert sorted(undefined_symbols(path)) == [LONG_NAME, "wanted"]
    absent = ["wanted", "optional", "private", "presen", "present2", "", "caf\udce9"]
    assert missing_symbols(["present", "replaceable", *many, *absent], [path]) == absent


def test_a_library_that_defines_nothing(tmp_path):
    path = str(compiled(tmp_path, "extern int wanted; __attribute__((used)) static int *use = &wanted;", "gnu"))
    assert undefined_symbols(path) == ["wanted"]
    assert missing_symbols(["wanted"], [path]) == ["wanted"]


def test_names_with_the_same_hash_are_told_apart(tmp_path):
    path = str(library(tmp_path / "a.so", code="int ab;"))
    assert missing_symbols(["ab", "bA"], [path]) == ["bA"]


@pytest.mark.parametrize("name", ["libc.so.6", "libstdc++.so.6"])
def test_real_libraries_agree_with_nm(name):
    path = system_library(name)
    undefined = nm(path, "--undefined-only")
    defined = nm(path, "--defined-only")
    assert set(undefined_symbols(path)) == {symbol for symbol, letter in undefined.items() if letter == "U"} != set()
    assert missing_symbols([*defined, *undefined], [path]) == [symbol for symbol in undefined if symbol not in defined]


def test_a_symbol_may_be_in_any_library(tmp_path):
    paths = [str(library(tmp_path / f"{name}.so", code=f"int {name};")) for name in ("a", "b")]
    assert missing_symbols(["d", "b", "c", "a"], paths) == ["d", "c"]


def test_the_newest_version_is_by_number_and_of_one_series(tmp_path):
    versions = ["GLIBC_2.9", "GLIBC_2.38", "GLIBC_2.4", "GLIBC_PRIVATE", "GLIBCXX_3.4.30"]
    path = str(library(tmp_path / "a.so", versions=versions))
    assert newest_version(path, "GLIBC") == newest_version(path, "GLIBC_") == (2, 38)
    assert newest_version(path, "GLIBCXX") == (3, 4, 30)
    assert newest_version(path, "CXXABI") == ()


def test_a_needed_version_is_not_a_defined_one():
    assert newest_version(system_library("libstdc++.so.6"), "GLIBC") == ()


def test_the_newest_version_of_the_real_glibc():
    release = numbers(os.confstr("CS_GNU_LIBC_VERSION").split()[1])
    assert (2, 17) <= newest_version(system_library("libc.so.6"), "GLIBC") <= release


@pytest.mark.parametrize("content", [None, b"", b"\x7fELF\x02\x01"])
def test_a_file_that_is_no_library_is_not_judged(tmp_path, content):
    path = str(tmp_path / "a.so")
    if content is not None:
        write(path, content)
    assert undefined_symbols(path) is None
    assert missing_symbols(["present", "absent"], [str(library(tmp_path / "b.so")), path]) is None
    assert newest_version(path, "GLIBC") == ()


@pytest.mark.parametrize(
    ("hash_style", "section", "position", "replacement"),
    [
        pytest.param("gnu", ".gnu.hash", 0, bytes(4), id="no buckets"),
        pytest.param("gnu", ".gnu.hash", 8, b"\xff" * 4, id="huge filter"),
        pytest.param("sysv", ".hash", 0, bytes(4), id="no old buckets"),
        pytest.param("sysv", ".hash", 0, b"\x01\0\0\0" * 5, id="a chain that is a loop"),
    ],
)
def test_a_damaged_hash_table_is_a_problem(tmp_path, hash_style, section, position, replacement):
    path = overwrite(compiled(tmp_path, CODE, hash_style), section, position, replacement)
    with SymbolIndex(path) as index:
        assert not index.defines("absent")
        assert index.problem == "damaged ELF file"
    assert missing_symbols(["absent"], [path]) is None


def test_no_descriptor_stays_open(tmp_path):
    sound = str(library(tmp_path / "a.so"))
    damaged = overwrite(compiled(tmp_path / "b", CODE, "gnu"), ".gnu.hash", 0, bytes(4))
    before = os.listdir("/proc/self/fd")
    assert missing_symbols(["absent"], [sound, damaged]) is None
    assert os.listdir("/proc/self/fd") == before


@seeded
@given(st.data())
def test_any_damage_gives_a_value(tmp_path, data):
    path = library(tmp_path / "a.so", code=CODE, versions=["LIB_1.0", "LIB_1.1"])
    path = damage(path, data, [".gnu.hash", ".dynsym", ".dynstr", ".gnu.version_d"])
    assert "" not in (undefined_symbols(path) or [])
    assert missing_symbols(["present", "absent"], [path]) in (None, ["absent"], ["present", "absent"])
    assert newest_version(path, "OTHER") == ()
