"""The findings for a solved file. Each says which of the file's lines pulled its packages in."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ..coverage import Coverage
from ..cures import EditFile
from ..envfile.correction import listing_of, outcome_of, with_cures
from ..envfile.coverage import coverage_of_selection, unnamed_questions
from ..envfile.exact import exact_listing, line_for
from ..envfile.model import EnvFile
from ..envfile.review.judged import coverage_in
from ..envfile.review.listing import Edit, FileFinding, Listing, in_file, is_held, set_version
from ..envfile.review.other_pythons import faults_on_other_pythons
from ..envfile.review.recognition import every_use_in, is_for_another_device, uses_in
from ..envfile.review.run import review
from ..envfile.review.safety import ASK_THE_SOLVER, Move, move_in
from ..envfile.review.system_cuda import declaring_edit
from ..envfile.review.ties import tie_of
from ..envfile.selections import Outcome
from ..findings import Finding
from ..rules.candidates import python_span
from ..rules.constraint import Constraint, satisfiable
from ..rules.machine import Machine
from ..rules.neighbours import built_from_source
from ..rules.package_list import ListedPackage
from ..rules.requirement import Requirement, parse
from ..table import Table
from ..table.neighbours import row_for
from .solution import Refusal, Solution, SourceOnly

_MOST_LINES_CITED = 3
_NAME_AND_EXTRAS = re.compile(r"[\w.-]+(?:\[[^\]]*\])?")


class Solved:
    """A file with its solution, as the rules see it."""

    def __init__(self, table: Table, machine: Machine, contents: EnvFile, solution: Solution) -> None:
        self.table = table
        self.machine = machine
        self.contents = contents
        self.solution = solution
        self.listing = on_python(listing_of(contents), solution.python, machine)
        self.exact = self._exact_listing()
        # Their evidence and their edits are in terms of `exact`.
        self.found = [self._with_cause(found) for found in review(table, self.exact, machine)]

    def _exact_listing(self) -> Listing:
        exact = exact_listing(self.solution.as_list())
        asked = {use.framework: use for use in every_use_in(self.listing)}
        meant = {key for key, use in asked.items() if is_for_another_device(self.listing, use)}
        uses = list(uses_in(exact))
        for use in uses:
            # A package may use a framework for small things, as MediaPipe uses JAX, beside the one for the GPU.
            if use.framework not in asked and use.record.plugins and not use.cuda and len(uses) > 1:
                meant.add(use.framework)
        return exact._replace(
            meant_for_cpu=frozenset(meant),
            stated_python=exact.stated_python if self.solution.find("python") else self.listing.python,
            takes_indexes=self.listing.takes_indexes,
            stays_on_pypi=True,  # The binaries of a framework's neighbours are built for PyPI's variant.
        )

    def _with_cause(self, found: FileFinding) -> FileFinding:
        """The finding, or for a CPU build that pixi took because it knew of no driver, one that says so."""
        if found.finding.id != "cpu-build" or found.finding.severity != "error" or self.listing.sees_driver:
            return found
        major = (self.machine.driver_cuda or max(self.table.cuda_releases))[0]
        summary = f"{found.finding.summary} pixi takes that because the manifest declares no driver."
        finding = found.finding._replace(id="cuda-virtual-package-missing", summary=summary)
        return FileFinding(finding, (declaring_edit(major),))

    def outcome(self) -> Outcome:
        """The findings, in terms of the file."""
        findings = [self.in_terms_of_file(found) for found in self.found]
        findings += self._source_findings()
        reported = {finding.summary for finding in findings}
        whole = listing_of(self.contents)
        findings += faults_on_other_pythons(self.table, whole, self.machine, self.solution.python, reported)
        return Outcome(self.contents, findings, gpu_frameworks=[use.framework for use in uses_in(self.exact)])

    def coverage(self) -> Coverage:
        """What was judged. The packages that were set aside come first among the others, and then the file's own."""
        coverage = coverage_in(self.table, self.exact, self.machine, [found.finding for found in self.found])
        set_aside = [*(each.name for each in self.solution.source_only), *self.solution.unsolved]
        own = [line.name for line in self.listing.requirements if line.name in coverage.not_judged]
        names = [name for name in (*set_aside, *own, *coverage.not_judged) if name not in coverage.judged]
        questions = unnamed_questions(self.contents)
        if not self.solution.find("python") and not listing_of(self.contents).python.pinned:
            questions.append(f"other Pythons, because the file was solved for Python {self.solution.python}")
        return coverage._replace(not_judged={name: name for name in names}).leaving_open(*questions)

    def in_terms_of_file(self, found: FileFinding) -> Finding:
        """A finding on the solution, with the file's lines as its evidence, and with a remedy for the file."""
        packages = {line_for(package).text: package for package in self.solution.packages}
        evidence = []
        for item in found.finding.evidence:
            evidence += self._origins(packages[item]) if item in packages else [item]
        finding = found.finding._replace(evidence=tuple(evidence))
        if move := self.move_for(found):
            if tie := tie_of(self.table, self.with_solved_neighbours(), move.use, move.new):
                return finding._replace(remedy=tie)
            remedy = f"{move.new.label} would fit, and the packages around it may have to follow. {ASK_THE_SOLVER}"
            return finding._replace(remedy=remedy, cures=(EditFile(f"move to {move.new.label}"),))
        return with_cures(self.contents, in_file(finding, (), edits_in_file(self.listing, found.edits)))

    def move_for(self, found: FileFinding) -> Move | None:
        """The move to another build that cures a finding. Bringing a framework's parts into step is none."""
        if found.finding.id == "version-skew":
            return None
        return move_in(self.table, self.exact, found, self.machine)

    def with_solved_neighbours(self) -> Listing:
        """The file's lines, and one for each package that they pull in and that has ended."""
        named = {line.name for line in self.listing.requirements}
        ended = []
        for package in self.solution.packages:
            row = row_for(self.table, package.name, package.version)
            if row and row.ended_at and package.name not in named:
                ended.append(line_for(package))
        return self.listing._replace(requirements=(*self.listing.requirements, *ended))

    def _origins(self, package: ListedPackage) -> list[str]:
        """The lines of evidence that say how the package came into the solution."""
        own = [line for line in self.listing.named(package.installer, package.name) if line.installs]
        origins = [f"{line.cited()} gives {package.label}" for line in own[:_MOST_LINES_CITED]]
        if any(line.version.pinned for line in own):
            return origins
        chains = [(line, chain) for line, chain in self._chains_to(package) if not own or is_held(line)]
        for line, chain in sorted(chains, key=lambda each: not is_held(each[0]))[:_MOST_LINES_CITED]:
            through = f", through {' and '.join(chain)}" if chain else ""
            origins.append(f"{line.cited()} pulls in {package.label}{through}")
        return origins or [package.label]

    def _chains_to(self, package: ListedPackage) -> Iterator[tuple[Requirement, tuple[str, ...]]]:
        """Yields each line whose package leads to this one, the nearest first, with the packages between the two."""
        between: dict[str, tuple[str, ...]] = {package.name: ()}
        waiting = [package.name]
        while waiting:
            name = waiting.pop(0)
            for dependent in self.solution.dependents(name):
                if dependent.name in between:
                    continue
                between[dependent.name] = (dependent.name, *between[name])
                if lines := self.listing.installed(dependent.installer, dependent.name):
                    yield lines[0], between[name]
                else:
                    waiting.append(dependent.name)

    def _source_findings(self) -> Iterator[Finding]:
        """Yields a warning for each package that may be hard to build, and one note that names the others."""
        plain = []
        for source in self.solution.source_only:
            package = self.solution.find(source.name)
            evidence = self._origins(package) if package else []
            if warning := self.hard_to_build(source):
                yield warning._replace(evidence=tuple(evidence))
            elif source.are_needs_known:
                plain += evidence
            else:
                plain += [f"{each}, whose needs could not be read" for each in evidence]
        plain += [line.cited() for line in self.listing.installed("pip", *self.solution.unsolved)]
        if plain:
            summary = "These packages come only as source, so they were set aside, and none of their code was run."
            consequence = "Their builds may fail, or may ask for more than their archives list."
            yield Finding("no-wheel", "note", summary, evidence=tuple(plain), consequence=consequence)

    def hard_to_build(self, source: SourceOnly) -> Finding | None:
        """The warning for a source that compiles CUDA code, or whose makers compiled it only for other Pythons."""
        row = row_for(self.table, source.name, source.version)
        if row and row.from_source:
            return built_from_source(row)
        if not source.pythons_with_wheels:
            return None
        return Finding(
            "no-wheel",
            "warning",
            f"{source.name} {source.version} has wheels for {python_span(source.pythons_with_wheels)}, "
            f"and none for Python {self.solution.python}, so it was set aside.",
            consequence="The installer will try to compile it, which often fails.",
            remedy=f"Ask for one of those Pythons, or for another release of {source.name}.",
        )


