"""`fix` from start to end: recover, then plan, ask, apply and check again until nothing more can be cured."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from ..cures import Cure, InstallHooks
from ..errors import GpuEnvError
from ..findings import Finding
from ..host.model import Host
from ..installers.process import Runner
from ..posix.signals import Terminated, uninterrupted
from . import journal as journals
from .apply import apply
from .inventory import Inventory, read_inventory
from .journal import Entry, Journal
from .plan import Plan, Planner
from .projects.by_hand import change_by_hand
from .releases import JudgeRelease, cannot_judge
from .request import Request, changes_packages
from .revert import Reversal, plan_reversal, revert
from .steps import APPLIED, PLANNED, ROLLED_BACK

MOST_ROUNDS = 4


class Diagnosed(Protocol):
    """The part of a diagnosis that a repair reads."""

    @property
    def findings(self) -> Sequence[Finding]:
        """What is wrong with the environment, root cause first."""

    @property
    def frameworks(self) -> Collection[str]:
        """The names of the packages that are the user's frameworks."""


class User(Protocol):
    """Whoever is shown what would be done, and agrees to it or not."""

    def approves_recovery(self, reversal: Reversal) -> bool:
        """Whether the unfinished work of an interrupted run may be taken back."""

    def approves(self, plan: Plan) -> bool:
        """Whether the plan may be applied."""

    def tell(self, progress: str) -> None:
        """Show a line of progress."""


@dataclass
class Outcome:
    """What came of a run of `fix`."""

    findings: Sequence[Finding] = ()  # These are from the last check.
    recovery: tuple[Reversal, str] | None = None  # This is for an interrupted earlier run, and has its status.
    plans: list[tuple[Plan, str]] = field(default_factory=list)  # Each round's plan has its status.
    refused: list[tuple[Finding, str]] = field(default_factory=list)  # Each finding has the reason.
    manifest_change: str = ""  # The user must make this change, because a project's tool manages the packages.
    failure: str = ""  # This says why the last plan failed, if it did.
    kept: list[str] = field(default_factory=list)  # These lines of a failed plan could not be rolled back.

    @property
    def applied(self) -> bool:
        """Whether any plan was applied, and stands."""
        return any(status == APPLIED for _, status in self.plans)

    @property
    def pending(self) -> bool:
        """Whether something was shown, and not agreed to."""
        return self.half_changed or any(status == PLANNED for _, status in self.plans)

    @property
    def half_changed(self) -> bool:
        """Whether an interrupted run's work still stands."""
        if self.recovery is None:
            return False
        _, status = self.recovery
        return status == PLANNED


class _BegunPlan(NamedTuple):
    """Where in a journal the steps of one of this run's plans start."""

    journal: Journal
    last_earlier_step: int


