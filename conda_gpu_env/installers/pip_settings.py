"""The mirror of PyPI that pip's own settings name. uv does not read those."""

from __future__ import annotations

import configparser
import contextlib
import os
import sys
from collections.abc import Mapping

_SECTIONS = ("install", "global")  # The first wins.


def pip_mirror(environ: Mapping[str, str]) -> str:
    """The index that pip would use in place of PyPI; empty if its settings name none."""
    if environ.get("PIP_INDEX_URL"):
        return environ["PIP_INDEX_URL"]
    settings = configparser.RawConfigParser(strict=False)
    for path in _files(environ):
        with contextlib.suppress(configparser.Error, UnicodeDecodeError):
            settings.read(path, encoding="utf-8")
    values = (settings.get(section, key, fallback="") for section in _SECTIONS for key in ("index-url", "index_url"))
    return next(filter(None, values), "").strip()


def _files(environ: Mapping[str, str]) -> list[str]:
    """pip's files of settings, with the one that wins last, as the page "Configuration" of its manual lists them."""
    chosen = environ.get("PIP_CONFIG_FILE", "")
    if chosen == os.devnull:
        return []
    home = os.path.expanduser("~")
    if sys.platform == "win32":
        folders = [environ.get("PROGRAMDATA", home), home, environ.get("APPDATA", home)]
        return [*(os.path.join(folder, "pip", "pip.ini") for folder in folders), chosen]
    own_folder = environ.get("XDG_CONFIG_HOME") or os.path.join(home, ".config")
    system = ["/etc/xdg/pip/pip.conf", "/etc/pip.conf"]
    return [*system, os.path.join(home, ".pip", "pip.conf"), os.path.join(own_folder, "pip", "pip.conf"), chosen]
