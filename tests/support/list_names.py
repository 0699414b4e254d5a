"""Prints as JSON the public names of the conda_gpu_env in the working folder, each with its parameters.

A name is "module", "module:name" or "module:Class.member". With no argument, this lists all that the checkout defines.
With the argument "-", it looks up the names in the JSON list on standard input, and leaves out those that are gone.
"""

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
    return [name for name in dir(holder) if not name.startswith("_")]


def is_offered_by(module, name):
    """Whether the module defines the name or exports it, as opposed to merely importing it."""
    if name in getattr(module, "__all__", ()) or f"\n{name} =" in f"\n{inspect.getsource(module)}":
        return True
    return getattr(getattr(module, name), "__module__", None) == module.__name__


def defined_names():
    for found in pkgutil.walk_packages(["conda_gpu_env"], "conda_gpu_env."):
        if found.name.endswith(SCRIPTS):
            continue
        module = importlib.import_module(found.name)
        yield found.name
        for name in public(module):
            if not is_offered_by(module, name):
                continue
            yield f"{found.name}:{name}"
            value = getattr(module, name)
            if inspect.isclass(value) and value.__module__.startswith("conda_gpu_env"):
                yield from (f"{found.name}:{name}.{member}" for member in public(value))


sys.path.insert(0, os.getcwd())
listed = {}
for wanted in json.load(sys.stdin) if sys.argv[1:] == ["-"] else defined_names():
    try:
        listed[wanted] = parameters(pkgutil.resolve_name(wanted if ":" in wanted else f"{wanted}:"))
    except (AttributeError, ImportError):
        continue
json.dump(listed, sys.stdout)
