"""Made-up GPU packages beside a framework, installed as pip and conda install them, and a PyTorch to extend."""

import json
import os
from pathlib import Path

from tests.support.kernels import with_kernels
from tests.support.prefixes import Prefix, library, write

NAME = "speedy"
USES_PRESENT = "extern int present; int *use = &present;"  # makes a needed "NAME@VERSION" a needed version
# c10::Device::Device(std::string const&) in each of libstdc++'s ABIs, as PyTorch 2.5.1 and 2.14.1 define it.
OLD_ABI_DEVICE = "_ZN3c106DeviceC1ERKSs"
NEW_ABI_DEVICE = "_ZN3c106DeviceC1ERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
IN_EVERY_TORCH = "_ZN3c1019UndefinedTensorImpl10_singletonE"
IN_ANOTHER_TORCH = "_ZN3c104cuda9SetDeviceEab"


def calling(*symbols):
    """C code that needs these symbols from another library."""
    return "".join(f"extern int {name}; int *use_{name} = &{name};" for name in symbols)


def defining(*symbols):
    """C code that defines these symbols."""
    return "".join(f"int {name};" for name in symbols)


def opening(*sonames):
    """C code that opens these libraries by name."""
    calls = "".join(f'dlopen("{soname}", 2);' for soname in sonames)
    return f"extern void *dlopen(const char *, int); void start(void) {{ {calls} }}"


def core(prefix, binaries=("80",), ptx=(), *, cuda="12.4", file="_core.so", **arguments_of_library):
    """A binary with kernels in the package's folder. By default it runs on an A100, and needs no library."""
    return with_kernels(prefix.site / NAME / file, binaries, ptx, cuda=cuda, **arguments_of_library)


def extension(prefix, *symbols, needed=(), **arguments_of_core):
    """Like `core`, but it links PyTorch and needs these symbols too."""
    code = calling(IN_EVERY_TORCH, *symbols)
    return core(prefix, needed=["libc10.so", *needed], code=code, **arguments_of_core)


def wheel(prefix, *files, name=NAME, version="1.0", requires=(), tag="manylinux_2_28_x86_64", direct_url=None):
    """Record these files as a wheel from an index, or from where `direct_url` says (PEP 610)."""
    prefix.distribution(name, version, requires, [*files, write(prefix.site / name / "__init__.py")])
    info = prefix.site / f"{name}-{version}.dist-info"
    write(info / "WHEEL", f"Wheel-Version: 1.0\nTag: py3-none-{tag}\n")
    write(info / "top_level.txt", f"{name}\n")
    if direct_url:
        write(info / "direct_url.json", json.dumps(direct_url))
    return prefix


def built_from(folder, prefix, *files, editable=False):
    """Record these files as `pip install FOLDER` does."""
    direct_url = {"url": Path(folder).as_uri(), "dir_info": {"editable": True} if editable else {}}
    return wheel(prefix, *files, tag="linux_x86_64", direct_url=direct_url)


def conda_package(prefix, *files, build="cuda120_h0_0", depends=("__cuda", "cuda-version >=12,<13")):
    """Record these files as a conda package."""
    names = [str(file.relative_to(prefix.path)) for file in files]
    return prefix.conda_record(NAME, "1.0", build, depends, names)


def pytorch(path, version="2.5.1", cuda="12.4", device=OLD_ABI_DEVICE, symbols=()):
    """A sound environment with a PyTorch that defines some symbols, and that runs on capabilities 7.5 to 9.0."""
    prefix = Prefix(path).torch(version, cuda, architectures=("75", "80", "90")).wheels(cuda, "9.1.0")
    library(prefix.site / "torch/lib/libc10.so", code=defining(IN_EVERY_TORCH, device, *symbols))
    return prefix


def system_library(soname, versions):
    """Give the test's system a library that offers these symbol versions."""
    return library(Path(os.environ["GPU_ENV_SYSTEM_ROOT"], "usr/lib64", soname), versions=versions)


def table_says(first="", evidence="primary", **cells):
    """Add a row about the package to the user's override of the table."""
    row = {"package": NAME, "first": first, "evidence": evidence, **cells}
    write(Path.home() / ".config/conda-gpu-env/table/packages.csv", f"{','.join(row)}\n{','.join(row.values())}\n")


def kinds(findings):
    """The id and the severity of each finding."""
    return [(finding.id, finding.severity) for finding in findings]
