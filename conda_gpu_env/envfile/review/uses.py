"""Which frameworks a file installs, and which builds the installer could give for each."""

from __future__ import annotations

import re
from typing import NamedTuple

from ...cures import Installer
from ...rules.constraint import Constraint
from ...rules.requirement import Requirement
from ...table.rows import Origin
from .listing import Listing

# Pages of other projects, such as detectron2's .../cu113/torch1.10/index.html, have the tag too, but no PyTorch.
_TORCH_INDEX = re.compile(r"/(cu\d+|cpu|rocm[\d.]*|xpu)(?:/(?:simple|torch|torch_\w+\.html))?/?$")
PYTORCH_CHANNEL = Constraint.from_pip("<2.6")  # 2.5.1 was its last release


class Use(NamedTuple):
    framework: str
    installer: Installer
    lines: tuple[Requirement, ...]  # all that name it or a part of it
    binaries: tuple[Requirement, ...]  # those among them that decide the version of its GPU code
    cuda: tuple[int, ...]  # the variant that the lines ask for: (), (12,) or (11, 7)
    pytorch_channel: bool = False  # conda builds made by PyTorch itself, which match its wheels

    @property
    def origin(self) -> Origin:
        return "conda" if self.installer == "conda" and not self.pytorch_channel else "pypi"

    @property
    def extras(self) -> frozenset[str]:
        return frozenset(extra for line in self.lines for extra in line.extras)


def torch_indexes(listing: Listing) -> list[tuple[str, bool]]:
    """The variant of each PyTorch index, on any mirror, and whether it replaces PyPI."""
    found = ((_TORCH_INDEX.search(url), only) for url, only in listing.indexes)
    return [(tag[1], only) for tag, only in found if tag]
