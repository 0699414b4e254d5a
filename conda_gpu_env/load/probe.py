"""Has one framework run the steps of `check --load`. It runs in the environment's own Python, from 3.6.

    python probe.py FRAMEWORK REPORT_FILE COMPUTING_STEP...
    python probe.py --import REPORT_FILE MODULE...

FRAMEWORK is the key of a framework's record, and its steps are in the folder probes/. A line of JSON is appended to the
report before and after each step, so that a crash shows in which step it came.

A framework with no file in probes/ is only imported. The variable named by MODULE_VARIABLE gives its module.

The second form is for the other GPU packages. Each module's import is a step, and the first failure ends the run.
"""

# ruff: noqa: UP006, UP035

import importlib
import importlib.util
import json
import math
import os
import sys
import traceback
from typing import Any, List, Optional, Sequence

MODULE_VARIABLE = "_GPU_ENV_LOAD_MODULE"
IMPORT_OPTION = "--import"
_FOLDER = os.path.dirname(os.path.realpath(__file__))
_PACKAGE = "_gpu_env_probes"  # what probes/ is called in this process, so that it hides none of the user's modules
_LONGEST_ERROR = 2000
_TOLERANCE = 0.01  # A GPU may compute with less precision than float32 has.


class Runner:
    """Runs one framework's steps, and reports the outcome of each."""

    def __init__(self, framework: str, report_path: str) -> None:
        self._framework = framework
        self._report_path = report_path
        self._probes = _import_probes()
        self._probe: Any = None  # the framework's Probe, once the step "import" has passed

    def attempt(self, step: str) -> bool:
        """Run one step, report its outcome, and return whether it passed."""
        self._report(step, "started")
        try:
            if step == "import":
                outcome = self._import_framework()
            elif step == "devices":
                outcome = self._list_devices()
            else:
                outcome = self._compute(step)
        except Exception as error:
            outcome = self._report_failure(step, error)
        return outcome == "passed"

    def attempt_import(self, module: str) -> bool:
        """Import one module as a step of its name, report the outcome, and return whether it passed."""
        self._report(module, "started")
        try:
            importlib.import_module(module)
        except Exception as error:
            self._report_failure(module, error)
            return False
        self._report(module, "passed")
        return True

    def _import_framework(self) -> str:
        own_file = f"{_PACKAGE}.{self._framework}_probe"
        if importlib.util.find_spec(own_file):
            self._probe = importlib.import_module(own_file).Probe()
        else:
            self._probe = self._probes.ImportOnlyProbe(os.environ.get(MODULE_VARIABLE, self._framework))
        return self._report("import", "passed", version=str(self._probe.version))

    def _list_devices(self) -> str:
        if not self._probe.is_gpu_build:
            return self._report("devices", "cpu-build")
        devices = self._probe.devices()
        if devices is None:
            return self._report("devices", "not-offered")
        return self._report("devices", "passed" if devices else "no-gpu", devices=devices)

    def _compute(self, step: str) -> str:
        total = getattr(self._probe, step)()
        if total is None:
            return self._report(step, "not-offered")
        is_right = math.isclose(total, self._probes.EXPECTED_SUMS[step], rel_tol=_TOLERANCE)
        return self._report(step, "passed" if is_right else "wrong-value")

    def _report_failure(self, step: str, error: Exception) -> str:
        traceback.print_exc()
        text = f"{type(error).__name__}: {error}"[:_LONGEST_ERROR]
        return self._report(step, "failed", error=text, missing_module=_missing_module(error))

    def _report(self, step: str, outcome: str, **facts: Any) -> str:
        """Append one line to the report, and return the outcome. The log's size shows which step printed what."""
        sys.stdout.flush()
        sys.stderr.flush()
        record = dict(facts, step=step, outcome=outcome, log_size=os.fstat(2).st_size, libraries=_mapped_libraries())
        with open(self._report_path, "a") as report:
            report.write(json.dumps(record) + "\n")
        return outcome


def _missing_module(error: BaseException) -> str:
    """The module that was not found, if this error says so or was raised while one that says so was handled."""
    seen: List[BaseException] = []
    link: Optional[BaseException] = error
    while link is not None and link not in seen:
        if isinstance(link, ModuleNotFoundError) and link.name:
            return str(link.name)
        seen.append(link)
        link = link.__cause__ or link.__context__
    return ""


def _import_probes() -> Any:
    """The package probes/, imported by its path because conda_gpu_env is not installed in this Python."""
    spec: Any = importlib.util.spec_from_file_location(_PACKAGE, os.path.join(_FOLDER, "probes", "__init__.py"))
    package = importlib.util.module_from_spec(spec)
    sys.modules[_PACKAGE] = package
    spec.loader.exec_module(package)
    return package


def _mapped_libraries() -> List[str]:
    """The paths of the shared libraries that this process has loaded."""
    with open("/proc/self/maps", "rb") as maps:
        # The path is the sixth column, and may hold spaces.
        paths = {line.split(None, 5)[-1].rstrip(b"\n") for line in maps if b".so" in line}
    return sorted(os.fsdecode(path) for path in paths)


def main(arguments: Sequence[str]) -> None:
    """Import the modules, or import the framework and run its steps if it lists a GPU. This ends the process."""
    framework, report_path, *steps = arguments
    del sys.argv[1:]  # Some packages read the command line when they are imported.
    # Python puts a script's folder on the path, where our modules could hide the environment's.
    sys.path[:] = [folder for folder in sys.path if folder != _FOLDER]
    runner = Runner(framework, report_path)
    if framework == IMPORT_OPTION:
        for module in steps:
            if not runner.attempt_import(module):
                break
    elif runner.attempt("import") and runner.attempt("devices"):
        for step in steps:
            runner.attempt(step)
    os._exit(0)  # Some frameworks crash or hang while they shut down, which says nothing about loading.


if __name__ == "__main__":
    main(sys.argv[1:])
