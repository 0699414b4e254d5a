"""The options that say which host a command is about: this one, or one that is described."""

from __future__ import annotations

import argparse
import os
from collections.abc import Mapping
from typing import Protocol

from ..host.model import Host
from ..host.native import Measurement
from ..table import load_table


class PendingHost(Protocol):
    """A host that may still be being measured."""

    def __call__(self, variables: Mapping[str, str] | None = None) -> Host:
        """Wait for the host. `variables` are those as activated, whose LD_LIBRARY_PATH may lead to another libcuda."""


def add_host_options(parser: argparse.ArgumentParser) -> None:
    """Add --driver, --gpu, --host and --require-gpu."""
    group = parser.add_argument_group(
        "host",
        "By default, this machine's driver and GPUs are measured. Use these options to describe another machine.",
    )
    group.add_argument("--driver", metavar="VERSION", help="the version of the NVIDIA driver, such as 535.104.05")
    group.add_argument(
        "--gpu",
        metavar="GPU",
        action="append",
        help='a GPU\'s name or compute capability, such as "RTX 4090" or 8.9; repeat the option for several GPUs',
    )
    group.add_argument(
        "--host",
        metavar="FILE",
        help="a file with that machine's output of nvidia-smi or of 'gpu-env host --json', or - for standard input",
    )
    group.add_argument(
        "--require-gpu", action="store_true", help="report the lack of a usable GPU as an error, not a warning"
    )


def begin_host(options: argparse.Namespace) -> PendingHost:
    """Start to measure this machine, or read the host that the options describe. This does not wait for the driver."""
    if options.driver is None and options.gpu is None and options.host is None:
        return Measurement(os.environ)
    from ..host.declared import declared_host
    from ..host.file import read_host_file

    described = Host("ok", declared=True) if options.host is None else read_host_file(options.host)
    host = declared_host(load_table(), described, options.driver, options.gpu or ())
    return lambda variables=None: host


def host_from(options: argparse.Namespace) -> Host:
    """The host that the options describe, or else this machine as measured."""
    return begin_host(options)()
