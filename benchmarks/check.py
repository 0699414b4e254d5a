"""`check` against cuda-doctor from PyPI, and against itself with ten times the packages."""

import sys

from tests.real.scenarios import shared_environment
from tests.support.prefixes import torch25, write

from .harness import Command, Figure

WITH_OR_WITHOUT_FAULTS = (0, 1)  # the exit codes of a check that ran to its end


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

    usual, large = bench.time(
        Command(bench.gpu_env("check", "-p", crowded(bench.scratch / "300", 300))),
        Command(bench.gpu_env("check", "-p", crowded(bench.scratch / "3000", 3000))),
    )
    yield Figure("check with 3,000 packages", large, "with 300", usual, max_ratio=10)
