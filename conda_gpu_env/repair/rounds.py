"""`fix` from start to end: recover, then plan, ask, apply and check again until nothing more can be cured."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Callable, Protocol

from ..cures import Cure, InstallHooks
from ..errors import GpuEnvError
from ..findings import Finding
from ..host.model import Host
from ..installers.process import Runner
from ..posix.signals import Terminated, uninterrupted
from . import journal as journals
from . import pixi
from .apply import apply
from .inventory import Inventory, read_inventory
from .journal import Entry, Journal
from .plan import Plan, Planner
from .request import Request, changes_packages
from .revert import Reversal, plan_reversal, revert

MOST_ROUNDS = 4


class Diagnosed(Protocol):
    @property
    def findings(self) -> Sequence[Finding]: ...

    @property
    def frameworks(self) -> Collection[str]: ...


class User(Protocol):
    def approves_recovery(self, reversal: Reversal) -> bool: ...

    def approves(self, plan: Plan) -> bool: ...

    def tell(self, progress: str) -> None: ...


@dataclass
class Outcome:
    findings: Sequence[Finding] = ()  # from the last check
    recovery: tuple[Reversal, str] | None = None
    plans: list[tuple[Plan, str]] = field(default_factory=list)  # each "planned", "applied" or "rolled-back"
    refused: list[tuple[Finding, str]] = field(default_factory=list)
    manifest_change: str = ""
    failure: str = ""
    kept: list[str] = field(default_factory=list)  # the lines of a failed plan that could not be rolled back

    @property
    def applied(self) -> bool:
        return any(status == "applied" for _, status in self.plans)

    @property
    def pending(self) -> bool:
        """Something was shown, and not agreed to."""
        return self.half_changed or any(status == "planned" for _, status in self.plans)

    @property
    def half_changed(self) -> bool:
        """An interrupted run's work still stands."""
        return self.recovery is not None and self.recovery[1] == "planned"


@dataclass
class Repair:
    prefix: str
    diagnose: Callable[[], Diagnosed]
    user: User
    runner: Runner
    host: Host
    packages: bool = True
    # For each plan that this run has begun, its journal and the number of the last step before it.
    _begun: list[tuple[Journal, int]] = field(default_factory=list, init=False)

    def run(self) -> Outcome:
        outcome = Outcome()
        journal = journals.latest(self.prefix)
        if journal and journal.unsettled and not self._recover(journal, outcome):
            outcome.findings = self.diagnose().findings
            return outcome
        try:
            self._rounds(journal, outcome)
        except (Terminated, OSError):  # nobody is left to be told which rounds stand, so none may
            self._take_back_this_run()
            raise
        return outcome

    def _rounds(self, journal: Journal | None, outcome: Outcome) -> None:
        tried: set[Cure] = set()
        for finished in range(MOST_ROUNDS + 1):
            diagnosis = self.diagnose()
            outcome.findings = diagnosis.findings
            plan = self._plan(diagnosis, tried, outcome) if finished < MOST_ROUNDS else None
            if plan is None or not plan.actions:
                break
            if not self.user.approves(plan):
                outcome.plans.append((plan, "planned"))
                break
            journal = self._journal_for(plan.inventory, journal)
            self._begun.append((journal, max((entry.number for entry in journal.entries), default=0)))
            self._apply(plan, journal, outcome)
            outcome.plans.append((plan, "rolled-back" if outcome.failure else "applied"))
            if outcome.failure:
                break
            tried.update(Request.merging(plan.cured).cures)
            self._tell("Checking again")
        if journal and not journal.closed and not outcome.pending and self.runner.held_files:
            journal.closed = True
            with suppress(OSError):  # left open, it is merely continued by the next fix
                journal.write()

    def _recover(self, journal: Journal, outcome: Outcome) -> bool:
        reversal = plan_reversal(journal, journal.unsettled, read_inventory(self.prefix))
        agreed = self.user.approves_recovery(reversal)
        if agreed:
            revert(self.prefix, journal, reversal)
        outcome.recovery = reversal, "applied" if agreed else "planned"
        return agreed

    def _plan(self, diagnosis: Diagnosed, tried: set[Cure], outcome: Outcome) -> Plan:
        curable = [finding for finding in diagnosis.findings if finding.cures and finding.severity != "note"]
        repeated = [finding for finding in curable if tried.intersection(finding.cures) - {InstallHooks()}]
        curable = [finding for finding in curable if finding not in repeated]
        with_packages = list(filter(changes_packages, curable))
        if pixi.is_pixi(self.prefix):
            change = pixi.manifest_change(self.prefix, Request.merging(with_packages)) if with_packages else ""
            outcome.manifest_change = change
        if pixi.is_pixi(self.prefix) or not self.packages:
            curable = [finding for finding in curable if finding not in with_packages]
        elif with_packages:
            self._tell("Solving")
        planner = Planner(read_inventory(self.prefix), diagnosis.frameworks, self.runner, self.host)
        plan = planner.plan(curable, self._tell)
        outcome.refused = [
            *plan.refused,
            *((finding, "its cure was applied, and did not help") for finding in repeated),
        ]
        return plan

    def _journal_for(self, inventory: Inventory, last: Journal | None) -> Journal:
        """Rounds share a journal, as do a killed fix and the run that finishes it, so that one undo takes all back."""
        if last and last.entries and not last.closed and last.packages == inventory.packages:
            return last
        return Journal(journals.next_folder(self.prefix), inventory.packages, inventory.site)

    def _apply(self, plan: Plan, journal: Journal, outcome: Outcome) -> None:
        """A plan that fails is rolled back, and the outcome says why."""
        try:
            apply(plan, journal, self._tell)
        except Terminated:
            raise
        except BaseException as error:
            try:
                reversal = self._roll_back(journal, journal.unsettled)
            except GpuEnvError as second:
                raise GpuEnvError(f"{str(error) or 'interrupted'}\nThe rollback {second}") from error
            if not isinstance(error, (GpuEnvError, OSError)):
                self._tell("Rolled back")
                raise
            kept = [f"Not rolled back, because {why}: {'; '.join(entry.summaries)}" for entry, why in reversal.kept]
            outcome.failure = "\n".join([str(error), *kept])
            outcome.kept = [summary for entry, _ in reversal.kept for summary in entry.summaries]

    @uninterrupted()
    def _roll_back(self, journal: Journal, entries: Sequence[Entry]) -> Reversal:
        reversal = plan_reversal(journal, entries, read_inventory(self.prefix))
        revert(self.prefix, journal, reversal)
        return reversal

    @uninterrupted()
    def _take_back_this_run(self) -> None:
        for journal, last_before in reversed(self._begun):
            self._roll_back(journal, [entry for entry in journal.entries if entry.number > last_before])
        if self._begun:
            self._tell("Rolled back")

    def _tell(self, progress: str) -> None:
        with suppress(OSError):  # the terminal may be gone
            self.user.tell(progress)
