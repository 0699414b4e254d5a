"""The ways to install a project that has extras and dependency groups."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...activation.packages.environment import canonical
from ..toml_tree import Table


class Selection(NamedTuple):
    """The extras and dependency groups of one install."""

    label: str = ""
    extras: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()


def selections(extras: Iterable[str], groups: Sequence[str], settings: Table | None) -> Iterator[Selection]:
    """The default install, and then one for each extra and each other group. `settings` is [tool.uv], under uv."""
    default = _default_groups(groups, settings) if settings is not None else ()
    conflicts = settings.lists_of_tables("conflicts") if settings is not None else []

    def default_beside(kind: str, name: str) -> tuple[str, ...]:
        """The default groups that the project does not declare to conflict with this extra or group."""
        rivals: set[str] = set()
        for members in conflicts:
            if any(canonical(member.string(kind)) == name for member in members):
                rivals.update(canonical(member.string("group")) for member in members)
        return tuple(group for group in default if group not in rivals)

    yield Selection(groups=default)
    for extra in extras:
        yield Selection(f"the extra {extra}", extras=(extra,), groups=default_beside("extra", extra))
    for group in groups:
        if group not in default:
            yield Selection(f"the group {group}", groups=(*default_beside("group", group), group))


def _default_groups(groups: Sequence[str], settings: Table) -> tuple[str, ...]:
    if settings.is_text("default-groups"):  # The only such value is "all".
        return tuple(groups)
    named = settings.strings("default-groups") if "default-groups" in settings else ["dev"]
    return tuple(group for group in map(canonical, named) if group in groups)
