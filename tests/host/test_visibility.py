"""Which GPUs CUDA_VISIBLE_DEVICES leaves visible."""

import pytest

from conda_gpu_env.host.model import Gpu, Host
from conda_gpu_env.host.visibility import visible_gpus
from conda_gpu_env.rules.host import host_findings

GPUS = (Gpu("a", (8, 0), "GPU-aa11"), Gpu("b", (8, 0), "GPU-aa22"), Gpu("c", (8, 0), "GPU-cc33"))
HOST = Host("ok", "580.95.05", (13, 0), GPUS)


def names(host, **variables):
    return "".join(gpu.name for gpu in visible_gpus(host, variables))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("2,0", "ca"),
        ("0, 1", "ab"),
        ("0,2,-1,1", "ac"),
        ("1,", "b"),
        ("GPU-cc33,GPU-aa2", "cb"),
        ("MIG-1234", "abc"),
        *(
            (hides_all, "")
            for hides_all in ("", "-1", "3", "3,0", "0,0", "GPU-aa", "GPU-ff", "all", '"0"', "NoDevFiles")
        ),
    ],
)
def test_which_gpus_are_left(value, expected):
    assert names(HOST, CUDA_VISIBLE_DEVICES=value) == expected
    ids = [finding.id for finding in host_findings(HOST, {"CUDA_VISIBLE_DEVICES": value})]
    assert ids == ([] if expected else ["gpus-hidden"])


def test_mixed_gpus_count_from_the_newest_unless_the_bus_order_is_asked_for():
    mixed = HOST._replace(gpus=(Gpu("o", (6, 1)), Gpu("n", (8, 9))))
    assert names(mixed) == "no"
    assert names(mixed, CUDA_VISIBLE_DEVICES="0") == "n"
    assert names(mixed, CUDA_VISIBLE_DEVICES="0", CUDA_DEVICE_ORDER="PCI_BUS_ID") == "o"


def test_this_shell_hides_nothing_on_another_host():
    other = HOST._replace(declared=True)
    assert names(other, CUDA_VISIBLE_DEVICES="") == "abc"
