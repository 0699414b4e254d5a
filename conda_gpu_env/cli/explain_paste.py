"""The part of `explain` that has a paste's packages and host judged by the rules for files and environments."""

from __future__ import annotations

import argparse
from typing import NamedTuple

from ..activation.reading.versions import dotted
from ..coverage import Coverage
from ..findings import Finding
from ..host.declared import declared_host
from ..host.file import host_as_json, read_host_file
from ..host.model import Host
from ..logs.advice import reads_environments
from ..logs.facts import platform_of
from ..logs.pastes import Paste
from ..logs.places import existing_environment
from ..logs.reading import Reading
from ..logs.reason import prefixes_of
from ..native.programs import command_line, quoted
from ..report.verdict import check_result, listed
from ..rules.host import host_findings
from ..rules.machine import machine_of
from ..table import load_table
from ..text.sources import STANDARD_INPUT

_ONLY_A_LIST = "the files and the variables, which a list of packages does not show"


class PasteJudgement(NamedTuple):
    """What the rules found in a paste."""

    findings: list[Finding]
    host: Host | None
    coverage: Coverage | None = None  # It is None if the paste lists no packages.

    @property
    def all_clear(self) -> str:
        """The sentence that sums up a list of packages in which no fault was found."""
        return check_result([], self.coverage) if self.coverage else ""

    def as_json(self) -> dict[str, object]:
        """The JSON keys for what the paste showed."""
        keys = self.coverage.as_json() if self.coverage else {}
        return {**keys, "host": host_as_json(self.host)} if self.host else keys


def with_host(reading: Reading, options: argparse.Namespace) -> Reading:
    """The reading with its platform settled, and with what the options say of the host in place of the text's."""
    table = load_table()
    platform = reading.paste.platform or platform_of(reading.hits)
    host = reading.paste.host if options.host is None else read_host_file(options.host)
    if options.driver is not None or options.gpu:
        host = declared_host(table, host or Host("ok", declared=True), options.driver, options.gpu or ())
    if host and host.driver and not host.cuda:
        host = host._replace(cuda=table.newest_cuda(host.driver, windows=platform == "win-64"))
    return reading._replace(paste=reading.paste._replace(host=host, platform=platform))


def judge_paste(paste: Paste, require_gpu: bool) -> PasteJudgement:
    """The findings for the paste's host, and for its packages on that host."""
    findings = host_findings(paste.host, {}, require_gpu) if paste.host else []
    if not paste.packages.packages:
        return PasteJudgement(findings, paste.host)
    from ..envfile.exact import judge_packages  # Most logs list no packages, and this is slow to import.

    table = load_table()
    machine = machine_of(table, paste.host or Host(), paste.platform)
    judgement = judge_packages(table, paste.packages, machine)
    return PasteJudgement(findings + judgement.findings, paste.host, judgement.coverage.leaving_open(_ONLY_A_LIST))


def describe_host(host: Host) -> str:
    """The sentence that says which host the text was judged for."""
    parts = [f"driver {host.driver}"] if host.driver else []
    for gpu in host.gpus:
        capability = dotted(gpu.capability) if gpu.capability else "unknown; give it with --gpu"
        parts.append(gpu.name if capability in gpu.name else f"{gpu.name} (capability {capability})")
    return f"Host: {listed(parts) or 'no driver'}."


def note_on_environment(reading: Reading, options: argparse.Namespace) -> str:
    """The advice to name the log's environment, if that exists on this machine, and otherwise ""."""
    prefix = existing_environment(prefixes_of(reading)) if reads_environments(reading.paste.platform) else ""
    if not prefix:
        return ""
    fact = f"The log's environment, {prefix}, exists on this machine."
    if options.subject == STANDARD_INPUT:  # The text can't be read a second time.
        return f"{fact} To check it, run: {options.program} check -p {quoted(prefix)}"
    command = command_line(["explain", options.subject, "-p", prefix])
    return f"{fact} To look at what the log names there, run: {options.program} {command}"
