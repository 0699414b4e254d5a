"""Imports each GPU package that is no framework, for `check --load`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from ..activation.frameworks import FRAMEWORKS
from ..activation.posix.paths import python_program
from ..checks.gpu_packages.subject import PackageSubject
from ..findings import Finding
from ..host.model import Host
from ..observe.snapshot import Snapshot
from ..table import load_table
from . import LoadReport, sufficient_driver, time_limit
from .child import run_imports
from .excuses import excuse_for
from .modules import modules_to_import
from .package_import import PackageImport
from .package_verdict import import_findings
from .trial import Trial


def with_packages(
    report: LoadReport, snapshot: Snapshot, variables: Mapping[str, str], host: Host, diagnosis: Sequence[Finding]
) -> LoadReport:
    """The frameworks' report with the imports of the other GPU packages added, each made in a child of its own.

    `variables` is a child's whole environment, as activated, and `diagnosis` holds the findings from files.
    """
    trials = {trial.framework: trial for trial in report.trials}
    imports = []
    findings = list(report.findings)
    for package in snapshot.gpu_packages():
        subject = PackageSubject(package, snapshot, host, load_table())
        trial = trials.get(subject.framework.key) if subject.framework else None
        result = _import(subject, variables, trial)
        if result.modules and not result.passed:
            gpu_expected = report.gpu_expected and not (trial and _found_no_gpu(trial))
            if excuse := excuse_for(result, gpu_expected=gpu_expected):
                result = result._replace(excuse=excuse)
            else:
                driver = sufficient_driver(host, subject.cuda, diagnosis) if subject.cuda else ""
                findings += import_findings(result, snapshot, diagnosis, driver, gpu_expected=gpu_expected)
        imports.append(result)
    return report._replace(imports=tuple(imports), findings=findings)


def _found_no_gpu(trial: Trial) -> bool:
    """Whether the framework was asked for its GPUs and gave none, so that its packages can have none either."""
    return any(step.name == "devices" and step.outcome not in ("passed", "not-offered") for step in trial.steps)


def _import(subject: PackageSubject, variables: Mapping[str, str], trial: Trial | None) -> PackageImport:
    """Import the package's framework, if it has one, and then its own modules. `trial` is that framework's."""
    package = subject.package
    modules = modules_to_import(package, subject.snapshot.disk)
    if not modules:
        return PackageImport(package, excuse="no public top-level Python module is known to be its own")
    framework = FRAMEWORKS[subject.framework.key].modules[0] if subject.framework else ""
    stopped_at_framework = PackageImport(package, framework, excuse=f"the import of {framework} did not succeed")
    if trial and trial.steps[0].outcome != "passed":
        return stopped_at_framework

    first = (framework,) if framework else ()
    python = python_program(os.path.abspath(subject.snapshot.target.prefix))
    tried, libraries = run_imports(python, (*first, *modules), variables, time_limit(variables))
    own = tried[len(first) :]
    if not own:
        return stopped_at_framework
    return PackageImport(
        package=package,
        framework=framework,
        modules=own,
        binaries=tuple(binary.path for binary in package.binaries if os.path.realpath(binary.path) in libraries),
        main_binary=subject.main_binary.path if subject.main_binary else "",
    )
