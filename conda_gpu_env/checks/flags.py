"""A value of XLA_FLAGS that XLA would refuse, or read otherwise than it was meant."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..activation.variables.xla_flags import DATA_DIR, XlaFlags, parse
from ..findings import Finding, Severity
from ..observe.snapshot import Snapshot
from .advice import by_hand, cure_at, evidence_of

_IN_EVERY_XLA = "xla_dump_to"  # shows that a binary's strings can be trusted


class _BadFlag(NamedTuple):
    text: str
    summary: str
    severity: Severity = "error"
    consequence: str = "XLA will abort as it starts."


def _unknown(names: list[str], snapshot: Snapshot) -> Iterator[_BadFlag]:
    """Flags come and go between releases, so the installed binary is asked."""
    for build in snapshot.survey.builds if names else ():
        parser = next(filter(snapshot.disk.exists, build.xla.parsers if build.xla else ()), None)
        lacking = snapshot.disk.lacking_constants(parser, [_IN_EVERY_XLA, *names]) if parser else set()
        for name in sorted(lacking) if _IN_EVERY_XLA not in lacking else ():
            yield _BadFlag(name, f"XLA_FLAGS has --{name}, which {build.label} does not know.")


def _faults(flags: XlaFlags, snapshot: Snapshot) -> Iterator[_BadFlag]:
    if flags.file_name and not snapshot.disk.is_file(flags.file_name):
        summary = f"XLA_FLAGS is {flags.file_name!r}. With no leading dash that names a file, and there is none."
        yield _BadFlag(flags.file_name, summary)
    for name, value in flags.flags:
        misspelt = "cuda" in name and "dir" in name and name != DATA_DIR
        if misspelt or not name.startswith(("--xla_", "--legacy_")):
            hint = f" It may be meant for {DATA_DIR}." if misspelt else ""
            yield _BadFlag(name, f"XLA_FLAGS has {name}, which is no flag of XLA's.{hint}")
        elif name == DATA_DIR and not value and flags.ignored:
            yield _BadFlag(name, f"XLA_FLAGS has {name} with a space before its folder, where = belongs.")
    yield from _unknown([name[2:] for name, _ in flags.flags if name != DATA_DIR], snapshot)
    if flags.ignored:
        summary = f"XLA stops reading XLA_FLAGS at {flags.ignored!r}, which has no dash. Quote a value with spaces."
        yield _BadFlag(flags.ignored, summary, "warning", "The flags from there on are silently ignored.")


def invalid(snapshot: Snapshot) -> Iterator[Finding]:
    if not any(FRAMEWORKS[build.key].uses_xla for build in snapshot.survey.all_builds):
        return
    own = snapshot.user.values.get("XLA_FLAGS", "")
    # A blank value is no file name once the hooks have added their flag.
    fault = next(_faults(parse(own if own.strip() else snapshot.variables.get("XLA_FLAGS", "")), snapshot), None)
    if fault:
        source = snapshot.user.blame("XLA_FLAGS", fault.text)
        remedy = by_hand(source, "Correct XLA_FLAGS, or unset it")
        cures = cure_at(source) if fault.severity == "error" else ()
        evidence = evidence_of(source)
        yield Finding("xla-flags-invalid", fault.severity, fault.summary, evidence, fault.consequence, remedy, cures)
