"""`fix`: repair an environment, or correct an environment file."""

from __future__ import annotations

import argparse

from ..errors import InputError
from .environment_file import add_file_options, fix_file, refuse_platform
from .host_options import add_host_options
from .options import add_consent_options, add_target_options, names_environment, target_from
from .redaction import add_redact_option


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the options of `fix`."""
    add_target_options(parser)
    add_file_options(parser)
    add_consent_options(parser)
    parser.add_argument("--no-packages", action="store_true", help="apply only the cures that change no package")
    parser.add_argument(
        "--build", action="store_true", help="also install the tools that compile CUDA code, and prove that they work"
    )
    add_redact_option(parser)
    add_host_options(parser)


def run(options: argparse.Namespace) -> int:
    """Correct the file that -f names, or else repair an environment."""
    if options.file is not None:
        if names_environment(options) or options.no_packages:
            raise InputError("-f corrects a file; it can't be combined with -n, -p or --no-packages")
        if getattr(options, "build", False):
            raise InputError("--build installs tools into an environment; it can't be combined with -f")
        return fix_file(options)
    refuse_platform(options)
    if options.redact:
        raise InputError("fix takes --redact only with -f; for a report on an environment, use 'check --redact'")
    target = target_from(options)
    # This module is slow to import, and `fix -f` has no use for it.
    from .fix_environment import fix_environment

    return fix_environment(target, options)
