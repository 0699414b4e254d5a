"""The text of nvidia-smi as a host. The texts are written from the program's formats."""

import json

import pytest

from conda_gpu_env.errors import InputError
from conda_gpu_env.host.file import read_host_file
from conda_gpu_env.rules.host import host_findings
from tests.support.smi import smi_table

AMPERE = ((8, 0), (8, 0))


@pytest.fixture
def read(tmp_path):
    def host_of(text, encoding="utf-8"):
        (tmp_path / "smi.txt").write_bytes(text.encode(encoding))
        return read_host_file(str(tmp_path / "smi.txt"))

    return host_of


def facts(host):
    return host.driver, host.cuda, tuple(gpu.capability for gpu in host.gpus)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (smi_table("535.104.05", "12.2", "NVIDIA A100-SXM4-40GB", "NVIDIA A30"), ("535.104.05", (12, 2), AMPERE)),
        (smi_table("560.94", "12.6", "NVIDIA GeForce RTX 4070 ...", mode="WDDM"), ("560.94", (12, 6), ((8, 9),))),
        (smi_table("560.94", "12.6", "Tesla T4", program="560.35.02"), ("560.94", (12, 6), ((7, 5),))),
        ("| NVIDIA-SMI 396.37   Driver Version: 396.37   |", ("396.37", (9, 2), ())),
        ("GPU 0: NVIDIA A100 80GB PCIe (UUID: GPU-1)\nGPU 1: NVIDIA A30 (UUID: GPU-2)", (None, None, AMPERE)),
        (
            "Driver Version : 550.78\nCUDA Version : 12.4\n\nGPU 00000000:01:00.0\n    Product Name   : NVIDIA L4\n",
            ("550.78", (12, 4), ((8, 9),)),
        ),
        ("index, name, driver_version\n0, NVIDIA H100 PCIe, 550.78\n", ("550.78", (12, 4), ((9, 0),))),
        ("NVIDIA Unheard Of, 580.95.05, 12.1\n", ("580.95.05", (13, 0), ((12, 1),))),
    ],
    ids=["table", "windows", "wsl", "old driver", "list", "query", "csv", "csv with a capability"],
)  # fmt: skip
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_each_form_gives_the_driver_and_the_gpus(read, text, expected, encoding):
    host = read(text.replace("\n", "\r\n"), encoding)
    assert facts(host) == expected
    assert host.declared
    assert host_findings(host, {}, require_gpu=True) == []


@pytest.mark.parametrize(
    ("name", "capability"),
    [
        ("GeForce GTX 108...", (6, 1)),
        ("Tesla V100-SXM2...", (7, 0)),
        ("NVIDIA A100-SXM...", (8, 0)),
        ("NVIDIA GeForce ...", None),
        ("NVIDIA GeForce RTX ...", None),
    ],
)
def test_a_name_that_was_cut_short_counts_only_if_it_settles_the_capability(read, name, capability):
    assert [gpu[:2] for gpu in read(smi_table("470.82.01", "11.4", name)).gpus] == [(name, capability)]


@pytest.mark.parametrize(
    ("text", "finding_id"),
    [
        ("Failed to initialize NVML: Driver/library version mismatch\n", "driver-library-mismatch"),
        ("Failed to initialize NVML: Unknown Error\n", "driver-stuck"),
        ("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.", "no-driver"),
    ],
)
def test_an_error_in_place_of_the_table_is_a_broken_host(read, text, finding_id):
    assert [finding.id for finding in host_findings(read(text), {})] == [finding_id]


def test_json_outranks_a_table_in_the_login_banner(read):
    document = json.dumps({"schema": 1, "host": {"driver": "580.95.05"}})
    assert read(smi_table("470.82.01", "11.4", "Tesla T4") + document).driver == "580.95.05"


def test_other_text_is_refused_with_both_ways_to_make_a_file(read):
    with pytest.raises(InputError, match=r"host --json.*nvidia-smi"):
        read("GPU 0: Temperature 40 C\n")
