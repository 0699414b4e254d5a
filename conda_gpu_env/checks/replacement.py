"""The cures that replace a framework's build with one that fits the host."""

from __future__ import annotations

from ..activation.versions import dotted
from ..cures import Cure, InstallPackages, RemovePackages
from ..table import FRAMEWORKS
from ..table.lookup import COMPANIONS
from .subject import Subject

CPU_ONLY = ("tensorflow-cpu", "onnxruntime")


def replacement(subject: Subject) -> tuple[Cure, ...]:
    from ..pins.replacement import replacement_for  # slow to import, and a sound environment has no use for it

    build, environment = subject.build, subject.survey.environment
    if build.key not in FRAMEWORKS:
        return ()
    companions = [name for name in COMPANIONS if name in environment.distributions]
    python = dotted(environment.python_version)
    cure = replacement_for(subject.table, build.key, build.version, subject.origin, python, subject.host, companions)
    if not cure:
        return ()
    # A build under another name writes the same files, and one for another CUDA would be tried first.
    old = tuple(name for name in build.packages if build.origin == "pypi" and _displaced(name, cure))
    return (RemovePackages("pip", old, build.key), cure) if old else (cure,)


def _displaced(name: str, cure: InstallPackages) -> bool:
    wanted = cure.specs[0]
    if name.startswith("jax-cuda"):
        return name.split("-")[1] not in wanted
    return (name in CPU_ONLY or name.startswith("cupy-")) and not wanted.startswith((f"{name}=", f"{name}["))
