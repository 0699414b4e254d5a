"""JAX, from jaxlib 0.1.57. CUDA support is a local version of jaxlib (+cuda111) or, from 0.4.22, a plugin."""

from __future__ import annotations

import os
import re

from ..packages.environment import CondaPackage, Distribution, Environment
from ..reading.elf import read_elf
from ..reading.files import read_text
from ..reading.versions import Version, cuda_from_tag, numbers
from .build import Build, Xla, conda_needs, cudnn_floor, installed_version
from .record import Framework

# A plugin that has the function _load_nvidia_libraries loads the wheels of these, in this order.
_PRELOADS = ("cudart", "nvrtc", "cublas", "nccl", "cupti", "cusparse", "cusolver", "cufft", "cudnn")
# The folders, under site-packages, in which NVIDIA's wheels put libdevice and ptxas.
_CUDA_12_COMPILER = "nvidia/cuda_nvcc"
_CUDA_13_COMPILER = "nvidia/cu13"
# The release and build number from which conda-forge's jaxlib searches its own prefix, by a patch that XLA took for
# 0.5.1 (jaxlib-feedstock, commit 8c12eaf).
_FIRST_PATCHED_ON_CONDA_FORGE = ((0, 4, 34), 201)


def plugins(environment: Environment) -> list[Distribution]:
    """The installed CUDA plugins. The one for the newest CUDA comes first, and is the one that JAX takes."""
    found = [item for name, item in environment.distributions.items() if FRAMEWORK.is_plugin(name)]
    return sorted(found, key=lambda item: item.name, reverse=True)


def read(environment: Environment) -> Build | None:
    """The installed JAX, or None. Its version is jaxlib's."""
    jaxlib = environment.distributions.get("jaxlib")
    package = FRAMEWORK.conda_package(environment, jaxlib)
    site = jaxlib.site if jaxlib else environment.site_packages
    if not site or not (jaxlib or package):
        return None
    version = installed_version(jaxlib, package)
    installed = plugins(environment)
    plugin = installed[0] if installed else None
    if plugin and not plugin.installed_by_conda() and package and "cpu" in package.build:
        package = None  # With pip's plugin on conda's CPU jaxlib, the GPU code is pip's.
    names = ("jaxlib", "jax", *(item.name for item in installed))
    build = FRAMEWORK.cpu_build(version, site, names, by_conda=bool(package))

    conda = conda_needs(package)
    cuda = conda.cuda or cuda_from_tag(plugin.name if plugin else _local_version(version))
    if not cuda:
        return build._replace(other_accelerator=_is_for_another_accelerator(environment, version))

    build = build._replace(
        gpu=True,
        site=plugin.site if plugin else site,
        cuda=cuda,
        cudnn=conda.cudnn or _cudnn(version, cuda, plugin),
        front_version=environment.distributions["jax"].version if "jax" in environment.distributions else version,
    )
    return _with_libraries(build)._replace(xla=_xla(environment, build, package))


def _local_version(version: str) -> str:
    """What follows the plus sign: "cuda11.cudnn82" for "0.3.25+cuda11.cudnn82"."""
    return version.partition("+")[2]


def _is_for_another_accelerator(environment: Environment, version: str) -> bool:
    has_other_plugin = any(name.startswith(("libtpu", "jax-rocm", "jax-metal")) for name in environment.distributions)
    return has_other_plugin or "rocm" in _local_version(version)


def _cudnn(version: str, cuda: Version, plugin: Distribution | None) -> Version:
    """The oldest cuDNN for a wheel: from its local version, else from its plugin's requirements, else from its age."""
    tagged = re.search(r"cudnn(\d)(\d)", _local_version(version))
    if tagged:
        return int(tagged[1]), int(tagged[2])
    required = cudnn_floor(plugin)
    if required:
        return required
    if cuda < (11,):
        return (7,)
    return (8,) if numbers(version) < (0, 4, 29) else (9,)


