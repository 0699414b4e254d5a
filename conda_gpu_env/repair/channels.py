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
    """Whether a channel from a package's record is worth asking. Only a local one can be checked."""
    address = urllib.parse.urlsplit(channel)
    if address.scheme == "file":
        return os.path.exists(os.path.join(urllib.request.url2pathname(address.path), "noarch", "repodata.json"))
    return bool(address.netloc) and "<unknown>" not in channel


def sibling_channels(inventory: Inventory, named: Collection[str], frameworks: Collection[str]) -> list[str]:
    """The URLs of the channels that the named packages, the frameworks, CUDA and most other packages came from."""
    sources = {canonical(item.package.name): item.source for item in inventory.of("conda")}
    channels = [source for name, source in sources.items() if name in named]
    framework_names = set(map(canonical, frameworks))
    channels += [source for name, source in sources.items() if name in framework_names]
    channels += [source for name, source in sources.items() if CUDA_PACKAGE.fullmatch(name)]
    channels += [source for source, _ in Counter(sources.values()).most_common(1)]
    return [channel for channel in dict.fromkeys(channels) if _may_exist(channel)]


class Channels:
    """The channels for one plan. The siblings, which the environment's packages came from, go first.

    That is because an environment is often made with a -c that no .condarc records.
    """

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
        """The flags that give conda these channels."""
        options = ["--override-channels"] if self._siblings_only else []
        keep_configured_order = False
        for url in self._siblings:
            argument = self._settings.argument_for(url)
            if argument is None:
                # This channel can only be left where the settings have it, so no later one may be moved ahead of it.
                keep_configured_order = True
            elif not (keep_configured_order and url in self._settings.searched):
                options.append(f"--channel={argument}")
        return list(dict.fromkeys(options))

    def attempt(self, call: Callable[[list[str]], _Result]) -> _Result:
        """Call with `options`, and again without a channel that is out of reach and may not be needed."""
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
        """Stop using the channel that is out of reach if that is safe, and say whether it was.

        A channel that is both configured and a sibling is the environment's real source, so it is never left out.
        """
        failing_siblings = [url for url in self._siblings if outage.concerns(url)]
        is_configured = not self._siblings_only and any(outage.concerns(url) for url in self._settings.searched)
        if failing_siblings and not is_configured:
            self._siblings = [url for url in self._siblings if url not in failing_siblings]
            return True
        if is_configured and not failing_siblings and self._can_use_siblings_alone():
            self._siblings_only = True
            return True
        return False

    def _can_use_siblings_alone(self) -> bool:
        """Whether the configured channels may be overridden, and each sibling can be named without its secret."""
        if not self._siblings or not self._settings.may_override:
            return False
        return all(self._settings.argument_for(url) for url in self._siblings)
