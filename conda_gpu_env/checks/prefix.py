"""Checks for an environment whose own path holds a character that the loader or the hooks can't take."""

from __future__ import annotations

from ..activation.posix.paths import LIBRARY_PATH, join_path
from ..activation.reading.elf import LOADER_TOKEN
from ..cures import InstallHooks
from ..findings import Finding
from ..observe.disk import Disk
from ..observe.snapshot import Snapshot

# The loader splits the library path at each of these.
_SEPARATORS = {":": "a colon", ";": "a semicolon"}
# A made-up folder that stands for the view, where the real one can't be put on the library path.
_PRELOADED = "/(loaded by the start-up hook)"


def unloadable(snapshot: Snapshot) -> Finding | None:
    """The finding for a path from which no library can be loaded, whatever is installed there."""
    prefix = snapshot.target.prefix
    token = LOADER_TOKEN.search(prefix)
    if not token:
        return None
    return Finding(
        id="library-not-on-path",
        severity="error",
        summary=f"The environment's path holds {token[0]}, which the loader replaces in every path that it is given.",
        evidence=(prefix,),
        consequence="No compiled module can be imported from there, so nothing else in the environment was checked.",
        remedy=_advice_to_recreate(token[0]),
    )


def as_hooks_would_act(snapshot: Snapshot) -> Snapshot:
    """The snapshot, corrected for what the hooks can do at this path."""
    prefix = snapshot.target.prefix
    if "\n" in prefix:  # The hooks can set nothing there.
        return snapshot._replace(hooks_present=False)
    if not _separator_in(prefix):
        return snapshot
    # LD_LIBRARY_PATH can't name the view, but the start-up hook loads the view's libraries by path, to the same effect.
    links = {}
    for name, target in snapshot.survey.view.links.items():
        links[f"{snapshot.preview.view_path}/{name}"] = target
        links[f"{_PRELOADED}/{name}"] = target
    folders = [f"{_PRELOADED}/lib64"]
    if library_path := snapshot.hooked.get(LIBRARY_PATH):
        folders.append(library_path)
    return snapshot._replace(disk=Disk(links), hooked={**snapshot.hooked, LIBRARY_PATH: join_path(folders)})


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
        id="library-not-on-path",
        severity="warning",
        summary=f"The environment's path holds {separator}, at which the loader splits {LIBRARY_PATH}.",
        evidence=(prefix,),
        consequence="The hooks can load the libraries only when Python imports a framework. Other programs miss them.",
        remedy=_advice_to_recreate(separator),
    )
    return [*findings, warning]


def _separator_in(prefix: str) -> str:
    """The name of a separator that the path holds, such as "a colon". It is empty if there is none."""
    return next((name for character, name in _SEPARATORS.items() if character in prefix), "")


def _without_hooks(finding: Finding, fact: str) -> Finding:
    """The finding, with this fact instead of its cures if they count on the hooks."""
    if InstallHooks() not in finding.cures:
        return finding
    return finding._replace(summary=f"{finding.summary}\n{fact}", remedy=_advice_to_recreate("a newline"), cures=())


def _advice_to_recreate(character: str) -> str:
    return f"Make the environment again at a path without {character}."
