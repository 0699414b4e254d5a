"""`check`: diagnose an environment as it would be once activated."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from ..errors import InputError
from ..findings import exit_code, root_cause_first
from ..report.document import print_document
from ..report.terminal import say
from ..report.text import print_findings
from ..report.verdict import check_result, print_verdict, question_of_running
from .diagnosing import activated_variables, diagnose_target
from .environment_file import add_file_options, check_file, refuse_platform
from .host_options import add_host_options
from .options import add_target_options, names_environment, target_from
from .redaction import add_redact_option, redactor_from

if TYPE_CHECKING:
    from ..coverage import Coverage
    from ..diagnosis import BuildDiagnosis, Diagnosis
    from ..host.model import Host
    from ..load import LoadReport
    from .building import BuildReport


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the options of `check`."""
    add_target_options(parser)
    add_file_options(parser)
    parser.add_argument(
        "--load", action="store_true", help="also run each framework on the GPU, and import each other GPU package"
    )
    parser.add_argument(
        "--build", action="store_true", help="also judge the tools that compile CUDA code; with --load, try them"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="also show what 'status -v' shows")
    add_redact_option(parser)
    add_host_options(parser)


def run(options: argparse.Namespace) -> int:
    """Check the file that -f names, or else an environment. The exit code is 1 if there is an error."""
    if options.file is not None:
        if names_environment(options) or options.load:
            raise InputError("-f checks a file; it can't be combined with -n, -p or --load")
        if getattr(options, "build", False):
            raise InputError("--build judges the tools of an installed environment; it can't be combined with -f")
        return check_file(options)
    refuse_platform(options)
    target = target_from(options)
    diagnosis, host, coverage = diagnose_target(target, options)
    loaded = _load(diagnosis, host) if options.load else None
    built = None
    if getattr(options, "build", False):
        from .building import report_on

        built = report_on(diagnosis, options, with_proof=options.load)
    return _report(diagnosis, coverage, loaded, built, options)


def _report(
    diagnosis: Diagnosis | BuildDiagnosis,
    coverage: Coverage,
    loaded: LoadReport | None,
    built: BuildReport | None,
    options: argparse.Namespace,
) -> int:
    """Print the report on an environment, and return the exit code."""
    snapshot = diagnosis.snapshot
    redactor = redactor_from(options, snapshot.target)
    of_trials = [finding for trial in (loaded, built) if trial for finding in trial.findings]
    findings = root_cause_first(redactor.finding(finding) for finding in diagnosis.findings + of_trials)
    if options.json:
        keys: dict[str, object] = {"prefix": snapshot.target.prefix}
        if built:
            keys |= built.as_json()
        if loaded:
            keys["load"] = loaded.as_json()
            keys["imports"] = [result.as_json() for result in loaded.imports]
        print_document(findings, **redactor.value(keys), **coverage.as_json())
        return exit_code(findings)
    if options.verbose:
        from .status import print_status

        print_status(snapshot, redactor, verbose=True)
    if loaded and not options.quiet:
        say(redactor.text("\n".join(loaded.lines())) + "\n")
    print_findings(findings, options.quiet)
    if not options.quiet:
        questions = loaded.open_questions() if loaded else question_of_running(coverage, snapshot.target)
        if built:
            built.show(redactor)
            coverage = built.widening(coverage)
            coverage = coverage._replace(open_questions=tuple(map(redactor.text, coverage.open_questions)))
        print_verdict(check_result(findings, coverage), findings, coverage.leaving_open(*redactor.value(questions)))
    return exit_code(findings)


def _load(diagnosis: Diagnosis | BuildDiagnosis, host: Host) -> LoadReport:
    """Run each of the environment's frameworks and import its other GPU packages, for --load."""
    from ..load import load_findings
    from ..load.packages import with_packages

    snapshot = diagnosis.snapshot
    built_for = {build.key: build.cuda for build in snapshot.survey.all_builds}
    variables = activated_variables(snapshot)
    report = load_findings(
        prefix=snapshot.target.prefix,
        frameworks=list(built_for),
        variables=variables,
        host=host,
        diagnosis=diagnosis.findings,
        target=snapshot.target,
        built_for=built_for,
    )
    return with_packages(report, snapshot, variables, host, diagnosis.findings)
