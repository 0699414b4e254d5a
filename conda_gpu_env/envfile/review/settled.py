"""The record of a framework whose build is known."""

from __future__ import annotations

from typing import NamedTuple

from ...rules.candidates import Candidate
from .quirks import jax
from .uses import Use


class Settled(NamedTuple):
    """A framework's lines, with the builds that the installer could settle on."""

    use: Use
    options: list[Candidate]  # the installer's first choice comes first

    @property
    def chosen(self) -> Candidate:
        """The build that the installer takes, unless another package makes it backtrack."""
        return self.options[0]

    @property
    def brings_wheels(self) -> bool:
        """Whether pip installs NVIDIA's wheels along with the chosen build."""
        if self.use.installer == "conda" or self.chosen.build.libraries not in ("pinned", "ranges"):
            return False
        return self.chosen.extras <= self.use.extras or jax.other_extra_brings_wheels(self.use, self.chosen)

    @property
    def as_compiled(self) -> Candidate:
        """The chosen build, for the question of which compilers it can use.

        A build that pins its compiler does so through an extra, and takes any compiler without that extra.
        """
        if self.chosen.build.libraries == "pinned" and not self.brings_wheels:
            return self.chosen._replace(build=self.chosen.build._replace(libraries="none"))
        return self.chosen
