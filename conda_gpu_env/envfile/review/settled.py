"""A framework's lines, with the builds that the installer could settle on."""

from __future__ import annotations

import re
from typing import NamedTuple

from ...activation.reading.versions import numbers
from ...rules.candidates import Candidate
from .uses import Use


class Settled(NamedTuple):
    use: Use
    options: list[Candidate]  # what the installer could settle on, its first choice first

    @property
    def chosen(self) -> Candidate:
        return self.options[0]

    @property
    def brings_wheels(self) -> bool:
        if self.use.installer == "conda" or self.chosen.build.libraries not in ("pinned", "ranges"):
            return False
        extras = self.use.extras
        if self.use.framework == "jax":
            before_plugin_only = numbers(self.chosen.version) < (0, 4, 30)
            pattern = r"with-cuda|cuda\d+(-pip)?" + "|cuda" * (not before_plugin_only)
            return any(re.fullmatch(pattern, extra) for extra in extras)
        return self.chosen.extras <= extras

    @property
    def as_compiled(self) -> Candidate:
        """The chosen build, for the question of which compilers it can use. Only its extra ties it to one."""
        if self.chosen.build.libraries == "pinned" and not self.brings_wheels:
            return self.chosen._replace(build=self.chosen.build._replace(libraries="none"))
        return self.chosen