@dataclass
class Repair:
    """One run of `fix`. The caller holds the environment's lock."""

    prefix: str
    diagnose: Callable[[], Diagnosed]
    user: User
    runner: Runner
    host: Host
    packages: bool = True  # Whether cures may change packages.
    judge_release: JudgeRelease = cannot_judge
    # A plan is made only if it cures all the findings that this returns for the last diagnosis.
    obstacles: Callable[[], Sequence[Finding]] = tuple
    _begun: list[_BegunPlan] = field(default_factory=list, init=False)

    def run(self) -> Outcome:
        """Repair the environment as far as the user agrees, and return what came of it."""
        outcome = Outcome()
        journal = journals.latest(self.prefix)
        if journal and journal.unsettled and not self._recover(journal, outcome):
            outcome.findings = self.diagnose().findings
            return outcome
        try:
            self._rounds(journal, outcome)
        except (Terminated, OSError):  # Nobody is left to be told which rounds stand, so none may.
            self._take_back_this_run()
            raise
        return outcome

    def _rounds(self, journal: Journal | None, outcome: Outcome) -> None:
        """Check, plan, ask and apply until nothing is left to do. `journal` is that of the last fix."""
        tried: set[Cure] = set()
        diagnosis = self.diagnose()
        for _ in range(MOST_ROUNDS):
            plan = self._plan(diagnosis, tried, outcome)
            if not plan.actions:
                break
            if not self.user.approves(plan):
                outcome.plans.append((plan, PLANNED))
                break
            journal = self._journal_for(plan.inventory, journal)
            self._begun.append(_BegunPlan(journal, journal.last_number))
            self._apply(plan, journal, outcome)
            if outcome.failure:
                outcome.plans.append((plan, ROLLED_BACK))
                break
            outcome.plans.append((plan, APPLIED))
            tried.update(Request.merging(plan.cured).cures)
            self._tell("Checking again")
            diagnosis = self.diagnose()
        outcome.findings = diagnosis.findings
        if journal and not outcome.pending:
            self._close(journal)

    def _close(self, journal: Journal) -> None:
        """End the journal, so that the next fix starts its own. A run that only reads has no lock to write under."""
        if journal.closed or not self.runner.held_files:
            return
        journal.closed = True
        with suppress(OSError):  # A journal that is left open is merely continued by the next fix.
            journal.write()

    def _recover(self, journal: Journal, outcome: Outcome) -> bool:
        """Take back an interrupted run's unfinished work if the user agrees, and say whether they did."""
        reversal = plan_reversal(journal, journal.unsettled, read_inventory(self.prefix))
        agreed = self.user.approves_recovery(reversal)
        if agreed:
            revert(self.prefix, journal, reversal)
        outcome.recovery = (reversal, APPLIED if agreed else PLANNED)
        return agreed

    def _plan(self, diagnosis: Diagnosed, tried: set[Cure], outcome: Outcome) -> Plan:
        """The next round's plan. What it has to leave uncured is noted in the outcome."""
        with_cures = [finding for finding in diagnosis.findings if finding.cures and finding.severity != "note"]
        # Every plan sets up the hooks, so having tried those says nothing about a finding.
        tried_in_vain = tried - {InstallHooks()}
        repeated = [finding for finding in with_cures if not tried_in_vain.isdisjoint(finding.cures)]
        curable = [finding for finding in with_cures if finding not in repeated]
        need_packages = [finding for finding in curable if changes_packages(finding)]
        obstacles = self.obstacles()
        if not all(finding.cures for finding in obstacles):
            return Plan(read_inventory(self.prefix))
        inventory = read_inventory(self.prefix)
        planner = Planner(inventory, diagnosis.frameworks, self.runner, self.host, judge_release=self.judge_release)
        outcome.manifest_change = ""
        if need_packages and not (self.packages and planner.project):
            outcome.manifest_change = change_by_hand(self.prefix, self.runner.environ, Request.merging(need_packages))
        if outcome.manifest_change or not self.packages:
            curable = [finding for finding in curable if finding not in need_packages]
        elif need_packages:
            self._tell("Solving")
        plan = planner.plan(curable, self._tell)
        outcome.refused = list(plan.refused)
        if any(finding in obstacles for finding, _ in plan.refused):
            plan = Plan(inventory, refused=plan.refused)
        outcome.refused += [(finding, "its cure was applied, and did not help") for finding in repeated]
        return plan

    def _journal_for(self, inventory: Inventory, last: Journal | None) -> Journal:
        """The journal for the next plan: the last one if it can be continued, or else a new one.

        Rounds share a journal, as do a killed fix and the run that finishes it, so that one undo takes all back.
        """
        if last and last.entries and not last.closed and last.packages == inventory.packages:
            return last
        return Journal(journals.next_folder(self.prefix), inventory.packages, inventory.site)

    def _apply(self, plan: Plan, journal: Journal, outcome: Outcome) -> None:
        """Apply the plan. One that fails is rolled back, and the outcome then says why."""
        try:
            apply(plan, journal, self._tell)
        except Terminated:
            raise
        except BaseException as error:
            try:
                reversal = self._roll_back(journal, journal.unsettled)
            except GpuEnvError as rollback_error:
                raise GpuEnvError(f"{str(error) or 'interrupted'}\nThe rollback {rollback_error}") from error
            if not isinstance(error, (GpuEnvError, OSError)):
                self._tell("Rolled back")
                raise
            kept = [f"Not rolled back, because {why}: {'; '.join(entry.summaries)}" for entry, why in reversal.kept]
            outcome.failure = "\n".join([str(error), *kept])
            outcome.kept = reversal.kept_summaries

    @uninterrupted()
    def _roll_back(self, journal: Journal, entries: Sequence[Entry]) -> Reversal:
        reversal = plan_reversal(journal, entries, read_inventory(self.prefix))
        revert(self.prefix, journal, reversal)
        return reversal

    @uninterrupted()
    def _take_back_this_run(self) -> None:
        """Roll back every plan that this run has begun, also those that succeeded."""
        for journal, last_earlier_step in reversed(self._begun):
            self._roll_back(journal, [entry for entry in journal.entries if entry.number > last_earlier_step])
        if self._begun:
            self._tell("Rolled back")

    def _tell(self, progress: str) -> None:
        with suppress(OSError):  # The terminal may be gone.
            self.user.tell(progress)
