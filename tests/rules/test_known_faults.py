"""Each row of faults.csv counts, and only under the conditions that it states."""

import pytest

from tests.checks.cases import jax_on_wheels
from tests.support.checking import findings_in
from tests.support.pins import environment, findings_of, machine
from tests.support.prefixes import write


def ids(findings):
    return [finding.id for finding in findings]


def test_a_later_row_for_jax_is_not_taken_for_the_one_that_the_hooks_cure(tmp_path, monkeypatch):
    rows = "framework,first,last,extra,hooks_cure,summary\njax,0.5.3,0.5.3,,no,it computes nothing\n"
    write(tmp_path / "config/conda-gpu-env/table/faults.csv", rows)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    (finding,) = findings_in(jax_on_wheels(tmp_path / "env", "0.5.3").fixed())
    assert finding.summary == "JAX 0.5.3 has a known fault: it computes nothing."
    assert [cure.moves_framework for cure in finding.cures] == ["jax"]


def test_a_variable_or_a_file_that_the_row_names_averts_the_fault(tmp_path):
    prefix = jax_on_wheels(tmp_path, "0.4.35")
    assert ids(findings_in(prefix)) == ["known-bad-release"]
    assert ids(findings_in(prefix, CUDA_ROOT=prefix.site / "nvidia/cuda_nvcc")) == []
    write(prefix.site / "nvidia/cuda_nvcc/__init__.py")
    assert ids(findings_in(prefix)) == []


@pytest.mark.parametrize(("extra", "expected"), [("cuda12", ["known-bad-release"]), ("cuda12_local", [])])
def test_a_file_meets_the_fault_only_beside_the_wheel_that_the_row_names(extra, expected):
    text = environment(["python=3.11", "cuda-toolkit=12.6", "cudnn=9"], [f"jax[{extra}]==0.4.35"])
    assert ids(findings_of(text, machine())) == expected
