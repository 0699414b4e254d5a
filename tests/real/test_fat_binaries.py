"""The reader of fat binaries agrees with NVIDIA's cuobjdump on real wheels, from CUDA 10 to 13."""

import re
import subprocess
from collections import Counter

import pytest

from conda_gpu_env.binaries import fatbin
from conda_gpu_env.binaries.kernels import read_kernels
from conda_gpu_env.binaries.sections import open_elf
from tests.real.scenarios import shared_environment

pytestmark = pytest.mark.real

OLDER = ("torchvision==0.13.1", "ctranslate2==3.24.0", "bitsandbytes==0.48.1")
NEWER = ("torchvision==0.20.1", "ctranslate2==4.4.0", "xformers==0.0.30", "nvidia-nccl-cu13==2.30.7")
# Each row has the wheels to install, one of their files, and the CUDA release that it was built with.
FILES = [
    (OLDER, "torchvision/_C.so", (10, 2)),
    (OLDER, "ctranslate2.libs/libctranslate2-*", (11, 2)),
    (OLDER, "bitsandbytes/libbitsandbytes_cuda118.so", (11, 8)),
    (OLDER, "bitsandbytes/libbitsandbytes_cuda129.so", (12, 9)),
    (OLDER, "bitsandbytes/libbitsandbytes_cuda130.so", (13,)),
    (NEWER, "torchvision/_C.so", (12, 4)),
    (NEWER, "ctranslate2.libs/libctranslate2-*", (12, 2)),
    (NEWER, "xformers/_C.so", (12, 6)),
    (NEWER, "xformers/_C_flashattention3.so", (12, 6)),
    (NEWER, "nvidia/nccl/lib/libnccl.so.2", (13,)),
]


def cuobjdump(path, *options):
    """Its output. That of CUDA 13 refuses a file with code for sm_35, so this is the last one before it."""
    program = shared_environment(["cuda-cuobjdump", "cuda-version=12.9"]) / "bin/cuobjdump"
    return subprocess.run([program, *options, path], capture_output=True, text=True, check=True).stdout


def listed_by_cuobjdump(path):
    """How many cubins and PTX files there are for each target, by names such as "sm_90a.elf".

    These are from the headers that it prints, because --list-elf leaves the "f" off a family's target.
    """
    headers = re.findall(r"^Fatbin (elf|ptx) code:\n=+\narch = (\w+)", cuobjdump(path), re.MULTILINE)
    return Counter(f"{target}.{extension}" for extension, target in headers)


def name_of(target, extension):
    major, minor = target.capability
    return f"sm_{major}{minor}{target.suffix}.{extension}"


def listed_by_us(path):
    extensions = {fatbin.MACHINE_CODE: "elf", fatbin.PTX: "ptx"}
    names = Counter()
    with open_elf(path) as file:
        section = file.named(".nv_fatbin")
        for position in fatbin.container_positions(file, section):
            for entry in fatbin.entries(file, section, position):
                names[name_of(entry.target, extensions[entry.kind])] += 1
    return names


def installed(wheels, pattern):
    prefix = shared_environment(["python=3.10"], ["--no-deps", *wheels])
    (path,) = prefix.glob(f"lib/python3.10/site-packages/{pattern}")
    return str(path)


@pytest.mark.parametrize(("wheels", "pattern", "cuda"), FILES)
def test_the_reader_agrees_with_cuobjdump(wheels, pattern, cuda):
    path = installed(wheels, pattern)
    expected = listed_by_cuobjdump(path)
    assert listed_by_us(path) == expected
    files = re.findall(r"^(?:ELF|PTX) file", cuobjdump(path, "--list-elf", "--list-ptx"), re.MULTILINE)
    assert len(files) == expected.total()

    whole = read_kernels(path, everything=True)
    names = set()
    for container in whole.containers:
        names.update(name_of(target, "elf") for target in container.binaries)
        names.update(name_of(ptx.target, "ptx") for ptx in container.ptx)
    assert names == set(expected)

    sample = read_kernels(path)
    assert set() < set(sample.containers) <= set(whole.containers)
    assert sample.cuda == whole.cuda == cuda


@pytest.mark.parametrize("wheels", [OLDER, NEWER])
def test_the_isa_version_is_the_one_that_the_ptx_states(wheels):
    path = installed(wheels, "torchvision/_C.so")
    stated = re.findall(r"^\.version (\d+)\.(\d+)", cuobjdump(path, "--dump-ptx"), re.MULTILINE)
    found = {ptx.isa for container in read_kernels(path, everything=True).containers for ptx in container.ptx}
    assert found == {(int(major), int(minor)) for major, minor in stated} != set()
