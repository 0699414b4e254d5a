"""An environment's frameworks, and its copies of NVIDIA's components, on Windows."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ...activation.cache.packages import PackageCache
from ...activation.frameworks import FRAMEWORKS, read_builds
from ...activation.frameworks.build import Build, conda_needs, least_cudnn, linked_needs
from ...activation.nvidia.components import COMPONENTS, parse_library
from ...activation.nvidia.copy import Copy
from ...activation.nvidia.owners import WheelOwners, label_conda_copies
from ...activation.reading.files import list_folder
from ...activation.survey import Survey
from ...activation.views.layout import View
from ...activation.views.selection import select
from ...activation.windows.decision import LIBDEVICE, PTXAS, Layout, dll_folders
from ...activation.windows.environment import WindowsEnvironment
from ...binaries.dlls import read_dll


class WindowsSurvey(Survey):
    """The survey of an environment on Windows. Its view holds libdevice at most."""

    environment: WindowsEnvironment

    def __init__(self, environment: WindowsEnvironment) -> None:
        self.environment = environment
        self.layout = Layout(environment.prefix)
        self.cache = PackageCache(environment, [])
        self.copies = _find_copies(environment, self.layout)
        self.all_builds = [_with_its_dll(build, environment) for build in read_builds(environment)]
        self.builds = [build for build in self.all_builds if build.gpu]
        self.selection = select(self.copies, self.builds, list)
        needs_view = self.layout.xla_root() == self.layout.view
        self.view = View({LIBDEVICE: self.layout.loose_libdevice} if needs_view else {}, name="")


def _with_its_dll(build: Build, environment: WindowsEnvironment) -> Build:
    """The build, with what the DLL that holds its CUDA code imports. Without such a DLL it opens NVIDIA's by name."""
    framework = FRAMEWORKS[build.key]
    binary = os.path.normpath(os.path.join(build.site, framework.windows_binary))
    if build.origin == "conda" and not os.path.lexists(binary):  # Recent builds keep it with conda's other DLLs.
        binary = os.path.join(environment.conda_prefix, "Library", "bin", os.path.basename(binary))
    if not framework.windows_binary or not os.path.lexists(binary):
        return build._replace(binary="", linked=False)
    linked = linked_needs(read_dll(binary).imports)
    package = framework.conda_package(environment, environment.distributions.get(build.packages[0]))
    return build._replace(
        gpu=True,
        cuda=build.cuda or conda_needs(package).cuda or linked.cuda,
        cudnn=least_cudnn(major=linked.cudnn, floor=build.cudnn),
        needs=linked.components,
        binary=binary,
        linked=True,
        finds_wheels=False,  # A DLL has no search path of its own.
    )


def _find_copies(environment: WindowsEnvironment, layout: Layout) -> list[Copy]:
    """Every copy in the environment: conda's, the wheels', and those that a framework bundles."""
    copies = label_conda_copies(list(_copies_under(layout.conda_root, "conda")), environment.conda_packages)
    owners = WheelOwners(environment)
    for root in layout.wheel_roots:
        copies += (owners.label(copy, layout.site) for copy in _copies_under(root, "wheel"))
    for folder in layout.bundles:
        copies += _library_copies(folder, "bundled", root=os.path.dirname(folder))
    return copies


def _copies_under(root: str, origin: str) -> Iterator[Copy]:
    """The libraries, libdevice and ptxas in a folder that is shaped like a toolkit."""
    for folder in (*dll_folders(root), os.path.join(root, "nvvm", "bin")):
        yield from _library_copies(folder, origin, root)
    loose_libdevice = os.path.join("bin", os.path.basename(LIBDEVICE))
    for component, places in (("libdevice", (LIBDEVICE, loose_libdevice)), ("ptxas", (PTXAS,))):
        paths = [os.path.join(root, place) for place in places if os.path.isfile(os.path.join(root, place))]
        if paths:
            folder, name = os.path.split(paths[0])
            yield Copy(component, origin, root, folder=folder, names=(name,))


def _library_copies(folder: str, origin: str, root: str) -> Iterator[Copy]:
    """The copies whose DLLs are in this one folder. Each starts at its component's main DLL."""
    libraries = {name: parse_library(name) for name in list_folder(folder) if name.lower().endswith(".dll")}
    for name, main in libraries.items():
        if not main or not main.component or main.stem != COMPONENTS[main.component].lead or ".alt." in name:
            continue
        parts = [
            other
            for other, library in libraries.items()
            if library
            and other != name
            and (library.component, library.version[0]) == (main.component, main.version[0])
        ]
        cuda = main.version[:1] if COMPONENTS[main.component].numbered_as_cuda else ()
        yield Copy(main.component, origin, root, folder=folder, names=(name, *parts), cuda=cuda)
