"""An environment whose own path holds a character that the loader or the hooks can't take."""

from __future__ import annotations

from ..activation.reading.elf import LOADER_TOKEN
from ..cures import InstallHooks
from ..findings import Finding
from ..observe.disk import Disk
from ..observe.snapshot import Snapshot

_SEPARATORS = {":": "a colon", ";": "a semicolon"}
_PRELOADED = "/(loaded by the start-up hook)"


def unloadable(snapshot: Snapshot) -> Finding | None:
    """The finding for a path from which no library can be loaded, whatever is installed there."""
    prefix = snapshot.target.prefix
    token = LOADER_TOKEN.search(prefix)
    if not token:
        return None
    return Finding(
        "library-not-on-path",
        "error",
        f"The environment's path holds {token[0]}, which the loader replaces in every path that it is given.",
        evidence=(prefix,),
        consequence="No compiled module can be imported from there, so nothing else in the environment was checked.",
        remedy=_make_again(token[0]),
    )


def as_hooks_would_act(snapshot: Snapshot) -> Snapshot:
    """The snapshot, corrected for what the hooks can do at this path."""
    prefix = snapshot.target.prefix
    if "\n" in prefix:  # they set nothing
        return snapshot._replace(hooks_present=False)
    if not _separator_in(prefix):
        return snapshot
    # LD_LIBRARY_PATH can't name the view, but the start-up hook loads the view's libraries by path, to the same effect.
    view, links = snapshot.preview.view_path, snapshot.survey.view.links
    aliases = {f"{root}/{name}": path for name, path in links.items() for root in (view, _PRELOADED)}
    folders = filter(None, (f"{_PRELOADED}/lib64", snapshot.hooked.get("LD_LIBRARY_PATH")))
    return snapshot._replace(disk=Disk(aliases), hooked={**snapshot.hooked, "LD_LIBRARY_PATH": ":".join(folders)})


def with_path_named(findings: list[Finding], snapshot: Snapshot) -> list[Finding]:
    """The findings, with the character that limits the hooks named, and no cure that it would defeat."""
    prefix = snapshot.target.prefix
    if "\n" in prefix:
        fact = "The environment's path holds a newline, so the hooks can set nothing."
        return [_without_hooks(finding, fact) for finding in findings]
    separator = _separator_in(prefix)
    if not separator or not snapshot.survey.view.has_libraries:
        return findings
    warning = Finding(
        "library-not-on-path",
        "warning",
        f"The environment's path holds {separator}, at which the loader splits LD_LIBRARY_PATH.",
        evidence=(prefix,),
        consequence="The hooks can load the libraries only when Python imports a framework. Other programs miss them.",
        remedy=_make_again(separator),
    )
    return [*findings, warning]


def _separator_in(prefix: str) -> str:
    return next((name for character, name in _SEPARATORS.items() if character in prefix), "")


def _without_hooks(finding: Finding, fact: str) -> Finding:
    if InstallHooks() not in finding.cures:
        return finding
    return finding._replace(summary=f"{finding.summary}\n{fact}", remedy=_make_again("a newline"), cures=())


def _make_again(character: str) -> str:
    return f"Make the environment again at a path without {character}."
