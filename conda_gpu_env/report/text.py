"""Prints findings as text."""

from __future__ import annotations

from collections.abc import Sequence

from ..findings import SEVERITIES, Finding
from .terminal import plain, styled


def format_finding(finding: Finding) -> str:
    """A finding as a paragraph: its severity and id, the fact, the evidence, the consequence and the remedy."""
    lines = [f"{styled(finding.severity + ':', finding.severity)} {styled(finding.id, 'bold')}"]
    lines += _indented(finding.summary)
    for item in finding.evidence:
        lines += [f"    {styled(line, 'faint')}" for line in item.splitlines()]
    lines += _indented(finding.consequence)
    lines += _indented(finding.remedy)
    return "\n".join(lines)


def _indented(text: str) -> list[str]:
    return [f"  {plain(line)}" for line in text.splitlines()]


def tally(findings: Sequence[Finding]) -> str:
    """The number of findings of each severity, such as "2 errors, 1 note"."""
    severities = [finding.severity for finding in findings]
    parts = []
    for severity in SEVERITIES:
        count = severities.count(severity)
        if count == 1:
            parts.append(f"1 {severity}")
        elif count > 1:
            parts.append(f"{count} {severity}s")
    return ", ".join(parts)


def print_findings(findings: Sequence[Finding], quiet: bool = False) -> None:
    """Print each finding, and a blank line after it. With `quiet`, only the errors are printed."""
    for finding in findings:
        if not quiet or finding.severity == "error":
            print(format_finding(finding), end="\n\n", flush=True)
