"""What to do about a package whose own binaries don't fit: another release, a rebuild, or nothing."""

from __future__ import annotations

import os
import shlex

from ...activation.posix.paths import python_program
from ...cures import InstallPackages
from ...findings import Finding
from ...rules.toolchain import cmake_architecture_list, torch_architecture_list
from .subject import PackageSubject


def with_way_out(finding: Finding, subject: PackageSubject) -> Finding:
    """The finding, with the cure that moves the package if there can be one, and the step to take otherwise."""
    cure = move_cure(subject)
    return finding._replace(remedy=_by_hand(subject), cures=(cure,) if cure else ())


def move_cure(subject: PackageSubject) -> InstallPackages | None:
    """The cure that lets the solver choose another release, which `fix` then reads before it installs it.

    A package that was built here, or installed from an address, has none. Its name may be a stranger's on the index.
    """
    package = subject.package
    if package.installer != "pip" or not package.source.is_from_an_index:
        return None
    spec = f"{package.name}!={package.version}"
    return InstallPackages("pip", (spec,), must_fit=package.name, otherwise=_by_hand(subject))


def _by_hand(subject: PackageSubject) -> str:
    """The step to take where no other release can be installed."""
    package = subject.package
    if subject.facts.ended:
        return f"{package.name} has ended: {subject.facts.ended}. Remove it, or give it an environment of its own."
    if package.installer == "conda":
        return f"Run: conda update -p {shlex.quote(package.root)} {package.name}     (a later build may fit)"
    return f"Build it again for this environment. Run: {rebuild_command(subject)}"


def rebuild_command(subject: PackageSubject) -> str:
    """The command that builds the package from its source, for the installed framework and the host's GPUs."""
    package = subject.package
    python = python_program(subject.snapshot.target.prefix)
    words = [python, "-m", "pip", "install", "--force-reinstall", "--no-deps", "--no-cache-dir"]
    if subject.framework:  # An isolated build would compile against the newest PyTorch, and not the installed one.
        words.append("--no-build-isolation")
    if package.source.editable:
        words += ["--editable", package.source.url]
    elif package.source.url:
        words.append(package.source.url)
    else:
        words += ["--no-binary", package.name, f"{package.name}=={package.version.partition('+')[0]}"]
    command = " ".join([*_architecture_settings(subject), shlex.join(words)])
    if leftovers := _left_by_setuptools(subject):
        return f"rm -r {shlex.join(leftovers)} && {command}"
    return command


def _left_by_setuptools(subject: PackageSubject) -> list[str]:
    """The folders of the last build. setuptools would install what they hold again, and compile nothing."""
    project = subject.package.source.url
    if not os.path.isabs(project):
        return []
    names = subject.snapshot.disk.names(f"{project}/build")
    return [f"{project}/build/{name}" for name in sorted(names) if name.startswith(("lib.linux-", "temp.linux-"))]


def _architecture_settings(subject: PackageSubject) -> list[str]:
    """The variable that tells PyTorch's builder, or else CMake, which GPUs to compile for. A login node has none."""
    capabilities = subject.machine.capabilities
    if not capabilities or not any(binary.has_kernels for binary in subject.package.binaries):
        return []
    if any(binary.links_torch for binary in subject.package.binaries):
        return ["TORCH_CUDA_ARCH_LIST=" + shlex.quote(torch_architecture_list(capabilities))]
    return ["CUDAARCHS=" + shlex.quote(cmake_architecture_list(capabilities))]
