"""Small made-up Windows environments, laid out as the real packages lay them out, that hold tiny real DLLs."""

import atexit
import functools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.prefixes import write
from tests.support.tools import tool

CUDA_11 = ("cudart64_110", "cublas64_11", "cufft64_10", "curand64_10", "cusolver64_11", "cusparse64_11")
ORT_IMPORTS = ("cublas64_12.dll", "cudart64_12.dll", "cudnn64_9.dll")
_TENSORFLOW_SETTINGS = {"cuda_version": "64_112", "cudnn_version": "64_8", "is_cuda_build": True}


@functools.cache
def _workshop():
    folder = Path(tempfile.mkdtemp(prefix="dll-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@functools.cache
def _compiled(name, imports, opens, has_kernels):
    folder = Path(tempfile.mkdtemp(dir=_workshop()))
    function = _function_of(name)
    lines = [f"int {_function_of(other)}(void);" for other in imports]
    lines.append(f"int {function}(void) {{ return {' + '.join(['1', *(f'{_function_of(o)}()' for o in imports)])}; }}")
    lines += [f'const char opened_{number}[] = "{other}";' for number, other in enumerate(opens)]
    if has_kernels:
        lines.append('__attribute__((section(".nv_fatb"))) const char kernels[] = "kernels";')
    (folder / "source.c").write_text("\n".join(lines))
    libraries = [_compiled(other, (), (), False) for other in imports]
    flags = ["-shared", "-nostdlib", "-s", "-Wl,--entry=0", "-o", folder / name]
    subprocess.run([tool("x86_64-w64-mingw32-gcc"), *flags, folder / "source.c", *libraries], check=True)
    return folder / name


def _function_of(name):
    return name.partition(".")[0].replace("-", "_")


def dll(path, imports=(), opens=(), has_kernels=False):
    """Write a DLL that imports these others, and that holds these names as text. It exports a function of its name."""
    return write(path, _compiled(Path(path).name, tuple(imports), tuple(opens), has_kernels).read_bytes())


class WindowsPrefix:
    """A conda environment as Windows has it. Each method adds a package, and returns the prefix."""

    def __init__(self, path, python="3.10"):
        self.path = Path(path)
        self.site = self.path / "Lib/site-packages"
        self.library = self.path / "Library/bin"
        self.site.mkdir(parents=True, exist_ok=True)
        if not (self.path / "python.exe").exists():
            write(self.path / "python.exe")
            write(self.path / f"python{python.replace('.', '')}.dll")
            self.conda_record("python", f"{python}.0")

    def __fspath__(self):
        return str(self.path)

    def conda_record(self, name, version, files=()):
        record = {
            "name": name,
            "version": version,
            "build": "0",
            "build_number": 0,
            "depends": [],
            "files": list(files),
        }
        record |= {"channel": "conda-forge", "subdir": "win-64", "fn": f"{name}-{version}-0.conda"}
        write(self.path / f"conda-meta/{name}-{version}-0.json", json.dumps(record))
        return self

    def distribution(self, name, version, files=(), requires=()):
        info = self.site / f"{name.replace('-', '_')}-{version}.dist-info"
        headers = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {line}" for line in requires)]
        write(info / "METADATA", "\n".join(["Metadata-Version: 2.1", *headers, ""]))
        write(info / "INSTALLER", "pip\n")
        rows = [f"{os.path.relpath(file, self.site)},,{file.stat().st_size}\r\n" for file in files]
        write(
            info / "RECORD",
            "".join([*rows, *(f"{info.name}/{name},,\r\n" for name in ("METADATA", "INSTALLER", "RECORD"))]),
        )
        return self

    def wheel(self, stem, version, *names, major=12):
        folder = self.site / "nvidia" / stem.replace("-", "_") / "bin"
        write(self.site / "nvidia/__init__.py")
        return self.distribution(f"nvidia-{stem}-cu{major}", version, [dll(folder / name) for name in names])

    def cudnn_wheel(self, version="9.10.2.21"):
        folder = self.site / "nvidia/cudnn/bin"
        parts = ["cudnn_graph64_9.dll", "cudnn_ops64_9.dll"]
        files = [dll(folder / "cudnn64_9.dll", opens=[*parts, "cudnn_ext64_9.dll"]), *(dll(folder / p) for p in parts)]
        return self.distribution("nvidia-cudnn-cu12", version, files)

    def cuda_12_wheels(self):
        self.wheel("cuda-runtime", "12.9.79", "cudart64_12.dll")
        return self.wheel("cublas", "12.9.1.4", "cublas64_12.dll").cudnn_wheel()

    def nvcc_wheel(self):
        root = self.site / "nvidia/cuda_nvcc"
        files = [write(root / "bin/ptxas.exe"), write(root / "nvvm/libdevice/libdevice.10.bc", "bitcode")]
        return self.distribution("nvidia-cuda-nvcc-cu11", "11.8.89", files)

    def cudatoolkit(self, cudnn="8.1.0"):
        for name in (*CUDA_11, "cudnn64_8"):
            dll(self.library / f"{name}.dll")
        write(self.library / "libdevice.10.bc", "bitcode")
        files = [f"Library/bin/{name}.dll" for name in CUDA_11]
        return self.conda_record("cudatoolkit", "11.2.2", files).conda_record("cudnn", cudnn)

    def onnxruntime(self):
        provider = dll(self.site / "onnxruntime/capi/onnxruntime_providers_cuda.dll", imports=ORT_IMPORTS)
        return self.distribution("onnxruntime-gpu", "1.23.2", [provider])

    def tensorflow(self, version="2.10.1", gpu=True):
        settings = list(_TENSORFLOW_SETTINGS.items()) if gpu else [("is_cuda_build", False)]
        build_info = write(self.site / "tensorflow/python/platform/build_info.py", f"build_info = dict({settings})")
        return self.distribution("tensorflow", version, [build_info])

    def torch(self, version="2.5.1", cuda=None):
        label = f"{version}+cu{cuda.replace('.', '')}" if cuda else f"{version}+cpu"
        files = [write(self.site / "torch/version.py", f"__version__ = {label!r}\ncuda = {cuda!r}\n")]
        if cuda:
            files += [dll(self.site / "torch/lib" / name) for name in ORT_IMPORTS]
            files.append(dll(self.site / "torch/lib/torch_cuda.dll", imports=ORT_IMPORTS))
        return self.distribution("torch", label if cuda else version, files)

    def package(self, name, requires=(), **binary):
        """A package that is no framework, with one DLL."""
        return self.distribution(name, "1.0", [dll(self.site / name / f"{name}.dll", **binary)], requires)


def tree(prefix):
    """The size of each file under the prefix, and None for each folder. Python's bytecode is left out."""
    paths = (path for path in Path(prefix).rglob("*") if "__pycache__" not in path.parts)
    return {str(path.relative_to(prefix)): None if path.is_dir() else path.stat().st_size for path in paths}
