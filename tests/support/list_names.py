"""Prints as JSON the public names of the conda_gpu_env in the working folder, each with its parameters."""

import importlib
import inspect
import json
import os
import pkgutil
import sys

SCRIPTS = ("__main__", "trigger", "probe", "nvml_child")  # importing these would run them


def parameters(value):
    """Each as its name, its kind, and whether a caller must give it."""
    try:
        found = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return []
    gathering = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return [(item.name, item.kind.name, item.default is item.empty and item.kind not in gathering) for item in found]


def public(holder):
    return {name: getattr(holder, name) for name in dir(holder) if not name.startswith("_")}


def names_in(module, only_defined):
    for name, value in public(module).items():
        is_constant = name.isupper() and f"\n{name} =" in f"\n{inspect.getsource(module)}"
        if only_defined and not is_constant and getattr(value, "__module__", None) != module.__name__:
            continue
        yield f"{module.__name__}.{name}", parameters(value)
        if inspect.isclass(value) and value.__module__.startswith("conda_gpu_env"):
            for member, function in public(value).items():
                yield f"{module.__name__}.{name}.{member}", parameters(function)


sys.path.insert(0, os.getcwd())
modules = [found.name for found in pkgutil.walk_packages(["conda_gpu_env"], "conda_gpu_env.")]
imported = [importlib.import_module(name) for name in modules if not name.endswith(SCRIPTS)]
json.dump(dict(pair for module in imported for pair in names_in(module, "--defined" in sys.argv)), sys.stdout)
