"""How pixi's manifest spells a line, and what else it must say for a CUDA build to solve."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...activation.frameworks import FRAMEWORKS
from ...activation.packages.environment import canonical
from ...activation.reading.versions import cuda_from_tag, numbers
from ...rules.conda_spec import split_conda_spec
from ...rules.requirement import Requirement, specifier_of
from ...rules.spelling import CONDA_NVIDIA
from ..model import EnvFile
from ..toml_editor import TomlEditor, Value
from ..toml_tree import KeyPath, Table, Text
from .layout import Entry, Layout, layout_of

# conda's name for the driver. An edit that adds a line for it, as in __cuda=12, sets pixi's system requirement.
DRIVER_PACKAGE = canonical("__cuda")
# conda-forge's builds ask only for some driver, and cuda-version only for one of its own major.
_USUAL_CUDA = 12
_TOOLKITS = ("cuda-version", "cudatoolkit")


def pixi_fields(line: Requirement) -> dict[str, Value]:
    """A line's fields in one of pixi's tables. An empty one is to be left out."""
    if line.installer == "pip":
        return {"version": specifier_of(line), "extras": sorted(line.extras)}
    spec = split_conda_spec(line.text)
    # pixi calls a bare version ambiguous.
    is_bare = re.fullmatch(r"\d[\w.+!]*", spec.version)
    return {"version": f"=={spec.version}" if is_bare else spec.version, "build": spec.build, "channel": spec.channel}


def is_only_for_cuda(line: Requirement) -> bool:
    """Whether the line asks for something that a platform with no CUDA lacks."""
    is_nvidias = line.name in (*CONDA_NVIDIA, "cudnn") or line.name.startswith(("cuda", "nvidia-"))
    return is_nvidias or bool(re.search(r"cuda|cu\d|gpu", " ".join((line.name, line.build, *line.extras))))


def target_of(layout: Layout, entry: Entry) -> KeyPath:
    """The table under which a line holds for this platform alone, in the feature of this entry."""
    if "target" in entry.holder:
        return entry.holder[:-1]
    return (*entry.feature, "target", layout.target) if layout.target else entry.feature


def needed_cuda(lines: Iterable[Requirement], contents: EnvFile | None = None) -> int:
    """The CUDA major that the manifest must declare for these new lines; 0 if what it declares will do."""
    declared = numbers(contents.system_cuda or "")[:1] if contents else ()
    switches = {name for framework in FRAMEWORKS.values() for name in framework.conda_switches}
    majors: list[int] = []
    needs_driver = False
    for line in lines:
        if line.installer != "conda":
            continue
        # A dot marks a build of the pytorch channel, which does not ask for a driver.
        is_cuda_build = "cuda" in line.build and "." not in line.build
        if is_cuda_build or line.name == DRIVER_PACKAGE or line.name in switches:
            needs_driver = True
            majors += cuda_from_tag(line.build)[:1]
        if line.name in (*_TOOLKITS, DRIVER_PACKAGE):
            majors += numbers(line.version.pinned or "")[:1]
    if declared:
        return max(majors) if majors and (max(majors),) != declared else 0
    return max(majors, default=_USUAL_CUDA) if needs_driver else 0


def require_cuda(editor: TomlEditor, contents: EnvFile, major: int, feature: KeyPath) -> None:
    """Has the manifest declare a driver for this CUDA: where it does already, or else on the platform or feature."""
    layout = layout_of(contents)
    declaring = layout.cuda_requirement or layout.platform_entry
    if isinstance(declaring, Text):
        editor.replace(declaring, {"name": declaring.value, "platform": declaring.value, "cuda": str(major)})
    elif isinstance(declaring, Table) and declaring.is_table("cuda"):
        editor.update(declaring.table("cuda"), {"driver": str(major)})
    elif isinstance(declaring, Table):
        editor.update(declaring, {"__cuda" if "__cuda" in declaring else "cuda": str(major)})
    else:
        if "environments" in feature:  # An environment's own table takes no system requirements.
            feature = feature[: feature.index("environments")]
        editor.set((*feature, "system-requirements", "cuda"), str(major))
