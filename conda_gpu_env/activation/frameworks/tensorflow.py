"""TensorFlow, from 1.15. It opens CUDA's libraries by name, and has a RUNPATH, so it never sees conda's lib/."""

from __future__ import annotations

import os
import re

from ..nvidia.components import COMPONENTS, MATH_LIBRARIES, parse_library
from ..packages.environment import Distribution, Environment
from ..reading.elf import expand_origin, read_elf
from ..reading.files import read_text
from ..reading.versions import Version, cuda_from_tag, numbers
from .build import Build, Xla, conda_needs, cudnn_floor, first_distribution, installed_version, least_cudnn
from .record import Framework

_UNLISTED_WHEELS = ("tf-nightly", "tensorflow-rocm", "tensorflow-cpu-aws", "tensorflow-intel")  # not in the table
_PACKAGE_FOLDERS = ("tensorflow", "tensorflow_core")  # the second holds the code from 1.15 to 2.1
_BUILD_INFO = "python/platform/build_info.py"
_CONFIG_HEADER = "include/third_party/gpus/cuda/cuda_config.h"


class _Settings:
    """The settings that TensorFlow was built with, as the files in its package folder record them."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._build_info = read_text(f"{folder}/{_BUILD_INFO}")

    def get(self, name: str) -> str:
        """The value of a setting. It is empty if the files don't have it."""
        # Some releases write `cuda_version_number = '10.0'`, and others `('cuda_version', '11.2')`.
        found = re.search(rf"\b{name}(?:_number)?['\"]?\s*[,:=]\s*['\"]?([\w.]+)", self._build_info)
        if not found:  # From 2.22 the versions are only in a header.
            header = read_text(f"{self._folder}/{_CONFIG_HEADER}")
            found = re.search(rf'#define TF_{name.upper()} "([\d.]+)"', header)
        return found[1] if found else ""

    def version(self, name: str) -> Version:
        """A setting that is a version. On Windows it is written as a DLL's name ends: 64_112 for 11.2, or 64_8."""
        text = self.get(name)
        library = parse_library(f"any{text}.dll") if text.startswith("64_") else None
        return library.version if library else numbers(text)

    def architectures(self) -> tuple[str, ...]:
        """The GPUs that it was compiled for, such as sm_80 and compute_90."""
        return tuple(re.findall(r"\b(?:sm|compute)_\d+a?\b", self._build_info))


def read(environment: Environment) -> Build | None:
    """The installed TensorFlow, or None."""
    for name in _PACKAGE_FOLDERS:
        site = environment.find_module(f"{name}/{_BUILD_INFO}")
        if site:
            return _read_folder(environment, site, f"{site}/{name}")
    return None


def _read_folder(environment: Environment, site: str, folder: str) -> Build:
    """The build whose package folder this is."""
    wheels = (*FRAMEWORK.pip_names, *_UNLISTED_WHEELS)
    distribution = first_distribution(environment, site, *wheels)
    package = FRAMEWORK.conda_package(environment, distribution)
    version = installed_version(distribution, package)
    names = tuple(name for name in wheels if name in environment.distributions) or ("tensorflow",)
    build = FRAMEWORK.cpu_build(version, site, names, by_conda=bool(package))

    settings = _Settings(folder)
    conda = conda_needs(package)
    cuda = _cuda(settings, conda.cuda, distribution)
    if not cuda:
        return build._replace(other_accelerator=settings.get("is_rocm_build") == "True")

    release = numbers(version)
    floor = conda.cudnn or cudnn_floor(distribution) or _unstated_cudnn(release)
    binary = _binary(folder, release)
    needs = _needs(release)
    return build._replace(
        gpu=True,
        cuda=cuda,
        cudnn=least_cudnn(major=settings.version("cudnn_version")[:1], floor=floor),
        needs=needs,
        may_use=("curand", "cupti", "nccl", "nvrtc"),
        binary=binary,
        finds_wheels=_reaches_wheels(binary, needs),
        architectures=settings.architectures(),
        xla=_xla(environment, build, folder),
    )


def _cuda(settings: _Settings, conda_cuda: Version, distribution: Distribution | None) -> Version:
    """The CUDA that it was built for. It is empty if this is no CUDA build."""
    is_cuda_build = settings.get("is_cuda_build")
    if is_cuda_build == "False":
        return ()
    cuda = settings.version("cuda_version")[:2] or conda_cuda
    if not cuda and is_cuda_build == "True" and distribution:
        # The names of the wheels that it requires, such as nvidia-cublas-cu12, still tell the major.
        return max((cuda_from_tag(item.name) for item in distribution.requirements()), default=())
    return cuda


def _unstated_cudnn(release: Version) -> Version:
    """The oldest cuDNN for the wheels that state only its major. The table has the source, and a test compares."""
    if (2, 5) <= release < (2, 12):
        return (8, 1)
    if (2, 12) <= release < (2, 14):
        return (8, 6)
    return ()


def _binary(folder: str, release: Version) -> str:
    """The library that opens CUDA's."""
    major = 1 if release[:1] == (1,) else 2
    return f"{folder}/libtensorflow_framework.so.{major}"


def _needs(release: Version) -> tuple[str, ...]:
    """The components that it opens before it lists a GPU."""
    needs = ["cudart", *MATH_LIBRARIES, "cudnn"]
    if release >= (2, 16):
        needs.remove("curand")
    return tuple(needs)


def _reaches_wheels(binary: str, needs: tuple[str, ...]) -> bool:
    """Whether the binary's search path has the wheel's folder of each component. Releases differ in this."""
    elf = read_elf(binary)
    search_path = expand_origin((*elf.rpath, *(elf.runpath or ())), binary)
    folders = [os.path.normpath(folder) for folder in search_path]
    for name in needs:
        wheel = COMPONENTS[name].wheel.replace("-", "_")
        if not any(folder.endswith(f"/nvidia/{wheel}/lib") for folder in folders):
            return False
    return True


def _xla(environment: Environment, build: Build, folder: str) -> Xla:
    """How this build searches for libdevice and ptxas."""
    release = numbers(build.version)
    nvcc_wheel = f"{build.site}/nvidia/cuda_nvcc"
    # XLA goes on to these after /usr/local/cuda, as TF_CPP_VMODULE=cuda_root_path=3 shows.
    later_roots: tuple[str, ...] = ()
    if release >= (2, 19):
        later_roots = ("/opt/cuda", nvcc_wheel, environment.conda_prefix)
    elif release >= (2, 14):
        later_roots = (nvcc_wheel,)
    return Xla(
        always=FRAMEWORK.always_compiles(build.version),
        path_first=release < (2, 16),
        parsers=(f"{folder}/libtensorflow_cc.so.2", f"{folder}/python/_pywrap_tensorflow_internal.so"),
        later_roots=later_roots,
    )


FRAMEWORK = Framework(
    key="tensorflow",
    title="TensorFlow",
    precedence=10,
    reading_order=10,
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
    needs_curand=False,
    extra_conda_libraries=(COMPONENTS["cupti"].conda[0], COMPONENTS["nvjitlink"].conda[0]),
    uses_xla=True,
    always_compiles_from=(2, 11),  # its optimisers began to use XLA then
)
