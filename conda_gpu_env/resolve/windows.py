"""A model of how Windows finds DLLs, and of how XLA finds libdevice and ptxas there.

Native code searches the folder of python.exe, System32, the Windows folder and then PATH. Python's extension modules
search added folders in the place of PATH, and packages add folders in their Python code, which can't be followed. So
for those, the model also accepts the folders that they commonly add. It leaves out the working folder.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping

from ..activation.frameworks.build import Build
from ..activation.nvidia.components import COMPONENTS, component_of, parse_library
from ..activation.reading.versions import dotted
from ..activation.variables import xla_flags
from ..activation.windows.decision import LIBDEVICE, PTXAS, dll_folders
from ..activation.windows.libraries import dll_name
from ..activation.windows.paths import split_path
from ..observe.snapshot import Snapshot
from ..observe.windows.packages import is_essential_cudnn_part
from ..observe.windows.snapshot import WindowsSnapshot
from ..table import Table
from .compiler import Search
from .libraries import cuda_of
from .loader import Load, Loader, Place
from .resolution import Resolution, copy_at

ZLIB = "zlibwapi.dll"  # Some releases of cuDNN 8 need this, and don't bring it.
OWN_FOLDER = "its own folder"


class DllLoader(Loader):
    """The loader in one process of the environment's Python.

    The `own_folders` are searched first. With `adds_folders`, conda's folder and CUDA_PATH's count too.
    """

    def __init__(
        self, snapshot: WindowsSnapshot, variables: Mapping[str, str], own_folders: Iterable[str], *, adds_folders: bool
    ) -> None:
        self._files = snapshot.disk
        self.loads = {}
        self._folders = [Place(folder, OWN_FOLDER) for folder in own_folders]
        self._folders.append(Place(snapshot.survey.environment.python_folder, "the folder of python.exe"))
        if adds_folders:
            self._folders += [Place(folder, "conda's Python") for folder in snapshot.survey.layout.conda_folders]
        self._folders += [Place(folder, "system folder") for folder in snapshot.default_folders]
        self._folders += [Place(folder, "PATH") for folder in split_path(variables.get("PATH"))]
        if adds_folders and variables.get("CUDA_PATH"):
            self._folders += [Place(folder, "CUDA_PATH") for folder in dll_folders(variables["CUDA_PATH"])]

    def open_path(self, path: str) -> Load:
        """Loads a DLL by its path, with those of NVIDIA's that it imports."""
        return self._loaded(Load(os.path.basename(path), None, Place(path, "preload")))

    def open(self, name: str, needed_by: Load | None = None) -> Load:
        """Searches for a DLL by its name. One that is loaded already wins."""
        if name in self.loads:
            return self.loads[name]
        searched = (Place(os.path.join(folder.path, name), folder.via) for folder in self._folders)
        places = [place for place in searched if self._files.is_file(place.path)]
        usable = [place for place in places if not self._files.dll(place.path).is_for_another_processor]
        winner = usable[0] if usable else None
        return self._loaded(Load(name, needed_by, winner, tuple(place for place in places if place != winner)))

    def _loaded(self, load: Load) -> Load:
        """Records the result of a search, and follows the file's own needs."""
        if load.name in self.loads:
            return self.loads[load.name]
        if load.winner:
            load = load._replace(problem=self._files.dll(load.path).problem)
        self.loads[load.name] = load
        for name in self._needs(load) if load.ok else ():
            self.open(name, load)
        return load

    def _needs(self, load: Load) -> list[str]:
        """NVIDIA's DLLs that a file imports. cuDNN's main DLL also opens its parts by name."""
        names = [name for name in self._files.dll(load.path).imports if component_of(name) or name.lower() == ZLIB]
        if load.name.lower().startswith("cudnn64_"):
            names += filter(is_essential_cudnn_part, self._files.dlls_named_in(load.path))
        return names


def resolve(build: Build, snapshot: Snapshot, table: Table, variables: Mapping[str, str]) -> Resolution:
    """Follows each of the build's searches with these variables."""
    assert isinstance(snapshot, WindowsSnapshot)
    own_folders = [os.path.dirname(build.binary)] if build.binary else []
    if build.finds_wheels:
        own_folders += snapshot.survey.layout.wheel_folders
    loader = DllLoader(snapshot, variables, own_folders, adds_folders=build.finds_conda_lib)
    if build.linked:
        loader.open_path(build.binary)
    else:
        for name in _opened_by_name(build, snapshot, table):
            loader.open(name)
    if not build.xla:
        no_search = Search(winner=None, trail=())
        return Resolution(loader.loads, libdevice=no_search, ptxas=no_search)
    return Resolution(loader.loads, _find_libdevice(build, snapshot, variables), _find_ptxas(snapshot, variables))


def _opened_by_name(build: Build, snapshot: Snapshot, table: Table) -> Iterator[str]:
    """The names of the DLLs for the components that the build needs, as far as the table or the build tells them."""
    cuda = cuda_of(build, snapshot, table) if build.cuda else None
    for component in build.needs:
        soname = table.confirmed.soname(COMPONENTS[component].lead, cuda) if cuda else None
        library = parse_library(soname or "")
        if component == "cudnn" and build.cudnn:
            yield dll_name("cudnn", build.cudnn[:1])
        elif library:
            yield dll_name(library.stem, library.version)


def _in_data_dir(file: str, snapshot: Snapshot, variables: Mapping[str, str]) -> list[Place]:
    """The file's place in the folder that XLA_FLAGS names, if it names one. That may be by a short name."""
    root = xla_flags.parse(variables.get("XLA_FLAGS", "")).data_dir
    return [Place(os.path.join(snapshot.disk.real(root), file), "XLA_FLAGS")] if root else []


def _find_libdevice(build: Build, snapshot: Snapshot, variables: Mapping[str, str]) -> Search:
    """XLA goes on from its flag to where NVIDIA's installer puts the very CUDA that it was built with."""
    programs = variables.get("PROGRAMFILES", r"C:\Program Files")
    toolkit = os.path.join(programs, "NVIDIA GPU Computing Toolkit", "CUDA", f"v{dotted(build.cuda)}")
    trail = (*_in_data_dir(LIBDEVICE, snapshot, variables), Place(os.path.join(toolkit, LIBDEVICE), "built in"))
    return Search(next((place for place in trail if snapshot.disk.exists(place.path)), None), trail)


def _find_ptxas(snapshot: Snapshot, variables: Mapping[str, str]) -> Search:
    """XLA goes on from its flag to PATH. A ptxas's version is known only if it is from one of our packages."""
    in_root = _in_data_dir(PTXAS, snapshot, variables)
    name = os.path.basename(PTXAS)
    on_path = [Place(os.path.join(folder, name), "PATH") for folder in split_path(variables.get("PATH"))]
    winner = next((place for place in (*in_root, *on_path) if snapshot.disk.exists(place.path)), None)
    copy = copy_at(winner.path, snapshot) if winner else None
    return Search(winner, tuple(in_root), version=copy.cuda if copy else ())
