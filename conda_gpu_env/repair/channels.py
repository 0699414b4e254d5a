"""Which channels conda is given: the environment's own ahead of the configured ones, with the user's logins."""

from __future__ import annotations

import os
import urllib.parse
import urllib.request
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import TypeVar

from ..activation.packages.environment import canonical
from ..installers.access import Outage
from ..installers.channel_settings import ChannelSettings
from ..installers.conda import Conda
from ..installers.process import InstallerError, Unreachable
from .guard import CUDA_PACKAGE
from .inventory import Inventory

_Result = TypeVar("_Result")


def _may_exist(channel: str) -> bool:
    address = urllib.parse.urlsplit(channel)
    if address.scheme == "file":
        return os.path.exists(os.path.join(urllib.request.url2pathname(address.path), "noarch", "repodata.json"))
    return bool(address.netloc) and "<unknown>" not in channel


def sibling_channels(inventory: Inventory, named: Collection[str], frameworks: Collection[str]) -> list[str]:
    """The URLs of the channels that the named packages, the frameworks, CUDA and most other packages came from."""
    sources = {canonical(item.package.name): item.source for item in inventory.of("conda")}
    channels = [source for name, source in sources.items() if name in named]
    channels += [source for name, source in sources.items() if name in map(canonical, frameworks)]
    channels += [source for name, source in sources.items() if CUDA_PACKAGE.fullmatch(name)]
    channels += [source for source, _ in Counter(sources.values()).most_common(1)]
    return list(filter(_may_exist, dict.fromkeys(channels)))


class Channels:
    """The siblings go first, because an environment is often made with a -c that no .condarc records."""

    def __init__(self, conda: Conda, prefix: str, siblings: Sequence[str]) -> None:
        self._conda = conda
        self._prefix = prefix
        self._siblings = list(siblings)
        self._siblings_only = False
        self.notes: list[str] = []

    @cached_property
    def _settings(self) -> ChannelSettings:
        return self._conda.channel_settings(self._prefix)

    @property
    def options(self) -> list[str]:
        options = ["--override-channels"] if self._siblings_only else []
        keep_configured_order = False
        for url in self._siblings:
            argument = self._settings.argument_for(url)
            # This one can only be left where the settings have it, so no later sibling may be moved ahead of it.
            keep_configured_order |= argument is None
            if argument and not (keep_configured_order and url in self._settings.searched):
                options.append(f"--channel={argument}")
        return list(dict.fromkeys(options))

    def attempt(self, call: Callable[[list[str]], _Result]) -> _Result:
        """Calls with `options`, and again without a channel that is out of reach and may not be needed."""
        try:
            return call(self.options)
        except Unreachable as error:
            if not self._leave_out(error.outage):
                raise
            try:
                result = self.attempt(call)
            except InstallerError:
                raise error from None
            self.notes.append(f"{error} The plan does without it.")
            return result

    def _leave_out(self, outage: Outage) -> bool:
        """A channel that is both configured and a sibling is the environment's real source, so it is never left out."""
        failing = list(filter(outage.concerns, self._siblings))
        configured = not self._siblings_only and any(map(outage.concerns, self._settings.searched))
        if failing and not configured:
            self._siblings = [url for url in self._siblings if url not in failing]
            return True
        can_name_all = self._settings.may_override and all(map(self._settings.argument_for, self._siblings))
        if configured and not failing and self._siblings and can_name_all:
            self._siblings_only = True
            return True
        return False
