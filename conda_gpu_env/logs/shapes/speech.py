"""Tells how a line says what it says: as a fact or not, as an error or not, and in whose code."""

from __future__ import annotations

import re

from ..packages import package_named
from .frames import innermost_module
from .passage import Passage, compiled

_IS_SOURCE = (
    r"^[\s>\d-]*(?:(?:raise|assert|if|elif|return)\s|print\(|log(?:ger|ging)\.\w+\(|warnings\.)|^\s{4,}f?[\"'][^\"']*$"
)
_IS_SUPPOSED = r"(?i)\b(?:if|when|whether|unless|in case)\b[^.:,]{0,40}\Z"
_IS_AN_ERROR = r"Error\b|ERROR|\berror\b|Exception|FATAL"
_IS_A_REMARK = r"Warning\b|WARN|INFO"


def is_stated(before: str) -> bool:
    """Whether the words that follow this start of a line are stated as a fact, and are not the program's source."""
    return not compiled(_IS_SOURCE).match(before) and not compiled(_IS_SUPPOSED).search(before)


def is_a_remark(line: str) -> bool:
    """Whether the line is labelled as a warning or as information."""
    return bool(compiled(_IS_A_REMARK).search(line))


def is_an_error(line: str) -> bool:
    """Whether the line is labelled as an error. A warning that quotes an error is not."""
    error = compiled(_IS_AN_ERROR).search(line)
    return bool(error and not is_a_remark(line[: error.start()]))


def complainer(passage: Passage, match: re.Match[str]) -> str:
    """The GPU package, other than a framework, in whose code a complaint was raised."""
    package = package_named(innermost_module(passage.frames(match)))
    return package.name if package.role in ("extension", "gpu", "internal") else ""
