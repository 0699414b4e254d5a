"""A framework's dependencies in a file: what a move does to their pins."""

import pytest

from tests.support.pins import fixed, machine

AMPERE, BLACKWELL = machine(), machine("580.95.05", "RTX 5090")
TF_220 = "tensorflow[and-cuda]==2.20.0"


def fixed_lines(lines, where):
    return fixed("\n".join(lines) + "\n", where, "r.txt").splitlines()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("protobuf==5.29.4", "protobuf"),
        ("protobuf>=5,<6", "protobuf"),
        ("h5py==3.15.1", "h5py"),
        ("protobuf>=5", "protobuf>=5"),
        ("numpy==2.1.3", "numpy==2.1.3"),
        ("tqdm==4.67.1", "tqdm==4.67.1"),
    ],
)
def test_a_move_loosens_only_dependencies_that_are_held_down_and_have_no_range(before, after):
    assert fixed_lines([TF_220, before], BLACKWELL)[:2] == ["tensorflow[and-cuda]==2.21.0", after]


def test_a_move_loosens_the_dependencies_of_the_framework_that_moved():
    lines = fixed_lines(["torch==2.5.1", "sympy==1.13.1", "protobuf==5.29.4"], BLACKWELL)
    assert lines[1:3] == ["sympy", "protobuf==5.29.4"]


def test_a_loosened_dependency_gets_the_cap_that_the_metadata_lacks():
    assert fixed_lines(["tensorflow==2.3.0", "protobuf==3.8.0"], AMPERE)[:2] == ["tensorflow==2.4.4", "protobuf<3.21"]


def test_dependencies_keep_their_pins_if_the_release_stays():
    assert fixed_lines([TF_220, "protobuf==5.29.4"], AMPERE) == [TF_220, "protobuf==5.29.4"]
