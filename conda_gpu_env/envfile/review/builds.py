"""From a framework's lines to the one build that would be installed, or to the reason that there is none."""

from __future__ import annotations

from collections.abc import Mapping

from ...activation.frameworks import FRAMEWORKS
from ...activation.reading.versions import cuda_from_tag, dotted
from ...findings import Finding
from ...rules.candidates import (
    Candidate,
    candidates,
    compiler_obstacle,
    driver_obstacle,
    on_python,
    python_span,
    serving_cudas,
)
from ...rules.constraint import Constraint, satisfiable
from ...rules.cudnn import dropped_gpu
from ...rules.dependencies import companion_for_other_cuda, companion_skew
from ...rules.host_fit import host_fit, repeats
from ...rules.machine import Machine
from ...rules.requirement import Requirement
from ...rules.spelling import index_option
from ...table import LISTED_FRAMEWORKS, Table
from .companions import companion_edits
from .known_faults import known_faults_of
from .listing import Edit, FileFinding, Listing, allowed_by, file_finding, in_file, set_exactly
from .moves import move_to_nearest
from .offers import offered
from .parts import parts_disagree
from .recognition import uses_in
from .settled import Settled
from .toolkit import TOOLKITS, toolkit_allows
from .uses import PYTORCH_CHANNEL, Use


class Resolver:
    def __init__(self, table: Table, listing: Listing, use: Use, machine: Machine) -> None:
        self.table, self.listing, self.use, self.machine = table, listing, use, machine
        self.title = LISTED_FRAMEWORKS[use.framework]
        self.companions = listing.named(use.installer, *FRAMEWORKS[use.framework].companions)

    def resolve(self) -> list[Candidate] | FileFinding:
        """The builds that the installer could settle on, its first choice first."""
        refused = parts_disagree(self.table, self.use) or self._retired_name() or self._outgrown_toolkit()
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
        return all(self._suits(line, candidate) for line in self.companions)

    def _suits(self, companion: Requirement, candidate: Candidate) -> bool:
        """Whether a companion's line allows the release and the variant that go with the candidate."""
        paired = self.table.whole.companions_of(self.use.framework, candidate.version)
        if not satisfiable(companion.version.both(Constraint.from_pip(paired.get(companion.name, "")))):
            return False
        return self.use.installer == "conda" or companion.build in ("", candidate.build.variant)

    def _by_companions(self, found: list[Candidate]) -> list[Candidate] | FileFinding:
        lines, kept = self.companions, list(filter(self._suits_companions, found))
        if kept or self.use.origin == "conda":
            return kept or self._unknown()
        paired = self.table.companions_of(self.use.framework, found[0].version)
        if not paired and self.table.whole.companions_of(self.use.framework, found[0].version):
            return found  # the pairing is not confirmed
        chosen = found[0]
        unsuited = next(line for line in lines if not self._suits(line, chosen))
        edits = companion_edits(self.table, self.listing, self.use, chosen)
        return in_file(self._companion_finding(unsuited, chosen, paired), [*self.use.lines, *lines], edits)

    def _companion_finding(self, line: Requirement, chosen: Candidate, paired: Mapping[str, str]) -> Finding:
        specifier = paired.get(line.name, "")
        if satisfiable(line.version.both(Constraint.from_pip(specifier))):
            its_cuda = dotted(cuda_from_tag(line.build)) or line.build
            return companion_for_other_cuda(chosen.title, dotted(chosen.build.cuda), line.name, its_cuda)
        version = line.version.pinned or str(line.version)
        return companion_skew(self.use.framework, chosen.title, line.name, version, specifier)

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

    def _host_findings(self, chosen: Candidate) -> list[Finding]:
        """The errors where the build can't use this host, or the warnings where it can't use some of its GPUs."""
        build = chosen.as_gpu_build()
        findings = host_fit(self.table, build, self.machine)
        dropped = dropped_gpu(self.table, build, build.cudnn, self.machine) if build.cudnn else None
        if dropped and not repeats(dropped, findings):
            findings.append(dropped)
        if obstacle := compiler_obstacle(self.table, Settled(self.use, [chosen]).as_compiled, self.machine):
            consequence = "Compiling for that GPU will fail, or fall back on the driver and fail there."
            findings.append(Finding(obstacle.finding, "error", f"{obstacle.why}.", consequence=consequence))
        return findings

    def _misfit(self, chosen: Candidate) -> FileFinding | None:
        """The first error that only another build can cure."""
        findings = self._host_findings(chosen)
        findings += [
            finding for fault, finding in known_faults_of(self.table, self.use, chosen) if not fault.hooks_cure
        ]
        error = next((finding for finding in findings if finding.severity == "error"), None)
        if not error:
            return None
        remedy = f"No {self.title} in the table fits this host and Python; the pins command shows what would."
        if self.use.pytorch_channel:
            remedy = "The pytorch channel ended at 2.5.1 with no build that fits; the pins command shows what would."
        return self._with_move(error._replace(remedy=remedy), chosen)

    def unserved_gpus(self, chosen: Candidate) -> list[FileFinding]:
        """The warning for each GPU that the build can't use although it can use others. The edits serve them all."""
        return [self._with_move(finding, chosen) for finding in self._host_findings(chosen)]

    def _with_move(self, finding: Finding, chosen: Candidate) -> FileFinding:
        """The finding, with the edits that move to the nearest build that fits."""
        if self.use.installer == "pip" and not chosen.build.index_url:
            finding = finding._replace(evidence=("this is the build on PyPI", *finding.evidence))
        return in_file(finding, self.use.lines, self._moved(chosen.version))

    def _index_missing(self, chosen: Candidate) -> FileFinding | None:
        direct = any(line.url for line in self.use.lines)
        if self.use.installer == "conda" or not chosen.build.index_url or self.listing.indexes or direct:
            return None
        summary = f"{chosen.label} is not on PyPI, and the file names no index on a line of its own."
        edits = [Edit("pip", index_option(chosen.build.index_url))]
        consequence = "pip will not find it, unless its own settings name that index."
        return file_finding("cpu-build", summary, self.use.lines, consequence, edits, severity="warning")
