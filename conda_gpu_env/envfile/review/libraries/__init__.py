"""Whether a file gives a build the CUDA libraries, the cuDNN and the ptxas that it needs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....activation.nvidia.supply import wheel_name
from ....activation.reading.versions import Version, dotted, numbers
from ....findings import Finding, Severity
from ....rules.candidates import USES_XLA, first_compiler, serving_cudas
from ....rules.constraint import Constraint, satisfiable
from ....rules.cudnn import judge_cudnn, wanted_cudnn
from ....rules.machine import Machine
from ....rules.ptxas import needs_ptxas, ptxas_missing, ptxas_too_old
from ....rules.requirement import Requirement
from ....rules.spelling import (
    CONDA_LIBRARIES,
    FIRST_SPLIT_CUDA,
    conda_cudnn,
    conda_series,
    cudnn_releases,
    ptxas_wheel,
    toolkit_for,
    toolkit_name,
)
from ....rules.stack import cudnn_floor_on_several_gpus, cudnn_for_gpus, cudnn_for_several_gpus, cudnn_range
from ....table import Table
from ....table.versions import Pair
from ..listing import Edit, FileFinding, Listing, allowed_by, file_finding, in_file, set_exactly, set_version
from ..settled import Settled
from ..toolkit import TOOLKITS, toolkit_allows

_CONDA_COMPILERS = ("cuda-nvcc", "cuda-nvcc-tools", "cuda-nvcc-impl", "cuda-compiler", "cuda-toolkit", "cuda")
_CONDA_SOURCES = (*(name for name in TOOLKITS if name != "cuda-version"), "libcublas")


def _newest_release(table: Table, allowed: Constraint) -> Version:
    """The release of a part of CUDA that an installer would take: the one that is pinned, else the newest series."""
    if allowed.pinned and len(numbers(allowed.pinned)) > 1:
        return numbers(allowed.pinned)
    return max((cuda for cuda in table.cuda_releases if allowed.touches(dotted(cuda))), default=())


class LibraryReview:
    def __init__(
        self, table: Table, listing: Listing, own: Settled, everyone: Sequence[Settled], machine: Machine
    ) -> None:
        self.table, self.listing, self.own, self.machine = table, listing, own, machine
        self.build, self.title, self.lines = own.chosen.build, own.chosen.title, own.use.lines
        self.major = self.build.cuda[0]
        self.cudas = serving_cudas(table, self.build) or [self.build.cuda]
        kin = [each for each in everyone if each.chosen.build.cuda[0] == self.major]
        self.suppliers = sorted((each for each in kin if each.brings_wheels), key=lambda each: each is not own)
        self.conda_builds = [each for each in kin if each.use.origin == "conda"]
        self.inside_torch = [each.chosen.build.cudnn[:1] for each in kin if each.use.framework == "torch"]
        # A requirements file can't name a toolkit, and one may well come from conda or the system.
        self.lack: Severity = "error" if listing.has_conda else "warning"

    def faults(self) -> Iterator[FileFinding]:
        if self.build.libraries == "bundled" or self.own.use.pytorch_channel:
            return
        if self.own.use.installer == "pip" and not self.own.brings_wheels:
            lacking = self._libraries()
            if lacking:
                yield lacking
            if lacking and self.build.libraries != "none" and any(edit.old in self.lines for edit in lacking.edits):
                return  # the extra brings the rest too
        yield from filter(None, (self._cudnn() if self.build.cudnn else None, self._ptxas(), self._ptxas_age()))

    def _needed(self) -> str:
        later = f" or a later {self.major}" * (len(self.cudas) > 1)
        return f"{self.title} needs CUDA {dotted(self.cudas[0])}{later}"

    def _toolkit(self) -> Pair:
        allowed = [cuda for cuda in self.cudas if toolkit_allows(self.listing, cuda)]
        return toolkit_for(self.table, allowed or self.cudas, self.machine)

    def _libraries(self) -> FileFinding | None:
        wheels = self.listing.installed("pip", wheel_name("cublas", self.major), "cuda-toolkit")
        if wheels or (self.suppliers and self.major >= FIRST_SPLIT_CUDA):
            return None
        toolkits = self.listing.named("conda", *TOOLKITS)
        fitting = any(toolkit_allows(self.listing, cuda) for cuda in self.cudas)
        if fitting and (self.conda_builds or self.listing.named("conda", *_CONDA_SOURCES)):
            if self.major < FIRST_SPLIT_CUDA or not self.listing.named("conda", "cudatoolkit"):
                return self._toolkit_left_open(toolkits)
            fitting = False  # cudatoolkit ends at 11.8
        consequence = "It will not find its libraries" + (", unless the system has that CUDA." if fitting else ".")
        summary = f"{self._needed()}, and the file gives " + ("none." if fitting else "another.")
        remedy = f"Install {toolkit_name(self._toolkit())}={dotted(self._toolkit())} with conda."
        edits = self._library_edits(toolkits)
        return file_finding("library-missing", summary, [*self.lines, *toolkits], consequence, edits, remedy, self.lack)

    def _toolkit_left_open(self, toolkits: list[Requirement]) -> FileFinding | None:
        """The solver takes the newest that the lines allow."""
        last = (FIRST_SPLIT_CUDA, 0) if self.listing.named("conda", "cudatoolkit") else (99, 0)
        allowed = [cuda for cuda in self.table.cuda_releases if cuda < last and toolkit_allows(self.listing, cuda)]
        if self.conda_builds or not allowed or allowed[-1] in self.cudas:
            return None
        summary = f"{self._needed()}, and conda is free to install {dotted(allowed[-1])}."
        pin = dotted(self._toolkit())
        edits = [set_exactly(line, pin) for line in toolkits] or [Edit("conda", f"cuda-version={pin}")]
        return file_finding(
            "library-missing", summary, [*self.lines, *toolkits], "It will not find its libraries.", edits
        )

    def _library_edits(self, toolkits: list[Requirement]) -> list[Edit]:
        cuda = self._toolkit()
        front = next((line for line in self.lines if line.name == self.build.package.partition("[")[0]), None)
        if self.own.chosen.extras and front:
            return [set_version(front, str(front.version), self.build.package)]
        edits = [set_exactly(line, dotted(cuda)) for line in toolkits if not line.version.touches(dotted(cuda))]
        if not self.listing.has_conda:
            return []
        if self.major < FIRST_SPLIT_CUDA:
            named = self.listing.named("conda", "cudatoolkit")
            return edits + [Edit("conda", f"cudatoolkit={dotted(cuda)}")] * (not named)
        pin = f"cuda-version={dotted(cuda)}"
        retired = self.listing.named("conda", "cudatoolkit")
        edits = [edit for edit in edits if edit.old not in retired] + [Edit("conda", pin, line) for line in retired]
        missing = [name for name in CONDA_LIBRARIES if not self.listing.named("conda", name)]
        return edits + [Edit("conda", text) for text in [pin] * (not toolkits) + missing]

    def _cudnn(self) -> FileFinding | None:
        wheel = wheel_name("cudnn", self.major)
        pip_lines, conda_lines = self.listing.named("pip", wheel), self.listing.named("conda", "cudnn", "libcudnn")
        lenders = [each for each in self.suppliers if each.chosen.build.cudnn]
        if self.major < FIRST_SPLIT_CUDA and conda_lines and not self.own.brings_wheels:
            lenders = []
        if self.own.use.installer == "conda":
            return self._conda_cudnn(conda_lines)
        pinning = next((each for each in lenders if each.chosen.build.libraries == "pinned"), None)
        if pinning:
            return self._pinned_cudnn(pinning, pip_lines)
        if lenders:
            metadata = cudnn_range(lenders[0].chosen.build)
            uncapped = wheel in lenders[0].chosen.build.caps
            return self._judge_cudnn(pip_lines, Constraint.from_pip(">=8") if uncapped else metadata, "pip")
        if any(line.installs for line in pip_lines):
            return self._judge_cudnn(pip_lines, Constraint(), "pip")
        implied = next((cudnn_range(each.chosen.build) for each in self.conda_builds if each.chosen.build.cudnn), None)
        if conda_lines or implied:
            return self._judge_cudnn(conda_lines, implied or Constraint(), "conda")
        summary = f"{self._needed_cudnn()}, and the file gives none."
        consequence = "It will ignore the GPU or fail at its first convolution, unless the system has that cuDNN."
        edits = self._cudnn_edits([], "conda" if self.listing.has_conda else "pip")
        if self.build.framework == "onnxruntime" and self.build.cudnn[:1] in self.inside_torch:
            consequence = "It will find PyTorch's own only if torch is imported first."
            return file_finding(
                "cudnn-missing", summary, self.lines, consequence, edits, "Install that cuDNN.", "warning"
            )
        return file_finding("cudnn-missing", summary, self.lines, consequence, edits, "Install that cuDNN.", self.lack)

    def _conda_cudnn(self, lines: list[Requirement]) -> FileFinding | None:
        """A row has the floor of a release's last rebuild. Earlier ones take an earlier cuDNN of the same major."""
        pinned, cap = allowed_by(lines).pinned, cudnn_for_gpus(self.table, self.machine)
        cap = cap.both(self._for_several_gpus())
        if pinned and len(numbers(pinned)) > 1 and numbers(pinned)[0] == self.build.cudnn[0] and cap.allows(pinned):
            return None
        return self._judge_cudnn(lines, cudnn_range(self.build), "conda")

    def _needed_cudnn(self) -> str:
        return f"{self.title} needs {wanted_cudnn(self.build.cudnn)}"

    def _serving_cudnn(self) -> Constraint:
        """The minor decides, as it does for XLA and PyTorch."""
        by_minor = self.build._replace(cudnn=self.build.cudnn[:2])
        return cudnn_range(by_minor).both(cudnn_for_gpus(self.table, self.machine)).both(self._for_several_gpus())

    def _for_several_gpus(self) -> Constraint:
        return cudnn_for_several_gpus(self.table, self.own.chosen, self.machine, self._cublas())

    def _cublas(self) -> Constraint:
        """The cuBLAS that the build could load: a wheel if there is one, else a toolkit's, which has its version."""
        wheels = self.listing.named("pip", wheel_name("cublas", self.major))
        from_conda = [] if self.suppliers else self.listing.named("conda", "libcublas", *TOOLKITS)
        return allowed_by(wheels or from_conda)

    def _pinned_cudnn(self, pinning: Settled, lines: list[Requirement]) -> FileFinding | None:
        version = dotted(pinning.chosen.build.cudnn)
        if pinning is not self.own or all(line.version.touches(version) for line in lines):
            return None  # one framework's pin against another's need is judged with the pair
        summary = f"{self.title} pins cuDNN {version}, and the file asks for another."
        edits = [set_version(line, f"=={version}.*" if version.count(".") < 3 else f"=={version}") for line in lines]
        return file_finding("cudnn-version-mismatch", summary, [*self.lines, *lines], "pip will refuse the two.", edits)

    def _judge_cudnn(self, lines: list[Requirement], metadata: Constraint, installer: str) -> FileFinding | None:
        """The finding for the cuDNN that the installer would take: the newest that the lines and `metadata` allow."""
        allowed = allowed_by(lines).both(metadata)
        # Where the table has no such release, the lines' own bounds stand in for it.
        releases = cudnn_releases(self.table, installer, self.major, allowed)
        releases = releases or [version for version in allowed.boundary_versions() if version != "0"]
        # Lines that the metadata rules out are judged by the release that they name.
        taken = releases[-1] if releases else allowed_by(lines).pinned
        finding = None
        if taken:
            floor = cudnn_floor_on_several_gpus(self.table, self.own.chosen, self.machine, self._cublas())
            finding = judge_cudnn(self.table, self.own.chosen.as_gpu_build(), numbers(taken), self.machine, floor)
        if not finding and not releases:
            summary = f"{self._needed_cudnn()}, and the lines rule out each release that its metadata allows."
            finding = Finding("cudnn-version-mismatch", "error", summary, consequence="The installer will refuse them.")
        if not finding:
            return None
        return in_file(finding, [*self.lines, *lines], self._cudnn_edits(lines, installer))

    def _cudnn_edits(self, lines: list[Requirement], installer: str) -> list[Edit]:
        serving = self._serving_cudnn().both(cudnn_range(self.build))
        if installer == "pip":
            listed = cudnn_releases(self.table, "pip", self.major, serving)
            if not listed:
                return []
            added = Edit("pip", f"{wheel_name('cudnn', self.major)}=={listed[-1]}")
            return [set_exactly(line, listed[-1]) for line in lines] or [added]
        version = conda_cudnn(self.table, [self.build], self._toolkit(), serving)
        spec = conda_series(version, serving) if version else str(serving)
        return [set_version(line, spec) for line in lines] or [Edit("conda", f"cudnn{spec}")] * satisfiable(serving)

    def _ptxas(self) -> FileFinding | None:
        if not needs_ptxas(self.build.framework, self.build.cuda):
            return None
        wheels = self.listing.installed("pip", *(wheel_name("ptxas", major) for major in (11, 12, 13)))
        brought = any(each.use.framework in USES_XLA for each in self.suppliers)
        brought |= self.major >= FIRST_SPLIT_CUDA and any(each.use.framework in USES_XLA for each in self.conda_builds)
        brought |= any("nvcc" in line.extras for line in self.listing.installed("pip", "cuda-toolkit"))
        if wheels or brought or self.listing.named("conda", *_CONDA_COMPILERS, "cudatoolkit-dev"):
            return None
        finding = ptxas_missing(self.own.chosen.as_gpu_build(), why="the file gives none")
        if finding.severity == "error":
            finding = finding._replace(severity=self.lack)
        return in_file(finding, self.lines, [Edit("pip", ptxas_wheel(self.major))])

    def _ptxas_age(self) -> FileFinding | None:
        """XLA compiles with the ptxas that the file pins, and fails on a GPU that came after it."""
        first = first_compiler(self.table, self.own.as_compiled.build, self.machine)
        if first is None or self.build.framework not in USES_XLA:
            return None
        lines = self.listing.named("pip", wheel_name("ptxas", self.major))
        if not lines and not any(each.use.framework in USES_XLA for each in self.suppliers):
            lines = self._conda_ptxas_lines()
        knowing = Constraint.from_pip(f">={dotted(first)},<{self.major + 1}")
        too_old = [line for line in lines if not satisfiable(line.version.both(knowing))]
        if not too_old:
            return None
        ptxas = _newest_release(self.table, too_old[0].version)
        finding = ptxas_too_old(self.table, self.own.chosen.as_gpu_build(), ptxas, self.machine)
        if not finding:
            return None
        return in_file(finding, [*self.lines, *too_old], [set_version(line, str(knowing)) for line in too_old])

    def _conda_ptxas_lines(self) -> list[Requirement]:
        """The lines that decide the version of conda's ptxas, if it installs one."""
        compilers = self.listing.named("conda", *_CONDA_COMPILERS)
        brought = any(each.use.framework in USES_XLA for each in self.conda_builds)
        if self.major < FIRST_SPLIT_CUDA or not (compilers or brought):
            return []
        return compilers + self.listing.named("conda", "cuda-version")
