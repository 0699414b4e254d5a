"""What the hooks cost in tf216: an activation, a rebuild, Python's start, and the preload before an import.

File calls stand beside the times, because they are what a network file system charges for.
"""

import json
import statistics

from conda_gpu_env.activation import installation
from tests.support.prefixes import Prefix, library, write

from .harness import Command, Figure

REPEATS = 200
WHEELS = 2000
STARTS_A_PROCESS = ("fork", "vfork", "clone", "clone3")
NO_FILE_CALLS = (*STARTS_A_PROCESS, "exit_group", "wait4", "mmap", "pipe2", "dup2", "fcntl", "ioctl")
# This prints the milliseconds that the start-up hook takes, and then those of the import itself.
TIMED_IMPORT = """
import json, sys, time
started = time.perf_counter()
finder = next(finder for finder in sys.meta_path if type(finder).__name__ == "GpuEnvFinder")
finder.load()
finder.imports.watcher.before_import("tensorflow")
loaded = time.perf_counter()
import tensorflow
print(json.dumps([(loaded - started) * 1000, (time.perf_counter() - loaded) * 1000]))
"""
REMOVE_FINDER = """
import sys
sys.meta_path[:] = [finder for finder in sys.meta_path if type(finder).__name__ != "GpuEnvFinder"]
"""
# This prints the microseconds that one failing import takes.
TIMED_FAILURE = """
import time
def fail():
    try: import torch
    except ImportError: pass
started = time.perf_counter()
for _ in range(5000): fail()
print((time.perf_counter() - started) / 5000 * 10**6)
"""


def measure(bench):
    """Yield each figure."""
    prefix = bench.scenario("tf216")
    installation.write_package(str(prefix))
    script = prefix / "etc/conda/activate.d/zz-gpu-env-hooks.sh"
    activate = ["bash", script]
    variables = {"CONDA_PREFIX": str(prefix)}
    yield from _rebuilds(bench, prefix, activate, variables)
    yield from _unchanged(bench, script, variables)
    yield _preload(bench, prefix / "bin/python")
    yield _failing_import(bench, prefix / "bin/python")
    yield _python_start(bench, prefix)
    yield from _many_wheels(bench, prefix, activate, variables)


def _file_calls(calls):
    """The number of traced system calls that touch a file."""
    return sum(count for name, count in calls.items() if name not in NO_FILE_CALLS)


def _processes(calls):
    """The number of processes in a traced command, which counts as one itself."""
    return 1 + sum(calls[name] for name in STARTS_A_PROCESS)


def _rebuilds(bench, prefix, activate, variables):
    """The figures for activations that run the engine."""
    bare = Command([prefix / "bin/python", "-I", "-S", "-c", ""])
    cases = {
        "an activation that rebuilds everything": ["rm", "-rf", prefix / "var/gpu-env"],
        "an activation after an install": ["touch", prefix / "conda-meta/history"],
    }
    for name, before in cases.items():
        command = Command(activate, variables, before=before)
        our_time, bare_time = bench.time(command, bare)
        yield Figure(name, our_time, "Python's start", bare_time, max_value=500)
        our_calls = _file_calls(bench.system_calls(command))
        bare_calls = _file_calls(bench.system_calls(bare))
        yield Figure("its file calls", our_calls, "Python's start", bare_calls, unit="calls")


def _unchanged(bench, script, variables):
    """The figures for an activation that uses a cached decision."""
    # Forgetting the variables makes each turn a first activation, as in a new shell.
    forget = "unset LD_LIBRARY_PATH XLA_FLAGS CUDA_HOME _GPU_ENV_RECORD"
    loop = ["bash", "-c", f'for ((turn = 0; turn < {REPEATS}; turn++)); do {forget}; . "$0"; done']
    ours = Command([*loop, script], variables)
    empty = Command([*loop, "/dev/null"], variables)
    baseline = "an empty script"
    our_time, empty_time = bench.time(ours, empty)
    yield Figure("an unchanged activation in bash", our_time / REPEATS, baseline, empty_time / REPEATS, max_value=3)
    our_calls = bench.system_calls(ours)
    empty_calls = bench.system_calls(empty)
    yield Figure(
        "its file calls", _file_calls(our_calls) / REPEATS, baseline, _file_calls(empty_calls) / REPEATS, unit="calls"
    )
    name = f"processes in {REPEATS} of them, bash included"
    yield Figure(name, _processes(our_calls), baseline, _processes(empty_calls), unit="processes", max_added=0)


def _output(bench, command):
    """What the command prints, read as JSON."""
    result = bench.box.run(command)
    if result.returncode:
        raise RuntimeError(result.stderr)
    return json.loads(result.stdout)


def _preload(bench, python):
    """The figure for the start-up hook's work before TensorFlow is imported."""
    _warm_up, *runs = [_output(bench, [python, "-c", TIMED_IMPORT]) for _ in range(6)]
    preload, imported = map(statistics.median, zip(*runs))
    return Figure("the preload", preload, "TensorFlow's import", imported, max_ratio=0.1)


def _failing_import(bench, python):
    """The figure for an import of a framework that is not installed."""
    hooked = []
    plain = []
    for _ in range(5):
        hooked.append(_output(bench, [python, "-c", TIMED_FAILURE]))
        plain.append(_output(bench, [python, "-c", REMOVE_FINDER + TIMED_FAILURE]))
    name = "a failing import of torch"
    baseline = "without the start-up hook"
    return Figure(name, statistics.median(hooked), baseline, statistics.median(plain), unit="µs", max_ratio=1.5)


def _python_start(bench, prefix):
    """The figure for a start of Python. The .pth file is linked in or removed before each run."""
    pth = next(prefix.glob("lib/python3.??/site-packages/gpu-env-hooks.pth"))
    aside = pth.with_suffix(".aside")
    aside.hardlink_to(pth)
    start = [prefix / "bin/python", "-c", "pass"]
    with_hook = Command(start, before=["ln", "-f", aside, pth])
    without_hook = Command(start, before=["rm", pth])
    hooked, plain = bench.time(with_hook, without_hook, runs=200)
    aside.rename(pth)
    return Figure("python -c pass", hooked, "without the start-up hook", plain, max_ratio=1.15)


def _many_wheels(bench, path, activate, variables):
    """The figures for an environment with many wheels, which show what the cache of packages saves."""
    site = next(path.glob("lib/python3.??/site-packages"))
    prefix = Prefix(path, python=None, version=site.parent.name.removeprefix("python"))

    def add_wheel(name):
        files = [library(site / name / "_core.so"), write(site / name / "__init__.py")]
        prefix.distribution(name, "1.0", files=files)

    for number in range(WHEELS):
        add_wheel(f"wheel{number}")
    first = _file_calls(bench.system_calls(Command(activate, variables)))
    add_wheel("one_more")
    again = _file_calls(bench.system_calls(Command(activate, variables)))
    name = f"a rebuild with {WHEELS} wheels, after installing one more"
    yield Figure(name, again, "the first reading of them", first, unit="calls", max_value=8000)
    with_cache = Command(activate, variables, before=["touch", site])
    remove_cache = ["sh", "-c", 'touch "$0" && rm "$1"', site, path / "var/gpu-env/packages-2"]
    without_cache = Command(activate, variables, before=remove_cache)
    ours, fresh = bench.time(with_cache, without_cache, runs=5)
    yield Figure("its time", ours, "the first reading of them", fresh)
