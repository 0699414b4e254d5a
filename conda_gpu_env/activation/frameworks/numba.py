"""Numba. Most people have it for the CPU, so it is a GPU build only with numba-cuda, or beside CUDA meant for it."""

from __future__ import annotations

from ..packages.environment import Environment
from .build import Build, conda_owner
from .record import Framework

# Numba's installation guide has people install one of these conda packages, or cuda-nvrtc.
_COMPILER_PACKAGES = ("cudatoolkit", "cuda-nvcc", "cuda-nvcc-impl")
# These depend on cuda-nvrtc, so beside them it says nothing about Numba.
_PACKAGES_THAT_BRING_NVRTC = ("libcublas", "libcudnn", "cudnn")


def read(environment: Environment) -> Build | None:
    """The installed Numba if it seems meant for the GPU, and otherwise None."""
    distribution = environment.distributions.get("numba-cuda")
    if not distribution and _has_cuda_meant_for_numba(environment):
        distribution = environment.distributions.get("numba")
    if not distribution:
        return None

    package = conda_owner(environment, distribution, distribution.name)
    build = FRAMEWORK.cpu_build(distribution.version, distribution.site, ("numba",), by_conda=bool(package))
    if distribution.name == "numba-cuda":
        build = build._replace(title="numba-cuda", packages=("numba-cuda", "numba"), finds_wheels=True)
    return build._replace(
        gpu=True,
        needs=("nvvm", "libdevice"),
        may_use=("cudart", "nvrtc", "nvjitlink"),
        finds_conda_lib=True,
    )


def _has_cuda_meant_for_numba(environment: Environment) -> bool:
    installed = environment.conda_packages
    if any(name in installed for name in _COMPILER_PACKAGES):
        return True
    return "cuda-nvrtc" in installed and not any(name in installed for name in _PACKAGES_THAT_BRING_NVRTC)


FRAMEWORK = Framework(
    key="numba",
    title="Numba",
    precedence=60,
    reading_order=60,
    read=read,
    modules=("numba.cuda",),
    pip_names=("numba", "numba-cuda"),
    in_table=False,
)
