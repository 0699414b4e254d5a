"""From a framework's lines to the one build that would be installed, or to the reason that there is none."""

from __future__ import annotations

from ...activation.frameworks import FRAMEWORKS
from ...activation.reading.versions import dotted, numbers
from ...rules.candidates import (
    Candidate,
    candidates,
    driver_obstacle,
    fault_obstacle,
    host_obstacle,
    on_python,
    python_span,
    serving_cudas,
)
from ...rules.constraint import Constraint, satisfiable
from ...rules.machine import Machine
from ...rules.spelling import index_option
from ...table import LISTED_FRAMEWORKS, Table
from .listing import Edit, FileFinding, Listing, allowed_by, file_finding, set_exactly
from .moves import companion_edits, move_to_nearest
from .uses import PYTORCH_CHANNEL, TOOLKITS, Use, offered, toolkit_allows, uses_in

_CONSEQUENCES = {
    "gpu-too-new": 'The first kernel will fail, with "no kernel image is available" or "CUDA_ERROR_INVALID_PTX".',
    "gpu-too-old": "The framework will ignore the GPU, or fail at its first kernel.",
    "driver-too-old": "CUDA will not start, and the framework will fail or fall back to the CPU.",
    "ptx-newer-than-driver": 'The first kernel will fail: "PTX was compiled with an unsupported toolchain".',
}


def _jax_taking(jaxlib: str) -> Constraint:
    """jax never takes a newer jaxlib. It took older ones freely until 0.4.30, and since then at most the one before."""
    version = numbers(jaxlib)
    if len(version) < 3 or version < (0, 4, 30):
        return Constraint.from_pip(f">={jaxlib},<0.{max((*version, 0, 0)[1], 4) + 1}")
    return Constraint.from_pip(f">={jaxlib},<{dotted((*version[:2], version[2] + 2))}")


