"""What a run judged, and what it left out. Silence about a package must never read as an all-clear."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from .findings import Finding

GAP_IDS = frozenset({"check-skipped", "not-verified"})  # the findings that themselves report a gap


class Coverage(NamedTuple):
    """Both mappings lead from a package's name to its label in a report, which a framework's parts share."""

    judged: Mapping[str, str]
    not_judged: Mapping[str, str]
    open_questions: tuple[str, ...] = ()  # what was not judged about the judged packages, each with its reason

    def as_json(self) -> dict[str, object]:
        return {"judged": list(self.judged), "not_judged": list(self.not_judged)}

    def leaving_open(self, *questions: str) -> Coverage:
        return self._replace(open_questions=(*self.open_questions, *questions))


def host_questions(has_driver: bool, has_gpu: bool) -> list[str]:
    """The open question for a host of which the driver, the GPU or both are unknown."""
    unknown = [name for name, known in (("driver", has_driver), ("GPU", has_gpu)) if not known]
    if not unknown:
        return []
    return [f"the fit to the {' and the '.join(unknown)}, because none was found or given"]


def skipped_questions(findings: Iterable[Finding]) -> list[str]:
    """The open question for each kind of gap that the findings report."""
    ids = sorted({finding.id for finding in findings} & GAP_IDS)
    return [f"what {finding_id} names above" for finding_id in ids]
