"""What `check`, `fix` and `create` do besides their usual work when they are given --build."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from typing import NamedTuple

from ..activation.cache.inputs import Inputs
from ..activation.nvidia.system import System
from ..activation.reading.versions import dotted, numbers
from ..checks.toolchain.run import Judgement
from ..coverage import Coverage
from ..diagnosis import BuildDiagnosis, Diagnosis
from ..errors import GpuEnvError
from ..findings import Finding, error_ids
from ..load.build_proof import Proof, prove
from ..observe.coverage import QUESTION_OF_COMPILING
from ..report.building import build_as_json, build_lines
from ..report.redact import Redactor
from ..report.terminal import say, styled, warn
from ..rules.toolchain import FIRST_PACKAGED_NVCC
from .diagnosing import activated_variables


class BuildReport(NamedTuple):
    """A judged toolchain, with its proof if that was tried."""

    judgement: Judgement
    proof: Proof | None = None

    @property
    def findings(self) -> list[Finding]:
        """What the proof adds to the diagnosis."""
        return [self.proof.failure] if self.proof and self.proof.failure else []

    def as_json(self) -> dict[str, object]:
        """The JSON key "build"."""
        return {"build": build_as_json(self.judgement, self.proof)}

    def show(self, redactor: Redactor | None = None) -> None:
        """Print the section "For building"."""
        if lines := build_lines(self.judgement, self.proof):
            text = "\n".join(f"  {line}" for line in lines)
            print(styled("For building", "bold"))
            say((redactor.text(text) if redactor else text) + "\n")

    def widening(self, coverage: Coverage) -> Coverage:
        """The coverage, with the toolchain among what was judged, and with what is still open about it."""
        subject = self.judgement.subject
        questions = [question for question in coverage.open_questions if question != QUESTION_OF_COMPILING]
        for compiler in subject.compilers:
            if compiler.command.path and not compiler.identity.version and not compiler.identity.failure:
                questions.append(f"whether nvcc accepts {compiler.command.label}, which is neither gcc nor clang")
        if not self.proof and not error_ids(self.judgement.findings):
            command = subject.snapshot.target.command("check --build --load")
            questions.append(f"whether a real build passes, because nothing was compiled ({command} tries one)")
        judged = {**coverage.judged, "nvcc": "the toolchain"}
        return coverage._replace(judged=judged, open_questions=tuple(dict.fromkeys(questions)))


def report_on(
    diagnosis: Diagnosis | BuildDiagnosis, options: argparse.Namespace, *, with_proof: bool
) -> BuildReport | None:
    """The report on the toolchain, if that was judged. The proof is tried only if nothing is known to prevent it."""
    if not isinstance(diagnosis, BuildDiagnosis):
        return None
    if not with_proof or diagnosis.obstacles:
        return BuildReport(diagnosis.toolchain)
    if not options.quiet:
        warn("> Compiling a small kernel, which can take a minute")
    return BuildReport(diagnosis.toolchain, prove(diagnosis.toolchain, activated_variables(diagnosis.snapshot)))


def require_toolchain_for(cuda: str, prefix: str, environ: Mapping[str, str]) -> None:
    """Raise GpuEnvError if an environment for this CUDA, which is yet to be made, could get no nvcc."""
    version = numbers(cuda)
    if version >= FIRST_PACKAGED_NVCC[:1]:
        return
    if not System(prefix, Inputs(prefix, environ)).fitting_toolkit(version, compiler=True):
        raise GpuEnvError(
            f"no toolchain can fit, because the versions that were chosen are for CUDA {cuda} and need nvcc "
            f"{version[0]}, but neither conda-forge nor PyPI has an nvcc before {dotted(FIRST_PACKAGED_NVCC)}, and "
            "this machine has no toolkit that fits. Nothing was created. Ask for later releases, or load such a toolkit"
        )
