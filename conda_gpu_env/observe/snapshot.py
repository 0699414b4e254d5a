"""Reads an environment into a snapshot, which is all that the checks know of it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple

from ..activation import installation
from ..activation.nvidia.toolkit import Toolkit
from ..activation.packages.consumers import Consumer, dependency_closure
from ..activation.packages.environment import Environment
from ..activation.preview import Activation, Preview, on_this_machine, preview_activation, switched_off
from ..activation.reading.ldcache import default_folders
from ..activation.survey import Survey
from ..activation.variables import record
from ..activation.views.toolchain import NVCC_LINK
from ..cures import Cure, InstallHooks
from ..target import Target
from .disk import Disk
from .package_files import GpuPackage
from .packages import Packages, read_packages
from .variables import UserVariables, user_variables


class Snapshot(NamedTuple):
    """An environment as it would be once activated. Taking it writes nothing, and runs nothing of the user's."""

    target: Target
    forecast: Preview  # the field keeps its released name; read it as `preview`
    user: UserVariables  # the variables without the hooks, and what set each of them
    hooked: dict[str, str]  # the variables with the hooks at work, whether or not they are installed
    hooks_present: bool
    hooks_off: bool  # GPU_ENV_HOOKS switches them off
    startup_present: bool  # the start-up hook is in this Python's site-packages
    caller: Mapping[str, str]  # the variables of the shell that asked
    packages: Packages
    disk: Disk
    loader_cache: Mapping[str, str]  # each soname in ld.so.cache, with its path
    default_folders: tuple[str, ...]  # where the loader looks last
    hooks_are_older: bool = False  # the package gpu-env-hooks is of an earlier release than this plugin

    @property
    def preview(self) -> Preview:
        """What activation would decide for this environment."""
        return self.forecast

    @property
    def survey(self) -> Survey:
        """The environment's packages, its builds and its copies of NVIDIA's files."""
        return self.preview.survey

    def activation(self) -> Activation:
        """What the hooks set with this machine's driver. The checks suppose one that runs every build."""
        return on_this_machine(self.preview)

    def consumers(self) -> list[Consumer]:
        """The programs, other than frameworks, that want NVIDIA's libraries. Finding them reads every wheel."""
        return self.survey.consumers

    def brought_by_frameworks(self) -> set[str]:
        """The distributions that came with the frameworks. Finding them reads their requirements."""
        return self.survey.brought

    def brought_by(self, distribution: str) -> set[str]:
        """A distribution and all that it may have brought. Finding them reads their requirements."""
        return dependency_closure(self.survey.environment, [distribution], self.survey.cache)

    @property
    def hooks_cure(self) -> tuple[Cure, ...]:
        """The cure that installs the hooks, unless they are there."""
        return () if self.hooks_present else (InstallHooks(),)

    def gpu_packages(self) -> list[GpuPackage]:
        """The packages, other than frameworks, that can use a GPU or that extend PyTorch."""
        return self.disk.gpu_packages(self.survey)

    def why_not_judged(self, package: GpuPackage) -> str:
        """Why the package's binaries tell too little, as a clause; empty if it can be judged."""
        for binary in package.binaries:
            problem = binary.problem or (binary.has_kernels and self.disk.kernels(binary.path).problem)
            if problem:
                return f"{binary.name} can't be read ({problem})"
        own = [binary for binary in package.binaries if not binary.is_nvidias]
        if not own:
            return "it has no compiled GPU code"
        if not package.needs_torch:
            return ""
        torch = next((build for build in self.survey.all_builds if build.key == "torch"), None)
        if torch is None:
            return "it extends PyTorch, which is not installed"
        if not torch.gpu and any(binary.links_torch and binary.has_kernels for binary in own):
            return "it extends PyTorch's CUDA half, which the installed PyTorch lacks"
        return ""

    def toolkit_at(self, root: str) -> Toolkit | None:
        """The CUDA toolkit in this folder, if there is one."""
        return self.preview.system.toolkit_at(root)

    @property
    def knows_toolchains(self) -> bool:
        """Whether this system's compilers, and the roots for building from source, can be found."""
        return True

    @property
    def hooks_act(self) -> bool:
        """Whether the hooks are installed and switched on."""
        return self.hooks_present and not self.hooks_off

    @property
    def variables(self) -> dict[str, str]:
        """The variables as activation would leave them."""
        return self.hooked if self.hooks_act else self.user.values

    def added_to_caller(self, variable: str) -> str | None:
        """What the hooks of the active environment, which may be another, added to a variable of the calling shell."""
        return self.caller.get(f"_GPU_ENV_ADDED_{variable}")


def observe(target: Target, environ: Mapping[str, str]) -> Snapshot:
    """The snapshot of an environment, as seen from a shell that has these variables."""
    prefix = target.prefix
    environment = Environment.at(prefix)
    user = user_variables(environment, environ)
    preview = preview_activation(prefix, user.values)
    return Snapshot(
        target=target,
        forecast=preview,
        user=user,
        hooked=record.applied(user.values, preview.decision.settings, prefix),
        hooks_present=installation.hooks_present(prefix),
        hooks_off=switched_off(user.values),
        startup_present=installation.startup_present(environment),
        caller=environ,
        packages=read_packages(preview.survey),
        disk=Disk(_links_of_view(preview)),
        loader_cache=preview.inputs.loader_cache,
        default_folders=tuple(map(preview.inputs.system, default_folders())),
        hooks_are_older=installation.package_is_older(prefix),
    )


def _links_of_view(preview: Preview) -> dict[str, str]:
    """The target of each link that the view would have, by the link's full path."""
    view = preview.view_path
    links = {os.path.normpath(f"{view}/{name}"): target for name, target in preview.survey.view.links.items()}
    # The view's bin/nvcc is a script that runs libexec/nvcc, so it counts as a link to the same compiler.
    if nvcc := links.get(f"{view}/{NVCC_LINK}"):
        links[f"{view}/bin/nvcc"] = nvcc
    return links
