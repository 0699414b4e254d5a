"""Diagnoses an environment for the host that a command's options give. `check` and `explain` share this."""

from __future__ import annotations

import argparse
import os
from typing import TYPE_CHECKING, NamedTuple

from ..coverage import Coverage
from ..host.model import Host
from ..target import Target
from .host_options import begin_host

if TYPE_CHECKING:
    from ..diagnosis import Diagnosis


class Diagnosed(NamedTuple):
    """An environment's diagnosis, with the host that it was made for and what it judged."""

    diagnosis: Diagnosis
    host: Host
    coverage: Coverage


def diagnose_target(target: Target, options: argparse.Namespace) -> Diagnosed:
    """Read the environment while the host is measured, and then diagnose it."""
    pending_host = begin_host(options)
    # These are imported only now, so that the driver is asked meanwhile.
    from ..diagnosis import diagnose_snapshot
    from ..observe.coverage import coverage_of
    from ..observe.snapshot import observe

    snapshot = observe(target, os.environ)
    host = pending_host(snapshot.variables)
    diagnosis = diagnose_snapshot(snapshot, host, options.require_gpu)
    return Diagnosed(diagnosis, host, coverage_of(snapshot, host))
