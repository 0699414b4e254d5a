"""Which variables the hooks set on Windows, and why. Every start of the environment's Python runs this file."""

import os
import sys

OFF_VALUES = ("off", "0", "false", "no")
VIEW = os.path.join("var", "gpu-env", "views", "windows-1")
LIBDEVICE = os.path.join("nvvm", "libdevice", "libdevice.10.bc")
PTXAS = os.path.join("bin", "ptxas.exe")
DATA_DIR = "--xla_gpu_cuda_data_dir"
# cmd.exe ignores a longer PATH (Microsoft, "Command prompt line string limitation").
LONGEST_PATH = 8191
_LONGEST_FILE_PATH = 32767
_UTF_8_CODE_PAGE = 65001
# A folder of conda's or PyTorch's holds NVIDIA's libraries if a name in it starts like one of these.
_NVIDIA_DLLS = ("cudart64_", "cublas64_", "cudnn64_", "cufft64_", "curand64_", "cusparse64_", "nvrtc64_")
# Under a toolkit's root, the DLLs are in the first of these before CUDA 13, and in one of the others from then on.
_DLL_FOLDERS = ("bin", os.path.join("bin", "x64"), os.path.join("bin", "x86_64"))

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    # The fields of variables/setting.py: the variable, the reason, the action and the value.
    Setting = tuple[str, str, str, str]


class Layout:
    """Where one environment keeps NVIDIA's files. A venv also has those of the conda environment that made it."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.site = os.path.join(prefix, "Lib", "site-packages")
        self.conda_root = os.path.join(conda_prefix_of(prefix), "Library")
        wheels = os.path.join(self.site, "nvidia")
        self.wheel_roots = [os.path.join(wheels, name) for name in _names_in(wheels)]
        self.conda_folders = _folders_with(_NVIDIA_DLLS, [self.conda_root])
        self.wheel_folders = _folders_with(("",), self.wheel_roots)
        bundle = os.path.join(self.site, "torch", "lib")
        self.bundles = [bundle] if _has_dll(bundle, _NVIDIA_DLLS) else []

    @property
    def path_folders(self) -> "list[str]":
        """The folders for PATH, which native code searches.

        conda's come first, as they did under activation alone. PyTorch's come before the wheels', because PyTorch
        fails to import once another release of cuDNN has been loaded.
        """
        return [*self.conda_folders, *self.bundles, *self.wheel_folders, *self._ptxas_folders()]

    def _ptxas_folders(self) -> "list[str]":
        """The wheel's folder with ptxas, where TensorFlow needs it. The user's own XLA_FLAGS may not lead there."""
        root = os.path.join(self.site, "nvidia", "cuda_nvcc")
        is_needed = os.path.isdir(os.path.join(self.site, "tensorflow"))
        return [os.path.join(root, "bin")] if is_needed and os.path.isfile(os.path.join(root, PTXAS)) else []

    @property
    def added_folders(self) -> "list[str]":
        """The folders for os.add_dll_directory, which extension modules and ctypes search in no fixed order.

        PyTorch's is left out, because it also holds an OpenMP library that could take the place of conda's.
        """
        return [*self.conda_folders, *self.wheel_folders]

    @property
    def loose_libdevice(self) -> str:
        """The path at which conda's cudatoolkit keeps libdevice. XLA can't be pointed there."""
        return os.path.join(self.conda_root, "bin", os.path.basename(LIBDEVICE))

    @property
    def view(self) -> str:
        """The folder that holds a copy of that libdevice, laid out as XLA expects."""
        return os.path.join(self.prefix, VIEW)

    def xla_root(self) -> str:
        """The folder in which XLA should look for libdevice and ptxas. It is empty if there is no libdevice."""
        # The wheels for CUDA 13 come last, because no TensorFlow for Windows can use that compiler.
        wheels = sorted(self.wheel_roots, key=lambda root: os.path.basename(root) != "cuda_nvcc")
        roots = [root for root in (self.conda_root, *wheels) if os.path.isfile(os.path.join(root, LIBDEVICE))]
        with_ptxas = [root for root in roots if os.path.isfile(os.path.join(root, PTXAS))]
        if roots:
            return (with_ptxas or roots)[0]
        return self.view if os.path.isfile(self.loose_libdevice) else ""

    def cuda_root(self) -> str:
        """The folder that stands for a toolkit: the one with the CUDA runtime, or else with cuBLAS. It may be empty."""
        for library in ("cudart64_", "cublas64_"):
            for root in (self.conda_root, *self.wheel_roots):
                if _folders_with((library,), [root]):
                    return root
        return ""


def conda_prefix_of(prefix: str) -> str:
    """The conda environment that made this venv, or else the prefix itself."""
    if os.path.isdir(os.path.join(prefix, "conda-meta")):
        return prefix
    try:
        with open(os.path.join(prefix, "pyvenv.cfg"), encoding="utf-8-sig", errors="replace") as settings:
            homes = [line.partition("=")[2].strip() for line in settings if line.partition("=")[0].strip() == "home"]
    except OSError:
        return prefix
    return homes[0] if homes and os.path.isdir(os.path.join(homes[0], "conda-meta")) else prefix


def _names_in(folder: str) -> "list[str]":
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _has_dll(folder: str, starts: "tuple[str, ...]") -> bool:
    return any(name.startswith(starts) and name.endswith(".dll") for name in map(str.lower, _names_in(folder)))


def dll_folders(root: str) -> "list[str]":
    """The folders in which a toolkit with this root may keep its DLLs."""
    return [os.path.join(root, name) for name in _DLL_FOLDERS]


def _folders_with(starts: "tuple[str, ...]", roots: "list[str]") -> "list[str]":
    """The folders under these roots that hold a DLL whose name has one of these starts."""
    return [folder for root in roots for folder in dll_folders(root) if _has_dll(folder, starts)]


def decide(layout: Layout, variables: "Mapping[str, str]") -> "list[Setting]":
    """What to do with each variable. `variables` are the user's own, from before any activation of ours."""
    return [_path(layout, variables), _xla_flags(layout, variables), _cuda_path(layout, variables)]


