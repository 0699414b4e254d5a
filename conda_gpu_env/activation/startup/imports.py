"""Tells which imports need NVIDIA's libraries, and has process.py set this process up before them."""

import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

# Whatever copies the engine into an environment writes this list there, from the frameworks' records.
FRAMEWORK_MODULES = __file__.rpartition("/")[0] + "/framework-modules"
_USED_BY_THE_HOOK = {"os", "posixpath", "genericpath", "collections", "importlib", "zipimport", "encodings"}
# This key stands for the environment's own site-packages, whatever its path.
_OWN_SITE = "own"


class Watcher:
    """Watches this process's imports."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.process = type(sys)("_gpu_env_process")  # process.py is run in this empty module.
        self.failed = False
        # The engine lists the other modules that need the libraries, and then the time that site-packages had.
        *modules, time = _read(prefix + "/var/gpu-env/imports-2").decode("utf-8", "replace").split(" ")
        self.listed = set(modules)
        # These are the modules for which the process has yet to be set up.
        self.waiting = self.listed.union(_read(FRAMEWORK_MODULES).decode("utf-8", "replace").split())
        # These are the times that the site folders had when the engine last read them.
        self.site_times = {_OWN_SITE: int(time)} if time.isdecimal() else {}

    def notice(self, name: str, caller: "FrameType | None") -> None:
        """Handle a search for a module, which the frame `caller` asked for. A failure of the hook raises nothing."""
        # A search by importlib.util.find_spec() imports nothing, except the parents of a submodule.
        is_import = "." in name or (caller and caller.f_code.co_name == "_find_and_load_unlocked")
        if self.failed or not is_import:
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
        """Set the process up, if this module needs NVIDIA's libraries."""
        top = name.partition(".")[0]
        if name == top and name not in self.waiting and self.is_new(name) and self.load_process():
            new_modules = self.process.served_modules(self.prefix) - self.listed
            self.listed |= new_modules
            self.waiting |= new_modules
            self.site_times = {key: _time(site) for key, site in self.sites()}
        module = name if name in self.waiting else top
        if module not in self.waiting:
            return
        # `try: import torch` is common where there is no torch, and must stay cheap.
        installed = top in self.listed or top in sys.modules or any(_time(f"{site}/{top}") for _, site in self.sites())
        if installed and self.load_process() and self.process.set_up(self.prefix, module):
            self.waiting.discard(module)

    def is_new(self, package: str) -> bool:
        """Whether the package has arrived since the engine last ran, in an environment with NVIDIA's libraries."""
        for key, site in self.sites():
            last_read = self.site_times.get(key, 0)
            has_libraries = self.site_times or _time(site + "/nvidia")
            if has_libraries and _time(site) != last_read and _time(f"{site}/{package}") > last_read:
                return True
        return False

    def sites(self) -> "list[tuple[str, str]]":
        """The site folders on sys.path, each after its key in `site_times`."""
        folders = [folder for folder in map(str, sys.path) if folder.endswith("/site-packages")]
        return [(_OWN_SITE if folder.startswith(self.prefix + "/lib/") else folder, folder) for folder in folders]

    def load_process(self) -> bool:
        """Run process.py, once only. Returns False if the hooks have been removed while this process ran."""
        if not hasattr(self.process, "set_up"):
            self.process.__file__ = __file__.replace("/startup/imports.py", "/startup/process.py")
            exec(_read(self.process.__file__), vars(self.process))
        return hasattr(self.process, "set_up")


def _came_from_the_program(error: Exception) -> bool:
    """Whether the error passed through code that is not ours, as it does when a signal handler raises it."""
    step = error.__traceback__
    while step:
        module = step.tb_frame.f_globals.get("__name__", "")
        if not module.startswith(("_gpu_env_", "_frozen_")) and module.partition(".")[0] not in _USED_BY_THE_HOOK:
            return True
        step = step.tb_next
    return False


def _time(path: str) -> int:
    """The path's modification time in nanoseconds, or 0 if it does not exist."""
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
