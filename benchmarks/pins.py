"""Choosing pins, and checking a file. Both run with no network."""

import sys

from .harness import Command, Figure

HOST = ("--driver", "580.95.05", "--gpu", "RTX 4090")
FRAMEWORKS = ("tensorflow", "jax", "torch")


def measure(bench):
    """Yields the times of `pins` and of `check -f`."""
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
