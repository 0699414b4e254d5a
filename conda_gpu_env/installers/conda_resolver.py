"""conda, mamba or micromamba as a solver for an environment that does not exist. Nothing is fetched but the indexes."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Sequence
from typing import Any

from ..activation.packages.environment import canonical
from ..activation.reading.files import read_text
from ..rules.package_list import ListedPackage
from .conda import Conda, channel_of
from .process import InstallerError, in_one_line


def solve_new_environment(
    conda: Conda, specs: Sequence[str], channels: Sequence[str], flags: Sequence[str] = ()
) -> list[ListedPackage]:
    """The packages that a new environment with these specs would get. Raises Unsolvable if the solver refuses."""
    with tempfile.TemporaryDirectory(prefix="gpu-env-") as folder:
        try:
            answer = conda.dry_run_create(os.path.join(folder, "environment"), specs, channels, *flags)
        except InstallerError as error:
            if type(error) is InstallerError:  # The other kinds have their one line already.
                raise InstallerError(in_one_line(str(error))) from None
            raise
    actions = answer.get("actions") or {}
    fetched = {record["name"]: record for record in actions.get("FETCH", ())}
    records = [{**fetched.get(record["name"], {}), **record} for record in actions.get("LINK", ())]
    caches = conda.package_caches() if any("depends" not in record for record in records) else []
    return [_listed(record, caches) for record in records]


def _listed(record: dict[str, Any], caches: Sequence[str]) -> ListedPackage:
    # micromamba 1.5 gives null for a package that needs nothing.
    depends = (record["depends"] or ()) if "depends" in record else _depends_in_cache(record, caches)
    return ListedPackage(
        "conda",
        name=canonical(record["name"]),
        version=record["version"],
        build=record.get("build_string") or record["build"],
        channel=record.get("base_url") or channel_of(record["url"]),
        needs=tuple(canonical(re.split(r"[^\w.-]", spec)[0]) for spec in depends),
    )


def _depends_in_cache(record: dict[str, Any], caches: Sequence[str]) -> list[str]:
    """The dependencies of a package that conda has already downloaded, and so describes only briefly."""
    for cache in caches:
        try:
            index = json.loads(read_text(os.path.join(cache, record["dist_name"], "info", "index.json")))
            return list(index["depends"] or ())
        except (ValueError, KeyError):
            continue
    return []