class Resolver:
    def __init__(self, table: Table, listing: Listing, use: Use, machine: Machine) -> None:
        self.table, self.listing, self.use, self.machine = table, listing, use, machine
        self.title = LISTED_FRAMEWORKS[use.framework]
        self.companions = listing.named(use.installer, *FRAMEWORKS[use.framework].companions)

    def resolve(self) -> list[Candidate] | FileFinding:
        """The builds that the installer could settle on, its first choice first."""
        refused = self._parts_disagree() or self._retired_name() or self._outgrown_toolkit()
        if refused:
            return refused
        found = offered(self.table, self.listing, self.use, self.machine)
        if not found:
            return self._unknown()
        for narrow in (self._by_python, self._by_companions, self._by_solver):
            narrowed = narrow(found)
            if isinstance(narrowed, FileFinding):
                return narrowed
            found = narrowed
        return self._cpu_build(found[0]) or self._misfit(found[0]) or self._index_missing(found[0]) or found

    def _moved(self, version: str) -> list[Edit]:
        return move_to_nearest(self.table, self.listing, self.use, version, self.machine)

    def _parts_disagree(self) -> FileFinding | None:
        lines, binaries = self.use.lines, self.use.binaries
        front = allowed_by(line for line in lines if line.name == "jax")
        compiled = allowed_by(binaries).pinned if self.use.framework == "jax" else None
        if satisfiable(allowed_by(binaries)) and (not compiled or satisfiable(front.both(_jax_taking(compiled)))):
            return None
        pinned = [line for line in sorted(lines, key=lambda line: line.name != "jaxlib") if line.version.pinned]
        if satisfiable(allowed_by(binaries)):
            pinned.sort(key=lambda line: line.name != "jax")
        version = pinned[0].version.pinned if pinned else None
        edits = [set_exactly(line, version) for line in lines if version and not line.version.touches(version)]
        rule = ": its plugin must match jaxlib, and jaxlib must go with jax" * (self.use.framework == "jax")
        summary = f"The lines for {self.title} ask for different versions{rule}."
        consequence = "The installer will refuse them, or the GPU will not be used."
        return file_finding("version-skew", summary, lines, consequence, edits, "Give them one version.")

    def _retired_name(self) -> FileFinding | None:
        retired = [line for line in self.use.lines if line.name == "tensorflow-gpu" and self.use.installer == "pip"]
        if not retired or not allowed_by(self.use.lines).allows("2.12.0"):
            return None
        summary = "tensorflow-gpu 2.12.0 is an empty package that fails on purpose; the GPU build is now tensorflow."
        newest = max(build.last for build in self.table.builds("tensorflow"))
        edits = self._moved(allowed_by(retired).pinned or dotted(newest))
        return file_finding("known-bad-release", summary, retired, "pip will stop with an error.", edits)

    def _outgrown_toolkit(self) -> FileFinding | None:
        """From 1.13 the pytorch channel's CUDA builds ask for pytorch-cuda, so cudatoolkit no longer selects one."""
        listing, use = self.listing, self.use
        toolkits = listing.named("conda", "cudatoolkit")
        if not use.pytorch_channel or not toolkits or listing.named("conda", "pytorch-cuda", "pytorch-mutex"):
            return None
        if any(line.build for line in use.lines) or any("nvidia" in channel for channel in listing.channels):
            return None
        allowed = allowed_by(use.binaries).both(PYTORCH_CHANNEL).both(Constraint.from_pip(">=1.13"))
        late = (on_python(each, listing.python) for each in candidates(self.table, "torch", "pypi", self.machine))
        if not any(each.pythons and allowed.allows(each.version) and self._suits_companions(each) for each in late):
            return None
        summary = "From PyTorch 1.13, cudatoolkit does not select a CUDA build of the pytorch channel."
        remedy = "Add the nvidia channel and ask for pytorch-cuda in place of cudatoolkit, or ask for pytorch<1.13."
        consequence = "conda is likely to install the CPU build."
        return file_finding(
            "cpu-build", summary, [*use.lines, *toolkits], consequence, remedy=remedy, severity="warning"
        )

    def _unknown(self) -> FileFinding:
        version = allowed_by(self.use.binaries)
        bound = next((each for each in version.boundary_versions() if each != "0"), "0")
        elsewhere = any(build.covers(version.pinned or bound) for build in self.table.builds(self.use.framework))
        linux = self.machine._replace(platform="linux-64")
        if self.machine != linux and self.use.installer == "pip" and offered(self.table, self.listing, self.use, linux):
            summary = f"These lines give no GPU build of {self.title} on {self.machine.platform}."
            remedy = "Use WSL2." if self.machine.windows else ""
            return file_finding(
                "cpu-build", summary, self.use.lines, "It will run on the CPU.", self._moved(bound), remedy
            )
        what = "this variant of" if elsewhere and self.use.origin == "pypi" else "this build of"
        summary = f"The table does not have {what} {self.title}, so it was not checked."
        remedy = "Check the environment once it is made."
        return file_finding("not-verified", summary, self.use.lines, remedy=remedy, severity="note")

    def _by_python(self, found: list[Candidate]) -> list[Candidate] | FileFinding:
        fitting = [on_python(each, self.listing.python) for each in found]
        kept = [each for each, listed in zip(fitting, found) if each.pythons or not listed.pythons]
        if kept or self.use.installer == "conda":
            return kept or self._unknown()
        lines = self.listing.named("conda", "python")
        summary = f"{found[0].title} is built for {python_span(found[0].pythons)} only."
        common = found[0].pythons
        for use in uses_in(self.listing):
            theirs = {
                python for each in offered(self.table, self.listing, use, self.machine) for python in each.pythons
            }
            common &= theirs or common
        edits = [set_exactly(line, dotted(max(common))) for line in lines if common]
        remedy = "No Python suits all of the file's frameworks; the pins command finds versions that share one."
        cited = [*self.use.lines, *lines]
        return file_finding("version-skew", summary, cited, "pip will find no such release.", edits, remedy)

    def _suits_companions(self, candidate: Candidate) -> bool:
        paired = self.table.whole.companions_of(self.use.framework, candidate.version)
        return all(
            satisfiable(line.version.both(Constraint.from_pip(paired.get(line.name, ""))))
            and (self.use.installer == "conda" or line.build in ("", candidate.build.variant))
            for line in self.companions
        )

    def _by_companions(self, found: list[Candidate]) -> list[Candidate] | FileFinding:
        lines, kept = self.companions, list(filter(self._suits_companions, found))
        if kept or self.use.origin == "conda":
            return kept or self._unknown()
        paired = self.table.companions_of(self.use.framework, found[0].version)
        if not paired and self.table.whole.companions_of(self.use.framework, found[0].version):
            return found  # the pairing is not confirmed
        wanted = " and ".join(dict.fromkeys(line.name + paired.get(line.name, "") for line in lines))
        summary = f"{found[0].label} goes with {wanted}, built for the same CUDA."
        edits = companion_edits(self.table, self.listing, self.use, found[0])
        consequence = "The installer will refuse them, or the import will fail on a missing operator."
        return file_finding("version-skew", summary, [*self.use.lines, *lines], consequence, edits)

    def _by_solver(self, found: list[Candidate]) -> list[Candidate] | FileFinding:
        """conda's solver knows the file's toolkit and the host's driver, but not its GPU."""
        if self.use.origin != "conda":
            return found
        solvable = [
            each
            for each in found
            if any(toolkit_allows(self.listing, cuda) for cuda in serving_cudas(self.table, each.build))
        ]
        runnable = [each for each in solvable if not driver_obstacle(self.table, each, self.machine)]
        asked = self.use.cuda or self.listing.named("conda", *TOOLKITS)
        return runnable or (solvable if asked else []) or self._unknown()

    def _cpu_build(self, chosen: Candidate) -> FileFinding | None:
        use, names = self.use, {line.name for line in self.use.lines}
        if use.installer == "conda":
            return None
        if chosen.build.package == "tensorflow-gpu" and "tensorflow-gpu" not in names and chosen.version != "1.15.0":
            summary = f"The tensorflow package of {chosen.title} is for the CPU; its GPU build is tensorflow-gpu."
        elif use.framework == "jax" and not use.cuda and "cuda" not in use.extras:
            summary = "Without a CUDA extra or plugin, JAX is for the CPU. If that is meant, write jax[cpu]."
        else:
            return None
        # The CPU may well be meant, unless the file has CUDA and nothing else to use it.
        meant = not self.listing.named(None, *TOOLKITS, "cudnn") or len(list(uses_in(self.listing))) > 1
        edits = () if meant else self._moved(chosen.version)
        remedy = f"For the GPU, ask for {chosen.build.package}."
        return file_finding("cpu-build", summary, use.lines, "", edits, remedy, "warning" if meant else "error")

    def _misfit(self, chosen: Candidate) -> FileFinding | None:
        obstacle = host_obstacle(self.table, chosen, self.machine)
        # With Python left open, a fault of one Python may never show.
        certain = chosen if len(chosen.pythons) == 1 else chosen._replace(pythons=frozenset())
        obstacle = obstacle or fault_obstacle(self.table, certain, self.use.extras)
        if obstacle is None:
            return None
        source = "PyPI's " * (self.use.installer == "pip" and not chosen.build.index_url)
        summary = source + obstacle.why
        remedy = f"No {self.title} in the table fits this host and Python; the pins command shows what would."
        if self.use.pytorch_channel:
            remedy = "The pytorch channel ended at 2.5.1 with no build that fits; the pins command shows what would."
        consequence = _CONSEQUENCES.get(obstacle.finding, "")
        edits = self._moved(chosen.version)
        return file_finding(
            obstacle.finding, f"{summary[0].upper()}{summary[1:]}.", self.use.lines, consequence, edits, remedy
        )

    def _index_missing(self, chosen: Candidate) -> FileFinding | None:
        direct = any(line.url for line in self.use.lines)
        if self.use.installer == "conda" or not chosen.build.index_url or self.listing.indexes or direct:
            return None
        summary = f"{chosen.label} is not on PyPI, and the file names no index on a line of its own."
        edits = [Edit("pip", index_option(chosen.build.index_url))]
        consequence = "pip will not find it, unless its own settings name that index."
        return file_finding("cpu-build", summary, self.use.lines, consequence, edits, severity="warning")
