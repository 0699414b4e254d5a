"""`pins --solve`: the newest versions of any packages that install together, and that pass the rules on a machine.

The solver shows which frameworks the packages pull in, and at which releases. The table then chooses the builds, with
all that their metadata leaves out, and the solver tries the whole answer once more.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..activation.frameworks import FRAMEWORKS
from ..activation.frameworks.record import CUDA_TAG
from ..activation.nvidia.supply import wheel_name
from ..activation.reading.versions import dotted, numbers
from ..envfile.exact import exact_listing
from ..envfile.model import EnvFile, PackageIndex
from ..envfile.review.neighbours import known_neighbours
from ..envfile.review.recognition import uses_in
from ..pins.demands import Demand, Demands
from ..pins.shortlist import NoPins, Sieve
from ..pins.specs import PASSED_ON, Pins, pins_for
from ..rules.candidates import candidates
from ..rules.constraint import ANY, Constraint
from ..rules.dependencies import allows
from ..rules.requirement import Requirement, parse_conda, parse_pip, rewritten
from ..table import LISTED_FRAMEWORKS
from ..table.fit import why_driver_is_too_old
from ..table.lookup import COMPANIONS
from ..table.neighbours import Neighbour
from ..text.documents import Document
from .judging import Solved
from .solution import Refusal, Solution
from .solver import Solver

_MOST_ROUNDS = 6
_SHARED_PACKAGES = ("numpy", "protobuf", "ml-dtypes")
_ALWAYS_SOLVES = ("python", "pip")  # conda needs no solve for these alone.


def solved_pins(solver: Solver, demands: Demands) -> Pins:
    """The pins for the demands, proved by the real solvers. Raises NoPins if there are none."""
    return _Choosing(solver, demands).run()


class _Choosing:
    """One choice. `_demands` grows by what each solve shows: the frameworks that are pulled in, and their limits."""

    def __init__(self, solver: Solver, demands: Demands) -> None:
        self._solver = solver
        self._table = solver.table
        self._machine = solver.machine
        self._asked = demands
        self._demands = demands._replace(
            frameworks={key: self._on_pypi_if_possible(demand) for key, demand in demands.frameworks.items()},
            limits=dict(demands.limits),
            companions=dict(demands.companions),
            other_pip=[],
        )
        self._others = _pip_lines(demands.other_pip)
        self._reasons: list[str] = []

    def run(self) -> Pins:
        if not self._others:
            return self._proved(self._from_table())
        ceilings: dict[str, str] = {}  # by framework, the newest release that the table would choose
        for _ in range(_MOST_ROUNDS):
            solution = self._explore(ceilings)
            releases = self._learn(solution)
            if not releases:
                return self._proved(self._with_others(self._without_framework(solution), solution), solution)
            chosen = self._from_table(at_most=releases).frameworks
            if chosen == releases:
                self._keep_companions(solution, releases)
                return self._proved(self._with_others(self._from_table(releases, solution.python), solution), solution)
            ceilings = chosen
        raise self._no_pins("The solver and the table did not agree on any releases of the frameworks")

    def _on_pypi_if_possible(self, demand: Demand) -> Demand:
        """The demand, held to PyPI's builds if one fits. Other packages' binaries are built for those."""
        held = demand._replace(stays_on_pypi=True)
        return held if demand.origin == "pypi" and self._fitting(held, self._asked) else demand

    def _fitting(self, demand: Demand, demands: Demands) -> list[str]:
        """The releases that meet the demand and the limits, and that run on the machine."""
        offered = candidates(self._table, demand.name, demand.origin, self._machine)
        matching = [each for each in offered if demand.version.allows(each.version) and demand.accepts(each.build)]
        return [option.candidate.version for option in Sieve(self._table, demands, self._machine).fitting(matching)]

    def _explore(self, ceilings: dict[str, str]) -> Solution:
        """Solve the other packages, which come first, beside any releases of the frameworks that fit."""
        lines = [*self._others, *_pip_lines(list(self._framework_specs()))]
        limits = [f"{name}{each.version}" for name, each in self._asked.limits.items() if name in _SHARED_PACKAGES]
        limits += [f"{FRAMEWORKS[key].pip_names[0]}<={release}" for key, release in ceilings.items()]
        for key in LISTED_FRAMEWORKS:
            demand = self._demands.frameworks.get(key) or Demand(key, key, stays_on_pypi=True)
            if fitting := self._fitting(demand, self._demands):
                listed = {each.version for each in candidates(self._table, key, demand.origin, self._machine)}
                limits.append(FRAMEWORKS[key].pip_names[0] + _only(fitting, listed))
        lines += [line._replace(installs=False) for line in _pip_lines(limits)]
        python = self._asked.limits.get("python")
        contents = self._as_file(lines, python=python.version if python else ANY)
        return self._solution(contents, "the packages, with frameworks that fit this host")

    def _framework_specs(self) -> Iterator[str]:
        """Yields a spec for each framework and companion that was asked for by name."""
        for key, demand in self._asked.frameworks.items():
            name = FRAMEWORKS[key].pip_names[0]
            if demand.origin == "pypi" and not any(CUDA_TAG in each for each in FRAMEWORKS[key].pip_names):
                yield f"{name}{demand.version}"
        for name, demand in self._asked.companions.items():
            yield f"{name}{demand.version}"

    def _learn(self, solution: Solution) -> dict[str, str]:
        """Add what a solution shows to the demands. Returns the release of each framework, as far as it is known."""
        listing = exact_listing(solution.as_list())
        uses = list(uses_in(listing))
        releases = {}
        for use in uses:
            is_asked = use.framework in self._asked.frameworks
            if is_asked or len(uses) == 1 or use.cuda or not use.record.plugins:
                releases[use.framework] = use.releases.pinned or ""
                if use.framework not in self._demands.frameworks:
                    pulled_in = Demand(use.framework, f"{self._text}, with {use.record.title}", cuda=use.cuda[:1])
                    self._demands.frameworks[use.framework] = self._on_pypi_if_possible(pulled_in)
        for name in COMPANIONS:
            if solution.find(name):  # The newest may set no limit on its framework, so the table must pair them.
                self._demands.companions.setdefault(name, Demand(name, name))
        for line, row in known_neighbours(self._table, listing):
            if row.cuda and "cuda" not in self._demands.limits:
                self._demands.limits["cuda"] = Demand("cuda", line.name, Constraint.from_pip(f"=={row.cuda}.*"))
                self._reasons.append(f"{line.name} {line.version.pinned} opens the libraries of CUDA {row.cuda}.")
            if row.ended_at and row.built_for in self._demands.frameworks:
                self._limit(row.built_for, f"<{dotted((*row.ended_at[:-1], row.ended_at[-1] + 1))}")
        unsolved = [key for key in self._demands.frameworks if key not in releases]
        if unsolved:
            releases |= {key: self._from_table().frameworks[key] for key in unsolved}
        return releases

    def _keep_companions(self, solution: Solution, releases: dict[str, str]) -> None:
        """Hold each companion to its solved release, if that goes with the framework's. A dependent may pin it."""
        for key, release in releases.items():
            for name, paired in self._table.companions_of(key, release).items():
                package = solution.find(name)
                if package and allows(paired, package.version):
                    version = Constraint.from_pip(f"=={package.version.partition('+')[0]}")
                    self._demands.companions[name] = Demand(name, package.label, version)

    def _limit(self, framework: str, specifier: str) -> None:
        demand = self._demands.frameworks[framework]
        narrowed = demand.version.both(Constraint.from_pip(specifier))
        self._demands.frameworks[framework] = demand._replace(version=narrowed)

    def _from_table(self, at_most: dict[str, str] | None = None, python: str = "") -> Pins:
        """The table's pins, for releases up to these and for this Python. They leave PyPI only if they must."""
        frameworks = {}
        for key, demand in self._demands.frameworks.items():
            ceiling = Constraint.from_pip(f"<={at_most[key]}") if at_most else ANY
            frameworks[key] = demand._replace(version=demand.version.both(ceiling))
        limits = dict(self._demands.limits)
        if python and not (limits.get("python") and len(numbers(limits["python"].version.pinned or "")) > 2):
            limits["python"] = Demand("python", f"Python {python}", Constraint.from_pip(f"=={python}.*"))
        demands = self._demands._replace(frameworks=frameworks, limits=limits)
        try:
            return pins_for(self._table, demands, self._machine)
        except NoPins:
            anywhere = {key: demand._replace(stays_on_pypi=False) for key, demand in frameworks.items()}
            return pins_for(self._table, demands._replace(frameworks=anywhere), self._machine)

    def _without_framework(self, solution: Solution) -> Pins:
        """The pins where no framework of the table is pulled in, so that none brings NVIDIA's libraries."""
        opening = [row for _, row in known_neighbours(self._table, exact_listing(solution.as_list())) if row.cuda]
        limits = [f"{name}{each.version}" for name, each in self._asked.limits.items() if name in _SHARED_PACKAGES]
        reason = "No framework that the table knows is among these packages, so no build was held to the host."
        return Pins(
            frameworks={},
            python=solution.python,
            cuda=f"{opening[0].cuda}.0" if opening else "",
            cudnn=None,
            conda=[f"python={solution.python}", *self._asked.other_conda, "pip"],
            pip=[*limits, *(spec for row in opening for spec in self._libraries_for(row))],
            pip_options=[],
            reasons=[reason],
        )

    def _libraries_for(self, row: Neighbour) -> list[str]:
        """The specs of the wheels with the libraries that a package opens."""
        machine = self._machine
        if why := why_driver_is_too_old(
            self._table, (row.cuda, 0), machine.driver, machine.driver_cuda, machine.windows
        ):
            summary = f"{row.package} opens the libraries of CUDA {row.cuda}, which {why}"
            raise NoPins(self._text, "the driver", summary, "Upgrade the driver.", finding="driver-too-old")
        cudnn = [f"{wheel_name('cudnn', row.cuda)}=={row.cudnn}.*"] if row.cudnn else []
        return [wheel_name("cublas", row.cuda), *cudnn]

    def _with_others(self, pins: Pins, solution: Solution) -> Pins:
        """The pins with each of the other packages first, at the release that was solved."""
        specs = []
        for line in self._others:
            package = solution.find(line.name)
            specs.append(rewritten(line, f"=={package.version}") if package else line.text)
        conda = pins.conda if "pip" in pins.conda else [*pins.conda, "pip"]
        return pins._replace(conda=conda, pip=[*specs, *pins.pip])

    def _proved(self, pins: Pins, explored: Solution | None = None) -> Pins:
        """The pins, once they have solved as they stand and passed the rules. What a cure would add is added."""
        for _ in range(_MOST_ROUNDS):
            contents = self._file_of(pins)
            if explored is None or not _already_meets(explored, contents):
                explored = self._solution(contents, "the chosen versions")
            solved = Solved(self._table, self._machine, contents, explored)
            faults = [found for found in solved.found if found.finding.severity == "error"]
            if not faults:
                return pins._replace(reasons=[*self._reasons, *_checked(pins.reasons), *_remarks(solved)])
            named = {line.name for line in contents.requirements}
            edits = faults[0].edits
            if not edits or any(edit.installer != "pip" or (edit.old and edit.old.name in named) for edit in edits):
                break
            added = [edit.text for edit in edits if not edit.only_frees]
            pins = pins._replace(pip=[*pins.pip, *added], reasons=[*pins.reasons, f"{' '.join(added)} is added."])
        fault = faults[0].finding
        raise self._no_pins(fault.summary.removesuffix("."), fault.id)

    def _file_of(self, pins: Pins) -> EnvFile:
        conda_lines = list(map(parse_conda, pins.conda))
        needs_conda = any(line.name not in _ALWAYS_SOLVES for line in conda_lines)
        lines = [*(conda_lines if needs_conda else ()), *_pip_lines(pins.pip)]
        contents = self._as_file(lines, python=Constraint.from_pip(f"=={pins.python}.*"))
        for option, url in map(str.split, pins.pip_options):
            contents.indexes.append(PackageIndex(url, replaces_pypi=False))
            if option == "--find-links":
                contents.link_pages.append(url)
        return contents

    def _as_file(self, lines: list[Requirement], python: Constraint) -> EnvFile:
        has_conda = any(line.installer == "conda" for line in lines)
        return EnvFile(
            Document("the specs", ""),
            installer="conda" if has_conda else "pip",
            requirements=lines,
            channels=self._solver.conda_forge() if has_conda else [],
            platform=self._machine.platform,
            python=python,
        )

    def _solution(self, contents: EnvFile, doing: str) -> Solution:
        outcome = self._solver.solve(contents, doing)
        if isinstance(outcome, Refusal):
            raise self._no_pins(outcome.line.removesuffix("."), outcome.finding_id)
        return outcome

    @property
    def _text(self) -> str:
        """The packages that were asked for, as they were typed."""
        asked = self._asked
        return " ".join([*asked.other_pip, *asked.other_conda, *(each.text for each in asked.frameworks.values())])

    def _no_pins(self, why: str, finding: str = "requirements-conflict") -> NoPins:
        way_out = "Check the names, leave out a version, or give the packages separate environments."
        return NoPins(self._text, "what can be installed for this host", why, way_out, finding=finding)


