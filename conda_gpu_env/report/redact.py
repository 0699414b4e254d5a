"""Takes the names of people, machines and folders out of a report, so that it can be pasted in public."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import TypeVar, cast

from ..findings import Finding
from ..native import IS_WINDOWS
from ..target import Target
from .document import with_texts_changed

_Value = TypeVar("_Value")
Rule = tuple[str, str]  # a regular expression, and what replaces its matches

_GENERAL_RULES: tuple[Rule, ...] = (
    (r"(/(?:home|Users)/)[^/\s:]+", r"\1USER"),  # anyone's home, such as /home/ada
    (r"(?i)(\\Users\\)(?:[^\\/:;\n]+(?=\\)|[^\\/:;\s]+)", r"\1USER"),  # the same on Windows, where it may have spaces
    (r"\b(GPU|MIG)-[0-9a-fA-F-]{8,}", r"\1-UUID"),  # the UUID of a GPU, or of a slice of one
    (r"(?<=://)[^/\s@]+@", ""),  # the login in a URL
)
_WORD_START = r"(?<![\w-])"
_WORD_END = r"(?![\w-])"


def rules_for(target: Target, base: str, home: str, user: str, hostname: str) -> list[Rule]:
    """The rules for a report on an environment. `base` is the conda environment beneath a venv."""
    replacements = {base: "$BASE", target.prefix: "$PREFIX", home.rstrip("/"): "~"}
    if IS_WINDOWS:
        replacements |= _as_xla_flags_spell_them(replacements)
    if target.selector.startswith("-n"):
        replacements[target.selector] = "-n NAME"
    return _rules(replacements, user, hostname)


def _as_xla_flags_spell_them(replacements: Mapping[str, str]) -> dict[str, str]:
    """The same replacements for the folders' names with forward slashes, and for their short names."""
    from ..activation.windows.decision import readable_by_xla

    spellings = {}
    for folder, replacement in replacements.items():
        for name in (folder, readable_by_xla(folder)):
            spellings[name.replace("\\", "/")] = replacement
    return spellings


def rules_for_file(folders: Iterable[str], home: str, user: str, hostname: str) -> list[Rule]:
    """The rules for a report on a file. `folders` are the spellings of the folder that holds it."""
    # A spelling such as "." or "../.." tells nothing. Any other is replaced where it starts a path.
    rules = [(rf"(?<![\w./-]){re.escape(folder)}(?=[/\\])", "$FOLDER") for folder in folders if folder.strip("./")]
    return rules + _rules({home.rstrip("/"): "~"}, user, hostname)


def _rules(replacements: Mapping[str, str], user: str, hostname: str) -> list[Rule]:
    """The rules that replace these fixed texts, then the general rules, then those for the two names."""
    rules = []
    # The longest goes first, because an environment's path often starts with the home folder.
    for text in sorted(replacements, key=len, reverse=True):
        if text:
            rules.append((re.escape(text) + _WORD_END, replacements[text]))
    rules += _GENERAL_RULES
    for name, replacement in {user: "USER", hostname: "HOST"}.items():
        if name not in ("", "root"):  # "root" names nobody, and reports use the word.
            rules.append((_WORD_START + re.escape(name) + _WORD_END, replacement))
    return rules


class Redactor:
    """Applies rules to the parts of a report. With no rules, it changes nothing."""

    def __init__(self, rules: list[Rule]) -> None:
        self._rules = rules

    def text(self, text: str) -> str:
        """The text with each rule applied in turn."""
        for pattern, replacement in self._rules:
            text = re.sub(pattern, replacement, text)
        return text

    def finding(self, finding: Finding) -> Finding:
        """The finding with the rules applied to all its texts."""
        return finding._replace(
            summary=self.text(finding.summary),
            evidence=tuple(map(self.text, finding.evidence)),
            consequence=self.text(finding.consequence),
            remedy=self.text(finding.remedy),
        )

    def value(self, value: _Value) -> _Value:
        """A copy of a JSON value, with the rules applied to all its strings."""
        return cast(_Value, with_texts_changed(value, self.text))
