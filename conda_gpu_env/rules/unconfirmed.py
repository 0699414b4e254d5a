"""Findings that rest on a figure which the table marks as unconfirmed."""

from ..findings import Finding


def as_unconfirmed(finding: Finding) -> Finding:
    """The finding as it may be reported when it rests on an unconfirmed figure."""
    return finding._replace(
        severity="warning" if finding.severity == "error" else finding.severity,
        evidence=(*finding.evidence, "this rests on a figure in the table that is not confirmed"),
        cures=(),
    )
