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
    prefix = bench.scenario("tf216")
    installation.write_package(str(prefix))
    activate = ["bash", prefix / "etc/conda/activate.d/zz-gpu-env-hooks.sh"]
    variables = {"CONDA_PREFIX": str(prefix)}
    yield from _rebuilds(bench, prefix, activate, variables)
    yield from _unchanged(bench, activate, variables)
    yield from _start_up(bench, prefix)
    yield from _many_wheels(bench, prefix, activate, variables)


def _file_calls(calls):
    return sum(count for name, count in calls.items() if name not in NO_FILE_CALLS)


def _rebuilds(bench, prefix, activate, variables):
    bare = Command([prefix / "bin/python", "-I", "-S", "-c", ""])
    cases = {
        "an activation that rebuilds everything": ["rm", "-rf", prefix / "var/gpu-env"],
        "an activation after an install": ["touch", prefix / "conda-meta/history"],
    }
    for name, before in cases.items():
        command = Command(activate, variables, before=before)
        ours, start = bench.time(command, bare)
        yield Figure(name, ours, "Python's start", start, max_value=500)
        ours, start = (_file_calls(bench.system_calls(item)) for item in (command, bare))
        yield Figure("its file calls", ours, "Python's start", start, unit="calls")


def _unchanged(bench, activate, variables):
    # Forgetting the variables makes each turn a first activation, as in a new shell.
    forget = "unset LD_LIBRARY_PATH XLA_FLAGS CUDA_HOME _GPU_ENV_RECORD"
    loop = ["bash", "-c", f'for ((turn = 0; turn < {REPEATS}; turn++)); do {forget}; . "$0"; done']
    commands = Command([*loop, activate[-1]], variables), Command([*loop, "/dev/null"], variables)
    ours, empty = (total / REPEATS for total in bench.time(*commands))
    yield Figure("an unchanged activation in bash", ours, "an empty script", empty, max_value=3)
    ours, empty = map(bench.system_calls, commands)
    yield Figure(
        "its file calls", _file_calls(ours) / REPEATS, "an empty script", _file_calls(empty) / REPEATS, "calls"
    )
    ours, empty = (1 + sum(calls[name] for name in STARTS_A_PROCESS) for calls in (ours, empty))
    yield Figure(
        f"processes in {REPEATS} of them, bash included", ours, "an empty script", empty, "processes", max_added=0
    )


def _output(bench, command):
    result = bench.box.run(command)
    if result.returncode:
        raise RuntimeError(result.stderr)
    return json.loads(result.stdout)


def _start_up(bench, prefix):
    python = prefix / "bin/python"
    runs = [_output(bench, [python, "-c", TIMED_IMPORT]) for _ in range(6)]
    preload, imported = map(statistics.median, zip(*runs[1:]))
    yield Figure("the preload", preload, "TensorFlow's import", imported, max_ratio=0.1)

    without = "import sys; del sys.meta_path[[type(item).__name__ for item in sys.meta_path].index('GpuEnvFinder')]\n"
    runs = [[_output(bench, [python, "-c", start + TIMED_FAILURE]) for start in ("", without)] for _ in range(5)]
    hooked, plain = map(statistics.median, zip(*runs))
    yield Figure("a failing import of torch", hooked, "without the start-up hook", plain, unit="µs", max_ratio=1.5)

    pth = next(prefix.glob("lib/python3.??/site-packages/gpu-env-hooks.pth"))
    aside = pth.with_suffix(".aside")
    aside.hardlink_to(pth)
    start = [python, "-c", "pass"]
    hooked, plain = Command(start, before=["ln", "-f", aside, pth]), Command(start, before=["rm", pth])
    hooked, plain = bench.time(hooked, plain, runs=200)
    aside.rename(pth)
    yield Figure("python -c pass", hooked, "without the start-up hook", plain, max_ratio=1.15)


def _many_wheels(bench, path, activate, variables):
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
    ours, fresh = bench.time(
        Command(activate, variables, before=["touch", site]),
        Command(
            activate, variables, before=["sh", "-c", 'touch "$0" && rm "$1"', site, path / "var/gpu-env/packages-1"]
        ),
        runs=5,
    )
    yield Figure("its time", ours, "the first reading of them", fresh)
