"""The report of `list`: a row for each environment, as JSON or as a table."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..coverage import GAP_IDS, Coverage
from ..findings import SEVERITIES, Finding, error_ids
from ..host.model import Host
from .columns import Line, one_line, table_lines, terminal_width, wrapped
from .document import finding_as_json
from .redact import Redactor
from .terminal import say, styled
from .text import print_findings
from .verdict import listed

_HEADINGS = ("Environment", "Frameworks", "CUDA", "Verdict")
_NONE_FOUND = "No environment was found. Give the folder of one with -p."


class Contents(NamedTuple):
    """What an environment holds."""

    frameworks: Mapping[str, str]  # the version of each, by its key
    packages: Mapping[str, str]  # the version of each other GPU package that was judged, by its name
    labels: Sequence[str]  # those of the frameworks, and of the other packages if no framework uses the GPU
    cuda_versions: Sequence[str]  # what the labelled ones were built for, or else the environment's own CUDA


_NOTHING = Contents(frameworks={}, packages={}, labels=(), cuda_versions=())
_NO_COVERAGE = Coverage(judged={}, not_judged={})


class Row(NamedTuple):
    """One environment in the list."""

    prefix: str
    name: str | None
    label: str  # what the table calls it
    command: str  # the `check` that gives its whole report
    contents: Contents | None = None  # None if it could not be checked; its one finding then says why
    coverage: Coverage = _NO_COVERAGE
    findings: tuple[Finding, ...] = ()
    host_findings: tuple[Finding, ...] = ()  # those of the findings that lie with the host

    def redacted(self, redactor: Redactor, label: str) -> Row:
        """A copy under this label, without the environment's name, and with the redactor's rules applied."""
        return self._replace(
            prefix=redactor.text(self.prefix),
            name="NAME" if self.name else None,
            label=label,
            command=redactor.text(self.command),
            findings=tuple(map(redactor.finding, self.findings)),
            host_findings=tuple(map(redactor.finding, self.host_findings)),
        )

    def as_json(self) -> dict[str, object]:
        """One item of the JSON list "environments"."""
        contents = self.contents or _NOTHING
        return {
            "prefix": self.prefix,
            "name": self.name,
            "frameworks": contents.frameworks,
            "packages": contents.packages,
            "cuda_versions": contents.cuda_versions,
            "checked": self.contents is not None,
            **self.coverage.as_json(),
            "findings": [finding_as_json(finding) for finding in self.findings],
        }

    def own_findings(self) -> list[Finding]:
        """The findings that its verdict names. A warning about the host is printed once, and not in every row."""
        return [item for item in self.findings if item.severity == "error" or item not in self.host_findings]


def host_findings_in(rows: Sequence[Row]) -> list[Finding]:
    """The faults of the host that any environment meets, each once."""
    by_summary: dict[str, Finding] = {}
    for row in rows:
        for finding in row.host_findings:
            by_summary.setdefault(finding.summary, finding)
    return list(by_summary.values())


def print_listing(rows: Sequence[Row], host: Host, *, quiet: bool) -> None:
    """Print the host's faults, the table and the verdict. With `quiet`, only what has an error is printed."""
    width = terminal_width(sys.stdout) if sys.stdout.isatty() else None
    print_findings(host_findings_in(rows), quiet)
    shown = [row for row in rows if error_ids(row.findings) or not quiet]
    if shown:
        print("\n".join(table_lines(_HEADINGS, [_line(row) for row in shown], width)), flush=True)
    if quiet:
        return
    if not rows:
        say(_NONE_FOUND)
        return
    say()
    for part in wrapped(_result(rows), width):
        print(styled(part, "bold"))
    for sentence in _scope(rows, host):
        say("\n".join(wrapped(one_line(sentence), width, indent="  ")))
    # This line is never wrapped, so that it can be copied.
    if worst := _first_to_look_at(rows):
        say(one_line(f"For the causes and cures in {worst.label}, run: {worst.command}"))


def _line(row: Row) -> Line:
    """The row's cells, with the style of its verdict."""
    contents = row.contents or _NOTHING
    cells = (row.label, listed(contents.labels), ", ".join(contents.cuda_versions), _verdict(row))
    return Line(cells, _style(row))


def _verdict(row: Row) -> str:
    """The ids of the row's faults, or what their absence means, and then whatever was left out."""
    if row.contents is None:
        return f"not checked: {row.findings[0].evidence[0]}"
    parts = []
    if not _worst_severity(row):
        if row.coverage.judged:
            parts.append("no fault found")
        elif not row.coverage.not_judged:
            parts.append("no GPU package found")
    # Of the notes, only those that limit the verdict are named.
    named = [finding for finding in row.own_findings() if finding.severity != "note" or finding.id in GAP_IDS]
    for severity in SEVERITIES:
        ids = dict.fromkeys(finding.id for finding in named if finding.severity == severity)
        if ids:
            parts.append(f"{severity}: {', '.join(ids)}")
    if row.coverage.not_judged:
        parts.append(f"not judged: {listed(row.coverage.not_judged.values())}")
    return "; ".join(parts)


def _worst_severity(row: Row) -> str:
    """The word "error" or "warning" if the row's verdict names one, and otherwise nothing."""
    severities = {finding.severity for finding in row.own_findings()}
    if "error" in severities:
        return "error"
    return "warning" if "warning" in severities else ""


def _style(row: Row) -> str:
    """The style of the verdict. It is green only if something was judged and nothing was left out."""
    if severity := _worst_severity(row):
        return severity
    has_gap = any(finding.id in GAP_IDS for finding in row.findings)
    if row.coverage.judged and not (has_gap or row.coverage.not_judged or row.host_findings):
        return "good"
    return ""


def _outcome(row: Row) -> str:
    """The words under which the result counts this row."""
    if row.contents is None:
        return "not checked"
    if severity := _worst_severity(row):
        return f"with {severity}s"
    return "with no fault in what was judged" if row.coverage.judged else "with no package judged"


def _result(rows: Sequence[Row]) -> str:
    """The sentence that sums up the list."""
    outcomes = [_outcome(row) for row in rows]
    order = (
        "with errors",
        "with warnings",
        "with no fault in what was judged",
        "with no package judged",
        "not checked",
    )
    counts = [f"{outcomes.count(outcome)} {outcome}" for outcome in order if outcome in outcomes]
    noun = "environment" if len(rows) == 1 else "environments"
    return f"{len(rows)} {noun}: {', '.join(counts)}."


def _scope(rows: Sequence[Row], host: Host) -> list[str]:
    """The sentences that say which host the rows were judged for, and what no row has judged."""
    parts = [gpu.name for gpu in host.gpus]
    if host.driver:
        parts.insert(0, f"driver {host.driver}")
    sentences = []
    if parts:
        sentences.append(f"Judged for {'the described host' if host.declared else 'this host'}: {listed(parts)}.")
    questions: list[str] = []
    for row in rows:
        questions += row.coverage.open_questions
    if any(row.coverage.judged for row in rows):
        questions.append("how anything runs, because only files were read")
    sentences += [f"Not judged: {question}." for question in dict.fromkeys(questions)]
    return [*sentences, "Changed: nothing."]


def _first_to_look_at(rows: Sequence[Row]) -> Row | None:
    """The first checked environment that has an error, or else the first that has a warning."""
    for severity in ("error", "warning"):
        for row in rows:
            if row.contents is not None and _worst_severity(row) == severity:
                return row
    return None
