"""Takes who and where out of a report, so that it can be pasted in public."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import TypeVar, cast

from ..findings import Finding
from ..target import Target
from .document import with_texts_changed

_Value = TypeVar("_Value")


def rules_for(target: Target, base: str, home: str, user: str, hostname: str) -> list[tuple[str, str]]:
    """Patterns, each with what stands in for it. `base` is the conda environment beneath a venv."""
    name = target.selector if target.selector.startswith("-n") else ""
    spellings = {base: "$BASE", target.prefix: "$PREFIX", home.rstrip("/"): "~", name: "-n NAME"}
    return _rules(spellings, user, hostname)


def rules_for_file(folders: Iterable[str], home: str, user: str, hostname: str) -> list[tuple[str, str]]:
    """The same for a report on a file. `folders` are the spellings of the folder that holds it."""
    hidden = [(rf"(?<![\w./-]){re.escape(folder)}(?=[/\\])", "$FOLDER") for folder in folders if folder.strip("./")]
    return hidden + _rules({home.rstrip("/"): "~"}, user, hostname)


def _rules(spellings: Mapping[str, str], user: str, hostname: str) -> list[tuple[str, str]]:
    longest_first = sorted(spellings.items(), key=lambda item: -len(item[0]))
    words = {user: "USER", hostname: "HOST"}
    return [
        *((re.escape(text) + r"(?![\w-])", stand_in) for text, stand_in in longest_first if text),
        (r"(/(?:home|Users)/)[^/\s:]+", r"\1USER"),
        (r"\b(GPU|MIG)-[0-9a-fA-F-]{8,}", r"\1-UUID"),
        (r"(?<=://)[^/\s@]+@", ""),
        *(
            (rf"(?<![\w-]){re.escape(word)}(?![\w-])", stand_in)
            for word, stand_in in words.items()
            if word not in ("", "root")
        ),
    ]


class Redactor:
    def __init__(self, rules: list[tuple[str, str]]) -> None:
        self._rules = rules

    def text(self, text: str) -> str:
        for pattern, replacement in self._rules:
            text = re.sub(pattern, replacement, text)
        return text

    def finding(self, finding: Finding) -> Finding:
        return finding._replace(
            summary=self.text(finding.summary),
            evidence=tuple(map(self.text, finding.evidence)),
            consequence=self.text(finding.consequence),
            remedy=self.text(finding.remedy),
        )

    def value(self, value: _Value) -> _Value:
        """Any JSON value."""
        return cast(_Value, with_texts_changed(value, self.text))
