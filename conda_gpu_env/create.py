"""Making an environment from pins: all of it, or nothing."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
from collections.abc import Callable, Iterator

from .activation.native import installation, python_program
from .activation.posix.ownership import nearest_existing
from .errors import GpuEnvError, InputError
from .installers.channel_settings import CONDA_FORGE
from .installers.conda import Conda
from .installers.pip_tools import find_pip
from .installers.process import InstallerError
from .native.locks import claim
from .pins.specs import Pins
from .posix.signals import interruptible, uninterrupted

CHANNEL = CONDA_FORGE
_RESERVED_NAMES = ("", "base", "root", ".", "..")
_FORBIDDEN_IN_NAME = re.compile(r"[/\\\s:#]")


def prefix_for_name(conda: Conda, name: str) -> str:
    """Where this installer would put an environment of that name, and find it again."""
    if name in _RESERVED_NAMES or _FORBIDDEN_IN_NAME.search(name):
        raise InputError(
            f"{name!r} can't be a new environment's name, because it is reserved or has a space, '/', ':' or '#'"
        )
    folders = conda.environment_folders()
    if not folders:
        raise InstallerError(f"{conda.name} did not say where it keeps environments; give a folder with -p")
    paths = [os.path.join(folder, name) for folder in folders]
    for path in paths:
        if os.path.lexists(path):  # The installer would find this one by that name, so the name is taken.
            return path
    for path in paths:
        if os.access(nearest_existing(path), os.W_OK):
            return path
    raise GpuEnvError(f"none of {', '.join(folders)} can be written; give a folder with -p")


def require_vacant(prefix: str) -> None:
    """Raise InputError if anything is at that path."""
    if os.path.lexists(prefix):
        raise InputError(f"{prefix} exists already; create makes only new environments")


def _channel_options(conda: Conda) -> list[str]:
    """The flags for conda-forge alone, from the user's mirror of it if the settings list one.

    A configured `defaults` is not needed, and would stop the run at its terms of service.
    """
    settings = conda.channel_settings()
    channel = settings.argument_for_conda_forge()
    if channel is None:  # Only the settings hold the mirror's login, so they must be left to name it.
        return []
    if not settings.may_override:
        return [f"--channel={channel}"]
    return ["--override-channels", f"--channel={channel}"]


def create_environment(conda: Conda, prefix: str, pins: Pins, tell: Callable[[str], None]) -> None:
    """Make the environment, with the pinned packages and the hooks. After a failure, nothing is left of it."""
    with _reserved(prefix), _removed_on_failure(conda, prefix):
        tell(f"{conda.name} is making {prefix}")
        conda.create(prefix, pins.conda, (), *_channel_options(conda))
        if pins.pip:
            _install_wheels(conda, prefix, pins, tell)
        tell("adding the hooks")
        installation.install_hooks(prefix, conda.runner.environ)


def _install_wheels(conda: Conda, prefix: str, pins: Pins, tell: Callable[[str], None]) -> None:
    pip = find_pip(conda.runner, python_program(prefix))
    tell(f"{pip.name} is installing {' '.join(pins.pip)}")
    options = [option.split() for option in pins.pip_options]
    indexes = [url for flag, url in options if flag == "--extra-index-url"]
    other_flags = [f"{flag}={url}" for flag, url in options if url not in indexes]
    pip.install(pins.pip, indexes, *other_flags)


@contextlib.contextmanager
def _reserved(prefix: str) -> Iterator[None]:
    """Keep other runs of `create` away from a vacant prefix, because one that failed would delete this one's work."""
    first_existing = nearest_existing(prefix)
    parent, name = os.path.split(prefix)
    os.makedirs(parent, exist_ok=True)
    try:
        with claim(os.path.join(parent, f".{name}.gpu-env-create")) as is_ours:
            if not is_ours:
                raise GpuEnvError(f"another command is creating {prefix}")
            require_vacant(prefix)
            yield
    finally:
        # The folders that were made above the prefix are empty only after a failure.
        with contextlib.suppress(OSError):
            while len(parent) > len(first_existing):
                os.rmdir(parent)
                parent = os.path.dirname(parent)


@contextlib.contextmanager
def _removed_on_failure(conda: Conda, prefix: str) -> Iterator[None]:
    """Remove the environment if the block fails, or if a signal ends it."""
    with interruptible():
        try:
            yield
        except BaseException:
            with uninterrupted():
                _remove(conda, prefix)
            raise


def _remove(conda: Conda, prefix: str) -> None:
    """Remove a half-made environment."""
    if os.path.isdir(os.path.join(prefix, "conda-meta")):  # Only the installer can take it off its own list.
        with contextlib.suppress(InstallerError):
            conda.remove_environment(prefix)
    shutil.rmtree(prefix, ignore_errors=True)
