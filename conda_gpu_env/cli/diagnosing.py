"""Diagnoses an environment for the host that a command's options give. `check` and `explain` share this."""

from __future__ import annotations

import argparse
import os
from typing import TYPE_CHECKING

from ..host.model import Host
from ..target import Target
from .host_options import begin_host

if TYPE_CHECKING:
    from ..diagnosis import Diagnosis


def diagnose_target(target: Target, options: argparse.Namespace) -> tuple[Diagnosis, Host]:
    """The environment's diagnosis, and the host that it was made for."""
    pending_host = begin_host(options)
    # These are imported only now, so that the driver is asked meanwhile.
    from ..diagnosis import diagnose_snapshot
    from ..observe.snapshot import observe

    snapshot = observe(target, os.environ)
    host = pending_host(snapshot.variables)
    return diagnose_snapshot(snapshot, host, options.require_gpu), host
