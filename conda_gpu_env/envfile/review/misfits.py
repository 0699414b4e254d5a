"""Faults that only another build can cure: the build does not fit the host, or its release is broken."""

from __future__ import annotations

from ...findings import Finding
from ...rules.candidates import Candidate, compiler_obstacle, nearest, on_python, python_span
from ...rules.constraint import ANY
from ...rules.cudnn import dropped_gpu
from ...rules.host_fit import host_fit, repeats
from ...rules.machine import Machine
from ...rules.nvrtc import nvrtc_too_old
from ...rules.replacement import fitting
from ...table import Table
from .known_faults import known_faults_of
from .listing import FileFinding, Listing, in_file
from .moves import alternatives, move_to_nearest
from .quirks import pytorch
from .settled import Settled
from .uses import Use


def misfit(table: Table, listing: Listing, use: Use, chosen: Candidate, machine: Machine) -> FileFinding | None:
    """The first error that only another build can cure."""
    findings = _host_findings(table, use, chosen, machine)
    findings += [finding for fault, finding in known_faults_of(table, use, chosen) if not fault.hooks_cure]
    errors = [finding for finding in findings if finding.severity == "error"]
    if not errors:
        return None
    return with_way_out(table, listing, use, _naming_pypi(errors[0], use, chosen), chosen.version, machine)


def with_way_out(
    table: Table, listing: Listing, use: Use, finding: Finding, version: str, machine: Machine
) -> FileFinding:
    """The finding, with the edits that move to the build which fits and is nearest to a version, if there is one."""
    edits = move_to_nearest(table, listing, use, version, machine)
    if use.pytorch_channel and not alternatives(table, listing, use, machine):
        finding = finding._replace(consequence=f"{finding.consequence} {pytorch.END_OF_CHANNEL}")
    if not edits:
        finding = finding._replace(remedy=_without_a_move(table, listing, use, version, machine))
    return in_file(finding, use.lines, edits)


def _without_a_move(table: Table, listing: Listing, use: Use, version: str, machine: Machine) -> str:
    """The remedy where no build fits both the host and the file's Python."""
    on_any_python = nearest(fitting(table.whole, use.framework, use.origin, ANY, machine), version)
    if on_any_python and not on_python(on_any_python, listing.python).pythons:
        return (
            f"{on_any_python.label} fits this host, but needs {python_span(on_any_python.pythons)}. "
            "Change the file's Python, and run this again."
        )
    return f"No {use.record.title} in the table fits this host and this Python. The pins command shows what would fit."


def unserved_gpus(table: Table, listing: Listing, own: Settled, machine: Machine) -> list[FileFinding]:
    """The warning for each GPU that the build can't use although it can use others. The edits serve them all."""
    warnings = _host_findings(table, own.use, own.chosen, machine)
    if not warnings:
        # Most programs run all the same, so this is no reason for an edit.
        run_time = nvrtc_too_old(table, own.chosen.as_gpu_build(), machine)
        return [in_file(run_time, own.use.lines)] if run_time else []
    edits = move_to_nearest(table, listing, own.use, own.chosen.version, machine)
    return [in_file(_naming_pypi(warning, own.use, own.chosen), own.use.lines, edits) for warning in warnings]


def _host_findings(table: Table, use: Use, chosen: Candidate, machine: Machine) -> list[Finding]:
    """The errors where the build can't use this host, or the warnings where it can't use some of its GPUs."""
    build = chosen.as_gpu_build()
    findings = host_fit(table, build, machine)
    dropped = dropped_gpu(table, build, build.cudnn, machine) if build.cudnn else None
    if dropped and not repeats(dropped, findings):
        findings.append(dropped)
    if obstacle := compiler_obstacle(table, Settled(use, [chosen]).as_compiled, machine):
        consequence = "Compiling for that GPU will fail, or fall back on the driver and fail there."
        findings.append(Finding(obstacle.finding, "error", f"{obstacle.why}.", consequence=consequence))
    return findings


def _naming_pypi(finding: Finding, use: Use, chosen: Candidate) -> Finding:
    """The finding, with evidence that the build is PyPI's if it is, because the lines don't show that."""
    if use.installer == "pip" and not chosen.build.index_url:
        return finding._replace(evidence=("pip takes this build from PyPI", *finding.evidence))
    return finding
