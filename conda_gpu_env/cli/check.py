"""`check`: diagnose an environment as it would be once activated."""

from __future__ import annotations

import argparse
import os
from functools import partial
from typing import TYPE_CHECKING

from ..errors import InputError
from ..findings import exit_code, root_cause_first
from ..report.document import print_document
from ..report.terminal import say
from ..report.text import print_findings
from ..report.verdict import check_result, print_verdict, question_of_running
from .environment_file import add_file_options, check_file, refuse_platform
from .host_options import add_host_options, begin_host
from .options import add_target_options, target_from
from .redaction import add_redact_option, redactor_from

if TYPE_CHECKING:
    from ..diagnosis import Diagnosis
    from ..host.model import Host
    from ..load import LoadReport


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_options(parser)
    add_file_options(parser)
    parser.add_argument("--load", action="store_true", help="also have each framework run, in a child process")
    parser.add_argument("-v", "--verbose", action="store_true", help="also show what 'status -v' shows")
    add_redact_option(parser)
    add_host_options(parser)


def run(options: argparse.Namespace) -> int:
    if options.file is not None:
        if options.name is not None or options.prefix is not None or options.load:
            raise InputError("-f checks a file; it can't be combined with -n, -p or --load")
        return check_file(options)
    refuse_platform(options)
    target = target_from(options)
    pending_host = begin_host(options)
    # Imported only now, so that the driver is asked meanwhile.
    from ..diagnosis import diagnose_snapshot
    from ..observe.coverage import coverage_of
    from ..observe.snapshot import observe

    snapshot = observe(target, os.environ)
    host = pending_host(snapshot.variables)
    diagnosis = diagnose_snapshot(snapshot, host, options.require_gpu)
    loaded = _load(diagnosis, host) if options.load else None
    redactor = redactor_from(options, target)
    findings = root_cause_first(map(redactor.finding, diagnosis.findings + (loaded.findings if loaded else [])))
    coverage = coverage_of(snapshot, host)
    if options.json:
        keys = {"prefix": target.prefix, **({"load": loaded.as_json()} if loaded else {})}
        print_document(findings, **redactor.value(keys), **coverage.as_json())
        return exit_code(findings)
    if options.verbose:
        from .status import print_status

        print_status(snapshot, redactor, verbose=True)
    if loaded and not options.quiet:
        say(redactor.text("\n".join(loaded.lines())) + "\n")
    print_findings(findings, options.quiet)
    if not options.quiet:
        questions = loaded.open_questions() if loaded else question_of_running(coverage, target)
        print_verdict(check_result(findings, coverage), findings, coverage.leaving_open(*redactor.value(questions)))
    return exit_code(findings)


def _load(diagnosis: Diagnosis, host: Host) -> LoadReport:
    from ..activation.preview import on_this_machine
    from ..activation.variables import record
    from ..activation.views.store import publish
    from ..load import load_findings

    snapshot = diagnosis.snapshot
    survey, variables = snapshot.survey, snapshot.variables
    if snapshot.hooks_act:  # do as activation would
        place_view = partial(publish, environment=survey.environment, inputs=snapshot.preview.inputs)
        if survey.view.links:
            place_view(survey.view)
        settings = on_this_machine(snapshot.preview, place_view).settings
        variables = record.applied(snapshot.user.values, settings, snapshot.target.prefix)
    built_for = {build.key: build.cuda for build in survey.all_builds}
    target = snapshot.target
    return load_findings(target.prefix, list(built_for), variables, host, diagnosis.findings, target, built_for)
