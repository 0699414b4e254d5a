"""The rule for TRITON_LIBCUDA_PATH.

Triton compiles a small C launcher when it first runs a kernel. Older releases link that with -lcuda, which needs a
file named libcuda.so, and the drivers in many containers come with libcuda.so.1 alone.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from ..cache.inputs import Inputs
from ..nvidia.driver import LIBCUDA, find_libcuda
from ..packages.environment import Environment
from ..reading.files import read_text
from ..views.layout import View, driver_view
from .build_tools import DRIVER_FOR_LINKING
from .setting import Setting

VARIABLE = "TRITON_LIBCUDA_PATH"
# The file that links the launcher: from Triton 3.0 on, in 2.1 to 2.3, and in 2.0.
_LINKING_FILES = ("backends/nvidia/driver.py", "common/build.py", "compiler.py")
_ASKS_FOR_PLAIN_NAME = re.compile(r"""libraries = \[["']cuda["']|["']-lcuda["']""")
_READS_VARIABLE = re.compile(rf"{VARIABLE}|knobs\.nvidia\.libcuda_path")


class Linking(NamedTuple):
    """How the installed Triton links its launcher, as its own files tell."""

    needs_plain_name: bool = False
    reads_variable: bool = False


def triton_linking(environment: Environment) -> Linking:
    """How the environment's Triton links. With no Triton, nothing is needed."""
    for name in _LINKING_FILES:
        if site := environment.find_module(f"triton/{name}"):
            source = read_text(f"{site}/triton/{name}")
            return Linking(bool(_ASKS_FOR_PLAIN_NAME.search(source)), bool(_READS_VARIABLE.search(source)))
    return Linking()


def triton_setting(
    environment: Environment, inputs: Inputs, place_view: Callable[[View], str | None]
) -> Setting | None:
    """The setting that gives Triton a libcuda.so which leads to the real driver, or None if Triton needs none."""
    linking = triton_linking(environment)
    if not (linking.needs_plain_name and linking.reads_variable):
        return None
    library = find_libcuda(inputs)
    if not library:
        return None
    folder = os.path.dirname(library)
    if inputs.exists(f"{folder}/{DRIVER_FOR_LINKING}") or inputs.variable(VARIABLE):
        return None
    # The soname outlasts an upgrade of the driver, and the real file's name does not.
    target = f"{folder}/{LIBCUDA}" if inputs.exists(f"{folder}/{LIBCUDA}") else library
    path = place_view(driver_view(target, environment.prefix))
    if not path:
        return None
    reason = f"Triton links with {DRIVER_FOR_LINKING}, which the driver in {folder} came without"
    return Setting(VARIABLE, reason, action="set", value=f"{path}/lib64")
