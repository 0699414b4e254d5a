"""pixi solves for the driver that a manifest declares, and not for the host's."""

from __future__ import annotations

from collections.abc import Iterator

from .listing import DRIVER_PACKAGE, Edit, FileFinding, Listing, file_finding
from .settled import Settled


def declaring_edit(major: int) -> Edit:
    """The edit that tells pixi of a driver for this CUDA major."""
    return Edit("conda", f"{DRIVER_PACKAGE}={major}")


def undeclared_driver(listing: Listing, own: Settled) -> Iterator[FileFinding]:
    """Yields a finding for one of conda-forge's CUDA builds in a manifest that declares no driver."""
    if listing.sees_driver or own.use.origin != "conda":
        return
    if any(line.text.startswith(DRIVER_PACKAGE) for line in listing.requirements):
        return
    major = own.chosen.build.cuda[0]
    is_asked_for = own.use.cuda or any("cuda" in line.build or line.name.endswith("-gpu") for line in own.use.lines)
    must_have_gpu = bool(is_asked_for) or own.use.record.uses_nvrtc
    yield file_finding(
        "cuda-virtual-package-missing",
        f"The CUDA builds of {own.use.record.title} need a driver, and the manifest declares none to pixi.",
        own.use.lines,
        consequence="pixi will refuse to solve it." if must_have_gpu else "pixi will install the CPU build.",
        edits=[declaring_edit(major)] if must_have_gpu else (),
        remedy=f'For the GPU, add cuda = "{major}" under [system-requirements].',
        severity="error" if must_have_gpu else "warning",
    )
