"""Triton 3.1 compiles and links the C launcher of a kernel, as it does before the kernel's first run."""

import os
import tempfile

import torch  # noqa: F401 - Triton is used through PyTorch, whose import starts the hooks where nobody activated.
from triton.backends.nvidia import driver
from triton.runtime.build import _build

with tempfile.TemporaryDirectory() as folder:
    with open(f"{folder}/launcher.c", "w") as source:
        source.write(driver.make_launcher({}, {0: "*fp32", 1: "i32"}, {}))
    library = _build("launcher", source.name, folder, driver.library_dirs(), driver.include_dir, driver.libraries)
    assert os.path.getsize(library)
print("the framework is satisfied")