def on_python(listing: Listing, python: str, machine: Machine) -> Listing:
    """The listing without the lines whose markers leave them out on this Python and machine."""
    exactly = listing._replace(stated_python=Constraint.from_pip(f"=={python}"))
    by_markers = exactly._replace(requirements=tuple(line for line in listing.requirements if line.marker))
    holding = set(by_markers.on(machine).requirements)
    return listing._replace(
        requirements=tuple(each for each in listing.requirements if not each.marker or each in holding)
    )


def edits_in_file(listing: Listing, edits: Sequence[Edit]) -> list[Edit]:
    """The edits of a file's lines that have the effect of these edits of its solution."""
    translated = []
    for edit in edits:
        new = parse(edit.installer, edit.text) if edit.text and not edit.is_option else None
        name = edit.old.name if edit.old else new.name if new else ""
        lines = listing.named(edit.installer, name)
        if lines:
            translated += [_edit_of(line, edit, new) for line in lines]
        elif not edit.only_frees and not _is_known_index(listing, edit):
            translated.append(Edit(edit.installer, edit.text))
    return translated


def _is_known_index(listing: Listing, edit: Edit) -> bool:
    """Whether the edit adds the index of a variant that the file reads already, on any mirror."""
    variant = edit.text.rpartition("/")[2]
    return edit.is_option and any(url.rstrip("/").endswith(f"/{variant}") for url, _ in listing.indexes)


