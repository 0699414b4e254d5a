"""Weft, a made-up framework. It opens CUDA's libraries by name, and states its CUDA in the file weft/build.txt."""

from __future__ import annotations

from ..packages.environment import Environment
from ..reading.files import read_text
from ..reading.versions import numbers
from .build import Build
from .record import Framework


def read(environment: Environment) -> Build | None:
    """The installed Weft, or None."""
    distribution = environment.distributions.get("weft")
    if not distribution:
        return None
    build = FRAMEWORK.cpu_build(distribution.version, distribution.site, ("weft",), by_conda=False)
    cuda = numbers(read_text(f"{distribution.site}/weft/build.txt"))
    if not cuda:
        return build
    return build._replace(gpu=True, cuda=cuda, cudnn=(9,), needs=("cudart", "cublas", "cudnn"))


FRAMEWORK = Framework(
    key="weft",
    title="Weft",
    precedence=45,
    read=read,
    modules=("weft",),
    pip_names=("weft",),
    aliases=("loom",),
)
