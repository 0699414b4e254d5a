"""GPU names as people type them and as drivers print them."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .versions import Pair

_BRANDS = re.compile(r"nvidia|geforce|tesla|\(r\)|\(tm\)")
_MEMORY = re.compile(r"(?<![a-z0-9])[0-9]+ ?gi?b\b")
_WORD = re.compile(r"(?:rtx|gtx)|[a-z]{1,2}[0-9]+|[0-9]+|[a-z]+")
_SERIES = {"rtx", "gtx", "gt"}


def _words(name: str) -> frozenset[str]:
    return frozenset(_WORD.findall(_MEMORY.sub(" ", _BRANDS.sub(" ", name.lower()))))


def capability_by_name(name: str, known: Mapping[str, Pair]) -> Pair | None:
    """The fullest known name within the given one decides, so "Ti", "SXM4" and "80GB" may be there or not."""
    typed = _words(name)
    rows = [(_words(listed), capability) for listed, capability in known.items()]
    matches = [(words, capability) for words, capability in rows if words and words <= typed]
    if not matches and not typed & _SERIES and "quadro" not in typed:
        matches = [(words - _SERIES, capability) for words, capability in rows if words - _SERIES <= typed]
    fullest = max((len(words) for words, _ in matches), default=0)
    capabilities = {capability for words, capability in matches if len(words) == fullest}
    return capabilities.pop() if fullest and len(capabilities) == 1 else None
