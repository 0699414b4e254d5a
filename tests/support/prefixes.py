"""Small made-up environments, laid out as the real packages lay them out, that hold tiny real ELF files."""

import atexit
import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from conda_gpu_env.activation import installation
from tests.support.tools import tool

TARGET = {"x86_64": "x86_64-linux", "aarch64": "sbsa-linux"}[os.uname().machine]
SONAMES = {
    11: {"cudart": "11.0", "cublas": "11", "cublasLt": "11", "cufft": "10", "curand": "10", "cusolver": "11"}
    | {"cusparse": "11", "nvrtc": "11.2"},
    12: {"cudart": "12", "cublas": "12", "cublasLt": "12", "cufft": "11", "curand": "10", "cusolver": "11"}
    | {"cusparse": "12", "nvrtc": "12", "cupti": "12", "nvJitLink": "12"},
    13: {"cudart": "13", "cublas": "13", "cublasLt": "13", "cufft": "12", "curand": "10", "cusolver": "12"}
    | {"cusparse": "12", "nvrtc": "13", "cupti": "13", "nvJitLink": "13"},
}
WHEELS = {"cudart": "cuda-runtime", "cublasLt": "cublas", "nvrtc": "cuda-nvrtc", "cupti": "cuda-cupti"}
CONDA_NAMES = {"cudart": "cuda-cudart", "cublasLt": "libcublas", "nvrtc": "cuda-nvrtc", "cupti": "cuda-cupti"}
WHEEL_FOLDERS = (
    "cublas",
    "cuda_cupti",
    "cuda_nvrtc",
    "cuda_runtime",
    "cudnn",
    "cufft",
    "curand",
    "cusolver",
    "cusparse",
)


