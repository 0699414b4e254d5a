"""`pins`: choose versions that work together on this host."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, NamedTuple

from ..errors import InputError
from ..findings import Finding
from ..native.programs import quoted
from ..report.document import print_document
from ..report.terminal import say, warn
from ..table import load_table
from .environment_file import add_platform_option
from .host_options import PendingHost, add_host_options, begin_host
from .options import add_consent_options, add_target_options, target_from
from .solving import add_solve_options, require_solve_for_timeout, solver_for

if TYPE_CHECKING:
    from ..pins.demands import Demands
    from ..pins.shortlist import NoPins
    from ..pins.specs import Pins

FORMATS = ("specs", "pinned", "yaml", "requirements")


class _Written(NamedTuple):
    """The outcome of --write."""

    paths: list[str]  # of the files that were written; none in a dry run
    notes: list[str]  # what the user should know about them


def add_spec_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that say which frameworks and versions are wanted. `create` takes them too."""
    parser.add_argument(
        "specs",
        metavar="SPEC",
        nargs="+",
        help='a package or a limit on a version, such as tensorflow, tf=2.11, "torch>=2.4" or python=3.10',
    )


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the options of `pins`."""
    add_spec_arguments(parser)
    parser.add_argument(
        "--format", choices=FORMATS, default="specs", help="the form in which to print the versions (default: specs)"
    )
    parser.add_argument(
        "--write", action="store_true", help="pin the environment to the versions, and keep your own pins"
    )
    add_platform_option(parser)
    add_solve_options(parser, "have the real solver choose and prove the versions of any packages (needs the network)")
    add_target_options(parser)
    add_consent_options(parser)
    add_host_options(parser)


def run(options: argparse.Namespace) -> int:
    """Print the versions, and with --write pin an environment to them. The exit code is 1 if no versions fit."""
    require_solve_for_timeout(options)
    prefix = target_from(options).prefix if options.write else None
    if _names_environment_in_vain(options):
        warn("The environment that was named plays no part in the choice, because --write was not given.")
    pins = choose_pins(options, begin_host(options), platform=options.platform, prefix=prefix)
    if pins is None:
        return 1
    written = _write(prefix, pins, options.dry_run) if prefix else _Written(paths=[], notes=[])
    if options.json:
        pins = pins._replace(reasons=pins.reasons + written.notes)
        print_document(**pins._asdict(), written=written.paths)
        return 0
    from ..report.pins import render

    if options.quiet:
        pins = pins._replace(reasons=[])
    say(render(pins, options.format, options.name).rstrip("\n"))
    for note in written.notes:
        warn(note)
    return 0


def _names_environment_in_vain(options: argparse.Namespace) -> bool:
    """Whether -n or -p was given and has no effect. The form "yaml" uses -n as the name in its file."""
    if options.write:
        return False
    return bool(options.prefix or (options.name and options.format != "yaml"))


def choose_pins(
    options: argparse.Namespace,
    host: PendingHost,
    platform: str | None = None,
    prefix: str | None = None,
    may_solve: bool = False,
) -> Pins | None:
    """The versions for the specs in the options. If none fit, this prints why and returns None.

    `prefix` is the environment that they are for, if it exists. They then keep to its Python. With `may_solve`,
    the real solver is asked about packages that could bear on a framework even if --solve was not given.
    """
    # These are imported only now, so that the driver is asked meanwhile.
    from ..pins.demands import read_demands
    from ..pins.shortlist import NoPins
    from ..pins.specs import pins_for
    from ..rules.machine import machine_of, with_assumptions

    table = load_table()
    must_solve = getattr(options, "solve", False)
    demands = read_demands(options.specs, may_solve=may_solve or must_solve)
    machine, assumed = with_assumptions(table, machine_of(table, host(), platform))
    if assumed and options.require_gpu:
        raise InputError("no driver and GPU were found here; describe the host with --driver and --gpu")
    if prefix:
        assumed += _keep_installed_python(demands, prefix)
    try:
        if must_solve or (may_solve and demands.need_a_solver):
            from ..solving.choosing import solved_pins

            with solver_for(options, table, machine) as solver:
                pins = solved_pins(solver, demands)
        else:
            pins = pins_for(table, demands, machine)
    except NoPins as refusal:
        _print_refusal(options, refusal, assumed)
        return None
    if options.quiet and not options.json:
        # -q leaves the reasons out, but the user must still learn what was assumed.
        for assumption in assumed:
            warn(assumption)
    return pins._replace(reasons=assumed + pins.reasons)


def _keep_installed_python(demands: Demands, prefix: str) -> list[str]:
    """Limit the choice to the environment's Python, unless the user named one. Returns the sentence that says so."""
    if "python" in demands.limits:
        return []
    from ..pinning import standing_python

    python = standing_python(prefix)
    if not python:
        return []
    demands.limits["python"] = python
    return [f"The choice keeps to {python.text}. To choose for another Python, add python=X.Y."]


def _print_refusal(options: argparse.Namespace, refusal: NoPins, assumed: list[str]) -> None:
    """Print which two requirements can't both be met, why, and what to do about it."""
    first, second = refusal.demands
    summary = f"{first} collides with {second}."
    evidence = (f"{refusal.why}.", *assumed)
    if options.json:
        finding = Finding(refusal.finding, "error", summary, evidence=evidence, remedy=refusal.way_out)
        print_document([finding], error=str(refusal), collision=refusal.demands, reasons=[*assumed, str(refusal)])
    else:
        warn("\n  ".join([f"No pins exist: {summary}", *evidence, refusal.way_out]))


def _write(prefix: str, pins: Pins, dry_run: bool) -> _Written:
    """Write the pins into the environment, unless this is a dry run."""
    from ..pinning import plan_pinning
    from ..report.pins import PINS_DO_NOT_BIND_PIP
    from ..text.documents import write_document

    pinning = plan_pinning(prefix, pins)
    if not dry_run:
        for document, text in pinning.changes:
            write_document(document, text)
    paths = [document.path for document, _ in pinning.changes]
    verb = "Would write" if dry_run else "Wrote"
    notes = [f"{verb} {' and '.join(paths)}."]
    notes += [f"Your own pin {line!r} stays, and conda must meet both." for line in pinning.rivals]
    notes.append(f"{PINS_DO_NOT_BIND_PIP}. Give it the option -c {quoted(pinning.constraints)}")
    return _Written(paths=[] if dry_run else paths, notes=notes)
