"""`explain` on large logs: time and memory at 100 MB in several shapes, and growth from 10 MB. Also a long paste."""

import itertools
import json
import random
import sys

from conda_gpu_env.pages import load_pages

from .harness import Command, Figure

MB = 1_000_000
FAULT = "INTERNAL: libdevice not found at ./libdevice.10.bc\n"
# The least that any reader in Python does.
READ_LINES = "import sys\nfor line in open(sys.argv[1], errors='replace'): line.lower()"


def training(rng):
    """Yields a training run's lines. No two are alike, and each has a prefix and words that signatures also have."""
    for step in itertools.count():
        clock = f"{step // 3600 % 24:02}:{step // 60 % 60:02}:{step % 60:02}.{rng.randrange(10**6):06}"
        yield (
            f"2025-03-04 {clock} [rank{step % 8}]: step {step} on cuda:{step % 8} loss={rng.random():.5f} "
            f"error={rng.random():.3f} cudnn version 90100, shard {rng.getrandbits(40):x} not found in cache\n"
        )


def one_line(rng):
    """Yields the same lines without their line ends."""
    return (line.replace("\n", " ") for line in training(rng))


def coloured_json(rng):
    """Yields the same lines, each as a JSON object and with its time in colour."""
    time_length = len("2025-03-04 00:00:00.000000")
    for line in training(rng):
        coloured = f"\x1b[32m{line[:time_length]}\x1b[0m{line[time_length:]}"
        yield json.dumps({"log": coloured}) + "\n"


def errors(rng):
    """Yields nothing but known messages, over and over."""
    return itertools.cycle(f"{line}\n" for page in load_pages().values() for line in page.examples)


def write_log(path, shape, size):
    """Writes about `size` bytes of lines and then a fault, so that exit code 1 shows that the end was read."""
    written = 0
    with open(path, "w") as log:
        for line in shape(random.Random(0)):
            written += log.write(line)
            if written >= size:
                break
        log.write(FAULT)
    return path


def write_list(path, length):
    """Writes what `pip list` prints for this many packages, of which two don't fit each other."""
    rows = [f"package-{number:<20} 1.{number}.0" for number in range(length - 2)]
    rows += [f"{'torch':28} 2.5.1", f"{'torchvision':28} 0.22.0"]
    path.write_text("\n".join([f"{'Package':28} Version", f"{'-' * 28} -------", *rows, ""]))
    return path


def measure(bench):
    """Yields the time and memory of `explain` on each log."""

    def explain(path):
        return Command(bench.gpu_env("explain", path), exit_codes=(1,))

    small = write_log(bench.scratch / "small.log", training, 10 * MB)
    large = write_log(bench.scratch / "large.log", training, 100 * MB)
    reading = Command([sys.executable, "-I", "-c", READ_LINES, large])
    small_time, large_time, reading_time = bench.time(explain(small), explain(large), reading, runs=3)
    small_memory, large_memory = bench.peak_memory(explain(small), explain(large), runs=1)
    yield Figure("explain, 100 MB log", large_time, "Python reading its lines", reading_time, max_value=5000)
    yield Figure("explain, growth to 100 MB", large_time, "10 MB log", small_time, max_ratio=11)
    yield Figure(
        "explain, 100 MB log, memory", large_memory, "10 MB log", small_memory, unit="MiB", max_ratio=1.2, max_value=60
    )
    # Escapes on every line, or every kind of error with nothing between them, cost more than a plain log does.
    shapes = (("in one line", one_line, 1.1), ("of JSON", coloured_json, 2), ("of known errors", errors, 3))
    for name, shape, max_ratio in shapes:
        other = write_log(bench.scratch / "other.log", shape, 100 * MB)
        time, usual_time = bench.time(explain(other), explain(large), runs=3)
        (memory,) = bench.peak_memory(explain(other), runs=1)
        yield Figure(f"explain, 100 MB {name}", time, "100 MB log", usual_time, max_ratio=max_ratio)
        yield Figure(f"explain, 100 MB {name}, memory", memory, "100 MB log", large_memory, unit="MiB", max_value=60)
    for path in (small, large, other):
        path.unlink()
    long_list = write_list(bench.scratch / "long.txt", 3000)
    short_list = write_list(bench.scratch / "short.txt", 30)
    long_time, short_time = bench.time(explain(long_list), explain(short_list))
    yield Figure("explain, list of 3,000 packages", long_time, "list of 30", short_time, max_value=1000)