@functools.cache
def _workshop():
    folder = Path(tempfile.mkdtemp(prefix="elf-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@functools.cache
def _compiled(soname, needed, rpath, runpath, code, versions):
    folder = Path(tempfile.mkdtemp(dir=_workshop()))
    (folder / "source.c").write_text(code or "int present;")
    flags = ["-shared", "-fPIC", "-nostdlib", f"-Wl,-soname,{soname}", "-Wl,--no-as-needed"]
    if rpath or runpath:
        flags += [f"-Wl,--{'enable' if runpath else 'disable'}-new-dtags,-rpath,{runpath or rpath}"]
    if versions:
        (folder / "versions").write_text("".join(f"{name} {{}};\n" for name in versions).replace("{}", "{*;}", 1))
        flags.append(f"-Wl,--version-script,{folder / 'versions'}")
    names = (name.split("@") for name in needed)
    libraries = [_compiled(name, (), "", "", "", tuple(version)) for name, *version in names]
    subprocess.run([tool("gcc"), *flags, "-o", folder / "out.so", folder / "source.c", *libraries], check=True)
    return folder / "out.so"


def library(path, *, soname=None, needed=(), rpath="", runpath="", code="", versions=()):
    """A needed "NAME@VERSION" defines `present` at that version."""
    path = Path(path)
    built = _compiled(soname or path.name, tuple(needed), rpath, runpath, code, tuple(versions))
    return write(path, built.read_bytes(), 0o755)


def write(path, content="", mode=0o644):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    path.chmod(mode)
    return path


def program(path, version):
    return write(path, f'#!/bin/sh\necho "Cuda compilation tools, release {version}, V{version}.89 $0"\n', 0o755)


def cuda_library(folder, stem, cuda, full_version=None, runpath="$ORIGIN"):
    """With the dependencies and nvJitLink symbols that the real one has."""
    major, minor = map(int, cuda.split("."))
    numbers = SONAMES[major]
    soname = f"lib{stem}.so.{numbers[stem]}"
    wanted = {"cublas": ["cublasLt"], "cusolver": ["cublas"], "cusparse": ["nvJitLink"] * (major > 11)}.get(stem, [])
    code = ""
    if stem == "nvJitLink":
        code = "".join(f"int __nvJitLinkComplete_{major}_{known};" for known in range(minor + 1))
    elif stem == "cusparse" and major > 11:
        code = f"extern int __nvJitLinkComplete_{major}_{minor}; int *use = &__nvJitLinkComplete_{major}_{minor};"
    needed = [f"lib{name}.so.{numbers[name]}" for name in wanted]
    real = Path(folder, f"lib{stem}.so.{full_version}" if full_version else soname)
    library(real, soname=soname, needed=needed, runpath=runpath, code=code)
    if real.name != soname:
        link(Path(folder, soname), real.name)
    return real


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def _full_version(stem, cuda):
    major, minor = cuda.split(".")
    return f"{SONAMES[int(major)][stem].split('.')[0]}.{minor}.1"


def cudnn_files(folder, version, numbered=True):
    major, files = version.split(".")[0], []
    for stem in ("cudnn", "cudnn_ops", "cudnn_cnn"):
        soname = f"lib{stem}.so.{major}"
        files.append(
            library(Path(folder, f"lib{stem}.so.{version}" if numbered else soname), soname=soname, runpath="$ORIGIN")
        )
        if numbered:
            link(Path(folder, soname), files[-1].name)
    return files


def system_toolkit(root, cuda, compiler=True):
    root = Path(root)
    major, minor = map(int, cuda.split("."))
    for stem in SONAMES[major]:
        cuda_library(root / "lib64", stem, cuda, _full_version(stem, cuda))
    write(root / "include/cuda.h", f"#define CUDA_VERSION {major * 1000 + minor * 10}\n")
    if compiler:
        write(root / "nvvm/libdevice/libdevice.10.bc", "bitcode")
        for name in ("nvcc", "ptxas"):
            program(root / "bin" / name, cuda)
    return root


class Prefix:
    """Each method installs one kind of package, and returns the prefix."""

    def __init__(self, path, python=sys.executable, version=None):
        """`python` is a real interpreter to link as bin/python, or None."""
        self.path = Path(path)
        version = version or "{}.{}".format(*sys.version_info)
        self.site = self.path / f"lib/python{version}/site-packages"
        write(self.path / "conda-meta/history")
        if python:
            self.site.mkdir(parents=True, exist_ok=True)
            link(self.path / "bin/python", python)

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    def conda_record(self, name, version, build="h0_0", depends=(), files=()):
        record = {"name": name, "version": version, "build": build, "build_number": 0, "depends": list(depends)}
        record |= {"channel": "local", "subdir": "linux-64", "fn": f"{name}.conda", "files": list(files)}
        write(self.path / f"conda-meta/{name}-{version}-{build}.json", json.dumps(record))
        return self

    def distribution(self, name, version, requires=(), files=(), installer="pip", site=None):
        site = site or self.site
        info = site / f"{name.replace('-', '_')}-{version}.dist-info"
        headers = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {text}" for text in requires)]
        write(info / "METADATA", "\n".join(["Metadata-Version: 2.1", *headers, ""]))
        write(info / "INSTALLER", installer + "\n")
        write(info / "RECORD", "".join(f"{file.relative_to(site)},,{file.stat().st_size}\n" for file in files))
        return self

    def general_libraries(self):
        """What makes conda's lib/ unsafe to expose."""
        for name in ("libssl.so.3", "libcurl.so.4", "libcups.so.2", "libsqlite3.so.0", "libtinfo.so.6"):
            library(self.path / "lib" / name)
        write(self.path / "include/curses.h")
        return self

    def cudatoolkit(self, cuda="11.2"):
        for stem in SONAMES[11]:
            cuda_library(self.path / "lib", stem, cuda, _full_version(stem, cuda))
        write(self.path / "lib/libdevice.10.bc", "bitcode")
        return self.conda_record("cudatoolkit", f"{cuda}.2")

    def conda_cuda(self, cuda="12.9", only=None, tools=True, headers=False):
        major, minor = map(int, cuda.split("."))
        folder = self.path / f"targets/{TARGET}/lib"
        for stem in only or SONAMES[major]:
            cuda_library(folder, stem, cuda, _full_version(stem, cuda))
            self.conda_record(CONDA_NAMES.get(stem, f"lib{stem.lower()}"), _full_version(stem, cuda))
        for file in folder.iterdir():
            link(self.path / "lib" / file.name, f"../targets/{TARGET}/lib/{file.name}")
        if tools:
            program(self.path / "bin/ptxas", cuda)
            program(self.path / "bin/nvcc", cuda)
            write(self.path / "nvvm/libdevice/libdevice.10.bc", "bitcode")
            self.conda_record("cuda-nvcc-tools", f"{cuda}.86").conda_record("cuda-nvvm-tools", f"{cuda}.86")
        if headers:
            write(folder / "../include/cuda_runtime.h")
            write(folder / "../include/cuda_fp16.h")
            write(folder / "../include/cuda.h", f"#define CUDA_VERSION {major * 1000 + minor * 10}\n")
            library(folder / "stubs/libcuda.so", soname="libcuda.so.1")
        return self.conda_record("cuda-version", cuda)

    def conda_cudnn(self, version="8.1.0"):
        cudnn_files(self.path / "lib", version)
        return self.conda_record("cudnn", f"{version}.77")

    def wheels(self, cuda="12.3", cudnn="8.9.7", only=None, site=None):
        site, major = site or self.site, int(cuda.split(".")[0])
        files = {}
        for stem in SONAMES[major] if only is None else only:
            wheel = WHEELS.get(stem, stem.lower())
            folder = site / "nvidia" / ("cu13" if major == 13 else wheel.replace("-", "_")) / "lib"
            runpath = "$ORIGIN:$ORIGIN/../../nvjitlink/lib:$ORIGIN/../../cublas/lib" + ":" * major  # sizes differ
            files.setdefault((wheel, _full_version(stem, cuda)), []).append(
                cuda_library(folder, stem, cuda, None, runpath)
            )
        for (wheel, version), own in files.items():
            self.distribution(f"nvidia-{wheel}" + f"-cu{major}" * (major < 13), version, files=own, site=site)
        if cudnn:
            own = cudnn_files(site / "nvidia/cudnn/lib", cudnn, numbered=False)
            for file in own:
                file.write_bytes(file.read_bytes() + bytes(major))
            self.distribution(f"nvidia-cudnn-cu{major}", cudnn, files=own, site=site)
        return self

    def nvcc_wheel(self, cuda="11.8"):
        major = int(cuda.split(".")[0])
        root = self.site / "nvidia" / ("cu13" if major == 13 else "cuda_nvcc")
        files = [program(root / "bin/ptxas", cuda), write(root / "nvvm/libdevice/libdevice.10.bc", f"bitcode {cuda}")]
        if major == 13:
            files += [program(root / "bin/nvcc", cuda), write(root / "include/cuda_runtime.h")]
        return self.distribution("nvidia-cuda-nvcc" + f"-cu{major}" * (major < 13), f"{cuda}.89", files=files)

    def tensorflow(
        self,
        version="2.11.1",
        cuda="11.2",
        cudnn="8",
        requires=(),
        runpath="$ORIGIN",
        init="",
        architectures=("sm_50", "sm_60", "sm_70", "sm_75", "compute_80"),
    ):
        info = {"is_cuda_build": bool(cuda), "is_rocm_build": False}
        if cuda:
            info |= {"cuda_version": cuda, "cudnn_version": cudnn}
            info |= {"cuda_compute_capabilities": list(architectures)}
        folder = self.site / "tensorflow"
        write(folder / "python/platform/build_info.py", f"build_info = collections.OrderedDict({list(info.items())})\n")
        binary = library(folder / "libtensorflow_framework.so.2", runpath=runpath)
        return self.distribution("tensorflow", version, requires, [binary, write(folder / "__init__.py", init)])

    def jax(self, version="0.4.34", major=12, cudnn="9.1", plugin_version=None):
        """With `major` None there is no plugin, as for a CPU build or a local version such as 0.1.57+cuda111."""
        release = version.partition("+")[0]
        self.distribution("jax", release, [f"jaxlib<={release},>={release}"], [write(self.site / "jax/__init__.py")])
        self.distribution("jaxlib", version, files=[write(self.site / "jaxlib/__init__.py")])
        if major:
            rpath = ":".join(f"$ORIGIN/../../nvidia/{name}/lib" for name in (*WHEEL_FOLDERS, "cu13"))
            binary = library(self.site / f"jax_plugins/xla_cuda{major}/xla_cuda_plugin.so", rpath=rpath)
            requires = [f"nvidia-cudnn-cu{major} <10.0,>={cudnn} ; extra == 'with_cuda'"]
            self.distribution(f"jax-cuda{major}-plugin", plugin_version or version, requires)
            self.distribution(f"jax-cuda{major}-pjrt", plugin_version or version, files=[binary])
        return self

    def torch(
        self, version="2.5.1", cuda="12.4", cudnn="9.1.0", architectures=("50", "70", "80", "90"), site=None, init=""
    ):
        site = site or self.site
        folder, tag = site / "torch", "cu" + cuda.replace(".", "") if cuda else "cpu"
        write(folder / "version.py", f"__version__ = '{version}+{tag}'\ncuda: Optional[str] = {cuda!r}\nhip = None\n")
        files, requires = [write(folder / "__init__.py", init)], []
        if cuda:
            major = int(cuda.split(".")[0])
            needed = [f"lib{stem}.so.{SONAMES[major][stem]}" for stem in ("cudart", "cusparse", "cublas", "cublasLt")]
            rpath = ":".join(["$ORIGIN", *(f"$ORIGIN/../../nvidia/{name}/lib" for name in (*WHEEL_FOLDERS, "cu13"))])
            files.append(
                library(folder / "lib/libtorch_cuda.so", needed=[*needed, f"libcudnn.so.{cudnn[0]}"], rpath=rpath)
            )
            flags = ";".join(f"-gencode;arch=compute_{number},code=sm_{number}" for number in architectures)
            write(folder / "include/ATen/cuda/CUDAConfig.h", f'#define NVCC_FLAGS_EXTRA "{flags}"\n')
            requires = [f"nvidia-cudnn-cu{major} (=={cudnn})"]
        return self.distribution("torch", version, requires, files, site=site)

    def script(self, text, name="env_vars.sh"):
        write(self.path / "etc/conda/activate.d" / name, text)
        return self

    def config_vars(self, **variables):
        write(self.path / "conda-meta/state", json.dumps({"env_vars": variables}))
        return self

    def hooks(self):
        """The files of the gpu-env-hooks package, before any activation."""
        installation.write_package(str(self.path))
        return self

    def fixed(self):
        """The hooks as `fix` leaves them."""
        installation.install_hooks(str(self.path))
        return self


def tf211(path, ptxas=True, **settings):
    """TensorFlow's own recipe for 2.11."""
    prefix = Prefix(path, **settings).general_libraries().cudatoolkit().conda_cudnn().tensorflow()
    return prefix.nvcc_wheel() if ptxas else prefix


def torch25(path, **settings):
    return Prefix(path, **settings).torch().wheels("12.4", "9.1.0")
