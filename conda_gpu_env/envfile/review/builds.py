"""From a framework's lines to the one build that would be installed, or to the reason that there is none."""

from __future__ import annotations

import re

from ...rules.candidates import Candidate, driver_obstacle, on_python, serving_cudas
from ...rules.machine import Machine
from ...rules.spelling import index_option
from ...table import Table
from ...table.versions import pair
from .companions import suits_companions, unsuited_companion
from .listing import Edit, FileFinding, Listing, file_finding, in_file, is_held
from .misfits import misfit, with_way_out
from .moves import move_to_nearest
from .names import misnamed
from .neighbours import known_neighbours
from .offers import is_from_conda_forge, offered
from .parts import parts_disagree
from .pythons import wrong_python
from .quirks import jax, pytorch, tensorflow, torch_channel
from .recognition import uses_in
from .toolkit import TOOLKITS, toolkit_allows, toolkit_lines
from .unlisted import cuda_before_gpu
from .uses import Use

_INDEX_AFTER_PACKAGE = re.compile(r"\s+(?:-f|-i|--find-links|--index-url|--extra-index-url)[\s=]+\S+")


class Resolver:
    """Predicts from the table which build an installer would take for one framework of a file."""

    def __init__(self, table: Table, listing: Listing, use: Use, machine: Machine) -> None:
        self.table = table
        self.listing = listing
        self.use = use
        self.machine = machine

    def resolve(self) -> list[Candidate] | FileFinding:
        """The builds that the installer could settle on, its first choice first, or the finding that rules them out."""
        if found := self._fault_in_lines():
            return found
        options = offered(self.table, self.listing, self.use, self.machine)
        if not options:
            return self._nothing_offered()
        if self.listing.is_exact:
            return self._fault_in_build(options[0]) or options[:1]
        for narrow in (self._by_python, self._by_companions, self._by_solver):
            narrowed = narrow(options)
            if isinstance(narrowed, FileFinding):
                return narrowed
            if not narrowed:
                return self._nothing_offered()
            options = narrowed
        return self._decided_by_neighbour(options) or self._fault_in_build(options[0]) or options

    def _fault_in_lines(self) -> FileFinding | None:
        """The first finding that the lines show before any build is looked up."""
        return (
            misnamed(self.listing, self.use)
            or parts_disagree(self.table, self.use)
            or tensorflow.retired_name(self.table, self.use, self._move_near)
            or torch_channel.passed_over(self.listing, self.use)
            or pytorch.outgrown_toolkit(self.table, self.listing, self.use, self.machine)
        )

    def _fault_in_build(self, chosen: Candidate) -> FileFinding | None:
        """The first finding against the build that the installer would take."""
        return (
            self._cpu_build(chosen)
            or misfit(self.table, self.listing, self.use, chosen, self.machine)
            or self._index_missing(chosen)
        )

    def _decided_by_neighbour(self, options: list[Candidate]) -> FileFinding | None:
        """The note for lines that leave the release open, beside a pinned package that is built for one release."""
        if len({pair(option.version) for option in options}) == 1:
            return None
        deciding = [
            line
            for line, row in known_neighbours(self.table, self.listing)
            if row.built_for == self.use.framework and not row.from_source and is_held(line)
        ]
        if not deciding:
            return None
        return file_finding(
            "not-verified",
            f"{deciding[0].name} decides which {self.use.record.title} is installed, so that was not checked.",
            [*self.use.lines, *deciding],
            remedy="Add --solve, and the real solver will say which.",
            severity="note",
        )

    def _move_near(self, version: str) -> list[Edit]:
        return move_to_nearest(self.table, self.listing, self.use, version, self.machine)

    def _by_python(self, options: list[Candidate]) -> list[Candidate] | FileFinding:
        """The options that the file's Python can install, and those whose Pythons are not known."""
        kept = []
        for option in options:
            narrowed = on_python(option, self.listing.python)
            if narrowed.pythons or not option.pythons:
                kept.append(narrowed)
        if kept or self.use.installer == "conda":
            return kept
        return wrong_python(self.table, self.listing, self.use, options[0], self.machine)

    def _by_companions(self, options: list[Candidate]) -> list[Candidate] | FileFinding:
        """The options that the lines for the framework's companions allow."""
        kept = [option for option in options if suits_companions(self.table, self.listing, self.use, option)]
        if kept or self.use.origin == "conda":
            return kept
        return unsuited_companion(self.table, self.listing, self.use, options[0]) or options

    def _by_solver(self, options: list[Candidate]) -> list[Candidate]:
        """The options that conda's solver would take. It knows the file's toolkit and the driver, but not the GPU."""
        if self.use.origin != "conda":
            return options
        solvable = [option for option in options if self._suits_toolkit(option)]
        runnable = [option for option in solvable if not driver_obstacle(self.table, option, self.machine)]
        if runnable:
            return runnable
        names_a_cuda = self.use.cuda or toolkit_lines(self.listing)
        return solvable if names_a_cuda else []

    def _suits_toolkit(self, option: Candidate) -> bool:
        return any(toolkit_allows(self.listing, cuda) for cuda in serving_cudas(self.table, option.build))

    def _nothing_offered(self) -> FileFinding:
        """The finding for lines that lead to no GPU build in the table."""
        use = self.use
        lowest = next((version for version in use.releases.boundary_versions() if version != "0"), "0")
        if self._is_offered_only_on_linux_64():
            return file_finding(
                "cpu-build",
                f"These lines give no GPU build of {use.record.title} on {self.machine.platform}.",
                use.lines,
                consequence=f"{use.record.title} will run on the CPU.",
                edits=self._move_near(lowest),
                remedy="Create the environment in WSL2, where the builds for Linux run."
                if self.machine.windows
                else "",
            )
        if too_new := cuda_before_gpu(self.table, self.listing, use, self.machine):
            if use.origin == "conda" and not is_from_conda_forge(self.listing, use):
                return in_file(too_new._replace(remedy="The pins command shows what would fit."), use.lines)
            return with_way_out(self.table, self.listing, use, too_new, lowest, self.machine)
        has_release = any(build.covers(use.releases.pinned or lowest) for build in self.table.builds(use.framework))
        lacking = "variant" if has_release and use.origin == "pypi" else "build"
        return file_finding(
            "not-verified",
            f"The table does not list this {lacking} of {use.record.title}, so it was not checked.",
            use.lines,
            remedy="Create the environment, and then run the check command on it.",
            severity="note",
        )

    def _is_offered_only_on_linux_64(self) -> bool:
        if self.machine.platform == "linux-64" or self.use.installer == "conda":
            return False
        return bool(offered(self.table, self.listing, self.use, self.machine._replace(platform="linux-64")))

    def _cpu_build(self, chosen: Candidate) -> FileFinding | None:
        """The finding for pip's lines that lack the name or the extra which selects the release's GPU build."""
        if self.use.installer == "conda":
            return None
        summary = tensorflow.why_cpu_only(self.use, chosen) or jax.why_cpu_only(self.use)
        if not summary:
            return None
        # The CPU may well be meant, unless the file has CUDA and nothing else to use it.
        has_cuda = bool(self.listing.named(None, *TOOLKITS, "cudnn"))
        gpu_is_meant = has_cuda and len(list(uses_in(self.listing))) == 1
        return file_finding(
            "cpu-build",
            summary,
            self.use.lines,
            consequence=f"{self.use.record.title} will not use the GPU.",
            edits=self._move_near(chosen.version) if gpu_is_meant else (),
            remedy=f"For the GPU, ask for {chosen.build.package}.",
            severity="error" if gpu_is_meant else "warning",
        )

    def _index_missing(self, chosen: Candidate) -> FileFinding | None:
        """The finding for a build that is not on PyPI, where the file tells pip of no other place."""
        index_url = chosen.build.index_url or jax.page_for_extras(self.use, chosen)
        if self.use.installer == "conda" or not index_url or self.listing.is_exact:
            return None
        if self.listing.indexes or any(line.url for line in self.use.lines):
            return None
        edits = [Edit("pip", index_option(index_url))]
        misplaced = [line for line in self.listing.requirements if _INDEX_AFTER_PACKAGE.search(line.text)]
        if misplaced:
            return file_finding(
                "no-wheel",
                f"{chosen.label} is not on PyPI, and pip ignores an index option that follows a package on its line. "
                "The option needs a line of its own.",
                [*self.use.lines, *misplaced],
                consequence="pip will not find this build, and will stop with an error.",
                edits=[*(Edit("pip", _INDEX_AFTER_PACKAGE.sub("", line.text), line) for line in misplaced), *edits],
            )
        return file_finding(
            "cpu-build",
            f"{chosen.label} is not on PyPI, and the file names no index on a line of its own.",
            self.use.lines,
            consequence="pip will not find this build, unless pip's own settings name the index that has it.",
            edits=edits,
            severity="warning",
        )
