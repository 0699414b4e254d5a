"""What `--build` adds to a report: the tools that a build will use, the GPUs to build for, and the proof."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING, Any

from ..activation.reading.versions import dotted
from ..checks.toolchain.run import Judgement
from ..findings import error_ids
from ..rules.toolchain import cmake_architecture_list, torch_architecture_list
from ..table.versions import Pair

if TYPE_CHECKING:
    from ..load.build_proof import Proof

Json = dict[str, Any]
_BUILDERS = {"torch": "PyTorch's extension builder", "nvcc": "nvcc"}


def build_as_json(judgement: Judgement, proof: Proof | None) -> Json:
    """The JSON key "build". A fact that is unknown, and a proof that was not tried, are null."""
    subject = judgement.subject
    toolkit = subject.now
    compiler = subject.compilers[0]
    return {
        "ready": not error_ids(judgement.findings) and not (proof and proof.failure),
        "cuda_home": toolkit.root if toolkit.has_nvcc else None,
        "nvcc": dotted(toolkit.version) or None,
        "compiler": {
            "path": compiler.command.path,
            "family": compiler.identity.family or None,
            "version": dotted(compiler.identity.version) or None,
        },
        "architectures": _architectures(judgement.targets),
        "architectures_of_framework": _architectures(judgement.fallback_targets),
        "proof": proof and {"passed": not proof.failure, "builder": proof.builder, "capability": proof.architecture},
    }


def _architectures(targets: tuple[Pair, ...]) -> Json | None:
    if not targets:
        return None
    return {
        "TORCH_CUDA_ARCH_LIST": torch_architecture_list(targets),
        "CMAKE_CUDA_ARCHITECTURES": cmake_architecture_list(targets),
    }


def build_lines(judgement: Judgement, proof: Proof | None) -> list[str]:
    """The section "For building", without its heading."""
    build = build_as_json(judgement, proof)
    lines = []
    if build["ready"]:
        compiler = judgement.subject.compilers[0]
        lines.append(f"nvcc {build['nvcc'] or 'of an unknown version'}: {judgement.subject.now.nvcc}")
        lines.append(f"{compiler.title}: {compiler.command.label}")
    lines += _architecture_lines(build, judgement)
    if proof and not proof.failure:
        capability = f" for capability {proof.architecture}" if proof.architecture else ""
        lines.append(
            f"Proved: {_BUILDERS[proof.builder]} compiled a small kernel{capability}, linked it and loaded it. "
            "The kernel was not launched."
        )
    return lines


def _architecture_lines(build: Json, judgement: Judgement) -> list[str]:
    """The settings that name the GPUs to compile for, and what to do where no GPU is known."""
    subject = judgement.subject
    if build["architectures"]:
        names = " and ".join(name for name, _ in subject.machine.gpus)
        return [f"To build for {names}:", *_settings(build["architectures"], judgement)]
    if subject.machine.gpus:  # No toolchain can fit, and a finding says why.
        return []
    lines = [
        "No GPU was found or given, so the architectures to build for are unknown. A build that is left to guess "
        "fails, or is wrong for the GPU nodes. Name their GPUs with --gpu, or describe a node with --host."
    ]
    if build["architectures_of_framework"]:
        lines.append(f"Or build, more slowly, for every GPU that {subject.demands.owner} has code for:")
        lines += _settings(build["architectures_of_framework"], judgement)
    return lines


def _settings(architectures: Json, judgement: Judgement) -> list[str]:
    torch_list, cmake_list = map(shlex.quote, architectures.values())
    # Many a setup.py builds for the CPU if it sees no GPU, unless this variable is set.
    force = "" if judgement.subject.gpus_are_here else " FORCE_CUDA=1"
    return [f"  export TORCH_CUDA_ARCH_LIST={torch_list}{force}", f"  cmake -DCMAKE_CUDA_ARCHITECTURES={cmake_list}"]
