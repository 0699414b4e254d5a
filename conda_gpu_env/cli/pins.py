"""`pins`: versions that work together on this host."""

from __future__ import annotations

import argparse
import shlex
from typing import TYPE_CHECKING

from ..errors import InputError
from ..findings import Finding
from ..report.document import print_document
from ..report.terminal import say, warn
from ..table import load_table
from .environment_file import add_platform_option
from .host_options import PendingHost, add_host_options, begin_host
from .options import add_consent_options, add_target_options, target_from

if TYPE_CHECKING:
    from ..pins.shortlist import NoPins
    from ..pins.specs import Pins

FORMATS = ("specs", "pinned", "yaml", "requirements")


def add_spec_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "specs", metavar="SPEC", nargs="+", help='such as tensorflow, tf=2.11, "torch>=2.4", python=3.10'
    )


def configure(parser: argparse.ArgumentParser) -> None:
    add_spec_arguments(parser)
    parser.add_argument("--format", choices=FORMATS, default="specs", help="how to write them (default: specs)")
    parser.add_argument("--write", action="store_true", help="pin the environment, keeping your own pins")
    add_platform_option(parser)
    add_target_options(parser)
    add_consent_options(parser)
    add_host_options(parser)


def run(options: argparse.Namespace) -> int:
    prefix = target_from(options).prefix if options.write else None
    if not options.write and (options.prefix or (options.name and options.format != "yaml")):
        warn("The environment that was named plays no part in the choice, because --write was not given.")
    pins = choose_pins(options, begin_host(options), options.platform, prefix)
    if pins is None:
        return 1
    written, notes = _write(prefix, pins, options.dry_run) if prefix else ([], [])
    if options.json:
        print_document(**pins._replace(reasons=pins.reasons + notes)._asdict(), written=written)
        return 0
    from ..report.pins import render

    say(render(pins._replace(reasons=[]) if options.quiet else pins, options.format, options.name).rstrip("\n"))
    for note in notes:
        warn(note)
    return 0


def choose_pins(
    options: argparse.Namespace, host: PendingHost, platform: str | None = None, prefix: str | None = None
) -> Pins | None:
    """None once it has said why there are none. `prefix` is an environment that they are for."""
    # Imported only now, so that the driver is asked meanwhile.
    from ..pins.demands import read_demands
    from ..pins.shortlist import NoPins
    from ..pins.specs import pins_for
    from ..rules.machine import machine_of, with_assumptions

    table, demands = load_table(), read_demands(options.specs)
    machine, assumed = with_assumptions(table, machine_of(table, host(), platform))
    if assumed and options.require_gpu:
        raise InputError("no driver and GPU were found here; describe the host with --driver and --gpu")
    if prefix and "python" not in demands.limits:
        from ..pinning import standing_python

        python = standing_python(prefix)
        if python:
            demands.limits["python"] = python
            assumed.append(f"The choice keeps to {python.text}; python=X.Y asks for another.")
    try:
        pins = pins_for(table, demands, machine)
    except NoPins as refusal:
        _refuse(options, refusal, assumed)
        return None
    if options.quiet and not options.json:
        for assumption in assumed:
            warn(assumption)
    return pins._replace(reasons=assumed + pins.reasons)


def _refuse(options: argparse.Namespace, refusal: NoPins, assumed: list[str]) -> None:
    summary = "{} collides with {}.".format(*refusal.demands)
    if options.json:
        finding = Finding(refusal.finding, "error", summary, (refusal.why + ".", *assumed), remedy=refusal.way_out)
        print_document([finding], error=str(refusal), collision=refusal.demands, reasons=[*assumed, str(refusal)])
    else:
        warn("\n  ".join([f"No pins exist: {summary}", refusal.why + ".", *assumed, refusal.way_out]))


def _write(prefix: str, pins: Pins, dry_run: bool) -> tuple[list[str], list[str]]:
    """The files written, and what the user should know."""
    from ..pinning import plan_pinning
    from ..report.pins import PINS_DO_NOT_BIND_PIP
    from ..text.documents import write_document

    pinning = plan_pinning(prefix, pins)
    for document, text in () if dry_run else pinning.changes:
        write_document(document, text)
    paths = [document.path for document, _ in pinning.changes]
    notes = [f"{'Would write' if dry_run else 'Wrote'} {' and '.join(paths)}."]
    notes += [f"Your own pin {line!r} stays, and conda must meet both." for line in pinning.rivals]
    notes += [f"{PINS_DO_NOT_BIND_PIP}. Give it the option -c {shlex.quote(pinning.constraints)}"]
    return [] if dry_run else paths, notes
