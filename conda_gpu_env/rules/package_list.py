"""A list of exact packages, as a lock file, a solver or a pasted report gives it. envfile/exact.py judges one."""

from __future__ import annotations

from typing import NamedTuple

from ..cures import Installer


class ListedPackage(NamedTuple):
    """One release of a package, with what its source tells of the build."""

    installer: Installer
    name: str
    version: str  # It keeps a wheel's local tag, as in 2.5.1+cu124.
    build: str = ""  # This is conda's build string.
    channel: str = ""  # This is conda's channel, by name or URL, or a wheel's index. It is empty if it is not known.
    extras: frozenset[str] = frozenset()  # These are the extras that it is known to be installed with.
    needs: tuple[str, ...] = ()  # These are the names of the packages that it depends on, where they are known.
    cited_as: str = ""  # A finding's evidence shows this in place of the name and the version.

    @property
    def label(self) -> str:
        """Its name, its version and any build string."""
        return f"{self.name} {self.version} {self.build}".rstrip()


class PackageList(NamedTuple):
    """The packages of one environment. If conda and pip both have a package, pip's is the one that Python imports."""

    packages: tuple[ListedPackage, ...]
    python: str = ""  # Python's version, if it is known and conda's package for it is not among the packages
    is_complete: bool = True  # An excerpt, such as collect_env prints, does not show that a library is missing.
