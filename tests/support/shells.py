"""A session in a real shell, written once for all of them, with the scripts run in the order that conda runs them."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from conda_gpu_env.activation.variables import record
from tests.support.prefixes import write
from tests.support.tools import tool


class Dialect(NamedTuple):
    command: tuple
    extension: str
    export: str
    unset: str
    source: str
    call: str
    quote: object


def _quote_fish(text):
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _quote_csh(text):
    return "'" + text.replace("'", "'\\''").replace("!", "\\!").replace("\n", "\\\n") + "'"


def _quote_powershell(text):
    return "'" + text.replace("'", "''") + "'"


def _posix(*command):
    return Dialect(command, "sh", "export {}={}", "unset {}", ". {}", "{}", shlex.quote)


DIALECTS = {
    "bash": _posix("bash", "--norc"),
    "zsh": _posix("zsh", "-f"),
    "dash": _posix("dash"),
    "busybox": _posix("busybox", "sh"),
    "fish": Dialect(("fish", "-N"), "fish", "set -gx {} {}", "set -eg {}", "source {}", "{}", _quote_fish),
    "tcsh": Dialect(("tcsh", "-f"), "csh", "setenv {} {}", "unsetenv {}", "source {}", "{}", _quote_csh),
    "pwsh": Dialect(
        ("pwsh", "-NoProfile", "-NonInteractive", "-File"),
        "ps1",
        "$Env:{} = {}",
        "$Env:{} = $null",
        ". {}",
        "& {}",
        _quote_powershell,
    ),
    "xonsh": Dialect(
        ("xonsh", "--no-rc"), "sh", "${} = {}", "${{...}}.pop('{}', None)", "source-bash -n @({})", "![@([{}])]", repr
    ),
}
SH_FAMILY = ("bash", "zsh", "dash", "busybox")
QUIET = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off", "LANG": "C.UTF-8"}


def shell_command(shell):
    name, *options = DIALECTS[shell].command
    if name == "busybox" and not shutil.which(name):  # conda-forge has none
        pytest.skip("busybox is not installed")
    return [shutil.which(name) if name == "busybox" else tool(name), *options]


def ours(variables):
    """The variables that the hooks may touch, and any that they leave behind."""
    return {name: value for name, value in variables.items() if name in record.VARIABLES or "_GPU_ENV" in name.upper()}


def visible(variables):
    return {name: variables[name] for name in record.VARIABLES if name in variables}


class Session:
    """Each method adds a step. `look` returns a dictionary, which `run` fills with the variables at that point."""

    def __init__(self, shell, folder):
        self.shell, self.dialect, self.folder = shell, DIALECTS[shell], Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.lines, self.looks, self.children = [], [], []
        self.dumper = write(self.folder / "dump", '#!/bin/sh\n/bin/cat "/proc/$$/environ" >"$1"\n', 0o755)

    def raw(self, line):
        self.lines.append(line)

    def program(self, *words):
        quoted = (self.dialect.quote(os.fspath(word)) for word in words)
        self.raw(self.dialect.call.format((", " if self.shell == "xonsh" else " ").join(quoted)))

    def set(self, **variables):
        for name, value in variables.items():
            text = self.dialect.unset if value is None else self.dialect.export
            self.raw(text.format(name, self.dialect.quote(str(value))))

    def edit(self, name, before="", after=""):
        """Add text around a variable's present value, in the shell's own way."""
        before, after = map(self.dialect.quote, (before, after))
        forms = {"tcsh": '{}"${}:q"{}', "pwsh": "{} + $Env:{} + {}", "xonsh": "{} + ${{...}}.detype()['{}'] + {}"}
        self.raw(self.dialect.export.format(name, forms.get(self.shell, '{}"${}"{}').format(before, name, after)))

    def source(self, prefix, folder, names=("zz-gpu-env-hooks",)):
        for name in names:
            path = f"{prefix}/etc/conda/{folder}/{name}.{self.dialect.extension}"
            self.raw(self.dialect.source.format(self.dialect.quote(path)))

    def activate(self, prefix, name="zz-gpu-env-hooks"):
        self.set(CONDA_PREFIX=prefix)
        self.source(prefix, "activate.d", [name])

    def deactivate(self, prefix, names=("zz-gpu-env-undo", "zz-gpu-env-hooks")):
        self.set(CONDA_PREFIX=prefix)
        self.source(prefix, "deactivate.d", names)
        self.set(CONDA_PREFIX=None)

    def look(self):
        self.program(self.dumper, self.folder / f"look-{len(self.looks)}")
        self.looks.append({})
        return self.looks[-1]

    def child(self, shell=None):
        """A session that runs here, in a child shell."""
        child = Session(shell or self.shell, self.folder / f"child-{len(self.children)}")
        self.children.append(child)
        self.program(*child.command())
        return child

    def command(self):
        extension = "xsh" if self.shell == "xonsh" else self.dialect.extension
        return [*shell_command(self.shell), self.folder / f"session.{extension}"]

    def _write(self):
        write(self.command()[-1], os.fsencode("\n".join([*self.lines, ""])))
        for child in self.children:
            child._write()

    def _read(self):
        for number, look in enumerate(self.looks):
            entries = os.fsdecode((self.folder / f"look-{number}").read_bytes()).split("\0")[:-1]
            look.update(entry.split("=", 1) for entry in entries)
        for child in self.children:
            child._read()

    def run(self, wrapper=(), silent=True, **variables):
        """Returns standard error. The shell must reach its end, and write nothing to standard output."""
        self.look()
        self._write()
        result = subprocess.run(
            [*wrapper, *self.command()],
            env={**os.environ, **QUIET, **{name: str(value) for name, value in variables.items()}},
            cwd=self.folder,
            input="",
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
        )
        assert (result.returncode, result.stdout) == (0, ""), result.stderr
        assert not (silent and result.stderr), result.stderr
        self._read()
        return result.stderr


def sourced(prefix, wrapper=(), **variables):
    """The variables after one activation in sh, and what it said. A variable given as None is unset."""
    script = f'. "$CONDA_PREFIX/etc/conda/activate.d/zz-gpu-env-hooks.sh" && exec {shutil.which("env")} -0'
    given = {**os.environ, "CONDA_PREFIX": prefix, **variables}
    given = {name: str(value) for name, value in given.items() if value is not None}
    result = subprocess.run([*wrapper, "/bin/sh", "-c", script], env=given, capture_output=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return dict(entry.split("=", 1) for entry in os.fsdecode(result.stdout).split("\0")[:-1]), result.stderr.decode()


def view_of(variables):
    return Path(variables["_GPU_ENV_ADDED_LD_LIBRARY_PATH"]).parent


def assert_whole(view):
    """For the made-up tf211."""
    for name in ("lib64/libcudart.so.11.0", "lib64/libcudnn.so.8", "nvvm/libdevice/libdevice.10.bc", "bin/ptxas"):
        assert (view / name).is_file(), name
    assert [path for path in view.rglob("*") if not path.exists()] == []


def count_engine_runs(prefix):
    """Puts a wrapper in the place of the prefix's Python, and returns a function that counts its runs so far."""
    python, log = prefix.path / "bin/python", write(prefix.path / "runs", mode=0o666)
    script = f'#!/bin/sh\necho >>{shlex.quote(str(log))}\nexec {shlex.quote(os.readlink(python))} "$@"\n'
    write(python, os.fsencode(script), 0o755)
    return lambda: len(log.read_text())
