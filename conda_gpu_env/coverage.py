"""What a run judged, and what it left out. Silence about a package must never read as an all-clear."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from .findings import Finding

GAP_IDS = frozenset({"check-skipped", "not-verified"})  # the findings which say that something was not checked


class Coverage(NamedTuple):
    """The packages that a run judged, those that it did not, and the questions that it left open.

    Both mappings lead from a package's name to its label in a report. The parts of a framework share one label.
    """

    judged: Mapping[str, str]
    not_judged: Mapping[str, str]
    open_questions: tuple[str, ...] = ()  # what was not judged about the judged packages, each with its reason

    def as_json(self) -> dict[str, object]:
        """The JSON keys "judged" and "not_judged"."""
        return {"judged": list(self.judged), "not_judged": list(self.not_judged)}

    def leaving_open(self, *questions: str) -> Coverage:
        """A copy with these open questions added."""
        return self._replace(open_questions=(*self.open_questions, *questions))


def unknown_host_parts(has_driver: bool, has_gpu: bool) -> list[str]:
    """Those of the words "driver" and "GPU" that name something which was neither measured nor described."""
    unknown = []
    if not has_driver:
        unknown.append("driver")
    if not has_gpu:
        unknown.append("GPU")
    return unknown


def host_questions(has_driver: bool, has_gpu: bool) -> list[str]:
    """The open question for a host of which the driver, the GPU or both are unknown."""
    unknown = unknown_host_parts(has_driver, has_gpu)
    if not unknown:
        return []
    return [f"whether the builds suit the {' and the '.join(unknown)}, because none was found or given"]


def skipped_questions(findings: Iterable[Finding]) -> list[str]:
    """The open question for each kind of gap that the findings report."""
    ids = sorted({finding.id for finding in findings} & GAP_IDS)
    return [f"what the finding {finding_id} describes above" for finding_id in ids]
