"""What the hooks cost in tf216: an activation, a rebuild, Python's start, and the preload before an import."""

import json
import shlex
import statistics

from conda_gpu_env.activation import installation

from .harness import Command, Figure

REPEATS = 200
TIMED_IMPORT = """
import json, time, _gpu_env_startup
started = time.perf_counter()
_gpu_env_startup._set_up("tensorflow")
_gpu_env_startup._MODULES.clear()
loaded = time.perf_counter()
import tensorflow
print(json.dumps([(loaded - started) * 1000, (time.perf_counter() - loaded) * 1000]))
"""


def measure(bench):
    prefix = bench.scenario("tf216")
    installation.write_package(str(prefix))
    script, python = prefix / "etc/conda/activate.d/zz-gpu-env-hooks.sh", prefix / "bin/python"
    variables = {"CONDA_PREFIX": str(prefix)}
    activation = Command(["bash", script], variables, before=["touch", prefix / "conda-meta/history"])

    views = shlex.quote(str(prefix / "var/gpu-env/views"))
    rebuild = Command(["bash", script], variables, before=["sh", "-c", f"rm -rf {views}"])
    rebuilt, decided, bare = bench.time(rebuild, activation, Command([python, "-I", "-S", "-c", ""]))
    yield Figure("an activation that rebuilds the view", rebuilt, "Python's start", bare, max_value=150)
    yield Figure("an activation that decides again", decided, "Python's start", bare, max_value=150)

    # Forgetting the variables makes each turn a first activation, as in a new shell.
    forget = "unset LD_LIBRARY_PATH XLA_FLAGS CUDA_HOME _GPU_ENV_RECORD"
    loop = ["bash", "-c", f'for ((turn = 0; turn < {REPEATS}; turn++)); do {forget}; . "$0"; done']
    ours, empty = bench.time(Command([*loop, script], variables), Command([*loop, "/dev/null"], variables))
    yield Figure("an unchanged activation in bash", ours / REPEATS, "an empty script", empty / REPEATS, max_added=1)

    pth = next(prefix.glob("lib/python3.??/site-packages/gpu-env-hooks.pth"))
    aside = pth.with_suffix(".aside")
    aside.hardlink_to(pth)
    start = [python, "-c", "pass"]
    hooked, plain = Command(start, before=["ln", "-f", aside, pth]), Command(start, before=["rm", pth])
    hooked, plain = bench.time(hooked, plain, runs=200)
    aside.rename(pth)
    yield Figure("python -c pass", hooked, "without the start-up hook", plain, max_added=1)

    results = [bench.box.run([python, "-c", TIMED_IMPORT]) for _ in range(4)]
    for result in results:
        if result.returncode:
            raise RuntimeError(result.stderr)
    preload, imported = map(statistics.median, zip(*(json.loads(result.stdout) for result in results[1:])))
    yield Figure("the preload", preload, "TensorFlow's import", imported, max_ratio=0.1)
