"""The one JSON object that a command prints under --json."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable

from ..credentials import without_secrets
from ..findings import Finding
from ..schema import SCHEMA


def finding_as_json(finding: Finding) -> dict[str, object]:
    """One item of the JSON list "findings"."""
    return {
        "id": finding.id,
        "severity": finding.severity,
        "summary": finding.summary,
        "evidence": list(finding.evidence),
        "consequence": finding.consequence,
        "remedy": finding.remedy,
        "fixable": bool(finding.cures),
    }


def with_texts_changed(value: object, change: Callable[[str], str]) -> object:
    """A copy of a JSON value with `change` applied to each string. The keys of objects are left as they are."""
    if isinstance(value, dict):
        return {key: with_texts_changed(item, change) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [with_texts_changed(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def print_document(findings: Iterable[Finding] = (), **keys: object) -> None:
    """Print the JSON object: the schema's version, the findings and these keys, with secrets masked."""
    document = {"schema": SCHEMA, "findings": [finding_as_json(finding) for finding in findings], **keys}
    print(json.dumps(with_texts_changed(document, without_secrets), indent=2), flush=True)
