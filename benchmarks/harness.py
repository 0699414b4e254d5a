"""What an area's `measure(bench)` works with. It yields figures, each beside a baseline from the same run:

def measure(bench):
    ours, bare = bench.time(Command(bench.gpu_env("host")), Command([sys.executable, "-c", ""]))
    yield Figure("gpu-env host", ours, "Python's start", bare, max_ratio=4)
"""

from __future__ import annotations

import json
import re
import statistics
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tests.real.box import Box
from tests.real.scenarios import SCENARIOS, build
from tests.support.tools import ROOT, tool


class Limit(NamedTuple):
    """A bound on a figure, as it is printed, and whether the figure keeps to it."""

    text: str
    is_met: bool


@dataclass(frozen=True)
class Figure:
    """A measurement, the baseline that it is compared with, and the limits that it must keep to."""

    name: str
    value: float
    baseline_name: str
    baseline: float
    unit: str = "ms"
    max_ratio: float | None = None  # value / baseline
    max_added: float | None = None  # value - baseline
    max_value: float | None = None

    @property
    def ratio(self) -> float:
        """The value as a multiple of the baseline."""
        return self.value / self.baseline

    def limits(self) -> list[Limit]:
        """Each limit that the figure has."""
        limits = []
        if self.max_ratio is not None:
            limits.append(Limit(f"{self.max_ratio:g}x", is_met=self.ratio <= self.max_ratio))
        if self.max_added is not None:
            added = self.value - self.baseline
            limits.append(Limit(f"+{self.max_added:g} {self.unit}", is_met=added <= self.max_added))
        if self.max_value is not None:
            limits.append(Limit(f"{self.max_value:g} {self.unit}", is_met=self.value <= self.max_value))
        return limits


@dataclass(frozen=True)
class Command:
    """A command line to measure."""

    argv: Sequence[str | Path]
    variables: Mapping[str, str] = field(default_factory=dict)  # on top of the box's clean ones
    before: Sequence[str | Path] = ()  # runs before each turn, untimed
    exit_codes: Sequence[int] = (0,)  # any other stops the benchmark: a failure is no figure


class Bench:
    """Measures commands in `box`, which has clean variables, the stand-in driver, no system CUDA and no network."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.box = Box(scratch / "box")

    def gpu_env(self, *arguments: str | Path) -> list[str | Path]:
        """The command line of this checkout's `gpu-env`, started as its installed script would be."""
        return [sys.executable, "-I", ROOT / "devtools/run_checkout.py", "gpu-env", *arguments]

    def scenario(self, name: str) -> Path:
        """A real environment from tests/real/scenarios.toml, which this area may change."""
        prefix = self.scratch / "envs" / name
        return prefix if prefix.exists() else build(SCENARIOS[name], prefix)

    def time(self, *commands: Command, runs: int = 15) -> list[float]:
        """Each command's median wall time in ms. They take turns, so that a busy moment costs all of them alike."""
        return [statistics.median(run["milliseconds"] for run in samples) for samples in self._sample(commands, runs)]

    def peak_memory(self, *commands: Command, runs: int = 3) -> list[float]:
        """Each command's peak resident memory in MiB: that of its largest process."""
        return [max(run["mebibytes"] for run in samples) for samples in self._sample(commands, runs)]

    def system_calls(self, command: Command) -> Counter[str]:
        """How often one run, with its children, makes each call that touches a file or starts a process."""
        trace = self.scratch / "trace"
        strace = [tool("strace"), "-f", "-qq", "-e", "trace=%file,%desc,%process", "-o", trace]
        if command.before:
            self._run(command.before, command)
        self._run([*strace, *command.argv], command)
        return Counter(re.findall(r"^\d+ +(\w+)\(", trace.read_text(errors="replace"), re.MULTILINE))

    def _run(self, argv: Sequence[str | Path], command: Command) -> None:
        """Runs a command line with the command's variables, and raises unless it ends with one of its exit codes."""
        result = self.box.run(argv, command.variables)
        if result.returncode not in command.exit_codes:
            raise RuntimeError(result.stderr.strip())

    def _sample(self, commands: Sequence[Command], runs: int) -> list[list[dict[str, float]]]:
        """The time and memory of each run of each command, as timing.py measures them."""
        job = json.dumps({"runs": runs, "commands": [vars(command) for command in commands]}, default=str)
        result = self.box.run([sys.executable, "-I", "-S", ROOT / "benchmarks/timing.py"], input=job, timeout=3600)
        if result.returncode:
            raise RuntimeError(result.stderr.strip())
        return json.loads(result.stdout)
