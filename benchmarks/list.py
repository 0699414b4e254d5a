"""`list` on 50 real environments, against `check` on one of them."""

import subprocess

from .harness import Command, Figure

COUNT = 50
SCENARIO = "tf216"
WITH_OR_WITHOUT_FAULTS = (0, 1)  # the exit codes of a command that ran to its end


def copies_of(prefix, folder):
    """Makes `COUNT` environments whose files are hard links to this one's, as conda's own are to its cache."""
    folder.mkdir()
    copies = [folder / f"copy{number}" for number in range(COUNT)]
    for copy in copies:
        subprocess.run(["cp", "--archive", "--link", prefix, copy], check=True)
    return copies


def measure(bench):
    """Yields the time and memory of `list`. No environment has been activated, so none has anything cached."""
    copies = copies_of(bench.scenario(SCENARIO), bench.scratch / "copies")
    paths = [f"--prefix={copy}" for copy in copies]
    every = Command(bench.gpu_env("list", *paths), exit_codes=WITH_OR_WITHOUT_FAULTS)
    one = Command(bench.gpu_env("check", "-p", copies[0]), exit_codes=WITH_OR_WITHOUT_FAULTS)
    name = f"list on {COUNT} copies of {SCENARIO}"
    listing, check = bench.time(every, one, runs=5)
    yield Figure(name, listing, "check on one", check, max_ratio=15)
    memory, memory_of_check = bench.peak_memory(every, one, runs=1)
    yield Figure(f"{name}, peak memory", memory, "check on one", memory_of_check, unit="MiB")
