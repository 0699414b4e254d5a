"""Numba. Most people have it for the CPU, so it is a GPU build only with numba-cuda, or beside CUDA meant for it."""

from __future__ import annotations

from ..packages.environment import Environment
from .build import Build, conda_owner

_INSTALLED_FOR_IT = ("cudatoolkit", "cuda-nvcc", "cuda-nvcc-impl", "cuda-nvrtc")  # by its installation guide
_BRING_NVRTC = ("libcublas", "libcudnn", "cudnn")


def read(environment: Environment) -> Build | None:
    distribution = environment.distributions.get("numba-cuda")
    packages = environment.conda_packages.keys()
    signs = (packages & _INSTALLED_FOR_IT) - ({"cuda-nvrtc"} if packages & _BRING_NVRTC else set())
    if not distribution and signs:
        distribution = environment.distributions.get("numba")
    if not distribution:
        return None
    origin = "conda" if conda_owner(environment, distribution, distribution.name) else "pypi"
    return Build(
        "numba",
        "Numba" if distribution.name == "numba" else distribution.name,
        distribution.version,
        origin,
        distribution.site,
        packages=tuple(dict.fromkeys((distribution.name, "numba"))),
        modules=("numba.cuda",),
        gpu=True,
        needs=("nvvm", "libdevice"),
        may_use=("cudart", "nvrtc", "nvjitlink"),
        finds_wheels=distribution.name != "numba",
        finds_conda_lib=True,
    )
