"""`check` against cuda-doctor from PyPI, and against itself with ten times the packages."""

import sys

from tests.real.scenarios import shared_environment
from tests.support.prefixes import torch25, write

from .harness import Command, Figure

FOUND_FAULTS = (0, 1)


def crowded(path, count):
    """A PyTorch environment, where every other package is searched for use of CUDA. Half are conda's, half pip's."""
    prefix = torch25(path)
    for number in range(count // 2):
        files = [write(prefix.site / f"package{number}/module{part}.py") for part in range(5)]
        prefix.distribution(f"package{number}", "1.0", ["numpy"], files)
        prefix.conda_record(f"library{number}", "1.0", files=[f"share/{number}/{part}" for part in range(200)])
    return prefix.path


def measure(bench):
    prefix = bench.scenario("tf216")
    rival = shared_environment(["python={}.{}".format(*sys.version_info)], ["cuda-doctor"]) / "bin/cuda-doctor"
    ours, theirs = Command(bench.gpu_env("check", "-p", prefix), exit_codes=FOUND_FAULTS), Command([rival])
    check, doctor, floor = bench.time(ours, theirs, Command(bench.gpu_env("host")))
    yield Figure("check on tf216", check, "cuda-doctor", doctor, max_ratio=0.6)
    yield Figure("check on tf216", check, "gpu-env host: Python's start and one NVML query", floor)
    memory, their_memory = bench.peak_memory(ours, theirs)
    yield Figure("check on tf216, peak memory", memory, "cuda-doctor", their_memory, "MiB", max_value=40)

    sizes = (crowded(bench.scratch / str(count), count) for count in (300, 3000))
    usual, large = bench.time(*(Command(bench.gpu_env("check", "-p", path)) for path in sizes))
    yield Figure("check with 3,000 packages", large, "with 300", usual, max_ratio=10)
