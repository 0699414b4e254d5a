"""The ways to get back Python's headers, which every compilation of an extension needs."""

from __future__ import annotations

from ..activation.reading.versions import dotted
from ..cures import Cure, InstallPackages
from ..observe.snapshot import Snapshot
from ..resolve.programs import missing_python_header
from .advice import system_package_advice


def python_cures(snapshot: Snapshot) -> tuple[Cure, ...]:
    """The cure that brings back the headers of conda's Python, if they are gone."""
    environment = snapshot.survey.environment
    if missing_python_header(snapshot) and "python" in environment.conda_packages and not environment.is_venv:
        return (InstallPackages("conda", ("python",), reinstall=True),)
    return ()


def advice_for_python_headers(snapshot: Snapshot) -> str:
    """How to get the headers of a Python that is not conda's."""
    version = dotted(snapshot.survey.environment.python_version)
    return system_package_advice(snapshot, debian=f"python{version}-dev", red_hat=f"python{version}-devel")
