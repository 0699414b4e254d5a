"""Tells which imports need NVIDIA's libraries, and has process.py set this process up before them."""

import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

# Whatever copies the engine into an environment writes this list there, from the frameworks' records.
FRAMEWORK_MODULES = __file__.rpartition("/")[0] + "/framework-modules"
_USED_BY_THE_HOOK = {"os", "posixpath", "genericpath", "collections", "importlib", "zipimport", "encodings"}


class Watcher:
    def __init__(self, prefix: str) -> None:
        self.prefix, self.process = prefix, type(sys)("_gpu_env_process")
        self.failed = False
        # The engine lists the other modules that need the libraries, and then site-packages' time when it looked.
        *modules, time = _read(prefix + "/var/gpu-env/imports-2").decode("utf-8", "replace").split(" ")
        self.listed = set(modules)
        self.waiting = self.listed.union(_read(FRAMEWORK_MODULES).decode("utf-8", "replace").split())
        self.surveyed = {"own": int(time)} if time.isdecimal() else {}

    def notice(self, name: str, caller: "FrameType | None") -> None:
        """`caller` asked importlib to find the module. importlib.util.find_spec() is only a question, and no import."""
        if self.failed or not ("." in name or (caller and caller.f_code.co_name == "_find_and_load_unlocked")):
            return
        try:
            self.before_import(name)
        except Exception as error:
            if _came_from_the_program(error):
                raise
            self.failed = True
            if sys.stderr and not sys.stderr.closed:
                sys.stderr.write(f"gpu-env-hooks: this process is not set up, because the hook failed: {error!a}\n")

    def before_import(self, name: str) -> None:
        top = name.partition(".")[0]
        if name == top and name not in self.waiting and self.is_new(name) and self.load_process():
            modules = self.process.served_modules(self.prefix) - self.listed
            self.listed |= modules
            self.waiting |= modules
            self.surveyed = {key: _time(site) for key, site in self.sites()}
        module = name if name in self.waiting else top
        if module not in self.waiting:
            return
        # `try: import torch` is common where there is no torch, and must stay cheap.
        installed = top in self.listed or top in sys.modules or any(_time(f"{site}/{top}") for _, site in self.sites())
        if installed and self.load_process() and self.process.set_up(self.prefix, module):
            self.waiting.discard(module)

    def is_new(self, package: str) -> bool:
        """Whether it has arrived since the engine last looked, in an environment that has NVIDIA's libraries."""
        for key, site in self.sites():
            since = self.surveyed.get(key, 0)
            has_libraries = self.surveyed or _time(site + "/nvidia")
            if has_libraries and _time(site) != since and _time(f"{site}/{package}") > since:
                return True
        return False

    def sites(self) -> "list[tuple[str, str]]":
        folders = [folder for folder in map(str, sys.path) if folder.endswith("/site-packages")]
        return [("own" if folder.startswith(self.prefix + "/lib/") else folder, folder) for folder in folders]

    def load_process(self) -> bool:
        """False if the hooks have been removed while this process ran."""
        if not hasattr(self.process, "set_up"):
            self.process.__file__ = __file__.replace("/startup/imports.py", "/startup/process.py")
            exec(_read(self.process.__file__), vars(self.process))
        return hasattr(self.process, "set_up")


def _came_from_the_program(error: Exception) -> bool:
    """Whether it passed through code that is not ours, as it does when a signal handler raises it."""
    step = error.__traceback__
    while step:
        module = step.tb_frame.f_globals.get("__name__", "")
        if not module.startswith(("_gpu_env_", "_frozen_")) and module.partition(".")[0] not in _USED_BY_THE_HOOK:
            return True
        step = step.tb_next
    return False


def _time(path: str) -> int:
    try:
        return posix.stat(path).st_mtime_ns
    except (OSError, ValueError) as error:
        if _came_from_the_program(error):
            raise
        return 0


def _read(path: str) -> bytes:
    if not posix.access(path, posix.R_OK):
        return b""
    with sys.modules["_io"].FileIO(path) as file:
        return bytes(file.read())
