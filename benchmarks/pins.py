"""Choosing pins, and checking a file. `--solve` runs against an index on this disk, so nothing needs the network."""

import sys

from conda_gpu_env.envfile.reading import MAX_LINES
from tests.support.indexes import Index, add_projects
from tests.support.tools import tool

from .harness import Command, Figure

HOST = ("--driver", "580.95.05", "--gpu", "RTX 4090")
FRAMEWORKS = ("tensorflow", "jax", "torch")
PACKAGES_IN_SOLVE = 200


def measure(bench):
    """Yields the times of `pins`, of `check -f` and of `check -f --solve`."""
    yield from _offline(bench)
    yield from _growth(bench)
    yield from _solving(bench)


def _growth(bench):
    """Yields the time for a file at the limit, beside that for a tenth of it. A ratio of ten would be linear."""
    for kind, line in {"one framework": "torch!=1.0.{}", "different packages": "package{}==1.0"}.items():
        commands = []
        for count in (MAX_LINES // 10, MAX_LINES):
            path = bench.scratch / f"{count}.txt"
            path.write_text("torch<2.5\n" + "".join(f"{line.format(number)}\n" for number in range(count - 1)))
            commands.append(Command(bench.gpu_env("check", "-f", path, *HOST)))
        tenth, whole = bench.time(*commands, runs=3)
        yield Figure(f"check -f on {MAX_LINES:,} lines for {kind}", whole, "a tenth of them", tenth, max_ratio=10)


def _solving(bench):
    """Yields the time of a solved check, beside its limit: uv's own time and half as much again, and half a second."""
    index = Index(bench.scratch / "index")
    add_projects(index)
    names = [f"package{number}" for number in range(PACKAGES_IN_SOLVE)]
    for name in names:
        index.wheel(name, "1.0", "numpy", "plain")
    path = bench.scratch / "solved.txt"
    path.write_text("".join(f"{line}\n" for line in ("torch==2.8.0", "torchvision", *names)))
    variables = {"UV_DEFAULT_INDEX": index.url, "GPU_ENV_UV": str(tool("uv"))}
    alone = [tool("uv"), "pip", "compile", path, "--no-build", f"--python={sys.executable}", "--python-version=3.13"]
    ours, uv = bench.time(
        Command(bench.gpu_env("check", "-f", path, "--solve", *HOST), variables), Command(alone, variables), runs=7
    )
    name = f"check -f --solve on {PACKAGES_IN_SOLVE} packages"
    yield Figure(name, ours, "uv alone", uv, max_value=round(1.5 * uv + 500))


def _offline(bench):
    """Yields the times of `pins`, and of `check -f` on an ordinary export."""
    export = bench.scratch / "export.yml"
    packages = "".join(f"  - package{number}=1.{number}=h0_0\n" for number in range(400))
    export.write_text(f"dependencies:\n  - python=3.12\n{packages}  - pip:\n    - jax[cuda12]==0.6.2\n")
    read = f"from ruamel.yaml import YAML; YAML().load(open({str(export)!r}))"
    described, measured, bare, checked, loaded = bench.time(
        Command(bench.gpu_env("pins", *FRAMEWORKS, *HOST)),
        Command(bench.gpu_env("pins", *FRAMEWORKS)),
        Command([sys.executable, "-I", "-c", ""]),
        Command(bench.gpu_env("check", "-f", export, *HOST)),
        Command([sys.executable, "-I", "-c", read]),
    )
    yield Figure("pins for three frameworks, described host", described, "Python's start", bare, max_value=300)
    yield Figure("pins for three frameworks, measured host", measured, "Python's start", bare, max_value=300)
    yield Figure("check -f on an export of 400 packages", checked, "loading it with ruamel.yaml", loaded)
