"""The tools that install wheels, and the choice between them.

To add one, implement WheelInstaller in a module of its own, and give the function that finds it a row in TOOLS.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .pip import find_old_pip, find_recent_pip
from .process import InstallerError, Runner
from .uv import find_uv
from .wheel_installer import WheelInstaller

# Each tool's name, as it writes it into a package's INSTALLER file, in the order in which they are tried.
TOOLS: dict[str, Callable[[Runner, str], WheelInstaller | None]] = {"pip": find_recent_pip, "uv": find_uv}


def find_pip(runner: Runner, python: str, prefer_uv: bool = False, used_before: Sequence[str] = ()) -> WheelInstaller:
    """A tool that can install wheels for this Python. Nothing is added to an environment that has none.

    The first choice is GPU_ENV_PIP, else uv under `prefer_uv`, else the tool that `used_before` names most often.
    """
    usual = "uv" if prefer_uv else max(TOOLS, key=used_before.count)
    first_choice = runner.environ.get("GPU_ENV_PIP") or usual
    if first_choice not in TOOLS:
        raise InstallerError(f"GPU_ENV_PIP must be {' or '.join(TOOLS)}, not {first_choice!r}")
    others = [find for name, find in TOOLS.items() if name != first_choice]
    for find in (TOOLS[first_choice], *others, find_old_pip):
        installer = find(runner, python)
        if installer:
            return installer
    raise InstallerError(f"neither {' nor '.join(TOOLS)} works for {python}; install one of them with conda")
