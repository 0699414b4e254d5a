"""An environment as it would be once activated."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple

from ..activation import installation
from ..activation.nvidia.system import Toolkit
from ..activation.packages.consumers import Consumer
from ..activation.packages.environment import Environment
from ..activation.preview import Activation, Preview, on_this_machine, preview_activation, switched_off
from ..activation.reading.ldcache import default_folders
from ..activation.survey import Survey
from ..activation.variables import record
from ..target import Target
from .disk import Disk
from .packages import Packages, read_packages
from .variables import UserVariables, user_variables


class Snapshot(NamedTuple):
    target: Target
    forecast: Preview  # the field keeps its released name; read it as `preview`
    user: UserVariables
    hooked: dict[str, str]  # the variables with the hooks at work, whether or not they are installed
    hooks_present: bool
    hooks_off: bool
    startup_present: bool
    caller: Mapping[str, str]  # the variables of the shell that asked
    packages: Packages
    disk: Disk
    loader_cache: Mapping[str, str]
    default_folders: tuple[str, ...]
    hooks_are_older: bool = False

    @property
    def preview(self) -> Preview:
        """What activation would decide for this environment."""
        return self.forecast

    @property
    def survey(self) -> Survey:
        return self.preview.survey

    def activation(self) -> Activation:
        """What the hooks set with this machine's driver. The checks suppose one that runs every build."""
        return on_this_machine(self.preview)

    def consumers(self) -> list[Consumer]:
        """The programs, other than frameworks, that want NVIDIA's libraries. Finding them reads every wheel."""
        return self.survey.consumers

    def toolkit_at(self, root: str) -> Toolkit | None:
        """The CUDA toolkit in this folder, if there is one."""
        return self.preview.system.toolkit_at(root)

    @property
    def hooks_act(self) -> bool:
        return self.hooks_present and not self.hooks_off

    @property
    def variables(self) -> dict[str, str]:
        return self.hooked if self.hooks_act else self.user.values


def observe(target: Target, environ: Mapping[str, str]) -> Snapshot:
    prefix = target.prefix
    environment = Environment.at(prefix)
    present = installation.hooks_present(prefix)
    user = user_variables(environment, environ)
    own = user.values
    preview = preview_activation(prefix, own)
    links = {os.path.normpath(f"{preview.view_path}/{name}"): path for name, path in preview.survey.view.links.items()}
    if nvcc := links.get(f"{preview.view_path}/libexec/nvcc"):
        links[f"{preview.view_path}/bin/nvcc"] = nvcc
    return Snapshot(
        target,
        preview,
        user,
        record.applied(own, preview.decision.settings, prefix),
        present,
        switched_off(own),
        installation.startup_present(environment),
        environ,
        read_packages(preview.survey),
        Disk(links),
        preview.inputs.loader_cache,
        tuple(map(preview.inputs.system, default_folders())),
        installation.package_is_older(prefix),
    )
