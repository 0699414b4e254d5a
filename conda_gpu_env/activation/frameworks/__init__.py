"""The frameworks. Each module here that defines a record named FRAMEWORK adds one, and nothing else lists them."""

from __future__ import annotations

import importlib
import os

from ..packages.environment import Environment
from .build import Build
from .record import Framework


def _find_records() -> list[Framework]:
    """The record of each module in this folder that has one, by precedence."""
    records = []
    for file_name in sorted(os.listdir(os.path.dirname(__file__))):
        name, extension = os.path.splitext(file_name)
        if extension == ".py" and name.isidentifier() and not name.startswith("_"):
            module = importlib.import_module(f"{__package__}.{name}")
            if "FRAMEWORK" in vars(module):
                records.append(module.FRAMEWORK)
    return sorted(records, key=lambda record: record.precedence)


FRAMEWORKS = {record.key: record for record in _find_records()}


def framework_owning(package: str) -> Framework | None:
    """The framework that the package is a part of, under pip's name or conda's."""
    return next((framework for framework in FRAMEWORKS.values() if framework.owns(package)), None)


def read_builds(environment: Environment) -> list[Build]:
    """The installed build of each framework that the environment has."""
    frameworks = sorted(FRAMEWORKS.values(), key=lambda framework: framework.reading_order)
    found = (framework.read(environment) for framework in frameworks)
    builds = [build for build in found if build]
    if len([build for build in builds if build.gpu]) < 2:
        return builds
    # Another GPU build explains the environment's CUDA, so plain Numba is probably there for the CPU.
    return [build for build in builds if not build.is_plain_numba]
