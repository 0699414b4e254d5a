"""The rules for XLA_FLAGS and CUDA_ROOT, which tell XLA the folder that holds libdevice and ptxas."""

from __future__ import annotations

from ..cache.inputs import Inputs
from ..nvidia.system import System, is_view
from ..nvidia.toolkit import Toolkit, has_libdevice
from ..posix.paths import programs_folder
from ..reading.versions import dotted
from ..survey import Survey
from . import xla_flags
from .setting import Setting


def xla_flags_setting(
    survey: Survey, view_path: str, toolkit: Toolkit | None, inputs: Inputs, system: System
) -> tuple[Setting, str]:
    """The setting for XLA_FLAGS, and the folder that XLA should use. The folder is empty if there is none."""
    name = "XLA_FLAGS"
    best = _best_root(survey, view_path, toolkit, system)
    if best is None:
        return Setting(name, "there is no libdevice"), ""
    root, reason = best
    flags = xla_flags.parse(inputs.variable(name) or "")
    if flags.file_name.strip():
        return Setting(name, "your value is a file name, which no flag can be added to"), root
    chosen = flags.data_dir
    if chosen and _is_own_root(chosen, inputs) and not _hides_ptxas(chosen, survey, inputs):
        return Setting(name, f"you chose {chosen}, which works"), chosen
    # The last flag wins, but XLA would not read one that follows a stray word or an open quote.
    action = "prepend" if flags.ignored or flags.open_quote else "append"
    return Setting(name, reason, action=action, value=xla_flags.data_dir_flag(root)), root


def _best_root(survey: Survey, view_path: str, toolkit: Toolkit | None, system: System) -> tuple[str, str] | None:
    """The folder with the best libdevice, and the reason. The system's beats a view whose libdevice does not fit."""
    build = next((build for build in survey.builds if build.xla), None)
    libdevice = survey.selection.get("libdevice")
    if build and not (libdevice and build.accepts(libdevice)):
        toolkit = toolkit or system.fitting_toolkit(build.cuda)
        if toolkit and toolkit.xla_root:
            return toolkit.xla_root, f"the system's CUDA {dotted(toolkit.version)} fits {build.label}"
    if survey.view.has_libdevice:
        return view_path, "the view has libdevice"
    return None


def _is_own_root(root: str, inputs: Inputs) -> bool:
    """Whether a folder that the user's variables name has libdevice, and is not a view left by another activation."""
    return has_libdevice(root, inputs) and not is_view(root)


def _hides_ptxas(root: str, survey: Survey, inputs: Inputs) -> bool:
    """Whether XLA would find no ptxas with this root, although the view has one. It aborts without ptxas."""
    if "bin/ptxas" not in survey.view.links or inputs.exists(f"{root}/bin/ptxas"):
        return False
    is_on_path = inputs.exists(f"{programs_folder(survey.environment.prefix)}/ptxas") or inputs.which("ptxas")
    return not is_on_path


def cuda_root_setting(survey: Survey, xla_root: str, inputs: Inputs) -> Setting | None:
    """The setting for CUDA_ROOT, or None if no installed build reads that variable."""
    name = "CUDA_ROOT"
    build = next((build for build in survey.builds if build.xla and build.xla.reads_cuda_root), None)
    if not build or not xla_root:
        return None
    chosen = inputs.variable(name)
    if chosen and _is_own_root(chosen, inputs):
        return Setting(name, f"you chose {chosen}, which works")
    return Setting(name, f"{build.label} lets it override XLA_FLAGS", action="set", value=xla_root)