def _with_libraries(build: Build) -> Build:
    """The build, with the libraries that it needs and the ways in which it finds them."""
    release = numbers(build.version)
    plugin_folder = f"{build.site}/jax_plugins/xla_cuda{build.cuda[0]}"
    binary = f"{plugin_folder}/xla_cuda_plugin.so"
    in_jaxlib = f"{build.site}/jaxlib/xla_extension.so"
    if not os.path.exists(binary) and os.path.exists(in_jaxlib):
        binary = in_jaxlib
    needs = ["cudart", "cublas", "cufft", "cusolver", "cusparse", "cupti", "cudnn"]
    if release < (0, 4, 17):  # Later releases check CUPTI's version as they start.
        needs.remove("cupti")
    return build._replace(
        needs=tuple(needs),
        may_use=("curand", "nccl", "nvrtc"),
        binary=binary,
        finds_wheels=release >= (0, 4, 19),
        preloads=_PRELOADS if "_load_nvidia_libraries" in read_text(f"{plugin_folder}/__init__.py") else (),
        finds_conda_lib=read_elf(binary).runpath is None,  # Python's RPATH serves only a binary that has no RUNPATH.
    )


def _xla(environment: Environment, build: Build, package: CondaPackage | None) -> Xla:
    """How this build searches for libdevice and ptxas.

    jax overrides the flag and jaxlib searches, and the two can be a release apart.
    """
    release = numbers(build.version)
    return Xla(
        always=FRAMEWORK.always_compiles(build.version),
        path_first=release <= (0, 4, 23),
        parsers=(f"{build.site}/jaxlib/libjax_common.so", f"{build.site}/jaxlib/xla_extension.so"),
        own_roots=_own_roots(build),
        later_roots=_later_roots(environment, build, package),
        reads_cuda_root=numbers(build.front_version) >= (0, 4, 35),
        reads_cuda_home=release >= (0, 8, 1),
    )


def _own_roots(build: Build) -> tuple[str, ...]:
    """The folders that jax gives to XLA in place of the one in XLA_FLAGS, if one of them exists."""
    jax_release = numbers(build.front_version)
    roots = []
    if jax_release >= (0, 7, 2):  # It takes this one even where the plugin is for CUDA 12.
        roots.append(f"{build.site}/{_CUDA_13_COMPILER}")
    if jax_release >= (0, 4, 7):
        roots.append(f"{build.site}/{_CUDA_12_COMPILER}")
    if numbers(build.version) < (0, 4, 31):
        roots.append(f"{build.site}/jaxlib/cuda")
    return tuple(roots)


def _later_roots(environment: Environment, build: Build, package: CondaPackage | None) -> tuple[str, ...]:
    """The folders that XLA goes on to whatever the flag says (CandidateCudaRoots, in its cuda_root_path.cc)."""
    release = numbers(build.version)
    is_patched = package is not None and (release, _build_number(package)) >= _FIRST_PATCHED_ON_CONDA_FORGE
    roots = []
    if release >= (0, 5):
        roots.append("/opt/cuda")
    if release >= (0, 4, 14):
        compiler = _CUDA_13_COMPILER if build.cuda >= (13,) else _CUDA_12_COMPILER
        roots.append(f"{build.site}/{compiler}")
    if release >= (0, 5, 1) or is_patched:
        roots.append(environment.conda_prefix)
    return tuple(roots)


def _build_number(package: CondaPackage) -> int:
    """The number that ends a build string, such as cuda126py312h1a2b3c4_201."""
    number = package.build.rpartition("_")[2]
    return int(number) if number.isdecimal() else 0


FRAMEWORK = Framework(
    key="jax",
    title="JAX",
    precedence=30,
    reading_order=20,
    read=read,
    modules=("jax", "jaxlib"),
    pip_names=("jaxlib", "jax"),
    conda_names=("jaxlib",),
    plugins=("jax-cuda<cuda>-plugin", "jax-cuda<cuda>-pjrt"),
    front_end="jax",
    depends_on=("ml-dtypes", "numpy", "scipy"),
    variants=plugins,
    uses_xla=True,
    keeps_its_wheels=True,  # the extra that brings them also brings the plugin
)
