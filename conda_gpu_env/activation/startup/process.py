"""Activation for a running Python: the same decision as a shell's, with the libraries loaded by path.

The start-up hook of release 0.1.0 also runs this file, and calls `set_up`.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ENGINE = __file__.rpartition("/startup/")[0]
_TIME_LIMIT, _DEFAULT_SECONDS = "GPU_ENV_STARTUP_TIMEOUT", 30
_failures: "list[list[str]]" = []  # this process has been told, and doesn't wait again


def _run_file(name: str) -> "Any":
    """One of the engine's files, as a module that the program can't see."""
    module = type(sys)("_gpu_env_" + name)
    with sys.modules["_io"].FileIO(_ENGINE + "/" + name) as source:
        exec(source.read(), vars(module))
    return module


recall, record = _run_file("startup/recall.py"), _run_file("variables/record.py")


def served_modules(prefix: str) -> "set[str]":
    """The modules, beyond the frameworks', whose import needs the libraries."""
    return {subject for kind, subject, _ in _decision(prefix) or [] if kind == "serve"}


def set_up(prefix: str, module: str) -> bool:
    """Set the variables, and load what the module will need. False where it is not installed, or not yet."""
    places = _places(module)
    if not any(_is_known(place, prefix) for place in places):
        return bool(places)
    lines = _decision(prefix)
    if lines is not None:
        _set_variables(lines, prefix)
        loader_path = _loader_path()
        for kind, subject, detail in lines:
            if kind in ("load", "load-if-shadowed") and subject == module:
                _load(detail.split("\t"), loader_path, only_if_shadowed=kind == "load-if-shadowed")
            elif kind == "cupy-root" and subject == module:
                _tell_cupy(detail)
    return True


def _places(module: str) -> "list[str]":
    """Where the module would come from."""
    top = module.partition(".")[0]
    if top in sys.modules:
        spec = getattr(sys.modules[top], "__spec__", None)
    else:
        spec = sys.modules["_frozen_importlib_external"].PathFinder.find_spec(top)
    return list(spec.submodule_search_locations or [spec.origin or ""]) if spec else []


def _is_known(place: str, prefix: str) -> bool:
    """The engine knows nothing of a framework in a venv on top of the environment, or on PYTHONPATH."""
    roots = [prefix, sys.base_prefix, sys.modules["site"].USER_BASE or prefix]
    resolvers = (os.path.normpath, os.path.realpath)
    return any(resolve(place).startswith(resolve(root) + "/lib/") for resolve in resolvers for root in roots)


def _decision(prefix: str) -> "list[list[str]] | None":
    """The lines of a kept decision, or else of a new one. None where the hooks are off, or could not decide."""
    variables = dict(record.undone(os.environ), CONDA_PREFIX=prefix)
    if variables.get("GPU_ENV_HOOKS") in ("off", "0", "false", "no") or _failures:
        return None
    if record.VERSION in variables:
        lines = [["fail", "-", "this process is not set up, because newer hooks set up its shell"]]
    else:
        lines = recall.recall(variables) or _run_engine(variables)
    _failures.extend(fields for fields in lines if fields[0] == "fail")
    for _, _, text in _failures:
        _say(text)
    return None if _failures else lines


def _run_engine(variables: "dict[str, str]") -> "list[list[str]]":
    variables.pop("LD_PRELOAD", None)
    limit = variables.get(_TIME_LIMIT, "")
    seconds = min(int(limit), 86400) if limit.isdecimal() else _DEFAULT_SECONDS
    arguments = [_ENGINE + "/run.sh", "start-up", variables["CONDA_PREFIX"]]
    output = _run_file("startup/launch.py").run_script(arguments, variables, seconds)
    if output is None:
        cause = f"reading the environment took more than {seconds} s. That goes on, so the next start should be"
        return [["fail", "-", f"this process is not set up, because {cause} quick. {_TIME_LIMIT} sets the limit."]]
    if not output.endswith(b"end\n"):
        return [["fail", "-", f"this process is not set up, because {arguments[0]} could not be run"]]
    return list(recall.split_lines(output))


def _say(text: str) -> None:
    if sys.stderr:
        recall.attempt(sys.stderr.write, f"gpu-env-hooks: {text}\n")


def _set_variables(lines: "list[list[str]]", prefix: str) -> None:
    settings = [(name, "", kind, text) for kind, name, text in lines if kind in ("path", "prepend", "append", "set")]
    before = dict(os.environ)
    after = record.applied(record.undone(before), settings, prefix)
    for kind, _, text in lines:
        if kind == "say":
            after[record.SAID] = text
            if before.get(record.SAID) != text:  # otherwise the shell or a parent process has said it
                _say(text)
    for name in before.keys() - after.keys():
        del os.environ[name]
    os.environ.update({name: value for name, value in after.items() if before.get(name) != value})


def _tell_cupy(root: str) -> None:
    """Give CuPy alone what CUDA_PATH would give it. It keeps the root that it found, or None, in this variable."""
    module = sys.modules.get("cupy._environment")
    if module and hasattr(module, "_cuda_path") and module.get_cuda_path() is None:
        vars(module)["_cuda_path"] = root


def _loader_path() -> str:
    """LD_LIBRARY_PATH as the loader read it. R and Python can change the variable later, to no effect."""
    name = b"LD_LIBRARY_PATH="
    entries = recall.read("/proc/self/environ").split(b"\0")
    return next((os.fsdecode(entry[len(name) :]) for entry in entries if entry.startswith(name)), "")


def _load(words: "list[str]", loader_path: str, only_if_shadowed: bool) -> None:
    """Load a library after its dependencies, unless the loader would find that very file by itself."""
    name, sonames, paths = words[0], words[1::2], words[2::2]
    found = recall.search(loader_path, name)
    if (only_if_shadowed and not found) or any(recall.same_file(found, path) for path in paths):
        return
    import _ctypes

    for soname, path in zip(sonames, paths):
        # A second copy would not replace one that is loaded. And if a file won't load, the framework says so in words
        # that its users can search for, as it does when activated.
        if not recall.attempt(_ctypes.dlopen, soname, os.RTLD_NOLOAD):
            recall.attempt(_ctypes.dlopen, path, os.RTLD_LOCAL)
