"""Diagnoses an environment for the host that a command's options give. `check` and `explain` share this."""

from __future__ import annotations

import argparse
import os
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ..coverage import Coverage
from ..host.model import Host
from ..target import Target
from .host_options import begin_host

if TYPE_CHECKING:
    from ..diagnosis import BuildDiagnosis, Diagnosis
    from ..observe.snapshot import Snapshot


class Diagnosed(NamedTuple):
    """An environment's diagnosis, with the host that it was made for and what it judged."""

    diagnosis: Diagnosis | BuildDiagnosis
    host: Host
    coverage: Coverage


def diagnose_target(target: Target, options: argparse.Namespace) -> Diagnosed:
    """Read the environment while the host is measured, and then diagnose it."""
    pending_host = begin_host(options)
    # These are imported only now, so that the driver is asked meanwhile.
    from ..diagnosis import diagnose_for_build, diagnose_snapshot
    from ..observe.native import coverage_of, observe

    snapshot = observe(target, os.environ)
    host = pending_host(snapshot.variables)
    diagnose = diagnose_for_build if getattr(options, "build", False) else diagnose_snapshot
    diagnosis = diagnose(snapshot, host, options.require_gpu)
    return Diagnosed(diagnosis, host, coverage_of(snapshot, host))


def activated_variables(snapshot: Snapshot) -> dict[str, str]:
    """The variables that activation would give on this machine. As activation does, this writes the view."""
    from ..activation.preview import on_this_machine
    from ..activation.variables import record
    from ..activation.views.store import publish

    if not snapshot.hooks_act:
        return snapshot.variables
    survey = snapshot.survey
    place_view = partial(publish, environment=survey.environment, inputs=snapshot.preview.inputs)
    if survey.view.links:
        place_view(survey.view)
    settings = on_this_machine(snapshot.preview, place_view).settings
    return record.applied(snapshot.user.values, settings, snapshot.target.prefix)
