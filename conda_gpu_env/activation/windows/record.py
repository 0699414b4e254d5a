"""The record of what the hooks added to the variables on Windows, by which deactivation takes exactly that back."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

VERSION = "_GPU_ENV_RECORD"
PREFIX = "_GPU_ENV_PREFIX"
FORMAT = "windows-1"
VARIABLES = ("PATH", "XLA_FLAGS", "CUDA_PATH")
# These variables are lists. The other one names a folder.
_SEPARATORS = {"PATH": ";", "XLA_FLAGS": " "}


def applied(
    variables: "Mapping[str, str]", settings: "Iterable[tuple[str, str, str, str]]", prefix: str
) -> "dict[str, str]":
    """The user's own variables, with these settings and their record."""
    result = dict(variables)
    for name, _reason, action, text in settings:
        if not action:
            continue
        before = result.get(name)
        result.update({VERSION: FORMAT, PREFIX: prefix, f"_GPU_ENV_ADDED_{name}": text, name: text})
        if before and action == "path":
            result[name] = text + _SEPARATORS[name] + before
        elif before and action == "insert":
            folders = before.split(";")
            place = before.lower().split(";").index(os.path.join(prefix, "Library", "bin").lower()) + 1
            result[name] = ";".join([*folders[:place], text, *folders[place:]])
        elif before and action == "append":
            result[name] = before + _SEPARATORS[name] + text
        elif before:
            result[f"_GPU_ENV_BEFORE_{name}"] = before
    return result


def undone(variables: "Mapping[str, str]") -> "dict[str, str]":
    """The variables without what the hooks added. The user's later changes stay, and so does a newer record."""
    result = dict(variables)
    if result.get(VERSION) != FORMAT:
        return result
    del result[VERSION]
    result.pop(PREFIX, None)
    for name in VARIABLES:
        added = result.pop(f"_GPU_ENV_ADDED_{name}", "")
        before = result.pop(f"_GPU_ENV_BEFORE_{name}", "")
        if added and name in result:
            result[name] = _taken_back(name, result[name], added, before)
            if not result[name]:  # Windows has no empty variables.
                del result[name]
    return result


def _taken_back(name: str, value: str, added: str, before: str) -> str:
    separator = _SEPARATORS.get(name)
    if not separator:
        return before if value == added else value
    # conda and the user may have put other folders between ours, so each is taken out by itself.
    for item in added.split(separator) if name == "PATH" else [added]:
        padded = separator + value + separator
        value = padded.replace(separator + item + separator, separator, 1)[1:-1]
    return value


def changes(before: "Mapping[str, str]", after: "Mapping[str, str]") -> "dict[str, str]":
    """The new value of each variable that differs. It is empty for one that is to be unset."""
    return {name: after.get(name, "") for name in sorted({*before, *after}) if before.get(name) != after.get(name)}
