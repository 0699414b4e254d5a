"""XLA_FLAGS, read as XLA reads it (xla/parse_flags_from_env.cc)."""

from __future__ import annotations

import re
from typing import NamedTuple

DATA_DIR = "--xla_gpu_cuda_data_dir"
_SPACE = " \t\r\n"
# A flag is a name with a quoted value, whose closing quote may be missing, or else any word that starts with a dash.
_FLAG = re.compile(
    r"""(?P<name>-[\w-]*)=(?:'(?P<single>[^']*)'?|"(?P<double>(?:\\.|[^"])*)"?)|-[^ \t\r\n]*""", re.DOTALL | re.ASCII
)
_ESCAPED_CHARACTER = re.compile(r"\\(.)", re.DOTALL)


class XlaFlags(NamedTuple):
    """What XLA makes of a value of XLA_FLAGS."""

    flags: tuple[tuple[str, str], ...] = ()  # each flag's name and value
    file_name: str = ""  # a value that doesn't start with a dash names a file of flags
    ignored: str = ""  # the text from the first word with no dash, where XLA silently stops
    open_quote: bool = False  # a quote is never closed, so it would swallow any flag that is added after it

    @property
    def data_dir(self) -> str | None:
        """The folder in which XLA is told to look for libdevice and ptxas. The last such flag counts."""
        return dict(self.flags).get(DATA_DIR)


def parse(value: str) -> XlaFlags:
    """Read a value of XLA_FLAGS. Any text is accepted."""
    rest = value.lstrip(_SPACE)
    if value and not rest.startswith("-"):
        return XlaFlags(file_name=value)
    flags = []
    open_quote = False
    while flag := _FLAG.match(rest):
        if flag["single"] is not None:
            flags.append((flag["name"], flag["single"]))
            open_quote = flag.end("single") == flag.end()
        elif flag["double"] is not None:
            flags.append((flag["name"], _ESCAPED_CHARACTER.sub(r"\1", flag["double"])))
            open_quote = flag.end("double") == flag.end()
        else:
            name, _, text = flag[0].partition("=")
            flags.append((name, text))
        rest = rest[flag.end() :].lstrip(_SPACE)
    return XlaFlags(tuple(flags), ignored=rest, open_quote=open_quote)


def data_dir_flag(folder: str) -> str:
    """The flag that names this folder, with quotes if XLA needs them."""
    if not re.search(r"[\s'\"]", folder):
        return f"{DATA_DIR}={folder}"
    escaped = folder.replace("\\", "\\\\").replace('"', '\\"')
    return f'{DATA_DIR}="{escaped}"'
