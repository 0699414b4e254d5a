"""`check` against cuda-doctor from PyPI, and against itself with ten times the packages."""

import sys

from tests.real.scenarios import Scenario, build, shared_environment
from tests.support.prefixes import torch25, write

from .harness import Command, Figure

WITH_OR_WITHOUT_FAULTS = (0, 1)  # the exit codes of a check that ran to its end

TORCH_CROWDED = Scenario(
    name="torch-crowded",
    story="Installed PyTorch with its companions, two extensions, and packages that only name CUDA's libraries",
    cure="none",
    judge="torch_vision.py",
    conda=["python=3.11", "pip"],
    pip=[
        *("torch==2.5.1", "torchvision==0.20.1", "torchaudio==2.5.1", "xformers==0.0.29", "bitsandbytes==0.45.5"),
        *("av", "numba", "lightgbm", "onnxruntime", "opencv-python-headless"),
    ],
)


def crowded(path, count):
    """Makes a PyTorch environment with `count` more packages for `check` to search. Half are conda's, half pip's."""
    prefix = torch25(path)
    for number in range(count // 2):
        files = [write(prefix.site / f"package{number}/module{part}.py") for part in range(5)]
        prefix.distribution(f"package{number}", "1.0", ["numpy"], files)
        prefix.conda_record(f"library{number}", "1.0", files=[f"share/{number}/{part}" for part in range(200)])
    return prefix.path


def measure(bench):
    """Yields the time and memory of `check`, and how its time grows."""
    prefix = bench.scenario("tf216")
    python = f"python={sys.version_info.major}.{sys.version_info.minor}"
    ours = Command(bench.gpu_env("check", "-p", prefix), exit_codes=WITH_OR_WITHOUT_FAULTS)
    theirs = Command([shared_environment([python], ["cuda-doctor"]) / "bin/cuda-doctor"])
    check, doctor, floor = bench.time(ours, theirs, Command(bench.gpu_env("host")))
    yield Figure("check on tf216", check, "cuda-doctor", doctor, max_ratio=0.6)
    yield Figure("check on tf216", check, "gpu-env host: Python's start and one NVML query", floor)
    memory, their_memory = bench.peak_memory(ours, theirs)
    yield Figure("check on tf216, peak memory", memory, "cuda-doctor", their_memory, unit="MiB", max_value=40)

    # No hooks are installed, so nothing of the packages is cached, and each run reads their binaries.
    ours = Command(bench.gpu_env("check", "-p", build(TORCH_CROWDED, bench.scratch / TORCH_CROWDED.name)))
    check, doctor = bench.time(ours, theirs)
    yield Figure("check on torch-crowded", check, "cuda-doctor", doctor, max_ratio=1)
    memory, their_memory = bench.peak_memory(ours, theirs)
    yield Figure("check on torch-crowded, peak memory", memory, "cuda-doctor", their_memory, unit="MiB", max_value=60)

    usual, large = bench.time(
        Command(bench.gpu_env("check", "-p", crowded(bench.scratch / "300", 300))),
        Command(bench.gpu_env("check", "-p", crowded(bench.scratch / "3000", 3000))),
    )
    yield Figure("check with 3,000 packages", large, "with 300", usual, max_ratio=10)
