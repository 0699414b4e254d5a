"""Which copies make up the view: one coherent set, for the CUDA that the frameworks were built for."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ..frameworks.build import Build, linked_needs
from ..nvidia.copy import Copy
from ..packages.consumers import Consumer
from ..reading.versions import Version, same_series

_XLA_PARTS = ("libdevice", "ptxas")
_NOT_LIBRARIES = (*_XLA_PARTS, "nvcc")
# The file names of these components don't say which CUDA they are for, so a view holds only one copy of each.
_SINGLE_COPY = (*_NOT_LIBRARIES, "nvvm")
_UNKNOWN_MAJOR = 0


class Selection(NamedTuple):
    """The copies that go into the view."""

    cuda: Version  # what CUDA_HOME should be for: the leading framework's version, or else the environment's
    copies: tuple[Copy, ...]

    def get(self, component: str) -> Copy | None:
        """The preferred copy of a component, or None if the view has none."""
        return next((copy for copy in self.copies if copy.component == component), None)

    @property
    def libraries(self) -> list[Copy]:
        """The copies that are shared libraries."""
        return [copy for copy in self.copies if copy.component not in _NOT_LIBRARIES]


class _Rank(NamedTuple):
    """How good a copy is for some builds. Greater is better, and earlier fields count for more."""

    is_accepted: bool
    is_in_use: bool
    is_new_enough: bool
    has_preferred_origin: bool
    release: Version


def loads_by_itself(build: Build, copy: Copy) -> bool:
    """Whether the build finds this copy with no variable set, and can use it."""
    return build.finds(copy) and build.accepts(copy)


def unaided(build: Build, copies: list[Copy]) -> bool:
    """Whether the build finds all that it needs with no variable set."""
    if not build.needs:
        return build.linked
    found = {copy.component for copy in copies if loads_by_itself(build, copy)}
    return found.issuperset(build.needs)


def select(copies: list[Copy], builds: list[Build], consumers: Callable[[], list[Consumer]]) -> Selection:
    """Choose the view's copies for these GPU builds. `consumers` is slow, so it is called only if there is a choice."""
    ranked_builds = _neediest_first(builds, copies)
    candidates = [copy for copy in copies if copy.origin != "bundled"]
    programs = consumers() if _has_rival_versions(candidates) else []
    wanted_majors, wanted_cudnns = _wanted_majors(ranked_builds, builds, programs)
    majors = _majors_to_serve(wanted_majors, candidates)

    chosen: list[Copy] = []
    for major in majors:
        served = [build for build in ranked_builds if build.cuda[0] == major]
        suitable = [copy for copy in candidates if copy.suits(major)]
        for copy in sorted(suitable, key=lambda copy: _rank(copy, served, copies), reverse=True):
            wanted_as_second = copy.abi in wanted_cudnns if copy.component == "cudnn" else major != majors[0]
            if _may_join(copy, chosen, wanted_as_second):
                chosen.append(copy)
    chosen = [_or_rival_in_use(copy, ranked_builds, copies) for copy in chosen]
    chosen = _with_newest_nvjitlink(chosen, candidates)
    chosen = _with_xla_compiler(chosen, candidates, ranked_builds, copies)
    if ranked_builds:
        cuda = ranked_builds[0].cuda
    else:
        cuda = max((copy.cuda for copy in chosen if copy.is_for(majors[0])), key=len, default=())
    return Selection(cuda, tuple(dict.fromkeys(chosen)))


def _neediest_first(builds: list[Build], copies: list[Copy]) -> list[Build]:
    """The builds whose CUDA is known. Those that need the view come first, and among equals those that use XLA."""

    def need(build: Build) -> tuple[bool, bool]:
        needs_view = not unaided(build, copies)
        return needs_view, bool(build.xla)

    return sorted((build for build in builds if build.cuda), key=need, reverse=True)


def _has_rival_versions(candidates: list[Copy]) -> bool:
    """Whether there are copies for several majors of CUDA, or of cuDNN."""
    cuda_majors = {copy.cuda[0] for copy in candidates if copy.cuda}
    cudnn_majors = {copy.abi for copy in candidates if copy.component == "cudnn"}
    return len(cuda_majors) > 1 or len(cudnn_majors) > 1


def _wanted_majors(
    ranked_builds: list[Build], builds: list[Build], programs: list[Consumer]
) -> tuple[list[int], set[int]]:
    """The CUDA majors that builds and programs want, the most urgent first, and the cuDNN majors that they want."""
    cuda_majors = [build.cuda[0] for build in ranked_builds]
    cudnn_majors = {build.cudnn[0] for build in builds if build.cudnn}
    for program in programs:
        _, cuda, cudnn = linked_needs(program.sonames)
        if cuda:
            cuda_majors.append(cuda[0])
        if cudnn:
            cudnn_majors.add(cudnn[0])
    return list(dict.fromkeys(cuda_majors)), cudnn_majors


