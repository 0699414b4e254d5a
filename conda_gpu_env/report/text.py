"""Findings as text: the fact, its evidence, the consequence, the command."""

from __future__ import annotations

from collections.abc import Sequence

from ..findings import SEVERITIES, Finding
from .terminal import plain, styled


def format_finding(finding: Finding) -> str:
    lines = [f"{styled(finding.severity + ':', finding.severity)} {styled(finding.id, 'bold')}"]
    lines += [f"  {plain(line)}" for line in finding.summary.splitlines()]
    lines += [f"    {styled(line, 'faint')}" for item in finding.evidence for line in item.splitlines()]
    lines += [f"  {plain(line)}" for line in (*finding.consequence.splitlines(), *finding.remedy.splitlines())]
    return "\n".join(lines)


def tally(findings: Sequence[Finding]) -> str:
    """Such as "2 errors, 1 note"."""
    counts = [(sum(finding.severity == severity for finding in findings), severity) for severity in SEVERITIES]
    return ", ".join(f"{count} {severity}{'s' * (count > 1)}" for count, severity in counts if count)


def print_findings(findings: Sequence[Finding], quiet: bool = False) -> None:
    """With `quiet`, errors only."""
    for finding in findings:
        if not quiet or finding.severity == "error":
            print(format_finding(finding), end="\n\n", flush=True)
