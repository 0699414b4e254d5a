"""From an environment and a host to findings."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from .checks.run import run_checks
from .findings import Finding
from .host.model import Host
from .observe.snapshot import Snapshot, observe
from .table import load_table
from .target import Target


class Diagnosis(NamedTuple):
    snapshot: Snapshot
    findings: list[Finding]

    @property
    def frameworks(self) -> list[str]:
        """The packages that are the user's frameworks, under pip's names and conda's."""
        conda_names = {"torch": ("pytorch",), "tensorflow": ("tensorflow-base",), "cupy": ("cupy", "cupy-core")}
        builds = self.snapshot.survey.all_builds
        names = (name for build in builds for name in (*build.packages, *conda_names.get(build.key, ())))
        return [name for name in dict.fromkeys(names) if not name.startswith("jax-cuda")]


def diagnose_snapshot(snapshot: Snapshot, host: Host, require_gpu: bool = False) -> Diagnosis:
    return Diagnosis(snapshot, run_checks(snapshot, host, load_table(), require_gpu))


def diagnose(target: Target, host: Host, environ: Mapping[str, str], require_gpu: bool = False) -> Diagnosis:
    return diagnose_snapshot(observe(target, environ), host, require_gpu)


def rediagnoser(target: Target, host: Host, environ: Mapping[str, str], require_gpu: bool) -> Callable[[], Diagnosis]:
    """For checking again after a repair: the caller's shell still holds what a line that is now disabled put there."""
    variables = environ

    def again() -> Diagnosis:
        nonlocal variables
        diagnosis = diagnose(target, host, variables, require_gpu)
        variables = diagnosis.snapshot.user.shell
        return diagnosis

    return again