def _path(layout: Layout, variables: "Mapping[str, str]") -> "Setting":
    """The setting for PATH. Under conda's activation, the folders go among conda's own, after Library/bin.

    When the user switches environments, conda overwrites PATH after the deactivation scripts have run. It takes out all
    that lies among its own folders, and would keep anything that was put before them for good.
    """
    before = variables.get("PATH", "")
    folders = layout.path_folders
    if not folders:
        return "PATH", "the environment has none of NVIDIA's DLLs", "", ""
    if any(";" in folder for folder in folders):
        return "PATH", "the environment's path has a ';', which separates the folders in PATH", "", ""
    conda_folder = os.path.join(layout.prefix, "Library", "bin").lower()
    is_active = variables.get("CONDA_PREFIX", "").lower() == layout.prefix.lower()
    is_active = is_active and conda_folder in before.lower().split(";")
    added = ";".join(folder for folder in folders if not is_active or folder.lower() != conda_folder)
    if not added:
        return "PATH", "conda puts the DLLs there, as the start-up hook does where nobody activates", "", ""
    if len(before) <= LONGEST_PATH < len(f"{added};{before}"):
        return "PATH", f"it would grow beyond {LONGEST_PATH} characters, and cmd.exe would then ignore it", "", ""
    return "PATH", "native code looks for NVIDIA's DLLs there", "insert" if is_active else "path", added


def _xla_flags(layout: Layout, variables: "Mapping[str, str]") -> "Setting":
    root = layout.xla_root()
    before = variables.get("XLA_FLAGS", "")
    if not root:
        return "XLA_FLAGS", "the environment has no libdevice", "", ""
    if not readable_by_xla(root):
        return "XLA_FLAGS", "XLA can't read a path with letters outside ASCII, and it has no short name", "", ""
    if before.strip() and not before.lstrip().startswith("-"):
        return "XLA_FLAGS", "it names a file of flags", "", ""
    if before.count('"') % 2:
        return "XLA_FLAGS", "it has a quote that is never closed, which would swallow another flag", "", ""
    users_root = _users_data_dir(before)
    if users_root and os.path.isfile(os.path.join(users_root, LIBDEVICE)):
        return "XLA_FLAGS", "it names a folder with libdevice already", "", ""
    return "XLA_FLAGS", "XLA looks for libdevice and ptxas there", "append", data_dir_flag(readable_by_xla(root))


