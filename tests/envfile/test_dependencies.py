"""A framework's dependencies in a file: what a move does to their pins, and when they count as judged."""

import pytest

from conda_gpu_env.envfile.coverage import coverage_of
from conda_gpu_env.envfile.review.builds import Resolver
from tests.support.pins import TABLE, contents_of, findings_of, fixed, machine

AMPERE = machine()
BLACKWELL = machine("580.95.05", "RTX 5090")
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
    lines = [TF_220, "protobuf==5.29.4", "numpy==2.2.6"]
    assert fixed_lines(lines, AMPERE) == lines


@pytest.mark.parametrize(
    ("text", "not_judged"),
    [
        (f"{TF_220}\nprotobuf==5.29.4\nnumpy==2.1.3\n", ["protobuf"]),
        ("tensorflow==2.9.1\nprotobuf==3.19.6\nml-dtypes==0.2.0\n", ["ml-dtypes"]),
    ],
)
def test_a_dependency_is_judged_only_if_the_row_has_a_figure_for_it(text, not_judged):
    coverage = coverage_of(contents_of(text, AMPERE, "r.txt"), AMPERE, findings_of(text, AMPERE, "r.txt"), TABLE)
    assert list(coverage.not_judged) == not_judged


def test_the_coverage_reuses_the_builds_that_the_review_resolved(monkeypatch):
    text = f"{TF_220}\nnumpy==2.1.3\ntqdm\n"
    findings = findings_of(text, AMPERE, "r.txt")
    monkeypatch.setattr(Resolver, "resolve", lambda self: pytest.fail("resolved again"))
    assert list(coverage_of(contents_of(text, AMPERE, "r.txt"), AMPERE, findings, TABLE).not_judged) == ["tqdm"]
