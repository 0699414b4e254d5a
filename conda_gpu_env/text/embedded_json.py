"""Finding a command's JSON among the lines that ssh, srun or one of conda's plugins printed around it."""

from __future__ import annotations

import json
import re
from typing import Any

_INDENT_BEFORE_OBJECT = re.compile(r'^[ \t]*(?=\{\s*["}])', re.MULTILINE)
_MOST_ATTEMPTS = 100  # Each attempt may read all of the text.


def json_object_in(text: str, preferred_key: str = "") -> dict[str, Any]:
    """The outermost JSON object that starts a line, or the first of several. ValueError says why there is none.

    An object that has `preferred_key` is taken before any that lacks it.
    """
    indents = sorted(_INDENT_BEFORE_OBJECT.finditer(text), key=lambda indent: len(indent[0]))
    others: list[dict[str, Any]] = []
    first_error = None
    depth_of_error = 0
    for indent in indents[:_MOST_ATTEMPTS]:
        depth = len(indent[0])
        if first_error and depth > depth_of_error:  # A part of a damaged object must not pass for the whole.
            break
        try:
            found: dict[str, Any] = json.JSONDecoder().raw_decode(text, indent.end())[0]
        except ValueError as error:
            first_error = first_error or error
            depth_of_error = depth
            continue
        if not preferred_key or preferred_key in found:
            return found
        others.append(found)
    if first_error:
        raise first_error
    if not others:
        raise ValueError("it holds no JSON object")
    return others[0]
