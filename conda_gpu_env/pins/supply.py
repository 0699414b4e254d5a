"""Where each chosen framework gets NVIDIA's libraries.

    a supplier    installs NVIDIA's wheels as its own dependencies, as `torch` and `jax[cuda12]` do
    a borrower    is a wheel that is installed without its extra, and uses the suppliers' wheels
    on conda      gets the libraries from conda-forge's packages

A wheel that bundles the libraries is none of the three, because it needs none and lends none.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..rules.candidates import Candidate
from ..rules.spelling import FIRST_SPLIT_CUDA
from ..rules.stack import fixes_libraries


class Supply(NamedTuple):
    """The chosen candidates, by where they get NVIDIA's libraries."""

    exact: Candidate | None  # the one that pins or bundles exact versions, which the others must then accept
    suppliers: list[Candidate]
    borrowers: list[Candidate]
    on_conda: list[Candidate]


def plan_supply(chosen: Sequence[Candidate], cuda_major: int) -> Supply:
    """The supply for candidates that will share an environment."""
    frameworks = [candidate.build.framework for candidate in chosen]
    exact = next((candidate for candidate in chosen if fixes_libraries(candidate.build, frameworks)), None)
    suppliers = [candidate for candidate in chosen if _installs_wheels(candidate, exact)]
    # Before CUDA 12, a supplier's wheels hold too few of the libraries to serve another framework.
    can_borrow = bool(suppliers) and cuda_major >= FIRST_SPLIT_CUDA

    borrowers = []
    on_conda = []
    for candidate in chosen:
        if candidate in suppliers or candidate.build.libraries == "bundled":
            continue
        if can_borrow and candidate.build.origin == "pypi":
            borrowers.append(candidate)
        else:
            on_conda.append(candidate)
    return Supply(exact=exact, suppliers=suppliers, borrowers=borrowers, on_conda=on_conda)


def _installs_wheels(candidate: Candidate, exact: Candidate | None) -> bool:
    """Whether the candidate is a supplier.

    Beside exact versions, a build that asks for ranges goes without its extra, unless it can't do without it.
    """
    build = candidate.build
    if build.libraries == "pinned":
        return candidate is exact
    if build.libraries == "ranges":
        return exact is None or FRAMEWORKS[build.framework].keeps_its_wheels
    return False
