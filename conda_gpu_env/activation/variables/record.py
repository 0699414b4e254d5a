"""The record of what activation added to a shell, for code that must do as the shell does without running one.

deactivate.d/zz-gpu-env-hooks.sh defines the format, and a test holds the two to the same results. The start-up hook
runs this file too, so it is written for Python 3.6 and imports nothing.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

# Frameworks find CUDA by the first group of variables, and builds by the second.
FOR_RUNNING = ("LD_LIBRARY_PATH", "XLA_FLAGS", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT")
FOR_BUILDING = ("CUDACXX", "CUDAToolkit_ROOT", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "TRITON_LIBCUDA_PATH")
VARIABLES = FOR_RUNNING + FOR_BUILDING
# These are the names of the record's own variables. They hold its format, the environment, and the last line printed.
VERSION = "_GPU_ENV_RECORD"
PREFIX = "_GPU_ENV_PREFIX"
SAID = "_GPU_ENV_SAID"
_FORMAT = "1"
# These variables are lists. Each of the others names one path.
_SEPARATORS = {"LD_LIBRARY_PATH": ":", "CPLUS_INCLUDE_PATH": ":", "LIBRARY_PATH": ":", "XLA_FLAGS": " "}
_WHITESPACE_TO_SPACES = str.maketrans("\t\n", "  ")


def undone(variables: "Mapping[str, str]") -> "dict[str, str]":
    """The variables as the user made them, with what activation added taken out. A record of a newer format stays."""
    result = dict(variables)
    result.pop(SAID, None)
    if result.get(VERSION) != _FORMAT:
        return result
    del result[VERSION]
    result.pop(PREFIX, None)
    for name in VARIABLES:
        added = result.pop(f"_GPU_ENV_ADDED_{name}", "")
        before = result.pop(f"_GPU_ENV_BEFORE_{name}", None)
        if not added or not result.get(name):
            continue
        result[name] = _taken_back(name, result[name], added, before or "")
        if not result[name] and before is None:
            del result[name]
    return result


def _taken_back(name: str, value: str, added: str, before: str) -> str:
    """A variable's value without the text that was added. What the user has done to it since then stays."""
    separator = _SEPARATORS.get(name)
    if not separator:
        return before if value == added else value
    if separator == " ":
        return before if value == f"{before} {added}" else _without(value, added, separator)
    for folder in added.split(separator):
        value = _without(value, folder, separator)
    return value


def _without(value: str, item: str, separator: str) -> str:
    """The list without the first occurrence of the item. Between flags, a tab or a newline is as good as a space."""
    # With this padding, the first and last items have a separator on each side too.
    padded = separator + value + separator
    edges = padded.translate(_WHITESPACE_TO_SPACES) if separator == " " else padded
    for start in range(len(padded) - len(item) - 1):
        end = start + 1 + len(item)
        if edges[start] == edges[end] == separator and padded[start + 1 : end] == item:
            rest = padded[:start] + padded[end:]
            return rest[1:-1]
    return value


def applied(
    variables: "Mapping[str, str]", settings: "Iterable[tuple[str, str, str, str]]", prefix: str
) -> "dict[str, str]":
    """The user's own variables, with these settings and their record. Each setting has the fields of a `Setting`."""
    result = dict(variables)
    for name, _reason, action, text in settings:
        if not action:
            continue
        separator = _SEPARATORS.get(name, "")
        before = _users_part(result.get(name), text, separator)
        result[VERSION] = _FORMAT
        result[PREFIX] = prefix
        result[f"_GPU_ENV_ADDED_{name}"] = text
        if before is not None:
            result[f"_GPU_ENV_BEFORE_{name}"] = before
        if action == "set" or not before:
            result[name] = text
        elif action == "append":
            result[name] = before + separator + text
        else:
            result[name] = text + separator + before
    return result


def _users_part(value: "str | None", text: str, separator: str) -> "str | None":
    """A variable's value without our text about a view, which conda can restore after our record is gone."""
    if not value or "/views/v" not in text:
        return value
    if value == text:
        return None
    return _without(value, text, separator) if separator else value
