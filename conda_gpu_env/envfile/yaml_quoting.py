"""Writing one string as YAML."""

import re

# YAML 1.1 reads these as true, false or null.
_NOT_STRINGS = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")


def yaml_scalar(text: str, in_flow: bool = False) -> str:
    """The string as YAML, in quotes only if it needs them. `in_flow` says that it will stand between brackets."""
    if _is_safe_unquoted(text, in_flow=in_flow):
        return text
    import json

    return json.dumps(text)


def _is_safe_unquoted(text: str, *, in_flow: bool) -> bool:
    """Whether YAML would read the bare text back as the same string."""
    if not re.fullmatch(r"(?:[A-Za-z]|--)[ -~]*", text):  # It must be ASCII, and start as a name or an option does.
        return False
    if ": " in text or " #" in text or text.endswith((":", " ")):
        return False
    if in_flow and re.search(r"[,\[\]{}:]", text):
        return False
    return text.lower() not in _NOT_STRINGS
