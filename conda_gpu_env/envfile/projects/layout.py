"""Where a manifest's lines stand, and where new ones go."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass
class Layout:
    """The places of one selection's lines in a manifest."""
