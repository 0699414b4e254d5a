"""Lines that give a framework the name that the other installer has for it, as with pip's torch and conda's pytorch."""

from __future__ import annotations

from .listing import FileFinding, Listing, file_finding
from .uses import Use

_KNOWN_CHANNELS = {"conda-forge", "nodefaults"}  # Any other may have a package under pip's name.


def misnamed(listing: Listing, use: Use) -> FileFinding | None:
    """The finding for such lines. It has no edit, because the line may be meant for the other installer."""
    record = use.record
    if listing.is_exact or not record.conda_names or record.conda_names[0] in record.pip_names:
        return None
    if use.installer == "pip":
        own_name, other_names = record.pip_names[0], (*record.conda_names, *record.conda_switches)
    else:
        own_name, other_names = record.conda_names[0], record.pip_names
    lines = [line for line in listing.installed(use.installer, *other_names) if not line.url and not line.channel]
    if not lines:
        return None
    other = "conda" if use.installer == "pip" else "pip"
    is_certain = use.installer == "pip" or _KNOWN_CHANNELS.issuperset(listing.channels)
    return file_finding(
        "no-wheel",
        f"{lines[0].name} is {other}'s name for {record.title}, and {use.installer} knows it as {own_name}.",
        lines,
        consequence=f"{use.installer} will {'' if is_certain else 'probably '}stop with an error.",
        remedy=f"Write {own_name} in its place, or have {other} install it.",
        severity="error" if is_certain else "warning",
    )