def _pip_lines(specs: Sequence[str]) -> list[Requirement]:
    return [line for line in map(parse_pip, specs) if line]


def _already_meets(solution: Solution, contents: EnvFile) -> bool:
    """Whether a solution meets all that a file asks for, so that a second solve would prove nothing more."""
    if contents.installer == "conda" or contents.indexes:
        return False
    for line in contents.requirements:
        package = solution.find(line.name)
        if not package or not line.extras <= package.extras or not line.version.allows(package.version):
            return False
    return True


def _only(fitting: Sequence[str], listed: set[str]) -> str:
    """The specifier that allows the fitting releases, and of the listed ones no other."""
    oldest, newest = min(fitting, key=numbers), max(fitting, key=lambda version: (numbers(version), version))
    between = [version for version in listed if numbers(oldest) <= numbers(version) <= numbers(newest)]
    refused = sorted(set(between) - set(fitting))
    return ",".join([f">={oldest}", f"<={newest}", *(f"!={version}" for version in refused)])


def _checked(reasons: Sequence[str]) -> list[str]:
    """The table's reasons, without the one which says that some packages were passed on unchecked."""
    return [reason for reason in reasons if not reason.startswith(PASSED_ON)]


def _remarks(solved: Solved) -> Iterator[str]:
    """Yields the sentences on what was proved, and on what the rules warn of."""
    yield f"These versions solve together for Python {dotted(numbers(solved.solution.python)[:2])}."
    for finding in solved.outcome().findings:
        if finding.id == "no-wheel" and finding.severity == "warning":
            yield f"{finding.summary} {finding.remedy}"
    if sources := [each.name for each in solved.solution.source_only]:
        yield f"Set aside, because pip must build them from source: {', '.join(sources)}."
    not_judged = solved.coverage().not_judged
    own = [line.name for line in solved.listing.requirements if line.name in not_judged]
    if own:
        yield f"Not judged: the binaries of {', '.join(own)}. The check command reads them once they are installed."
