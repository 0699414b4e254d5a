"""What the .bat and .ps1 scripts run on Windows: shells.py activate|deactivate|describe cmd|powershell.

PowerShell gets the changes as JSON on standard output. cmd.exe gets them as a script of `set` statements in %TEMP%,
whose number is this program's exit code. It could read a pipe only through a second cmd.exe, which runs the user's
AutoRun commands and decodes by the console's code page.
"""

import contextlib
import json
import os
import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from types import ModuleType

FIRST_SCRIPT_NUMBER = 1_000_000  # The scripts take any smaller exit code for a failure.
# The scripts set this to "!OS!". Any other value shows that cmd.exe expands !NAME! too.
_DELAYED_EXPANSION_PROBE = "_GPU_ENV_PROBE"
_SCRIPTS_OWN_VARIABLES = (_DELAYED_EXPANSION_PROBE, "_GPU_ENV_SCRIPT")
_SPECIAL_OUTSIDE_QUOTES = "[&|<>^]"
_NOT_PRINTABLE_ASCII = "[^ -~]+"
_LONGEST_STATEMENT = 8191


def _load(name: str) -> "ModuleType":
    """A module beside this file. The package around them can't be imported, because it needs Python 3.9."""
    module = type(sys)(name)
    with open(os.path.join(os.path.dirname(os.path.abspath(__file__)), f"{name}.py"), "rb") as source:
        exec(source.read(), vars(module))
    return module


def _reference(text: str, variables: "Mapping[str, str]") -> str:
    """References to the places in these variables that hold the text. Raises ValueError if a letter is in none."""
    for name, value in variables.items():
        position = value.find(text)
        if position >= 0 and re.fullmatch("[A-Za-z0-9_]+", name):
            return f"%{name}:~{_units(value[:position])},{_units(text)}%"
    if len(text) == 1:
        raise ValueError(f"no variable holds {text!a}")
    return "".join(_reference(character, variables) for character in text)


def _units(text: str) -> int:
    """The text's length as cmd.exe counts it."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def set_statement(name: str, value: str, variables: "Mapping[str, str]") -> str:
    """The statement that gives a variable exactly this value, in a cmd.exe that has these variables.

    It is ASCII, because cmd.exe reads a script in the console's code page. Any other letter came from a variable, such
    as CONDA_PREFIX, and is written as a reference to its place there.
    """
    parts = []
    # The statement itself opens a quote, so every second stretch of the value lies outside quotes.
    for number, stretch in enumerate(value.replace("%", "%%").split('"')):
        is_outside_quotes = number % 2 == 1
        parts.append(re.sub(_SPECIAL_OUTSIDE_QUOTES, r"^\g<0>", stretch) if is_outside_quotes else stretch)
    text = re.sub(_NOT_PRINTABLE_ASCII, lambda letters: _reference(letters[0], variables), '"'.join(parts))
    return f'@set "{name}={text}"'


def cmd_script(changes: "Mapping[str, str]", variables: "Mapping[str, str]", delayed: bool) -> str:
    """The statements that make these changes. Raises ValueError if cmd.exe can't be given one of the values."""
    current = dict(variables)
    statements = []
    # A statement may refer to any variable that is still there, so those that are unset go last.
    for name, value in sorted(changes.items(), key=lambda change: not change[1]):
        if delayed and "!" in value:
            raise ValueError(f"{name} has a '!', and this cmd.exe has delayed expansion on")
        statements.append(set_statement(name, value, current))
        if len(statements[-1]) > _LONGEST_STATEMENT:
            raise ValueError(f"{name} is too long for cmd.exe")
        current[name] = value
    return "".join(f"{statement}\r\n" for statement in statements)


def _hand_to_cmd(changes: "Mapping[str, str]", variables: "Mapping[str, str]") -> int:
    """Write the script for these changes, and return its number."""
    delayed = os.environ.get(_DELAYED_EXPANSION_PROBE) != "!OS!"
    # The scripts start it with `call`, which reads its line twice.
    if re.search("[%^!]" if delayed else "[%^]", variables["TEMP"]):
        raise ValueError("cmd.exe would misread a %, ^ or ! in TEMP, so set that variable to another folder")
    script = cmd_script(changes, variables, delayed).encode("ascii")
    number = FIRST_SCRIPT_NUMBER + int.from_bytes(os.urandom(3), "big")
    with open(os.path.join(variables["TEMP"], f"gpu-env-{number}.bat"), "xb") as file:
        file.write(script)
    return number


def _place_startup_hook(prefix: str) -> None:
    """Write the .pth file, which no package can own, unless it is right or this user may not."""
    hooks = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    with contextlib.suppress(OSError):
        _load("pth").place(prefix, os.path.relpath(hooks, prefix).replace("\\", "/"))


def changes_for(verb: str, prefix: str, variables: "Mapping[str, str]") -> "dict[str, str]":
    """The new value of each variable that activation or deactivation changes. It is empty for one that is unset."""
    decision, record = _load("decision"), _load("record")
    after = record.undone(variables)
    if verb == "activate":
        settings = decision.prepared(decision.Layout(prefix), after)
        after = record.applied(after, settings, prefix)
        if settings:
            _place_startup_hook(prefix)
    return dict(record.changes(variables, after))


def _describe(prefix: str, variables: "Mapping[str, str]") -> None:
    """Print what activation does with each variable, for the command gpu-env-hooks."""
    decision = _load("decision")
    for name, reason, action, value in decision.decide(decision.Layout(prefix), _load("record").undone(variables)):
        text = f"{name} gets {value}" if action else f"{name} is left alone"
        # A pipe takes the system's code page, which may lack a letter of the path.
        sys.stdout.buffer.write(f"{text}\r\n  because {reason}\r\n".encode(sys.stdout.encoding, "backslashreplace"))


def main(verb: str, shell: str) -> int:
    """Do as the command line says, and return the exit code."""
    prefix = os.path.abspath(os.environ.get("CONDA_PREFIX") or sys.prefix)
    variables = {name: value for name, value in os.environ.items() if name not in _SCRIPTS_OWN_VARIABLES}
    if verb == "describe":
        _describe(sys.prefix, variables)
        return 0
    try:
        changes = changes_for(verb, prefix, variables)
        if shell == "powershell":
            sys.stdout.write(json.dumps(changes))
        elif changes:
            return _hand_to_cmd(changes, variables)
    except Exception as error:  # Activation must go on.
        sys.stderr.write(f"gpu-env-hooks: no variable is changed: {error!a}\n")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
