"""The reader of fat binaries, on made-up ones. tests/real/test_fat_binaries.py holds it to real ones."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conda_gpu_env.binaries import kernels
from conda_gpu_env.binaries.kernels import Container, Kernels, Ptx, Target, read_kernels
from tests.binaries.damage import damage, overwrite
from tests.support.kernels import LTO_IR, MACHINE_CODE, container, cubin, entry, with_containers, with_kernels
from tests.support.prefixes import library, write
from tests.support.properties import seeded

SM_80 = Target((8, 0), "")
ONLY_SM_80 = Container(frozenset({SM_80}), frozenset())
# The first bytes of a cubin in PyTorch 2.5.1, which CUDA 12.4 compiled and LZ4 compressed.
LZ4_START = bytes.fromhex("a27f454c460201013307000100670200be007c00010021ce")


def compressed(target, *, version=(1, 7), payload=bytes(8)):
    return entry(MACHINE_CODE, target, version=version, payload=payload, uncompressed_size=50_000)


def numbered(count):
    """Containers that differ: the first is for capability 1.0, the second for 2.0, and so on."""
    return [container(others=[compressed(f"{major}0")]) for major in range(1, count + 1)]


def majors(found):
    return [target.capability[0] for each in found.containers for target in each.binaries]


def test_targets_and_ptx(tmp_path):
    path = with_kernels(tmp_path / "a.so", ["80", "90a", "103f"], ["80:8.5", "120a:9.0"])
    binaries = frozenset({SM_80, Target((9, 0), "a"), Target((10, 3), "f")})
    ptx = frozenset({Ptx(SM_80, (8, 5)), Ptx(Target((12, 0), "a"), (9, 0))})
    assert read_kernels(str(path)) == Kernels(containers=(Container(binaries, ptx),), complete=True)


def test_a_library_with_no_kernels_is_sound(tmp_path):
    assert read_kernels(str(library(tmp_path / "a.so"))) == Kernels(containers=(), complete=True, problem="")


def test_repeats_padding_and_containers_without_code_are_left_out(tmp_path):
    no_kernel = container(ptx=["52:8.4"], others=[cubin("52", size=872)])
    newer_no_kernel = container(others=[cubin("75", cuda="13.0", size=1896)])
    parts = [container(["80"]), bytes(24), container(), no_kernel, newer_no_kernel, container(["80"]), bytes(8)]
    assert read_kernels(str(with_containers(tmp_path / "a.so", parts))).containers == (ONLY_SM_80,)


def test_ptx_alone_is_code(tmp_path):
    found = read_kernels(str(with_kernels(tmp_path / "a.so", binaries=())))
    assert found.containers == (Container(frozenset(), frozenset({Ptx(SM_80, (8, 5))})),)


@pytest.mark.parametrize("kind", [LTO_IR, 999])
def test_other_kinds_of_code_make_a_container_unknown(tmp_path, kind):
    parts = [container(["80"], others=[entry(kind, "90")]), container(others=[entry(kind, "90")])]
    found = read_kernels(str(with_containers(tmp_path / "a.so", parts)))
    assert found.containers == (ONLY_SM_80._replace(unknown=True), Container(frozenset(), frozenset(), unknown=True))


@pytest.mark.parametrize(
    ("cubins", "expected"),
    [
        ([cubin("80", cuda="11.8")], (11, 8)),
        ([compressed("80", payload=LZ4_START)], (12, 4)),
        ([compressed("120", version=(1, 8)), cubin("80", cuda="12.8")], (12, 8)),
        ([compressed("80", version=(1, 8))], (13,)),
        ([compressed("120", version=(1, 8))], ()),
        ([compressed("80")], ()),
    ],
)
def test_the_cuda_release(tmp_path, cubins, expected):
    assert read_kernels(str(with_containers(tmp_path / "a.so", [container(others=cubins)]))).cuda == expected


def test_the_newest_cuda_release_counts(tmp_path):
    parts = [container(["80"], cuda=release) for release in ("11.8", "12.4", "12.1")]
    assert read_kernels(str(with_containers(tmp_path / "a.so", parts))).cuda == (12, 4)


def test_a_sample_is_spread_and_a_walk_finds_all(tmp_path):
    path = str(with_containers(tmp_path / "a.so", numbered(100)))
    sample = read_kernels(path)
    assert (majors(sample), sample.complete) == (list(range(1, 101, 9)), False)
    whole = read_kernels(path, everything=True)
    assert (majors(whole), whole.complete) == (list(range(1, 101)), True)


@pytest.mark.parametrize(("count", "complete"), [(12, True), (13, False), (100, False)])
def test_without_addresses_the_sample_is_from_the_start(tmp_path, count, complete):
    found = read_kernels(str(with_containers(tmp_path / "a.so", numbered(count), registered=False)))
    assert (len(found.containers), found.complete) == (12, complete)
    assert max(majors(found)) <= 13


def test_a_sample_takes_no_more_reads_in_a_larger_file(tmp_path, monkeypatch):
    paths = [with_containers(tmp_path / f"{count}.so", numbered(count)) for count in (20, 400)]
    real_pread = os.pread
    reads = []
    monkeypatch.setattr(os, "pread", lambda *arguments: reads.append(arguments) or real_pread(*arguments))
    read_kernels(str(paths[0]))
    in_smaller = len(reads)
    read_kernels(str(paths[1]))
    assert len(reads) - in_smaller == in_smaller > 0


def test_a_sample_never_gives_part_of_a_container(tmp_path):
    path = str(with_containers(tmp_path / "a.so", [container(others=[compressed("80")] * 100)]))
    assert read_kernels(path) == Kernels(containers=(), complete=False)
    assert read_kernels(path, everything=True).containers == (ONLY_SM_80,)


def test_a_walk_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(kernels, "_HEADERS_LIMIT", 50)
    found = read_kernels(str(with_containers(tmp_path / "a.so", numbered(100))), everything=True)
    assert found == Kernels(problem="fat binary with too many parts")


@pytest.mark.parametrize(
    ("position", "replacement", "problem"),
    [
        pytest.param(0, b"\x01", "damaged fat binary", id="magic"),
        pytest.param(4, b"\x02", "fat binary of an unknown version", id="version"),
        pytest.param(6, bytes(10), "damaged fat binary", id="container of no size"),
        pytest.param(8, b"\xff" * 8, "damaged fat binary", id="huge container"),
        pytest.param(20, bytes(12), "damaged fat binary", id="entry of no size"),
        pytest.param(24, b"\xff" * 8, "damaged fat binary", id="huge entry"),
    ],
)
@pytest.mark.parametrize("everything", [False, True])
def test_a_damaged_fat_binary_is_a_problem(tmp_path, position, replacement, problem, everything):
    path = overwrite(with_kernels(tmp_path / "a.so"), ".nv_fatbin", position, replacement)
    assert read_kernels(path, everything=everything) == Kernels(problem=problem)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda content: content[:-100], "damaged ELF file"),
        (lambda content: content[:18] + b"\x15\x00" + content[20:], "built for another processor"),
        (lambda content: content[:60] + bytes(2) + content[62:], "the ELF file has no section table"),
        (lambda content: b"", "not an ELF file"),
    ],
)
def test_a_damaged_or_foreign_file_is_a_problem(tmp_path, change, problem):
    path = with_kernels(tmp_path / "a.so")
    assert read_kernels(str(write(path, change(path.read_bytes())))) == Kernels(problem=problem)


def test_a_named_pipe_does_not_hang(tmp_path):
    os.mkfifo(tmp_path / "a.so")
    assert read_kernels(str(tmp_path / "a.so")).problem == "not a regular file"


@seeded
@given(st.data(), st.sampled_from([2, 20]))
def test_any_damage_gives_a_value(tmp_path, data, count):
    path = damage(with_containers(tmp_path / "a.so", numbered(count)), data, [".nv_fatbin", ".nvFatBinSegment"])
    sample = read_kernels(path)
    whole = read_kernels(path, everything=True)
    assert whole.complete or whole == Kernels(problem=whole.problem) != Kernels()
    assert sample == whole or not sample.complete
