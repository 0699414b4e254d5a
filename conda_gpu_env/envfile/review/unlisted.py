"""What can be said of a build that the table lacks: no build for a CUDA serves a GPU that came a major later."""

from __future__ import annotations

from ...activation.reading.versions import Version, dotted, numbers
from ...findings import Finding
from ...rules.constraint import Constraint, satisfiable
from ...rules.host_fit import for_one_gpu_of_several
from ...rules.machine import Machine
from ...table import Table
from ...table.versions import Pair
from .listing import Listing, allowed_by
from .toolkit import toolkit_lines
from .uses import Use


def cuda_before_gpu(table: Table, listing: Listing, use: Use, machine: Machine) -> Finding | None:
    """The finding for lines that lead to a CUDA whose major does not know one of the GPUs."""
    cuda = _newest_possible_cuda(table, listing, use)
    if cuda is None:
        return None
    too_new = [name for name, capability in machine.gpus if (table.first_cuda_for(capability) or cuda)[0] > cuda[0]]
    if not too_new:
        return None
    finding = Finding(
        "gpu-too-new",
        "error",
        f"This {use.record.title} is built for CUDA {dotted(cuda)} at most, which ends at capability "
        f"{dotted(max(table.ptxas_targets(cuda)))} and does not know {too_new[0]}.",
        consequence='It will ignore that GPU, or stop with "no kernel image is available".',
    )
    return finding if len(too_new) == len(machine.gpus) else for_one_gpu_of_several(finding)


def _newest_possible_cuda(table: Table, listing: Listing, use: Use) -> Pair | None:
    """The newest CUDA that the build can be for, by its tag, by conda's toolkit or by its age; None if unknown."""
    asked: Version = use.cuda
    if not asked and use.installer == "conda":
        asked = numbers(allowed_by(toolkit_lines(listing)).pinned or "")[:2]
    if asked:
        return max((cuda for cuda in table.cuda_releases if cuda[: len(asked)] == asked), default=None)
    is_gpu_build_by_name = use.framework == "torch" or any(line.name.endswith("-gpu") for line in use.lines)
    rows = [row for row in table.builds(use.framework) if not row.index_url]
    if not is_gpu_build_by_name or not rows or any(line.url or line.build for line in use.lines):
        return None
    oldest = min(rows, key=lambda row: row.first)
    is_older = not satisfiable(use.releases.both(Constraint.from_pip(f">={dotted(oldest.first)}")))
    return oldest.cuda if is_older else None
