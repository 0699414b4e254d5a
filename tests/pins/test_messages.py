"""The words in which `pins` explains a choice or refuses one."""

import pytest

from conda_gpu_env.errors import InputError
from conda_gpu_env.pins.demands import read_demands
from conda_gpu_env.pins.shortlist import NoPins
from conda_gpu_env.pins.specs import pins_for
from tests.support.dated_table import DATED_TABLE
from tests.support.pins import machine


def choose(specs, gpu="RTX 3090"):
    return pins_for(DATED_TABLE, read_demands(specs.split()), machine("580.95.05", gpu))


@pytest.mark.parametrize(
    ("specs", "gpu", "reason"),
    [
        ("tf=2.11", "T4", "TensorFlow 2.11.1 compiles GPU code at run time, so the compiler ptxas is added."),
        ("jax", "V100", "cuDNN must be <9.11, because later releases have dropped the V100 (capability 7.0)."),
        (
            "tf=2.11",
            "H100",
            "TensorFlow 2.11.1 has no compiled kernels for the H100 (capability 9.0), "
            "so the driver will compile its PTX at the first start, which can take minutes.",
        ),
        (
            "tf=2.16",
            "T4",
            "TensorFlow 2.16.2 needs the activation hooks. "
            "Without them, it does not find the NVIDIA wheels that it installed, and lists no GPU.",
        ),
    ],
)
def test_reasons(specs, gpu, reason):
    assert reason in choose(specs, gpu).reasons


@pytest.mark.parametrize(
    ("specs", "why"),
    [
        ("torch=2.5 cuda=12.2", "PyTorch 2.5.1 for CUDA 12.4 runs with no other CUDA, so it can't meet cuda=12.2"),
        ("torch=2.5 torchvision=0.15", "PyTorch 2.5.1 for CUDA 12.4 needs torchvision==0.20.1"),
        (
            "torch=2.5 python=3.13 torchvision",
            "PyTorch 2.5.1 for CUDA 12.4 needs torchvision 0.20.1, which has no build for Python 3.13",
        ),
        (
            "torch=2.5 python=3.13 numpy=1.18",
            "PyTorch 2.5.1 for CUDA 12.4 would run on Python 3.13, for which the table lists no numpy 1.18",
        ),
        ("torch>=9", "The table lists no PyTorch that new, so its needs are not known"),
        ("jax=0.4.37", "The table lists no such GPU build of JAX (it lists JAX by the version of jaxlib)"),
    ],
)
def test_why_there_are_no_pins(specs, why):
    with pytest.raises(NoPins) as refusal:
        choose(specs)
    assert refusal.value.why == why


def test_frameworks_that_collide_are_told_the_release_that_would_fit():
    with pytest.raises(NoPins) as refusal:
        choose("tf=2.11 torch=2.5")
    assert refusal.value.way_out == "PyTorch 2.3.1 for CUDA 11.8 would fit with the rest: ask for torch=2.3.1."


@pytest.mark.parametrize(
    ("spec", "start"),
    [
        ("tensorflw", "no spec names a framework (did you mean tensorflow?); give at least one of tensorflow, torch"),
        ("nvidia::torch", "'nvidia::torch' names a channel that the table does not cover; use conda-forge::, or none"),
        ("torch=2.4|2.5", "'torch=2.4|2.5' has alternatives; give one range of versions, without |"),
    ],
)
def test_bad_specs(spec, start):
    with pytest.raises(InputError) as error:
        read_demands([spec])
    assert str(error.value).startswith(start)
