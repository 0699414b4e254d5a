"""Asking the driver: the floor of every command that measures the host."""

import sys

from .harness import Command, Figure

QUERY = "import pynvml; pynvml.nvmlInit(); pynvml.nvmlDeviceGetName(pynvml.nvmlDeviceGetHandleByIndex(0))"


def measure(bench):
    """Yields the time and memory of `host`."""
    commands = Command(bench.gpu_env("host")), Command([sys.executable, "-I", "-c", QUERY])
    ours, bare = bench.time(*commands, runs=30)
    yield Figure("gpu-env host", ours, "Python's start and one unguarded NVML query", bare)
    our_memory, bare_memory = bench.peak_memory(*commands)
    yield Figure("gpu-env host, peak memory", our_memory, "that query", bare_memory, unit="MiB")
