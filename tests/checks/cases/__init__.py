"""For each finding, an environment that has it and one that differs as little as can be and is sound."""

import pytest

from tests.support.prefixes import Prefix

CASES = []


def case(finding_id, severity="error"):
    """Registers a case. It takes a folder and whether to put the fault in, and returns the findings."""

    def register(function):
        CASES.append(pytest.param(finding_id, severity, function, id=function.__name__))
        return function

    return register


def jax_on_wheels(path, version="0.4.34", cudnn="9.1.0", **settings):
    """An environment with JAX, and with all the NVIDIA wheels that it needs."""
    return Prefix(path).jax(version, **settings).wheels("12.6", cudnn).nvcc_wheel("12.6")
