"""Checks for a value of XLA_FLAGS that XLA would refuse, or would read otherwise than it was meant."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..activation.frameworks.build import Build
from ..activation.variables.xla_flags import DATA_DIR, XlaFlags, parse
from ..findings import Finding, Severity
from ..observe.snapshot import Snapshot
from .advice import by_hand, cure_at, evidence_of

_FLAG_PREFIXES = ("--xla_", "--legacy_")
# Every XLA has this flag. A binary that seems to lack it keeps its strings where they can't be read.
_IN_EVERY_XLA = "xla_dump_to"


class _BadFlag(NamedTuple):
    """One thing that is wrong with XLA_FLAGS."""

    text: str  # the part of the value that is at fault
    summary: str
    severity: Severity = "error"
    consequence: str = "XLA will abort as it starts."


def invalid(snapshot: Snapshot) -> Iterator[Finding]:
    """The first thing that is wrong with XLA_FLAGS, if a framework here reads that variable."""
    if not any(FRAMEWORKS[build.key].uses_xla for build in snapshot.survey.all_builds):
        return
    value = snapshot.user.values.get("XLA_FLAGS", "")
    if not value.strip():  # A blank value would name a file, but not once the hooks have added their flag.
        value = snapshot.variables.get("XLA_FLAGS", "")
    bad_flag = next(_bad_flags(parse(value), snapshot), None)
    if not bad_flag:
        return
    source = snapshot.user.blame("XLA_FLAGS", bad_flag.text)
    yield Finding(
        id="xla-flags-invalid",
        severity=bad_flag.severity,
        summary=bad_flag.summary,
        evidence=evidence_of(source),
        consequence=bad_flag.consequence,
        remedy=by_hand(source, "Correct XLA_FLAGS, or unset it"),
        cures=cure_at(source) if bad_flag.severity == "error" else (),
    )


def _bad_flags(flags: XlaFlags, snapshot: Snapshot) -> Iterator[_BadFlag]:
    """All that is wrong with the value, the errors first."""
    if flags.file_name and not snapshot.disk.is_file(flags.file_name):
        summary = (
            f"XLA_FLAGS is {flags.file_name!r}. "
            "XLA takes a value with no leading dash for a file's name, and there is no such file."
        )
        yield _BadFlag(flags.file_name, summary)
    yield from _misspelt_flags(flags)
    yield from _flags_of_other_releases(flags, snapshot)
    if flags.ignored:
        yield _BadFlag(
            text=flags.ignored,
            summary=f"XLA stops reading XLA_FLAGS at {flags.ignored!r}, "
            "because that does not start with a dash. Put quotes around a value that has spaces.",
            severity="warning",
            consequence="The flags from there on are silently ignored.",
        )


def _misspelt_flags(flags: XlaFlags) -> Iterator[_BadFlag]:
    """The flags that no release of XLA would take."""
    for name, value in flags.flags:
        summary = f"XLA_FLAGS has {name}, which is not one of XLA's flags."
        if name == DATA_DIR:
            if not value and flags.ignored:
                yield _BadFlag(name, f"XLA_FLAGS has {name} followed by a space, but XLA needs = there.")
        elif "cuda" in name and "dir" in name:
            yield _BadFlag(name, f"{summary} Perhaps {DATA_DIR} was meant.")
        elif not name.startswith(_FLAG_PREFIXES):
            yield _BadFlag(name, summary)


def _flags_of_other_releases(flags: XlaFlags, snapshot: Snapshot) -> Iterator[_BadFlag]:
    """The flags that an installed build does not know. They come and go between releases."""
    names = [name.removeprefix("--") for name, _ in flags.flags if name != DATA_DIR]
    if not names:
        return
    for build in snapshot.survey.builds:
        for name in _unknown_to(build, names, snapshot):
            yield _BadFlag(name, f"XLA_FLAGS has --{name}, which {build.label} does not know.")


def _unknown_to(build: Build, names: list[str], snapshot: Snapshot) -> list[str]:
    """Those of the names that are not among the strings of the binary with which this build parses its flags."""
    if not build.xla:
        return []
    parser = next(filter(snapshot.disk.exists, build.xla.parsers), None)
    if not parser:
        return []
    unknown = snapshot.disk.lacking_constants(parser, [_IN_EVERY_XLA, *names])
    return [] if _IN_EVERY_XLA in unknown else sorted(unknown)
