"""Every command says the same of a framework that has no ptxas."""

import pytest

from tests.support.checking import findings_in
from tests.support.pins import environment, findings_of, machine
from tests.support.prefixes import Prefix
from tests.support.shells import sourced

ABORTS = 'will abort with "Failed to launch ptxas"'


@pytest.mark.parametrize(
    ("version", "severity", "in_a_finding", "at_activation"),
    [
        ("2.10.1", "warning", "A function compiled with jit_compile", "a function compiled with jit_compile"),
        ("2.11.1", "error", "Training", "it"),
    ],
)
def test_check_a_file_and_activation_agree(tmp_path, version, severity, in_a_finding, at_activation):
    prefix = Prefix(tmp_path).cudatoolkit().conda_cudnn().tensorflow(version).hooks()
    text = environment(["python=3.9", "cudatoolkit=11.2", "cudnn=8.1"], [f"tensorflow=={version}", "numpy<2"])
    _, said = sourced(prefix)
    assert f"on a machine with a GPU {at_activation} {ABORTS}" in said
    for findings in (findings_in(prefix), findings_of(text, machine())):
        assert [(each.id, each.severity, each.consequence) for each in findings] == [
            ("ptxas-missing", severity, f"{in_a_finding} {ABORTS}.")
        ]
