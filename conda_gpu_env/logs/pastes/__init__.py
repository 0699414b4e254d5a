"""Turns what people paste into a bug report into packages and a host, whether it stands alone or amid a log."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from ...activation.frameworks import framework_owning
from ...host.model import Host
from ...host.smi import host_in_smi, named_gpu
from ...rules.package_list import ListedPackage, PackageList
from ...table import Table
from ..window import MARGIN, Window
from .labels import Labels
from .rows import RowFinder, Rows

_Packages = dict[tuple[str, str], ListedPackage]

_START_OF_SMI = re.compile(rb"(?:Driver|KMD) +Version|driver_version")
_MOST_TABLES = 20  # A log may hold one for each step of a run.
_ONLY_ON_WINDOWS = {"pywin32", "pyreadline3", "tensorflow-intel", "triton-windows", "ucrt", "vs2015-runtime"}
_ONLY_FROM_CONDA = {"conda", "mkl-service", "mkl-fft"}


class Paste(NamedTuple):
    """What a text shows of an environment and its machine."""

    packages: PackageList = PackageList(())
    host: Host | None = None
    platform: str = ""  # as conda names it; empty if nothing shows it
    is_whole: bool = False  # It seems to list every package, so one that it lacks is not installed.
    build_is_assumed: bool = False  # PyTorch's version has no local tag, and may not be that of PyPI's wheel.

    @property
    def versions(self) -> dict[str, str]:
        """The version of each package, by pip's name for it. pip's copy of a package outranks conda's."""
        by_installer = sorted(self.packages.packages, key=lambda package: package.installer)
        return {_pip_name(package): package.version for package in by_installer}

    @property
    def frameworks(self) -> list[str]:
        """The keys of the frameworks that it lists."""
        owners = (framework_owning(package.name) for package in self.packages.packages)
        return list(dict.fromkeys(framework.key for framework in owners if framework))


class PasteFinder:
    """Reads a log's windows, in their order, for lists of packages and descriptions of a machine."""

    anchors = (b"driverversion", b"cudaumdversion")  # A window without either has no text of nvidia-smi.

    def __init__(self, table: Table) -> None:
        self._table = table
        self._rows = RowFinder()
        self._labels = Labels()
        self._smi_texts: list[str] = []

    def read(self, window: Window, anchors: set[bytes]) -> None:
        """Read the next window. `anchors` are those that it may hold."""
        self._rows.read(window)
        self._labels.read(window)
        if anchors.intersection(self.anchors) and b"ersion" in window.text:
            for found in _START_OF_SMI.finditer(window.text, window.start, window.limit):
                if len(self._smi_texts) < _MOST_TABLES:
                    self._smi_texts.append(window.text[found.start() : found.start() + MARGIN].decode(errors="ignore"))

    def paste(self) -> Paste:
        """All that was found, as one environment on one machine."""
        lists = list(self._rows.lists())
        packages = _merged(lists)
        has_row_for_torch = any(_pip_name(package) == "torch" for package in packages.values())
        is_summary = bool(self._labels.cuda_of_torch) or not lists  # collect_env lists only some packages.
        packages = _with_labelled_versions(packages, self._labels)
        names = {name for _, name in packages}
        torch = packages.get(("pip", "torch"))
        may_be_condas = any(rows.shows_conda for rows in lists) or bool(names & _ONLY_FROM_CONDA)
        return Paste(
            packages=PackageList(tuple(packages.values()), self._labels.versions.get("python", ""), not is_summary),
            host=self._host(),
            platform=self._platform(names),
            is_whole=not is_summary and any(rows.is_whole for rows in lists),
            build_is_assumed=bool(torch and "+" not in torch.version) and (may_be_condas or not has_row_for_torch),
        )

    def _host(self) -> Host | None:
        """The machine, from the first of nvidia-smi's tables and from the labelled lines, which never cut a name."""
        hosts = (host_in_smi(text, self._table) for text in self._smi_texts)
        host = next(filter(None, hosts), Host("ok", declared=True))
        gpus = tuple(named_gpu(name, self._table) for name in self._labels.gpus.values())
        if any(gpu.capability for gpu in gpus) and not (host.gpus and all(gpu.capability for gpu in host.gpus)):
            host = host._replace(gpus=gpus)
        host = host._replace(driver=host.driver or self._labels.driver or None)
        return host if host.driver or host.gpus else None

    def _platform(self, names: set[str]) -> str:
        system = self._labels.system.lower()
        if "linux" in system or "ubuntu" in system:
            return "linux-aarch64" if "aarch64" in system else "linux-64"
        has_driver_model = any(re.search(r"\b(?:WDDM|TCC)\b", text) for text in self._smi_texts)
        return "win-64" if "windows" in system or has_driver_model or names & _ONLY_ON_WINDOWS else ""


def _pip_name(package: ListedPackage) -> str:
    """The name under which pip lists the same files."""
    framework = framework_owning(package.name)
    if framework and package.name in framework.conda_names and package.name not in framework.pip_names:
        return framework.pip_names[0]
    return package.name


def _release(version: str) -> str:
    """A version without its local tag, and without the suffix that conda-forge's builds show to pip."""
    return re.split(r"\+|\.post|a0", version)[0]


def _merged(lists: Iterable[Rows]) -> _Packages:
    """The packages of all the lists. A list with a header replaces the earlier ones that the same tool printed."""
    kept: list[Rows] = []
    for rows in lists:
        if rows.has_header:
            kept = [earlier for earlier in kept if earlier.is_by_conda != rows.is_by_conda]
        kept.append(rows)
    packages: _Packages = {}
    for rows in kept:
        packages.update(rows.packages)
    # pip also lists what conda installed, and those are no second copies.
    by_conda = {(_pip_name(each), _release(each.version)) for each in packages.values() if each.installer == "conda"}
    return {
        key: package
        for key, package in packages.items()
        if package.installer == "conda" or (package.name, _release(package.version)) not in by_conda
    }


def _with_labelled_versions(packages: _Packages, labels: Labels) -> _Packages:
    """The packages, with the versions that the program itself printed. Those are of the copies that it imported."""
    packages = dict(packages)
    for name, version in labels.versions.items():
        if name == "torch" and "+" not in version:
            version += _local_tag(labels.cuda_of_torch)
        rows = [package for package in packages.values() if _pip_name(package) == name]
        if name == "python" or (rows and name != "torch"):
            continue
        same = [package for package in rows if _release(package.version) == _release(version)]
        if name == "torch" and any(package.installer == "conda" for package in rows if package not in same):
            # collect_env asks whichever conda is on PATH, and so may have listed another environment.
            packages = {key: package for key, package in packages.items() if package.installer != "conda"}
        if not any(package.installer == "conda" or "+" in package.version for package in same):
            packages["pip", name] = ListedPackage("pip", name, version)
    return packages


def _local_tag(cuda_of_torch: str) -> str:
    """The local tag of a PyTorch that was built with this CUDA, as collect_env words it. It is empty if unknown."""
    if cuda_of_torch == "None":
        return "+cpu"
    cuda = re.match(r"(\d+)\.(\d)", cuda_of_torch)
    return f"+cu{cuda[1]}{cuda[2]}" if cuda else ""
