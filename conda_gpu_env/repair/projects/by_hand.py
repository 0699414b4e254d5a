"""What the user must do to a project's manifest, where `fix` does not run its tool."""

from __future__ import annotations

from collections.abc import Mapping

from ...native.programs import command_line
from ..request import Request
from .owner import Owner, owner_of

# The option by which each tool for venvs is told the project's folder.
_FOLDER_OPTIONS = {"uv": "--directory", "poetry": "--directory", "pdm": "--project"}


def change_by_hand(prefix: str, environ: Mapping[str, str], request: Request) -> str:
    """The change that puts the request into the manifest, if uv or pixi owns the environment; else ""."""
    owner = owner_of(prefix, environ)
    if owner is None or not owner.installs_everything:
        return ""
    if owner.tool == "pixi":
        from ..pixi import manifest_change  # This imports tomlkit.

        return manifest_change(prefix, request)
    return "\n".join(_commands(owner, request))


def how_to_keep(prefix: str, environ: Mapping[str, str], request: Request) -> tuple[str, ...]:
    """The sentence that says how to keep what pip changes in a venv that a tool syncs; nothing for any other venv."""
    owner = owner_of(prefix, environ)
    commands = _commands(owner, request) if owner and owner.tool in _FOLDER_OPTIONS else []
    if not owner or not commands:
        return ()
    return (f"The next sync from {owner.lock_file} takes this back. To keep it, run: {' && '.join(commands)}",)


def _commands(owner: Owner, request: Request) -> list[str]:
    """The tool's commands that remove and add the request's packages."""

    def command(verb: str, *words: str) -> str:
        return command_line([owner.tool, verb, _FOLDER_OPTIONS[owner.tool], owner.folder, *words])

    commands = []
    if removed := sorted(request.removals("pip") - request.named("pip")):
        commands.append(command("remove", *removed))
    if specs := [spec.replace("===", "==") for spec in request.specs("pip")]:
        indexes = [f"--index={url}" for url in request.indexes if owner.tool == "uv"]
        commands.append(command("add", *indexes, *specs))
    return commands
