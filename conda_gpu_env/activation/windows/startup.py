"""The start-up hook on Windows. gpu-env-hooks.pth runs this file at every start of Python, and calls `install`.

Windows reads PATH anew for each DLL that it looks for, so setting variables in the process is all that it takes.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType


def load(name: str) -> "ModuleType":
    """A module beside this file. It is run and not imported, so that it leaves no bytecode and no entry in sys."""
    module = type(sys)(f"_gpu_env_{name}")
    with open(os.path.join(os.path.dirname(__file__), f"{name}.py"), "rb") as source:
        exec(source.read(), vars(module))
    return module


class GpuEnvFinder:
    """Sets this process up. As a finder it finds no module, and only waits for TensorFlow's import."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.decision = load("decision")
        self.record = load("record")
        self.added_folders: set[str] = set()

    def set_up(self) -> None:
        """Give the process the variables that activation would, and serve the search that ignores PATH."""
        layout = self.decision.Layout(self.prefix)
        own = self.record.undone(os.environ)  # The process may have inherited those of another environment.
        settings = self.decision.prepared(layout, own)
        for name, value in self.record.changes(os.environ, self.record.applied(own, settings, self.prefix)).items():
            if value:
                os.environ[name] = value
            else:
                del os.environ[name]
        add_folder = getattr(os, "add_dll_directory", None)  # Before Python 3.8, there is only one search.
        if settings and add_folder:
            for folder in layout.added_folders:
                if folder not in self.added_folders:
                    add_folder(folder)
                    self.added_folders.add(folder)

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        """Set the process up again before TensorFlow's import, because programs often overwrite XLA_FLAGS first."""
        if name == "tensorflow":
            try:
                self.set_up()
            except (OSError, ValueError) as error:
                if sys.stderr:  # pythonw.exe has none.
                    sys.stderr.write(f"gpu-env-hooks: this process is not set up, because {error!a}\n")


def install(prefix: str) -> None:
    """Set the process up, unless that has been done, because a venv reads each .pth file twice."""
    # conda, which may be run by this Python, works out the user's next PATH from its own. Ours must not get into that.
    if any(word.startswith("shell.") for word in getattr(sys, "argv", ())[1:2]):
        return
    if not any(type(finder).__name__ == "GpuEnvFinder" for finder in sys.meta_path):
        finder = GpuEnvFinder(prefix)
        finder.set_up()
        sys.meta_path.insert(0, finder)
