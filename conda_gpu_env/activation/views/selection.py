"""Which copies make up the view: one coherent set, for the CUDA that the frameworks were built for."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ..frameworks.build import Build, linked_needs
from ..nvidia.copies import Copy
from ..packages.consumers import Consumer
from ..reading.versions import Version, same_series

_XLA_PARTS = ("libdevice", "ptxas")
_SINGLE = (*_XLA_PARTS, "nvcc", "nvvm")  # their file names don't say which CUDA they are for


class Selection(NamedTuple):
    cuda: Version  # what CUDA_HOME should be for: the leading framework's version, else the environment's
    copies: tuple[Copy, ...]

    def get(self, component: str) -> Copy | None:
        return next((copy for copy in self.copies if copy.component == component), None)

    @property
    def libraries(self) -> list[Copy]:
        return [copy for copy in self.copies if copy.component not in (*_XLA_PARTS, "nvcc")]


def unaided(build: Build, copies: list[Copy]) -> bool:
    """Whether the build finds all that it needs with no variable set."""
    found = {copy.component for copy in copies if build.finds(copy) and build.accepts(copy)}
    return found.issuperset(build.needs) and (bool(build.needs) or build.linked)


def select(copies: list[Copy], builds: list[Build], consumers: Callable[[], list[Consumer]]) -> Selection:
    """`builds` are the GPU builds. `consumers` is slow, so it is asked only where there is a choice to make."""
    leading = sorted(
        (build for build in builds if build.cuda), key=lambda build: (unaided(build, copies), not build.xla)
    )
    own = [copy for copy in copies if copy.origin != "bundled"]
    available = {copy.cuda[0] for copy in own if copy.cuda}
    rivalry = len(available) > 1 or len({copy.abi for copy in own if copy.component == "cudnn"}) > 1
    implied = [linked_needs(consumer.sonames) for consumer in consumers()] if rivalry else []
    wanted = [build.cuda[0] for build in leading] + [cuda[0] for _, cuda, _ in implied if cuda]
    majors = [major for major in dict.fromkeys(wanted) if major in available] or _fallback(own) or wanted[:1] or [0]
    cudnns = {build.cudnn[0] for build in builds if build.cudnn} | {cudnn[0] for _, _, cudnn in implied if cudnn}

    chosen: list[Copy] = []
    for major in majors:
        served = [build for build in leading if build.cuda[0] == major]
        candidates = [copy for copy in own if copy.suits(major)]
        for copy in sorted(candidates, key=lambda copy: _rank(copy, served, copies), reverse=True):
            rivals = [other for other in chosen if other.component == copy.component]
            wanted_too = copy.abi in cudnns if copy.component == "cudnn" else major != majors[0]
            if not rivals or (wanted_too and copy.component not in _SINGLE and _distinct(copy, rivals)):
                chosen.append(copy)
    chosen = [_harmless(copy, leading, copies) for copy in chosen]
    chosen = _with_newest_linker(chosen, own)
    chosen = _with_xla_compiler(chosen, own, leading, copies)
    stated = max((copy.cuda for copy in chosen if copy.cuda[:1] == (majors[0],)), key=len, default=())
    return Selection(leading[0].cuda if leading else stated, tuple(dict.fromkeys(chosen)))


def _fallback(own: list[Copy]) -> list[int]:
    """With no framework to follow: the major with the most components, conda's before pip's."""
    scores: dict[int, list[int]] = {}
    for copy in own:
        if copy.cuda:
            score = scores.setdefault(copy.cuda[0], [0, 0])
            score[0] += 1
            score[1] += copy.origin == "conda"
    return [max(scores, key=lambda major: (scores[major], major))] if scores else []


def _distinct(copy: Copy, rivals: list[Copy]) -> bool:
    return all(copy.names[0] != rival.names[0] for rival in rivals)


def _rank(copy: Copy, served: list[Build], copies: list[Copy]) -> tuple[bool, bool, bool, bool, Version]:
    wanting = [build for build in served if copy.component != "cudnn" or build.cudnn]
    fits = [build for build in wanting if build.accepts(copy)]
    new_enough = all(copy.component != "cudnn" or copy.release >= build.cudnn for build in fits)
    preferred_origin = "wheel" if any(build.origin == "pypi" for build in served) else "conda"
    return bool(fits), _in_use(copy, served, copies), new_enough, copy.origin == preferred_origin, copy.release


def _in_use(copy: Copy, builds: list[Build], copies: list[Copy]) -> bool:
    """Whether a framework that works as it is has this copy as its own."""
    owners = (build for build in builds if build.finds(copy) and build.accepts(copy))
    return copy.origin != "conda" and any(unaided(build, copies) for build in owners)


def _harmless(copy: Copy, builds: list[Build], copies: list[Copy]) -> Copy:
    """A library loads its parts through LD_LIBRARY_PATH, so the view must not offer a rival to one that is in use."""
    if _in_use(copy, builds, copies):
        return copy
    rivals = (other for other in copies if other.component == copy.component and not _distinct(other, [copy]))
    at_risk = (other for other in rivals if other.origin == "bundled" or other.component == "cudnn")
    return next((other for other in at_risk if _in_use(other, builds, copies)), copy)


def _with_newest_linker(chosen: list[Copy], own: list[Copy]) -> list[Copy]:
    """cuSPARSE needs an nvJitLink at least as new as itself; its own source's is, and so is the newest."""
    sparse = next((copy for copy in chosen if copy.component == "cusparse"), None)

    def best(copy: Copy) -> Copy:
        if copy.component != "nvjitlink" or not sparse or sparse.origin == copy.origin:
            return copy
        return max((other for other in own if other.names[0] == copy.names[0]), key=lambda other: other.release)

    return [best(copy) for copy in chosen]


def _with_xla_compiler(chosen: list[Copy], own: list[Copy], leading: list[Build], copies: list[Copy]) -> list[Copy]:
    """ptxas and libdevice follow the XLA build's CUDA, even where another framework leads."""
    build = next((build for build in leading if build.xla), None)
    if not build:
        return chosen
    for part in _XLA_PARTS:
        fitting = [copy for copy in own if copy.component == part and same_series(copy.cuda, build.cuda)]
        # A newer ptxas still assembles older PTX, so it beats none at all.
        fitting = fitting or [copy for copy in own if copy.component == part == "ptxas" and copy.cuda > build.cuda]
        if fitting:
            best = max(fitting, key=lambda copy: _rank(copy, [build], copies))
            chosen = [*(copy for copy in chosen if copy.component != part), best]
    return chosen
