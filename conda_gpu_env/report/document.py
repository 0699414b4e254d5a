"""The one JSON object that a command prints under --json."""

from __future__ import annotations

import json
from collections.abc import Iterable

from ..findings import Finding

SCHEMA = 1


def finding_as_json(finding: Finding) -> dict[str, object]:
    return {
        "id": finding.id,
        "severity": finding.severity,
        "summary": finding.summary,
        "evidence": list(finding.evidence),
        "consequence": finding.consequence,
        "remedy": finding.remedy,
        "fixable": bool(finding.cures),
    }


def print_document(findings: Iterable[Finding] = (), **keys: object) -> None:
    document = {"schema": SCHEMA, "findings": [finding_as_json(finding) for finding in findings], **keys}
    print(json.dumps(document, indent=2), flush=True)
