"""`create`: from nothing to a checked GPU environment with the hooks."""

from __future__ import annotations

import argparse
import os

from ..create import create_environment, prefix_for_name, require_vacant
from ..errors import GpuEnvError, InputError
from ..findings import exit_code
from ..host.model import Host
from ..installers.conda import Conda, find_conda
from ..installers.process import InstallerError, Runner
from ..native.programs import quoted
from ..pins.specs import Pins
from ..report.document import print_document
from ..report.pins import render
from ..report.terminal import say, warn
from ..report.text import print_findings
from ..report.verdict import check_result, print_verdict, question_of_running
from ..target import Target
from .host_options import add_host_options, begin_host
from .options import add_consent_options, consented, refuse_linux_options, require_supported_system
from .pins import add_spec_arguments, choose_pins
from .solving import add_solve_options


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's options to the parser."""
    add_spec_arguments(parser)
    group = parser.add_mutually_exclusive_group()
    group.add_argument("-n", "--name", metavar="NAME", help="the new environment's name")
    group.add_argument("-p", "--prefix", metavar="PATH", help="the new environment's folder")
    add_consent_options(parser)
    parser.add_argument(
        "--build", action="store_true", help="also install the tools that compile CUDA code, and prove that they work"
    )
    add_solve_options(parser, "have the real solver prove the versions first, as it does for any other package")
    add_host_options(parser)


def run(options: argparse.Namespace) -> int:
    """Choose the versions, make the environment and check it, and return the exit code."""
    require_supported_system()
    refuse_linux_options(options)
    if not options.name and not options.prefix:
        raise InputError("name the new environment with -n NAME, or give its folder with -p PATH")
    pending_host = begin_host(options)
    pins = choose_pins(options, pending_host, may_solve=True)
    host = pending_host()
    if pins is None:
        return 1
    conda = _installer(options, host, pins)
    target = _target(options, conda)
    require_vacant(target.prefix)
    for_build = getattr(options, "build", False)
    if for_build:
        from .building import require_toolchain_for

        if not pins.frameworks:
            raise InputError("--build needs a framework to compile for; name one, such as torch")
        require_toolchain_for(pins.cuda, target.prefix, os.environ)
    if not options.json and not options.quiet:
        say(f"{target.prefix}\n{render(pins, 'specs')}")
    if options.dry_run:
        if options.json:
            print_document(**pins._asdict(), prefix=target.prefix, created=False)
        return 0
    if not consented(options, "Create it, with the tools that compile CUDA code?" if for_build else "Create it?"):
        raise GpuEnvError("nothing was created; --yes goes ahead without asking")
    _create(options, conda, target.prefix, pins)
    if for_build:
        from .fix_environment import equip_new_environment

        keys = {**pins._asdict(), "prefix": target.prefix, "created": True}
        code = equip_new_environment(target, host, options, keys)
    else:
        code = _check(options, target, host, pins)
    if not options.json:
        say(f"Run: {conda.name} activate {quoted(options.name or target.prefix)}")
    return code


def _create(options: argparse.Namespace, conda: Conda, prefix: str, pins: Pins) -> None:
    """Make the environment, and show the progress."""

    def tell(progress: str) -> None:
        if not options.quiet:
            warn(f"> {progress}")

    try:
        create_environment(conda, prefix, pins, tell)
    except InstallerError as error:
        raise InstallerError(f"{error}\nNothing is left at {prefix}.") from None


def _check(options: argparse.Namespace, target: Target, host: Host, pins: Pins) -> int:
    """Check the new environment, print the report, and return the exit code."""
    from ..diagnosis import diagnose
    from ..observe.native import coverage_of

    snapshot, findings = diagnose(target, host, os.environ)
    coverage = coverage_of(snapshot, host)
    if options.json:
        print_document(findings, **pins._asdict(), prefix=target.prefix, created=True, **coverage.as_json())
    else:
        print_findings(findings, quiet=options.quiet)
        coverage = coverage.leaving_open(*question_of_running(coverage, target))
        result = f"Created {target.prefix}. {check_result(findings, coverage)}"
        print_verdict(result, findings, coverage, changes=[target.prefix])
    return exit_code(findings)


def _installer(options: argparse.Namespace, host: Host, pins: Pins) -> Conda:
    """The tool that makes the environment.

    With no driver to ask, its solver is told the CUDA that was chosen, or it would refuse every GPU build.
    """
    conda = find_conda(Runner(os.environ, quiet=options.quiet, relay=warn), host)
    if host.cuda is not None or not pins.cuda or "CONDA_OVERRIDE_CUDA" in os.environ:
        return conda
    return Conda(conda.name, conda.command, conda.runner.with_variables(CONDA_OVERRIDE_CUDA=pins.cuda))


def _target(options: argparse.Namespace, conda: Conda) -> Target:
    """The environment that is to be made, from -n or -p."""
    if options.name:
        return Target(prefix_for_name(conda, options.name), f"-n {quoted(options.name)}", options.program)
    prefix = os.path.abspath(os.path.expanduser(options.prefix))
    return Target(prefix, f"-p {quoted(prefix)}", options.program)
