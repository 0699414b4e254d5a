"""The record of what activation added to a shell, for code that must do as the shell does without running one.

deactivate.d/zz-gpu-env-hooks.sh defines the format, and a test holds the two to the same results. The start-up hook
runs this file too, so it is written for Python 3.6 and imports nothing.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

VARIABLES = ("LD_LIBRARY_PATH", "XLA_FLAGS", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT")
VERSION, PREFIX = "_GPU_ENV_RECORD", "_GPU_ENV_PREFIX"
SAID = "_GPU_ENV_SAID"  # the line that has been printed already
_SEPARATORS = {"LD_LIBRARY_PATH": ":", "XLA_FLAGS": " "}
_ALL_SPACE = str.maketrans("\t\n", "  ")


def undone(variables: "Mapping[str, str]") -> "dict[str, str]":
    """The variables as the user made them."""
    result = dict(variables)
    result.pop(SAID, None)
    if result.get(VERSION) != "1":
        return result
    del result[VERSION]
    result.pop(PREFIX, None)
    for name in VARIABLES:
        added, before = result.pop(f"_GPU_ENV_ADDED_{name}", ""), result.pop(f"_GPU_ENV_BEFORE_{name}", None)
        if not added or name not in result:
            continue
        value = _taken_back(name, result[name], added, before or "")
        if value or value == result[name] or before is not None:
            result[name] = value
        else:
            del result[name]
    return result


def _taken_back(name: str, value: str, added: str, before: str) -> str:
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
    padded = separator + value + separator
    edges = padded.translate(_ALL_SPACE) if separator == " " else padded
    for start in range(len(padded) - len(item) - 1):
        end = start + 1 + len(item)
        if edges[start] == edges[end] == separator and padded[start + 1 : end] == item:
            return (padded[:start] + padded[end:])[1:-1]
    return value


def applied(
    variables: "Mapping[str, str]", settings: "Iterable[tuple[str, str, str, str]]", prefix: str
) -> "dict[str, str]":
    """The user's own variables, with these settings and their record."""
    result = dict(variables)
    for name, _, action, text in settings:
        if not action:
            continue
        before, separator = result.get(name), _SEPARATORS.get(name, "")
        if before and "/views/v" in text:  # conda can restore our text after our record is gone
            if before == text:
                before = None
            elif separator:
                before = _without(before, text, separator)
        result.update({VERSION: "1", PREFIX: prefix, f"_GPU_ENV_ADDED_{name}": text})
        if before is not None:
            result[f"_GPU_ENV_BEFORE_{name}"] = before
        if action == "set" or not before:
            result[name] = text
        else:
            result[name] = before + separator + text if action == "append" else text + separator + before
    return result
