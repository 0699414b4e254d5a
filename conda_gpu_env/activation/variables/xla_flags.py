"""XLA_FLAGS, read as XLA reads it (xla/parse_flags_from_env.cc)."""

from __future__ import annotations

import re
from typing import NamedTuple

DATA_DIR = "--xla_gpu_cuda_data_dir"
_SPACE = " \t\r\n"
_WORD = re.compile(
    r"""(?P<name>-[\w-]*)=(?:'(?P<single>[^']*)'?|"(?P<double>(?:\\.|[^"])*)"?)|-[^ \t\r\n]*""", re.DOTALL | re.ASCII
)


class XlaFlags(NamedTuple):
    flags: tuple[tuple[str, str], ...] = ()
    file_name: str = ""  # a value that doesn't start with a dash names a file of flags
    ignored: str = ""  # from the first word with no dash, where XLA silently stops
    open_quote: bool = False  # it swallows whatever follows

    @property
    def data_dir(self) -> str | None:
        return dict(self.flags).get(DATA_DIR)


def parse(value: str) -> XlaFlags:
    rest = value.lstrip(_SPACE)
    if value and not rest.startswith("-"):
        return XlaFlags(file_name=value)
    flags = []
    open_quote = False
    while word := _WORD.match(rest):
        if word["name"]:
            quoted = "single" if word["single"] is not None else "double"
            open_quote = word.end(quoted) == word.end()
            flags.append(
                (word["name"], word["single"] or re.sub(r"\\(.)", r"\1", word["double"] or "", flags=re.DOTALL))
            )
        else:
            name, _, text = word[0].partition("=")
            flags.append((name, text))
        rest = rest[word.end() :].lstrip(_SPACE)
    return XlaFlags(tuple(flags), ignored=rest, open_quote=open_quote)


def data_dir_flag(folder: str) -> str:
    if re.search(r"[\s'\"]", folder):
        folder = '"' + re.sub(r'(["\\])', r"\\\1", folder) + '"'
    return f"{DATA_DIR}={folder}"
