"""Each case gives its finding and no other, and its near miss gives none."""

import pytest

from conda_gpu_env.findings import FAMILIES, FINDING_IDS
from tests.checks.cases import CASES, builds, libraries, packages, setup  # noqa: F401 - they register their cases

# tests/host, tests/load and tests/cli/test_unfinished.py trigger these, and only a log can show the last family.
ELSEWHERE = {"no-driver", "driver-library-mismatch", "forward-compat-unsupported", "wsl-driver", "gpus-hidden"}
ELSEWHERE |= {"driver-not-on-path", "load-failed", "fix-unfinished", *FAMILIES["Logs only"]}
ELSEWHERE |= {"driver-stuck", "no-wheel", "requirements-conflict"}  # tests/host, tests/envfile and toolchain/


@pytest.mark.parametrize(("finding_id", "severity", "scenario"), CASES)
def test_the_fault_gives_its_finding_alone(tmp_path, finding_id, severity, scenario):
    findings = scenario(tmp_path, faulty=True)
    assert [(finding.id, finding.severity) for finding in findings] == [(finding_id, severity)]
    assert findings[0].consequence
    assert findings[0].remedy


@pytest.mark.parametrize(("finding_id", "severity", "scenario"), CASES)
def test_the_near_miss_gives_none(tmp_path, finding_id, severity, scenario):
    assert scenario(tmp_path, faulty=False) == []


def test_every_finding_has_a_case():
    assert {parameters.values[0] for parameters in CASES} == set(FINDING_IDS) - ELSEWHERE
