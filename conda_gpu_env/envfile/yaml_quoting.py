"""Writing one string as YAML."""

import re


def yaml_scalar(text: str, in_flow: bool = False) -> str:
    """Plain where YAML would read that back as the same string."""
    plain = re.fullmatch(r"(?:[A-Za-z]|--)[ -~]*", text) and not re.search(r": | #|[: ]$", text)
    special = text.lower() in ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
    if plain and not special and not (in_flow and re.search(r"[,\[\]{}:]", text)):
        return text
    import json

    return json.dumps(text)
