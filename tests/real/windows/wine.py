"""Real Windows programs under Wine, on the stand-in driver, with no system CUDA. Only installers get a network."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import jsonschema

from tests.real.box import DOWNLOAD_SETTINGS
from tests.real.scenarios import CONDA_CACHE, UV_CACHE
from tests.support import driver
from tests.support.checking import SCHEMA
from tests.support.tools import USER_ENVIRON, tool

JUDGES = Path(__file__).with_name("judges")
BASE_PYTHON = r"C:\base\python.exe"
# Wine prefers its own C runtime to the one that conda ships, and TensorFlow and micromamba abort on Wine's.
_FROM_CONDA = "ucrtbase,vcruntime140,vcruntime140_1,vcomp140,concrt140,msvcp140,msvcp140_1,msvcp140_2"
_SETTINGS = {
    "PATH": "/usr/bin:/bin",
    "LANG": "C.UTF-8",
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": f"{_FROM_CONDA},msvcp140_atomic_wait=n,b;mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
    "PYTHONIOENCODING": "utf-8",  # This is for the pipes alone. Files are read in the code page, as users have it.
    "KMP_AFFINITY": "disabled",  # PyTorch's OpenMP otherwise calls a function that Wine 8 lacks.
}
# TensorFlow looks in /usr/local/cuda on Windows too, and Wine would show it this machine's.
_HIDE_SYSTEM_CUDA = 'mount -t tmpfs none /usr/local && exec "$@"'


def _install(command, **settings):
    result = subprocess.run(command, env=USER_ENVIRON | settings, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-4000:]


class Wine:
    """One Windows machine, whose drive C: is in `folder`."""

    def __init__(self, folder):
        self.folder = folder
        self.drive = folder / "drive_c"
        self._has_network = None
        folder.mkdir()
        self._serve(network=False)
        assert self.run(["winecfg", "-v", "win10"]).returncode == 0
        (self.drive / "windows/system32/DriverStore/FileRepository").mkdir(parents=True)  # micromamba lists it.
        self.compile(driver.HERE / "cuda.c", self.drive / "windows/system32/nvcuda.dll")
        self.compile(driver.HERE / "nvml.c", self.drive / "windows/system32/nvml.dll")
        self.compile(driver.HERE / "runtime.c", self.drive / "runtime.dll")
        (self.drive / "judges").symlink_to(JUDGES)

    @staticmethod
    def compile(source, dll):
        _install([tool("x86_64-w64-mingw32-gcc"), "-O2", "-shared", "-static-libgcc", "-o", dll, source])

    def path(self, path):
        """The name that Windows has for a path of this machine."""
        if path.is_relative_to(self.drive):
            return "C:\\" + str(path.relative_to(self.drive)).replace("/", "\\")
        return "Z:" + str(path).replace("/", "\\")

    def _command(self, program, arguments, variables=()):
        namespaces = ["--mount", *([] if self._has_network else ["--net"])]
        namespaces += ["--map-root-user"] if os.geteuid() else []
        settings = {**_SETTINGS, **driver.driver_variables("581.15"), **dict(variables)}
        settings |= {"HOME": self.folder, "WINEPREFIX": self.folder}
        assignments = [f"{name}={value}" for name, value in settings.items()]
        enter = [tool("unshare"), *namespaces, "sh", "-c", _HIDE_SYSTEM_CUDA, "sh"]
        return [*enter, "env", "-i", *assignments, tool(program), *arguments]

    def _serve(self, network):
        """Wine's server makes every socket, so it is started anew to give or take the network."""
        if network == self._has_network:
            return
        self.stop()
        self._has_network = network
        # The services that Wine starts must not inherit a pipe, or its reader would wait for them.
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(self._command("wineserver", ["--persistent"]), check=True, **quiet)
        subprocess.run(self._command("wine", ["wineboot"]), check=True, **quiet)

    def stop(self):
        """End this machine's server and programs, and no other's."""
        if self._has_network is not None:
            subprocess.run(self._command("wineserver", ["--kill"]))
            subprocess.run(self._command("wineserver", ["--wait"]))
            self._has_network = None

    def start(self, command, variables=(), network=False):
        self._serve(network)
        downloads = {name: USER_ENVIRON[name] for name in DOWNLOAD_SETTINGS if network and name in USER_ENVIRON}
        downloads = {name: f"Z:{value}" if value.startswith("/") else value for name, value in downloads.items()}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        whole = self._command("wine", command, downloads | dict(variables))
        return subprocess.Popen(whole, cwd=self.drive, encoding="utf-8", errors="replace", **pipes)

    def run(self, command, variables=(), network=False, timeout=1200):
        with self.start(command, variables, network) as process:
            try:
                stdout, stderr = process.communicate("", timeout)
            except BaseException:
                self.stop()
                raise
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def gpu_env(self, *arguments, expect=0, **settings):
        """Run the plugin's command from the base environment, and return its JSON."""
        result = self.run([BASE_PYTHON, "-m", "conda_gpu_env", *arguments, "--json"], **settings)
        assert result.returncode == expect, result.stdout + result.stderr
        document = json.loads(result.stdout)
        jsonschema.validate(document, SCHEMA)
        return document

    def conda_create(self, name, specs, channels=()):
        """Make a win-64 environment from outside, which is much quicker than under Wine."""
        prefix = self.drive / name
        command = [tool("micromamba"), "create", "--yes", "--root-prefix", CONDA_CACHE, "--prefix", prefix]
        channel_flags = ["--override-channels", *(f"--channel={channel}" for channel in (*channels, "conda-forge"))]
        settings = {"CONDA_OVERRIDE_WIN": "10", "CONDA_PKGS_DIRS": str(CONDA_CACHE / "pkgs")}
        _install([*command, "--platform", "win-64", *channel_flags, *specs], **settings)
        for site in prefix.glob("lib/python*/site-packages"):  # On Linux, micromamba puts noarch packages there.
            shutil.copytree(site, prefix / "Lib/site-packages", dirs_exist_ok=True)
        shutil.rmtree(prefix / "lib", ignore_errors=True)
        (prefix / "DLLs/_wmi.pyd").unlink(missing_ok=True)  # It calls a function that Wine 8 lacks.
        return prefix

    def pip_install(self, folder, specs):
        """Unpack wheels for Python 3.10 on Windows into a folder."""
        command = [tool("uv"), "pip", "install", "--quiet", "--cache-dir", UV_CACHE, "--only-binary=:all:"]
        _install([*command, "--python-platform=windows", "--python-version=3.10", "--target", folder, *specs])
