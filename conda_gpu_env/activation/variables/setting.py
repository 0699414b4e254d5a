"""The record of what activation does with one variable."""

from __future__ import annotations

from typing import NamedTuple


class Setting(NamedTuple):
    """What activation does with one variable, and why. The reason is a clause that follows the word "because"."""

    variable: str
    reason: str
    action: str = ""  # "path", "append", "prepend" or "set"; empty where the variable is left alone
    value: str = ""
