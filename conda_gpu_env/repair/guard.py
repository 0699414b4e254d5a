"""What a solve must not do, however well it satisfies the cures."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from ..activation.frameworks import framework_owning
from ..activation.packages.environment import canonical, spec_name
from ..errors import GpuEnvError
from ..installers.packages import Change, Package, pypi_name
from .inventory import Installed, Inventory
from .request import Request

CUDA_PACKAGE = re.compile(r"cuda.*|(lib)?cudnn.*|libcu(blas|fft|file|rand|solver|sparse).*|libnv(jit|jpeg|fat).*|nccl")
_SWITCH = re.compile(r"cpuonly|.*mutex.*|-.*")  # These packages are empty, and only steer a solve.
_GPU_BUILD = re.compile(r"cuda|gpu|cu\d")


class Refused(GpuEnvError):
    """A cure that can't be applied safely."""


class NoFittingRelease(Refused):
    """A package that can't be moved to a release that fits. The message has several lines, and ends with advice."""


def _family(name: str) -> str:
    """The key of the framework that the package moves with, or else its own name."""
    framework = framework_owning(name)
    return framework.key if framework else name


def protected(frameworks: Iterable[str], request: Request) -> frozenset[str]:
    """The frameworks that no cure means to change."""
    named = request.named("conda") | request.named("pip") | _all_removals(request)
    return frozenset(name for name in map(canonical, frameworks) if not _is_moving(name, request)) - named


def _all_removals(request: Request) -> frozenset[str]:
    return request.removals("conda") | request.removals("pip")


def _is_moving(name: str, request: Request) -> bool:
    """Whether the package belongs to a framework that a cure means to change."""
    return any(_family(name) == _family(framework) for framework in request.moved_frameworks)


def _variant(package: Package) -> str:
    """conda's build string or pip's local version, which is where a build says whether it is for the GPU."""
    return package.build or package.version.partition("+")[2]


def _loses_gpu(old: Package, new: Package, *, is_framework: bool) -> bool:
    """Whether the new build lacks GPU support that the old one had."""
    was_gpu = bool(_GPU_BUILD.search(_variant(old)))
    if "cpu" in _variant(new):
        # A framework's wheel may be a GPU build without saying so.
        return was_gpu or (is_framework and "cpu" not in _variant(old))
    # A conda framework's CPU build may not say so either.
    is_unmarked_conda_build = bool(new.build) and not _GPU_BUILD.search(new.build)
    return is_framework and was_gpu and is_unmarked_conda_build


def _same_minor(old: Package, new: Package | None) -> bool:
    return new is not None and old.version.split(".")[:2] == new.version.split(".")[:2]


def harmful_moves(changes: Sequence[Change], frameworks: Iterable[str], request: Request) -> Iterator[str]:
    """An objection to each change that loses GPU support, moves a protected framework, or changes Python's minor."""
    frameworks = frozenset(map(canonical, frameworks))
    kept = protected(frameworks, request)
    for change in changes:
        old, new = change.old, change.new
        if old is None or old == new:
            continue
        move = f"change {old} to {new.release}" if new else f"remove {old}"
        if new and _loses_gpu(old, new, is_framework=change.name in frameworks):
            yield f"it would {move}, which is a build without GPU support"
        elif change.name in kept or (change.name == "python" and not _same_minor(old, new)):
            yield f"it would {move}"


def _is_the_users_own(name: str, inventory: Inventory, request: Request) -> bool:
    """Whether the package is there because the user wants it. mamba will drop even such a one to avoid a conflict.

    That is so if no other package needs it, no cure is about it, and it is not a mere part of CUDA.
    """
    if name in _all_removals(request) or _is_moving(name, request):
        return False
    # cuda-python is named like a part of CUDA, but the user's code imports it.
    is_importable = any("python" in item.needs for item in inventory.named("conda", {name}))
    if (CUDA_PACKAGE.fullmatch(name) or _SWITCH.fullmatch(name)) and not is_importable:
        return False
    return not any(name in item.needs for item in inventory.of("conda"))


def harm_to_others(changes: Sequence[Change], inventory: Inventory, request: Request) -> Iterator[str]:
    """An objection to each change that takes away or overwrites something that is wanted, or can't be undone."""
    leaving = {change.old for change in changes}
    staying = [item for item in inventory.own if item.package not in leaving]
    afterwards = [item.package for item in staying] + [change.new for change in changes if change.new]
    for change in changes:
        namesakes = [package for package in afterwards if change.name in (canonical(package.name), pypi_name(package))]
        if change.new is None and _is_the_users_own(change.name, inventory, request):
            yield f"it would remove {change.old}"
        if change.old and not inventory.files_of([change.old]):
            yield f"{change.old} has no list of its files, so a change to it could not be undone"
        if change.new is None:
            yield from _harm_of_removing(change.package, inventory.pins, staying, namesakes)
        elif change.old is None and change.name not in request.named(change.new.installer):
            yield from _harm_of_adding(change.new, namesakes)


def _harm_of_removing(
    old: Package, pins: Sequence[str], staying: Sequence[Installed], namesakes: Sequence[Package]
) -> Iterator[str]:
    """Object to the removal of a package that is pinned, or that another needs and no namesake replaces."""
    name = canonical(old.name)
    if any(spec_name(pin) == name for pin in pins):
        yield f"it would remove {old}, which conda-meta/pinned names"
    # A package of conda's can meet a wheel's requirement, but a wheel can't meet conda's.
    is_replaced = any(old.installer in ("pip", namesake.installer) for namesake in namesakes)
    if is_replaced:
        return
    for item in staying:
        if item.package.installer == old.installer and name in item.needs:
            yield f"it would remove {old}, which {item.package} needs"


def _harm_of_adding(new: Package, namesakes: Sequence[Package]) -> Iterator[str]:
    """Object to a new dependency that would be written over the other installer's package of that name."""
    for namesake in namesakes:
        # Of two namesakes, conda's is the same thing only if it is a Python package, which tzdata is not.
        is_same_project = "py" in namesake.build or "py" in new.build
        if namesake.installer != new.installer and is_same_project:
            yield f"{new.installer} would write {new} over {namesake.installer}'s {namesake}"


def refuse_any(objections: Iterable[str]) -> None:
    """Raise Refused with the first objection, if there is one."""
    for objection in objections:
        raise Refused(objection)
