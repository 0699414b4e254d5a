"""Activation for a running Python: the same decision as a shell's, with the libraries loaded by path.

The start-up hook of release 0.1.0 also runs this file, and calls `set_up`.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ENGINE = __file__.rpartition("/startup/")[0]
_TIME_LIMIT = "GPU_ENV_STARTUP_TIMEOUT"
_DEFAULT_SECONDS = 30
_MOST_SECONDS = 24 * 3600
# These failures have been printed. After one, the process does not wait for the engine again.
_failures: "list[str]" = []


def _run_file(name: str) -> "Any":
    """Run one of the engine's files, and return it as a module that the program can't see."""
    module = type(sys)("_gpu_env_" + name)
    with sys.modules["_io"].FileIO(_ENGINE + "/" + name) as source:
        exec(source.read(), vars(module))
    return module


recall = _run_file("startup/recall.py")
record = _run_file("variables/record.py")


def served_modules(prefix: str) -> "set[str]":
    """The modules, beyond the frameworks', whose import needs the libraries."""
    return {subject for kind, subject, _ in _decision(prefix) or [] if kind == "serve"}


def set_up(prefix: str, module: str) -> bool:
    """Set the variables, and load what the module will need. Returns False if the module is not installed yet."""
    locations = _locations(module)
    if not any(_is_known(location, prefix) for location in locations):
        return bool(locations)
    lines = _decision(prefix)
    if lines is not None:
        _set_variables(lines, prefix)
        loader_path = _loader_path()
        # A wheel finds conda's libraries through the RPATH of conda's Python. A program that embeds Python lacks it.
        is_embedded = not recall.same_file("/proc/self/exe", prefix + "/bin/python")
        only_if_shadowed = {"load": False, "load-if-shadowed": True, "load-if-embedded": not is_embedded}
        for kind, subject, detail in lines:
            if kind in only_if_shadowed and subject == module:
                _load(detail, loader_path, only_if_shadowed[kind])
            elif kind == "cupy-root" and subject == module:
                _tell_cupy(detail)
            elif kind == "offer":
                _offer_program(subject, detail)
    return True


def _locations(module: str) -> "list[str]":
    """The folders or the file that the module's package would be imported from."""
    top = module.partition(".")[0]
    if top in sys.modules:
        spec = getattr(sys.modules[top], "__spec__", None)
    else:
        spec = sys.modules["_frozen_importlib_external"].PathFinder.find_spec(top)
    if not spec:
        return []
    return list(spec.submodule_search_locations or [spec.origin or ""])


def _is_known(location: str, prefix: str) -> bool:
    """Whether the engine reads this location. It knows nothing of PYTHONPATH, or of a venv on the environment."""
    roots = [prefix, sys.base_prefix, sys.modules["site"].USER_BASE or prefix]
    for resolve in (os.path.normpath, os.path.realpath):
        if any(resolve(location).startswith(resolve(root) + "/lib/") for root in roots):
            return True
    return False


def _decision(prefix: str) -> "list[list[str]] | None":
    """The lines of a cached decision, or else of a new one. Returns None if the hooks are off or have failed."""
    variables = dict(record.undone(os.environ), CONDA_PREFIX=prefix)
    if variables.get("GPU_ENV_HOOKS") in ("off", "0", "false", "no") or _failures:
        return None
    if record.VERSION in variables:
        lines = _failure("newer hooks set up its shell")
    else:
        lines = recall.recall(variables) or _run_engine(variables)
    for kind, _, text in lines:
        if kind == "fail":
            _failures.append(text)
            _say(text)
    return None if _failures else lines


def _run_engine(variables: "dict[str, str]") -> "list[list[str]]":
    """The lines of a new decision, which the engine makes in a child process."""
    variables.pop("LD_PRELOAD", None)
    limit = variables.get(_TIME_LIMIT, "")
    seconds = min(int(limit), _MOST_SECONDS) if limit.isdecimal() else _DEFAULT_SECONDS
    script = _ENGINE + "/run.sh"
    launch = _run_file("startup/launch.py")
    output = launch.run_script([script, "start-up", variables["CONDA_PREFIX"]], variables, seconds)
    if output is None:
        return _failure(
            f"reading the environment took more than {seconds} s. "
            f"That goes on, so the next start should be quick. {_TIME_LIMIT} sets the limit."
        )
    if not output.endswith(b"end\n"):
        return _failure(f"{script} could not be run")
    return list(recall.split_lines(output))


def _failure(cause: str) -> "list[list[str]]":
    """The lines of a decision that only reports a failure."""
    return [["fail", "-", f"this process is not set up, because {cause}"]]


def _say(text: str) -> None:
    if sys.stderr:
        recall.attempt(sys.stderr.write, f"gpu-env-hooks: {text}\n")


def _set_variables(lines: "list[list[str]]", prefix: str) -> None:
    """Carry out a decision's actions on os.environ, after undoing any earlier activation."""
    settings = [(name, "", kind, text) for kind, name, text in lines if kind in ("path", "prepend", "append", "set")]
    before = dict(os.environ)
    after = record.applied(record.undone(before), settings, prefix)
    for kind, _, text in lines:
        if kind == "say":
            after[record.SAID] = text
            if before.get(record.SAID) != text:  # Otherwise the shell or a parent process has said it.
                _say(text)
    for name in before.keys() - after.keys():
        del os.environ[name]
    os.environ.update({name: value for name, value in after.items() if before.get(name) != value})


def _tell_cupy(root: str) -> None:
    """Tell CuPy alone what CUDA_PATH would tell it, unless it has found a CUDA root by itself."""
    module = sys.modules.get("cupy._environment")
    if module and hasattr(module, "_cuda_path") and module.get_cuda_path() is None:
        vars(module)["_cuda_path"] = root


def _offer_program(name: str, folder: str) -> None:
    """Add the folder to the end of PATH, if the program can't be found without it."""
    path = os.environ.get("PATH", os.defpath)
    if ":" not in folder and not recall.search(path, name):
        os.environ["PATH"] = path + ":" + folder if path else folder


def _loader_path() -> str:
    """LD_LIBRARY_PATH as the loader read it. R and Python can change the variable later, to no effect."""
    name = b"LD_LIBRARY_PATH="
    entries = recall.read("/proc/self/environ").split(b"\0")
    return next((os.fsdecode(entry[len(name) :]) for entry in entries if entry.startswith(name)), "")


def _load(detail: str, loader_path: str, only_if_shadowed: bool) -> None:
    """Load the library of a "load" line after its dependencies, unless the loader would find that very file."""
    name, *pairs = detail.split("\t")
    sonames = pairs[0::2]
    paths = pairs[1::2]
    found = recall.search(loader_path, name)
    if (only_if_shadowed and not found) or any(recall.same_file(found, path) for path in paths):
        return
    import _ctypes

    for soname, path in zip(sonames, paths):
        # A second copy would not replace one that is loaded. And if a file won't load, the framework says so in words
        # that its users can search for, as it does when activated.
        if not recall.attempt(_ctypes.dlopen, soname, os.RTLD_NOLOAD):
            recall.attempt(_ctypes.dlopen, path, os.RTLD_LOCAL)
