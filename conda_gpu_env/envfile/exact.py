"""Judges a list of exact packages on a machine. Lock files, solved files and pasted lists all come through here.

The list becomes a Listing in which each line pins one package, and so meets the same rules as a file.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..activation.packages.environment import canonical
from ..coverage import Coverage
from ..cures import InstallPackages
from ..findings import Finding, root_cause_first
from ..rules.constraint import ANY, Constraint
from ..rules.machine import Machine
from ..rules.package_list import ListedPackage, PackageList
from ..rules.requirement import Requirement
from ..table import Table
from .review.judged import coverage_in
from .review.listing import Edit, FileFinding, Listing
from .review.run import review


class Judgement(NamedTuple):
    """The findings for a list of packages, root cause first, and what was judged to find them."""

    findings: list[Finding]
    coverage: Coverage


def judge_packages(table: Table, packages: PackageList, machine: Machine, meant: Collection[str] = ()) -> Judgement:
    """What the rules find in these packages on the machine.

    A finding that other versions would cure has an InstallPackages for each installer, and a remedy that names them.
    `meant` has the keys of the frameworks whose CPU build was asked for on purpose.
    """
    listing = exact_listing(packages, meant)
    cited = {line_for(package).text: package.cited_as or package.label for package in packages.packages}
    found = review(table, listing, machine)
    coverage = coverage_in(table, listing, machine, [each.finding for each in found])
    return Judgement(root_cause_first(_reworded(each, cited) for each in found), coverage)


def exact_listing(packages: PackageList, meant: Collection[str] = ()) -> Listing:
    """The listing that pins each of the packages."""
    lines = [line_for(package) for package in packages.packages]
    by_conda = [line for line in lines if line.installer == "conda"]
    indexes = [
        package.channel
        for package in packages.packages
        if package.installer == "pip" and package.channel and _is_framework(package)
    ]
    return Listing(
        requirements=tuple(lines),
        indexes=tuple((url, False) for url in dict.fromkeys(indexes)),
        has_conda=bool(by_conda),
        stated_python=_pinned(packages.python),
        kind="exact" if packages.is_complete else "excerpt",
        meant_for_cpu=frozenset(meant),
    )


def _is_framework(package: ListedPackage) -> bool:
    return any(framework.is_named(canonical(package.name)) for framework in FRAMEWORKS.values())


def _pinned(version: str) -> Constraint:
    """The constraint that allows this version. One that PEP 440 can't read, such as 2023c, is no GPU package's."""
    with suppress(ValueError):
        return Constraint.from_pip(f"=={version}")
    return ANY


def line_for(package: ListedPackage) -> Requirement:
    """The line that pins the package."""
    name = canonical(package.name)
    if package.installer == "conda":
        text = f"{name}={package.version}={package.build}".rstrip("=")
        channel = package.channel.lower()
        return Requirement("conda", name, text, _pinned(package.version), build=package.build.lower(), channel=channel)
    version, _, local_tag = package.version.partition("+")
    extras = f"[{','.join(sorted(package.extras))}]" if package.extras else ""
    text = f"{name}{extras}=={package.version}"
    return Requirement("pip", name, text, _pinned(version), extras=package.extras, build=local_tag.lower())


def _reworded(found: FileFinding, cited: dict[str, str]) -> Finding:
    """The finding with packages in place of lines, as its evidence and in its remedy."""
    finding = found.finding._replace(evidence=tuple(cited.get(item, item) for item in found.finding.evidence))
    cures = tuple(_installs(found.edits))
    if not cures:
        return finding
    steps = []
    for cure in cures:
        source = f", from {cure.index_url}" if cure.index_url else ""
        steps.append(f"{' '.join(cure.specs)} with {cure.installer}{source}")
    return finding._replace(remedy=f"Install {'; and '.join(steps)}.", cures=cures)


def _installs(edits: tuple[Edit, ...]) -> Iterator[InstallPackages]:
    """Yields what each installer must install to the same effect as the edits that ask for something."""
    index_url = next((edit.text.split()[1] for edit in edits if edit.is_option), "")
    specs = [edit for edit in edits if not edit.is_option and not edit.only_frees]
    if conda_specs := tuple(edit.text for edit in specs if edit.installer == "conda"):
        yield InstallPackages("conda", conda_specs)
    if pip_specs := tuple(edit.text for edit in specs if edit.installer == "pip"):
        yield InstallPackages("pip", pip_specs, index_url=index_url)