def _edit_of(line: Requirement, edit: Edit, new: Requirement | None) -> Edit:
    """The edit that makes one line ask for what `new` asks. The line's own bounds stay if they can."""
    if new is None or new.name != line.name:
        return Edit(line.installer, edit.text, line)
    both = line.version.both(new.version)
    if not new.version.pinned and satisfiable(both) and len(both.alternatives) == 1:
        return set_version(line, str(both))
    version = _NAME_AND_EXTRAS.sub("", edit.text, count=1)
    return set_version(line, version, edit.text.removesuffix(version) if new.extras else "")


def refused(table: Table, machine: Machine, contents: EnvFile, refusal: Refusal) -> tuple[Outcome, Coverage]:
    """The solver's refusal as a finding, and after it what the file's own lines show."""
    listing = listing_of(contents).on(machine)
    lines = [line for line in listing.named(refusal.installer, *refusal.words) if line.installs or is_held(line)]
    for_python = f"For Python {refusal.python}, " if refusal.python else ""
    finding = Finding(
        refusal.finding_id,
        "error",
        f"{for_python}{refusal.line}",
        evidence=tuple(line.cited() for line in lines[: 2 * _MOST_LINES_CITED]),
        consequence="The file can't be installed as it is.",
        remedy="Change or loosen one of these lines.",
    )
    offline = outcome_of(table, contents, machine)
    coverage = coverage_of_selection(contents, machine, offline.findings, table)
    questions = [question for question in coverage.open_questions if "--solve" not in question]
    coverage = coverage._replace(open_questions=(*questions, "what would be installed, because there is no solution"))
    return offline._replace(findings=[finding, *offline.findings]), coverage
