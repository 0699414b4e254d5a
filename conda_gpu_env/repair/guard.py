"""What a solve must not do, however well it satisfies the cures."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from ..activation.frameworks import framework_owning
from ..activation.packages.environment import canonical, spec_name
from ..errors import GpuEnvError
from ..installers.packages import Change, Package, pypi_name
from .inventory import Inventory
from .request import Request

CUDA_PACKAGE = re.compile(r"cuda.*|(lib)?cudnn.*|libcu(blas|fft|file|rand|solver|sparse).*|libnv(jit|jpeg|fat).*|nccl")
_SWITCH = re.compile(r"cpuonly|.*mutex.*|-.*")  # empty packages that only steer a solve
_GPU_BUILD = re.compile(r"cuda|gpu|cu\d")


class Refused(GpuEnvError):
    """A cure that can't be applied safely."""


def _family(name: str) -> str:
    """The key of the framework that the package moves with, or else its own name."""
    framework = framework_owning(name)
    return framework.key if framework else name


def protected(frameworks: Iterable[str], request: Request) -> frozenset[str]:
    """The frameworks that no cure means to change."""
    moving = set(map(_family, request.moved_frameworks))
    named = request.named("conda") | request.named("pip") | request.removals("conda") | request.removals("pip")
    return frozenset(name for name in map(canonical, frameworks) if _family(name) not in moving) - named


def _variant(package: Package) -> str:
    return package.build or package.version.partition("+")[2]


def _loses_gpu(old: Package, new: Package, is_framework: bool) -> bool:
    was_gpu = bool(_GPU_BUILD.search(_variant(old)))
    if "cpu" in _variant(new):
        return was_gpu or (is_framework and "cpu" not in _variant(old))
    return is_framework and was_gpu and bool(new.build) and not _GPU_BUILD.search(new.build)


def _minor(package: Package | None) -> list[str]:
    return package.version.split(".")[:2] if package else []


def harmful_moves(changes: Sequence[Change], frameworks: Iterable[str], request: Request) -> Iterator[str]:
    frameworks = frozenset(map(canonical, frameworks))
    kept = protected(frameworks, request)
    for change in changes:
        old, new = change.old, change.new
        if old is None or old == new:
            continue
        move = f"change {old} to {new.release}" if new else f"remove {old}"
        if new and _loses_gpu(old, new, change.name in frameworks):
            yield f"it would {move}, which is a build without GPU support"
        elif change.name in kept or (change.name == "python" and _minor(old) != _minor(new)):
            yield f"it would {move}"


def _is_the_users_own(name: str, inventory: Inventory, request: Request) -> bool:
    """A package that nothing needs is there because it is wanted. mamba will drop one to get round a conflict."""
    if name in request.removals("conda") | request.removals("pip"):
        return False
    if _family(name) in map(_family, request.moved_frameworks):
        return False
    # cuda-python is named like a part of CUDA, but the user's code imports it.
    importable = any("python" in item.needs for item in inventory.named("conda", {name}))
    supporting = (CUDA_PACKAGE.fullmatch(name) or _SWITCH.fullmatch(name)) and not importable
    return not supporting and not any(name in item.needs for item in inventory.of("conda"))


def harm_to_others(changes: Sequence[Change], inventory: Inventory, request: Request) -> Iterator[str]:
    leaving = {change.old for change in changes}
    staying = [installed for installed in inventory.own if installed.package not in leaving]
    afterwards = [installed.package for installed in staying] + [change.new for change in changes if change.new]
    for change in changes:
        if change.new is None and _is_the_users_own(change.name, inventory, request):
            yield f"it would remove {change.old}"
        installer = change.package.installer
        namesakes = [package for package in afterwards if change.name in (canonical(package.name), pypi_name(package))]
        if change.old and not inventory.files_of([change.old]):
            yield f"{change.old} has no list of its files, so a change to it could not be undone"
        if change.new is None:
            if change.name in map(spec_name, inventory.pins):
                yield f"it would remove {change.old}, which conda-meta/pinned names"
            replaced = any(installer in ("pip", package.installer) for package in namesakes)
            for user in staying:
                if not replaced and user.package.installer == installer and change.name in user.needs:
                    yield f"it would remove {change.old}, which {user.package} needs"
        elif change.old is None and change.name not in request.named(installer):
            for package in namesakes:
                # Of two namesakes, conda's is the same thing only if it is a Python package: tzdata is not.
                if package.installer != installer and "py" in package.build + change.new.build:
                    yield f"{installer} would write {change.new} over {package.installer}'s {package}"


def refuse_any(objections: Iterable[str]) -> None:
    for objection in objections:
        raise Refused(objection)
