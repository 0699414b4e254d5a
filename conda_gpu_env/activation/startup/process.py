"""Activation for a running Python: the same script decides, and libraries are loaded by path."""

import os
import subprocess
import sys

_TIME_LIMIT_SECONDS = 30
_RESOLVERS = (os.path.abspath, os.path.realpath)
_ACTIVATE = os.path.join(os.path.dirname(os.path.dirname(__file__)), "shell", "activate.sh")


def _about_self(name: str) -> bytes:
    try:
        with open("/proc/self/" + name, "rb") as file:
            return file.read()
    except OSError:
        return b""


def _loader_path() -> str:
    """LD_LIBRARY_PATH as the loader read it. R and Python can change the variable later, to no effect."""
    entries = _about_self("environ").split(b"\0")
    name = b"LD_LIBRARY_PATH="
    return next((os.fsdecode(entry[len(name) :]) for entry in entries if entry.startswith(name)), "")


def _places(module: str) -> "list[str]":
    """Where the module would come from. `try: import torch` is common where there is no torch."""
    import importlib.util

    top = module.partition(".")[0]
    spec = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else importlib.util.find_spec(top)
    return list(spec.submodule_search_locations or [spec.origin or ""]) if spec else []


def _is_known(place: str, prefix: str) -> bool:
    """The engine knows nothing of a framework in a venv on top of the environment, or on PYTHONPATH."""
    import site

    roots = (prefix, sys.base_prefix, site.getuserbase())
    return any(resolve(place).startswith(resolve(root) + "/lib/") for root in roots for resolve in _RESOLVERS)


def _activate(prefix: str) -> "list[str]":
    variables = dict(os.environ, CONDA_PREFIX=prefix, _GPU_ENV_LOADER_PATH=_loader_path(), _gpu_env_relay="1")
    variables.pop("LD_PRELOAD", None)
    output = subprocess.run(
        ["/bin/sh", _ACTIVATE],
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        timeout=_TIME_LIMIT_SECONDS,
    ).stdout
    return os.fsdecode(output).split("\n")


def _loaded(soname: str) -> bool:
    """A second copy would not replace the first."""
    return os.fsencode("/" + soname) in _about_self("maps")


def _load(path: str) -> None:
    import ctypes

    try:
        if not _loaded(os.path.basename(path)):
            ctypes.CDLL(os.path.realpath(path))
    except OSError:  # the framework will say what it misses, in words that its users can search for
        return


def set_up(prefix: str, module: str) -> bool:
    """False where the module is not installed, or not yet."""
    if os.environ.get("GPU_ENV_HOOKS") in ("off", "0", "false", "no"):
        return True
    places = _places(module)
    if not any(_is_known(place, prefix) for place in places):
        return bool(places)
    value = []
    for line in _activate(prefix):
        word, _, argument = line.partition(" ")
        name, _, text = argument.partition(" ")
        if word == "text":
            value.append(argument)
        elif word == "export":
            os.environ[name], value = "\n".join(value), []
        elif word == "unset":
            os.environ.pop(name, None)
        elif word == "load" and name == module:
            _load(text)
    return True
