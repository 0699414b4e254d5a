"""The user's channel settings, as far as they tell which channels are searched and which have a login."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from .access import without_login

CONDA_FORGE = "conda-forge"
KEYS = (
    "channels",
    "channel_alias",
    "custom_channels",
    "default_channels",
    "custom_multichannels",
    "override_channels_enabled",
)


def _url(value: str | Mapping[str, Any]) -> str:
    """A channel's URL, which mamba gives whole and conda in parts. From parts, a login is written as a mask."""
    if isinstance(value, str):
        return value.rstrip("/")
    login = "****@" if value.get("auth") or value.get("token") else ""
    return f"{value.get('scheme')}://{login}{value.get('location')}/{value.get('name') or ''}".rstrip("/")


def _has_login(url: str) -> bool:
    return without_login(url) != url


class ChannelSettings(NamedTuple):
    """The settings that say which channels an installer searches, and where they are."""

    channels: tuple[str, ...]  # These are names and URLs, as the setting `channels` lists them.
    alias: str  # A channel with a plain name lies under this URL.
    named: dict[str, tuple[str, ...]]  # These are the URLs of `defaults` and of each custom channel.
    may_override: bool  # An administrator can forbid --override-channels.

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> ChannelSettings:
        """Read the settings from what the installer's `config` command says of KEYS."""
        named: dict[str, tuple[str, ...]] = {}
        for name, value in (config.get("custom_channels") or {}).items():
            # mamba gives the URL above the channel, and conda that of the channel itself.
            url = f"{_url(value)}/{name}" if isinstance(value, str) else _url(value)
            named[name] = (url,)
        groups = {"defaults": config.get("default_channels"), **(config.get("custom_multichannels") or {})}
        for name, members in groups.items():
            named[name] = tuple(map(_url, members or ()))
        return cls(
            channels=tuple(map(_url, config.get("channels") or ())),
            alias=_url(config.get("channel_alias") or ""),
            named=named,
            may_override=config.get("override_channels_enabled", True),
        )

    def urls_of(self, channel: str) -> tuple[str, ...]:
        """The URLs that a channel's name stands for. A URL stands for itself."""
        if "://" in channel:
            return (channel,)
        return self.named.get(channel, (f"{self.alias}/{channel}",))

    @property
    def searched(self) -> list[str]:
        """The URLs, without logins, that the installer searches when it is given none."""
        return [without_login(url) for channel in self.channels for url in self.urls_of(channel)]

    def argument_for_conda_forge(self) -> str | None:
        """What `argument_for` gives for conda-forge, or for the mirror of it that the settings list in its place."""
        mirror = next((url for url in self.searched if url.endswith(f"/{CONDA_FORGE}")), None)
        if mirror is None or CONDA_FORGE in self.channels:
            return CONDA_FORGE
        return self.argument_for(mirror)

    def argument_for(self, url: str) -> str | None:
        """What to give to --channel so that the installer uses its login for this URL, which has none.

        It is None where only a URL with the secret in it would do. That must stay off the command line, because conda
        stores command lines.
        """
        under_alias = url.removeprefix(f"{without_login(self.alias)}/")
        for channel in (*self.channels, *self.named, under_alias):
            if any(_has_login(own) and without_login(own) == url for own in self.urls_of(channel)):
                return None if "://" in channel else channel
        return url
