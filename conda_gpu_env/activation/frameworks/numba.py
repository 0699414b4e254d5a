"""Numba. Most people have it for the CPU, so only numba-cuda makes it a GPU build."""

from __future__ import annotations

from ..environment import Environment
from .build import Build, conda_owner


def read(environment: Environment) -> Build | None:
    distribution = environment.distributions.get("numba-cuda")
    if not distribution:
        return None
    origin = "conda" if conda_owner(environment, distribution, "numba-cuda") else "pypi"
    return Build(
        "numba",
        "numba-cuda",
        distribution.version,
        origin,
        distribution.site,
        packages=("numba-cuda", "numba"),
        modules=("numba.cuda",),
        gpu=True,
        needs=("nvvm",),
        may_use=("cudart", "nvrtc", "nvjitlink"),
        finds_wheels=True,
        preloads_wheels=True,
        finds_conda_lib=True,
    )
