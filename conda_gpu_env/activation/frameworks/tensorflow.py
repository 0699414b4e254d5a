"""TensorFlow, from 1.15. It opens CUDA's libraries by name, and has a RUNPATH, so it never sees conda's lib/."""

from __future__ import annotations

import os
import re

from ..nvidia.components import COMPONENTS, MATH_LIBRARIES
from ..packages.environment import Environment
from ..reading.elf import expand_origin, read_elf
from ..reading.files import read_text
from ..reading.versions import Version, cuda_from_tag, numbers
from .build import Build, Xla, conda_needs, cudnn_floor, first_distribution
from .record import Framework

_UNLISTED_WHEELS = ("tf-nightly", "tensorflow-rocm", "tensorflow-cpu-aws")  # builds that the table lacks
_BUILD_INFO = "python/platform/build_info.py"
_CONFIG = "include/third_party/gpus/cuda/cuda_config.h"
# These wheels state only cuDNN's major. The table has the source, and a test holds the two together.
_UNSTATED_CUDNN: dict[Version, Version] = {(2, minor): (8, 1 if minor < 12 else 6) for minor in range(5, 14)}


def read(environment: Environment) -> Build | None:
    for folder in ("tensorflow", "tensorflow_core"):  # the second from 1.15 to 2.1
        if site := environment.find_module(f"{folder}/{_BUILD_INFO}"):
            return _describe(environment, site, f"{site}/{folder}")
    return None


def _describe(environment: Environment, site: str, folder: str) -> Build:
    info = read_text(f"{folder}/{_BUILD_INFO}")

    def setting(name: str) -> str:
        found = re.search(rf"\b{name}(?:_number)?['\"]?\s*[,:=]\s*['\"]?([\w.]+)", info)
        # From 2.22 the versions are only in a header.
        found = found or re.search(rf'#define TF_{name.upper()} "([\d.]+)"', read_text(f"{folder}/{_CONFIG}"))
        return found[1] if found else ""

    wheels = (*FRAMEWORK.pip_names, *_UNLISTED_WHEELS)
    distribution = first_distribution(environment, site, *wheels)
    package = FRAMEWORK.conda_package(environment, distribution)
    conda_cuda, conda_cudnn = conda_needs(package)
    version = distribution.version if distribution else package.version if package else ""
    names = tuple(name for name in wheels if name in environment.distributions) or wheels[:1]
    build = FRAMEWORK.cpu_build(version, site, names, by_conda=bool(package))
    cuda = numbers(setting("cuda_version"))[:2] or conda_cuda
    if not cuda and setting("is_cuda_build") == "True" and distribution:
        cuda = max((cuda_from_tag(item.name) for item in distribution.requirements()), default=())
    if setting("is_cuda_build") == "False" or not cuda:
        return build._replace(other_accelerator=setting("is_rocm_build") == "True")

    major = numbers(setting("cudnn_version"))[:1]
    release = numbers(version)
    floor = conda_cudnn or cudnn_floor(distribution) or _UNSTATED_CUDNN.get(release[:2], ())
    binary = f"{folder}/libtensorflow_framework.so.{1 if (1,) <= release < (2,) else 2}"
    # From 2.16 it no longer asks for cuRAND before it lists a GPU.
    needs = ("cudart", *(name for name in MATH_LIBRARIES if name != "curand" or release < (2, 16)), "cudnn")
    return build._replace(
        gpu=True,
        cuda=cuda,
        cudnn=floor if floor[:1] == major or not major else major,
        needs=needs,
        may_use=("curand", "cupti", "nccl", "nvrtc"),
        binary=binary,
        finds_wheels=_reaches_wheels(binary, needs),
        architectures=tuple(re.findall(r"\b(?:sm|compute)_\d+a?\b", info)),
        xla=Xla(
            always=FRAMEWORK.always_compiles(version),
            path_first=release < (2, 16),
            parsers=(f"{folder}/libtensorflow_cc.so.2", f"{folder}/python/_pywrap_tensorflow_internal.so"),
            later_roots=_later_roots(release, site, environment),
        ),
    )


def _later_roots(release: Version, site: str, environment: Environment) -> tuple[str, ...]:
    """Where its XLA looks after /usr/local/cuda, as TF_CPP_VMODULE=cuda_root_path=3 shows."""
    wheel = f"{site}/nvidia/cuda_nvcc"
    if release >= (2, 19):
        return ("/opt/cuda", wheel, environment.conda_prefix)
    return (wheel,) if release >= (2, 14) else ()


def _reaches_wheels(binary: str, needs: tuple[str, ...]) -> bool:
    """Releases differ in which wheels' folders their RUNPATH lists, so ask the binary."""
    elf = read_elf(binary)
    listed = {os.path.normpath(folder) for folder in expand_origin((*elf.rpath, *(elf.runpath or ())), binary)}
    wanted = (f"/nvidia/{COMPONENTS[name].wheel.replace('-', '_')}/lib" for name in needs)
    return all(any(folder.endswith(ending) for folder in listed) for ending in wanted)


FRAMEWORK = Framework(
    key="tensorflow",
    title="TensorFlow",
    precedence=10,
    read=read,
    modules=("tensorflow",),
    pip_names=("tensorflow", "tensorflow-gpu", "tensorflow-cpu"),
    conda_names=("tensorflow", "tensorflow-base"),
    related=(
        *_UNLISTED_WHEELS,
        *("tensorflow-estimator", "libtensorflow", "libtensorflow-cc", "libtensorflow-framework"),
    ),
    aliases=("tf",),
    cpu_twins={"tensorflow-cpu": "tensorflow"},
    released_with=("tensorboard", "tensorflow-estimator", "keras", "tf-keras", "tensorflow-text"),
    depends_on=(
        *("absl-py", "astunparse", "flatbuffers", "gast", "google-pasta", "grpcio", "h5py", "keras-preprocessing"),
        *("libclang", "ml-dtypes", "numpy", "opt-einsum", "protobuf", "requests", "six", "termcolor"),
        *("tensorflow-io-gcs-filesystem", "typing-extensions", "wrapt"),
    ),
    uses_xla=True,
    always_compiles_from=(2, 11),  # its optimisers began to use XLA then
)
