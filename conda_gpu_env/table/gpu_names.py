"""GPU names as people type them, as drivers print them and as Slurm's sites spell them."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .versions import Pair

_BRANDS = re.compile(r"nvidia|geforce|tesla|\(r\)|\(tm\)")
_MEMORY = re.compile(r"(?<![a-z0-9])[0-9]+ ?gi?b\b")
# The first alternatives part a name that is run together, such as titanrtx or quadrortx8000.
_WORD = re.compile(r"rtx|gtx|titan|quadro|jetson|agx|[a-z]{1,2}[0-9]+|[0-9]+|[a-z]+")
# The words for a product line or a generation, which people leave out.
_LINES = frozenset({"rtx", "gtx", "gt", "quadro", "pro", "ada", "blackwell", "jetson", "agx"})


def _words(name: str) -> frozenset[str]:
    """The words that tell one GPU from another, without the brand and the amount of memory."""
    return frozenset(_WORD.findall(_MEMORY.sub(" ", _BRANDS.sub(" ", name.lower()))))


def _fullest(matches: Mapping[str, frozenset[str]]) -> list[str]:
    """The names that have the most words."""
    most = max(map(len, matches.values()), default=0)
    return [name for name, words in matches.items() if words and len(words) == most]


def names_meant(name: str, known: Mapping[str, Pair]) -> list[str]:
    """The known names that the given one may stand for.

    The fullest known name within it decides, so "Ti", "SXM4" and "80GB" may be there or not. Failing that, the model
    alone does, among the names that have every word for a product line that was given.
    """
    typed = _words(name)
    listed = {each: _words(each) for each in known}
    if named_in_full := _fullest({each: words for each, words in listed.items() if words <= typed}):
        return named_in_full
    typed_lines = typed & _LINES
    models = {each: words - _LINES for each, words in listed.items() if typed_lines <= words}
    return _fullest({each: model for each, model in models.items() if model <= typed})


def capability_by_name(name: str, known: Mapping[str, Pair]) -> Pair | None:
    """The capability of a named GPU; None if the name is unknown, or if the GPUs that it may stand for differ."""
    capabilities = {known[each] for each in names_meant(name, known)}
    return capabilities.pop() if len(capabilities) == 1 else None
