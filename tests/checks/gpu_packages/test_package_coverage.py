"""Which packages are said to be judged. A binary that can't be read gives no finding and no traceback."""

import os
import struct

import pytest

from tests.binaries.damage import overwrite
from tests.support.checking import run_json
from tests.support.gpu_packages import IN_ANOTHER_TORCH, conda_package, core, extension, pytorch, wheel
from tests.support.prefixes import Prefix, library, write

MACHINE_FIELD = slice(18, 20)  # e_machine in the ELF header
POWERPC_64 = 21


def check(capsys, prefix):
    """The report for an H100, on which the default `core` has no kernel."""
    _, report = run_json(capsys, "check", "-p", prefix, "--driver", "580.95.05", "--gpu", "9.0")
    return report


def cut_in_half(path):
    write(path, path.read_bytes()[: path.stat().st_size // 2])


def for_another_processor(path):
    content = bytearray(path.read_bytes())
    content[MACHINE_FIELD] = struct.pack("<H", POWERPC_64)
    write(path, bytes(content))


def replaced_by_a_pipe(path):
    path.unlink()
    os.mkfifo(path)


DAMAGE = {
    "empty": write,
    "text": lambda path: write(path, "version https://git-lfs.github.com/spec/v1\n"),
    "truncated": cut_in_half,
    "foreign": for_another_processor,
    "deleted": os.unlink,
    "pipe": replaced_by_a_pipe,
    "bad magic": lambda path: overwrite(path, ".nv_fatbin", 0, b"junk"),
    "huge container": lambda path: overwrite(path, ".nv_fatbin", 8, b"\xff" * 8),
    "huge entry": lambda path: overwrite(path, ".nv_fatbin", 24, b"\xff" * 8),
    "entry of no size": lambda path: overwrite(path, ".nv_fatbin", 20, bytes(12)),
}


def wheel_that_needs_cuda(prefix, binary):
    return wheel(prefix, binary, requires=["nvidia-cuda-runtime-cu12"])


@pytest.mark.parametrize("install", [wheel, conda_package])
@pytest.mark.parametrize(("target", "ids"), [("90", []), ("80", ["gpu-too-new"])])
def test_a_package_is_judged_with_or_without_a_finding(tmp_path, capsys, install, target, ids):
    prefix = Prefix(tmp_path)
    report = check(capsys, install(prefix, core(prefix, [target])))
    assert (report["judged"], report["not_judged"]) == (["speedy"], [])
    assert [finding["id"] for finding in report["findings"]] == ids


@pytest.mark.parametrize("install", [wheel_that_needs_cuda, conda_package])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_binary_is_not_judged(tmp_path, capsys, install, damage):
    prefix = Prefix(tmp_path)
    binary = core(prefix)
    install(prefix, binary)
    DAMAGE[damage](binary)
    report = check(capsys, prefix)
    assert (report["judged"], report["not_judged"], report["findings"]) == ([], ["speedy"], [])


def test_a_damaged_package_does_not_stop_the_others(tmp_path, capsys):
    prefix = Prefix(tmp_path)
    wheel(prefix, core(prefix))
    wheel(prefix, write(prefix.site / "broken/_C.so", "\x7fELF"), name="broken", requires=["nvidia-cublas-cu12"])
    report = check(capsys, prefix)
    assert (report["judged"], report["not_judged"]) == (["speedy"], ["broken"])
    assert [finding["id"] for finding in report["findings"]] == ["gpu-too-new"]


@pytest.mark.parametrize("text", ["{", "[]", '{"url": 1}', '{"url": "file://[", "dir_info": {}}'])
def test_a_damaged_note_of_its_origin_does_not_stop_the_check(tmp_path, capsys, text):
    prefix = Prefix(tmp_path)
    wheel(prefix, core(prefix))
    write(prefix.site / "speedy-1.0.dist-info/direct_url.json", text)
    assert [finding["id"] for finding in check(capsys, prefix)["findings"]] == ["gpu-too-new"]


def test_a_package_with_nothing_to_do_with_gpus_is_in_neither_list(tmp_path, capsys):
    prefix = Prefix(tmp_path)
    report = check(capsys, wheel(prefix, library(prefix.site / "speedy/_core.so")))
    assert (report["judged"], report["not_judged"]) == ([], [])


def test_a_package_that_compiles_its_kernels_later_is_not_judged(tmp_path, capsys):
    prefix = Prefix(tmp_path)
    assert check(capsys, wheel(prefix, write(prefix.site / "speedy/kernel.cu")))["not_judged"] == ["speedy"]


def test_an_extension_is_judged_beside_its_framework(tmp_path, capsys):
    prefix = pytorch(tmp_path)
    report = check(capsys, wheel(prefix, extension(prefix, binaries=["90"])))
    assert (sorted(report["judged"]), report["not_judged"]) == (["speedy", "torch"], [])


def test_an_extension_is_not_judged_without_pytorch(tmp_path, capsys):
    prefix = Prefix(tmp_path)
    report = check(capsys, wheel(prefix, extension(prefix, IN_ANOTHER_TORCH)))
    assert (report["not_judged"], report["findings"]) == (["speedy"], [])


def test_a_damaged_pytorch_is_not_blamed_on_its_extension(tmp_path, capsys):
    prefix = pytorch(tmp_path)
    wheel(prefix, extension(prefix, binaries=["90"]))
    cut_in_half(prefix.site / "torch/lib/libc10.so")
    assert "version-skew" not in [finding["id"] for finding in check(capsys, prefix)["findings"]]
