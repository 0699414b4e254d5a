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

from tests.real.box import Box
from tests.real.scenarios import SCENARIOS, build
from tests.support.tools import ROOT, tool


@dataclass(frozen=True)
class Figure:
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
        return self.value / self.baseline

    def limits(self) -> list[tuple[str, bool]]:
        """Each limit as text, and whether it is met."""
        measured = (
            (self.max_ratio, self.ratio, "{:g}x"),
            (self.max_added, self.value - self.baseline, "+{:g} " + self.unit),
            (self.max_value, self.value, "{:g} " + self.unit),
        )
        return [(text.format(limit), value <= limit) for limit, value, text in measured if limit is not None]


@dataclass(frozen=True)
class Command:
    argv: Sequence[str | Path]
    variables: Mapping[str, str] = field(default_factory=dict)  # on top of the box's clean ones
    before: Sequence[str | Path] = ()  # runs before each turn, untimed
    exit_codes: Sequence[int] = (0,)  # any other stops the benchmark: a failure is no figure


class Bench:
    """Commands run in `box`: clean variables, the stand-in driver, no system CUDA and no network."""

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
        return [statistics.median(run[0] for run in taken) for taken in self._sample(commands, runs)]

    def peak_memory(self, *commands: Command, runs: int = 3) -> list[float]:
        """Each command's peak resident memory in MiB: that of its largest process."""
        return [max(run[1] for run in taken) for taken in self._sample(commands, runs)]

    def system_calls(self, command: Command) -> Counter[str]:
        """How often one run, with its children, makes each call that touches a file or starts a process."""
        trace = self.scratch / "trace"
        strace = [tool("strace"), "-f", "-qq", "-e", "trace=%file,%desc,%process", "-o", trace]
        for argv in filter(None, (command.before, [*strace, *command.argv])):
            result = self.box.run(argv, command.variables)
            if result.returncode not in command.exit_codes:
                raise RuntimeError(result.stderr.strip())
        return Counter(re.findall(r"^\d+ +(\w+)\(", trace.read_text(errors="replace"), re.MULTILINE))

    def _sample(self, commands: Sequence[Command], runs: int) -> list[list[list[float]]]:
        job = json.dumps({"runs": runs, "commands": [vars(command) for command in commands]}, default=str)
        result = self.box.run([sys.executable, "-I", "-S", ROOT / "benchmarks/timing.py"], input=job, timeout=3600)
        if result.returncode:
            raise RuntimeError(result.stderr.strip())
        return json.loads(result.stdout)
