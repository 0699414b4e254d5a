"""Runs checks so that the crash of one costs the user none of the others."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from ..errors import GpuEnvError
from ..findings import Finding

_Argument = TypeVar("_Argument")


def run_guarded(checks: Iterable[Callable[[_Argument], Iterable[Finding]]], argument: _Argument) -> list[Finding]:
    """The findings of these checks. A check that crashes becomes a finding, so that the others still run."""
    findings: list[Finding] = []
    for check in checks:
        try:
            findings += check(argument)
        except GpuEnvError:
            raise
        except Exception as error:
            crash = Finding(
                id="check-skipped",
                severity="warning",
                summary=f"The check {check.__name__!r} could not run.",
                evidence=(repr(error),),
                remedy="Please report this as a bug in conda-gpu-env.",
            )
            findings.append(crash)
    return findings