def _users_data_dir(flags: str) -> str:
    """The folder that XLA takes from the last such flag, if there is one."""
    _, flag, rest = flags.rpartition(f"{DATA_DIR}=")
    if not flag:
        return ""
    if rest.startswith('"'):
        return rest[1:].partition('"')[0].replace("\\\\", "/").replace("\\", "")
    return rest[1:].partition("'")[0] if rest.startswith("'") else rest.partition(" ")[0]


def readable_by_xla(folder: str) -> str:
    """A name for the folder that XLA can use. It is empty if there is none.

    XLA gets its flags in the system's code page, and takes them for UTF-8. So the part of the path that has letters
    outside ASCII is given by its short name, such as C:/Users/RENE~1, which not every drive keeps.
    """
    if sys.platform != "win32" or _is_ascii(folder):
        return folder
    import ctypes

    if ctypes.windll.kernel32.GetACP() == _UTF_8_CODE_PAGE:
        return folder
    start = folder
    while os.path.basename(start) and _is_ascii(os.path.basename(start)):  # The rest need not exist yet.
        start = os.path.dirname(start)
    short = ctypes.create_unicode_buffer(_LONGEST_FILE_PATH)
    ctypes.windll.kernel32.GetShortPathNameW(start, short, len(short))
    return short.value + folder[len(start) :] if short.value and _is_ascii(short.value) else ""


def _is_ascii(text: str) -> bool:
    return all(character <= "~" for character in text)


def data_dir_flag(root: str) -> str:
    """The flag that names this folder. Within quotes XLA drops backslashes, so it gets forward slashes."""
    folder = root.replace("\\", "/")
    if all(character.isalnum() or character in ":/._-" for character in folder):
        return f"{DATA_DIR}={folder}"
    return f'{DATA_DIR}="{folder}"'


def _cuda_path(layout: Layout, variables: "Mapping[str, str]") -> "Setting":
    root = layout.cuda_root()
    if not root:
        return "CUDA_PATH", "the environment has no CUDA runtime of its own", "", ""
    if os.path.isdir(variables.get("CUDA_PATH", "")):
        return "CUDA_PATH", "it names a folder already, which builds may rely on", "", ""
    has_torch = os.path.isdir(os.path.join(layout.site, "torch"))
    if has_torch and not os.path.isfile(os.path.join(root, "bin", "nvcc.exe")):
        return "CUDA_PATH", "PyTorch would look for nvcc there, and then fail to build any extension", "", ""
    return "CUDA_PATH", "CuPy and CTranslate2 look for CUDA there", "set", root


def write_view(layout: Layout) -> None:
    """Copy libdevice into the view, if XLA is sent there and the copy is missing or old. Raises OSError on failure."""
    if layout.xla_root() != layout.view:
        return
    copy = os.path.join(layout.view, LIBDEVICE)
    original = os.stat(layout.loose_libdevice)
    if os.path.isfile(copy) and _size_and_time(os.stat(copy)) == _size_and_time(original):
        return
    os.makedirs(os.path.dirname(copy), exist_ok=True)
    draft = f"{copy}.{os.getpid()}"
    try:
        with open(layout.loose_libdevice, "rb") as source, open(draft, "wb") as destination:
            destination.write(source.read())
        os.utime(draft, ns=(original.st_atime_ns, original.st_mtime_ns))
        os.replace(draft, copy)
    finally:
        if os.path.exists(draft):
            os.unlink(draft)


def _size_and_time(state: os.stat_result) -> "tuple[int, int]":
    return state.st_size, int(state.st_mtime)


def prepared(layout: Layout, variables: "Mapping[str, str]") -> "list[Setting]":
    """The settings to apply now, once the view is written. There are none if the hooks are off."""
    if variables.get("GPU_ENV_HOOKS") in OFF_VALUES:
        return []
    settings = decide(layout, variables)
    try:
        write_view(layout)
    except OSError:  # The environment is read-only to this user. A copy that its owner made still serves.
        if not os.path.isfile(os.path.join(layout.view, LIBDEVICE)):
            return [setting for setting in settings if setting[0] != "XLA_FLAGS"]
    return settings