def _majors_to_serve(wanted: list[int], candidates: list[Copy]) -> list[int]:
    """The wanted majors that have copies. If none has, the major with the most copies, and on a tie conda's."""
    available = {copy.cuda[0] for copy in candidates if copy.cuda}
    if served := [major for major in wanted if major in available]:
        return served

    def completeness(major: int) -> tuple[int, int, int]:
        origins = [copy.origin for copy in candidates if copy.is_for(major)]
        return len(origins), origins.count("conda"), major

    if available:
        return [max(available, key=completeness)]
    return [wanted[0] if wanted else _UNKNOWN_MAJOR]


def _may_join(copy: Copy, chosen: list[Copy], wanted_as_second: bool) -> bool:
    """Whether the view has room for this copy. A component's second copy must be wanted, and have another soname."""
    rivals = [other for other in chosen if other.component == copy.component]
    if not rivals:
        return True
    if not wanted_as_second or copy.component in _SINGLE_COPY:
        return False
    return not any(_has_same_soname(copy, rival) for rival in rivals)


def _has_same_soname(copy: Copy, other: Copy) -> bool:
    return copy.names[0] == other.names[0]


def _rank(copy: Copy, builds: list[Build], copies: list[Copy]) -> _Rank:
    accepting = [build for build in builds if build.accepts(copy)]
    is_new_enough = True
    if copy.component == "cudnn":
        accepting = [build for build in accepting if build.cudnn]
        is_new_enough = all(copy.release >= build.cudnn for build in accepting)
    preferred_origin = "wheel" if any(build.origin == "pypi" for build in builds) else "conda"
    return _Rank(
        is_accepted=bool(accepting),
        is_in_use=_is_in_use(copy, builds, copies),
        is_new_enough=is_new_enough,
        has_preferred_origin=copy.origin == preferred_origin,
        release=copy.release,
    )


def _is_in_use(copy: Copy, builds: list[Build], copies: list[Copy]) -> bool:
    """Whether a framework that works as it is has this copy as its own."""
    if copy.origin == "conda":
        return False
    return any(loads_by_itself(build, copy) and unaided(build, copies) for build in builds)


def _or_rival_in_use(copy: Copy, builds: list[Build], copies: list[Copy]) -> Copy:
    """The copy, or else another with its soname that a working framework uses and that this one would break.

    A bundled library, and any cuDNN, loads its parts through LD_LIBRARY_PATH. It would get the view's parts.
    """
    if _is_in_use(copy, builds, copies):
        return copy
    for other in copies:
        is_rival = other.component == copy.component and _has_same_soname(other, copy)
        is_at_risk = other.origin == "bundled" or other.component == "cudnn"
        if is_rival and is_at_risk and _is_in_use(other, builds, copies):
            return other
    return copy


def _with_newest_nvjitlink(chosen: list[Copy], candidates: list[Copy]) -> list[Copy]:
    """The choice, with the newest nvJitLink in place of one that did not come with cuSPARSE.

    cuSPARSE needs an nvJitLink that is at least as new as itself.
    """
    sparse = next((copy for copy in chosen if copy.component == "cusparse"), None)
    result = []
    for copy in chosen:
        if sparse and copy.component == "nvjitlink" and copy.origin != sparse.origin:
            namesakes = [other for other in candidates if _has_same_soname(other, copy)]
            result.append(max(namesakes, key=lambda other: other.release))
        else:
            result.append(copy)
    return result


def _with_xla_compiler(
    chosen: list[Copy], candidates: list[Copy], ranked_builds: list[Build], copies: list[Copy]
) -> list[Copy]:
    """The choice, with the ptxas and libdevice that fit the XLA build's CUDA, even where another framework leads."""
    build = next((build for build in ranked_builds if build.xla), None)
    if not build:
        return chosen
    for part in _XLA_PARTS:
        available = [copy for copy in candidates if copy.component == part]
        fitting = [copy for copy in available if same_series(copy.cuda, build.cuda)]
        if not fitting and part == "ptxas":
            # A newer ptxas still assembles older PTX, so it is better than none.
            fitting = [copy for copy in available if copy.cuda > build.cuda]
        if fitting:
            chosen = [copy for copy in chosen if copy.component != part]
            chosen.append(max(fitting, key=lambda copy: _rank(copy, [build], copies)))
    return chosen
