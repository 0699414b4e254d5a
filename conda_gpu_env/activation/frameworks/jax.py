"""JAX, from jaxlib 0.1.57. CUDA support is a local version of jaxlib (+cuda111) or, from 0.4.22, a plugin."""

from __future__ import annotations

import os
import re

from ..packages.environment import CondaPackage, Distribution, Environment
from ..reading.elf import read_elf
from ..reading.files import read_text
from ..reading.versions import Version, cuda_from_tag, numbers
from .build import Build, Xla, conda_needs, cudnn_floor
from .record import Framework

_PRELOADS = ("cudart", "nvrtc", "cublas", "nccl", "cupti", "cusparse", "cusolver", "cufft", "cudnn")
# The release and build number from which conda-forge's jaxlib searches its own prefix, by a patch that XLA took for
# 0.5.1 (jaxlib-feedstock, commit 8c12eaf).
_FIRST_PATCHED_ON_CONDA_FORGE = ((0, 4, 34), 201)


def plugins(environment: Environment) -> list[Distribution]:
    """The newest CUDA first, which is the one that JAX takes."""
    found = (item for name, item in environment.distributions.items() if FRAMEWORK.is_plugin(name))
    return sorted(found, key=lambda item: item.name, reverse=True)


def read(environment: Environment) -> Build | None:
    jaxlib = environment.distributions.get("jaxlib")
    package = FRAMEWORK.conda_package(environment, jaxlib)
    site = jaxlib.site if jaxlib else environment.site_packages
    if not site or not (jaxlib or package):
        return None
    version = jaxlib.version if jaxlib else package.version if package else ""
    installed = plugins(environment)
    plugin = next(iter(installed), None)
    if plugin and not plugin.installed_by_conda() and package and "cpu" in package.build:
        package = None  # pip's plugin on conda's CPU jaxlib
    names = ("jaxlib", "jax", *(item.name for item in installed))
    build = FRAMEWORK.cpu_build(version, site, names, by_conda=bool(package))
    local = version.partition("+")[2]
    conda_cuda, conda_cudnn = conda_needs(package)
    cuda = conda_cuda or cuda_from_tag(plugin.name if plugin else local)
    if not cuda:
        others = any(re.match(r"libtpu|jax-(rocm|metal)", name) for name in environment.distributions)
        return build._replace(other_accelerator=others or "rocm" in local)

    release = numbers(version)
    site = plugin.site if plugin else site
    plugin_folder = f"{site}/jax_plugins/xla_cuda{cuda[0]}"
    binaries = (f"{plugin_folder}/xla_cuda_plugin.so", f"{site}/jaxlib/xla_extension.so")
    binary = next(filter(os.path.exists, binaries), binaries[0])
    front = environment.distributions["jax"].version if "jax" in environment.distributions else version
    checks_at_start = release >= (0, 4, 17)
    build = build._replace(
        site=site,
        gpu=True,
        cuda=cuda,
        cudnn=conda_cudnn or _cudnn(local, cuda, release, plugin),
        needs=("cudart", "cublas", "cufft", "cusolver", "cusparse", *("cupti",) * checks_at_start, "cudnn"),
        may_use=("curand", "nccl", "nvrtc"),
        binary=binary,
        finds_wheels=release >= (0, 4, 19),
        preloads=_PRELOADS if "_load_nvidia_libraries" in read_text(f"{plugin_folder}/__init__.py") else (),
        finds_conda_lib=read_elf(binary).runpath is None,
        front_version=front,
    )
    return build._replace(xla=_xla(environment, build, package))


def _cudnn(local: str, cuda: Version, release: Version, plugin: Distribution | None) -> Version:
    tagged = re.search(r"cudnn(\d)(\d)", local)
    if tagged:
        return int(tagged[1]), int(tagged[2])
    return cudnn_floor(plugin) or ((7,) if cuda < (11,) else (8,) if release < (0, 4, 29) else (9,))


def _xla(environment: Environment, build: Build, package: CondaPackage | None) -> Xla:
    """How this build searches. jax overrides the flag and jaxlib searches, and the two can be a release apart."""
    site, release, front = build.site, numbers(build.version), numbers(build.front_version)
    cuda_12_wheel, cuda_13_wheel = f"{site}/nvidia/cuda_nvcc", f"{site}/nvidia/cu13"
    own_roots = []
    if front >= (0, 7, 2):
        own_roots.append(cuda_13_wheel)  # even where the plugin is for CUDA 12
    if front >= (0, 4, 7):
        own_roots.append(cuda_12_wheel)
    if release < (0, 4, 31):
        own_roots.append(f"{site}/jaxlib/cuda")

    # XLA goes on to these whatever the flag says (CandidateCudaRoots, in its cuda_root_path.cc).
    later_roots = []
    if release >= (0, 5):
        later_roots.append("/opt/cuda")
    if release >= (0, 4, 14):
        later_roots.append(cuda_13_wheel if build.cuda >= (13,) else cuda_12_wheel)
    if release >= (0, 5, 1) or (package and (release, _build_number(package)) >= _FIRST_PATCHED_ON_CONDA_FORGE):
        later_roots.append(environment.conda_prefix)
    return Xla(
        always=FRAMEWORK.always_compiles(build.version),
        path_first=release <= (0, 4, 23),
        parsers=(f"{site}/jaxlib/libjax_common.so", f"{site}/jaxlib/xla_extension.so"),
        own_roots=tuple(own_roots),
        later_roots=tuple(later_roots),
        reads_cuda_root=front >= (0, 4, 35),
        reads_cuda_home=release >= (0, 8, 1),
    )


def _build_number(package: CondaPackage) -> int:
    """The number that ends a build string, such as cuda126py312h1a2b3c4_201."""
    number = package.build.rpartition("_")[2]
    return int(number) if number.isdecimal() else 0


FRAMEWORK = Framework(
    key="jax",
    title="JAX",
    precedence=30,
    read=read,
    modules=("jax", "jaxlib"),
    pip_names=("jaxlib", "jax"),
    conda_names=("jaxlib",),
    plugins=("jax-cuda<cuda>-plugin", "jax-cuda<cuda>-pjrt"),
    depends_on=("ml-dtypes", "numpy", "scipy"),
    variants=plugins,
    uses_xla=True,
    keeps_its_wheels=True,  # the extra that brings them also brings the plugin
)
