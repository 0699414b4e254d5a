"""Numba. Most people have it for the CPU, so it is a GPU build only with numba-cuda, or beside CUDA meant for it."""

from __future__ import annotations

from ..packages.environment import Environment
from .build import Build, conda_owner
from .record import Framework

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
    by_conda = bool(conda_owner(environment, distribution, distribution.name))
    names = ("numba",) if distribution.name == "numba" else (distribution.name, "numba")
    return FRAMEWORK.cpu_build(distribution.version, distribution.site, names, by_conda)._replace(
        title=FRAMEWORK.title if distribution.name == "numba" else distribution.name,
        gpu=True,
        needs=("nvvm", "libdevice"),
        may_use=("cudart", "nvrtc", "nvjitlink"),
        finds_wheels=distribution.name != "numba",
        finds_conda_lib=True,
    )


FRAMEWORK = Framework(
    key="numba",
    title="Numba",
    precedence=60,
    read=read,
    modules=("numba.cuda",),
    pip_names=("numba", "numba-cuda"),
    in_table=False,
)
