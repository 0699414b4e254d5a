"""A pretended host in private namespaces: the stand-in driver, no system CUDA, clean variables and no network."""

import os
import signal
import subprocess
from pathlib import Path

from tests.real.scenarios import CONDA_CACHE, UV_CACHE
from tests.support import driver
from tests.support.tools import USER_ENVIRON, tool

DOWNLOAD_SETTINGS = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "PIP_INDEX_URL"),
    *("MAMBA_SSL_VERIFY", "http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"),
)


class Box:
    def __init__(self, folder, version=driver.VERSION, system_cuda=None, variables=(), **settings):
        """`version` is the driver's, or "" for none; `settings` are those of `driver_variables`."""
        self.folder, self.home = folder, folder / "home"
        for part in ("home", "staging", "local/nvidia", "work"):
            (folder / part).mkdir(parents=True)
        if version:
            driver.install_driver(folder / "local/nvidia/lib64", version)
        if system_cuda:
            (folder / "local/cuda").symlink_to(system_cuda)
        (folder / "home/.condarc").write_text(f"channels: [conda-forge]\npkgs_dirs: ['{CONDA_CACHE / 'pkgs'}']\n")
        (folder / "home/bin").mkdir()
        (folder / "home/bin/micromamba").symlink_to(tool("micromamba"))
        self.variables = {
            "HOME": str(self.home),
            "PATH": f"{folder / 'home/bin'}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "MAMBA_ROOT_PREFIX": str(CONDA_CACHE),
            "UV_CACHE_DIR": str(UV_CACHE),
            **driver.driver_variables(version, **settings),
            **dict(variables),
        }

    def run(self, command, variables=(), network=False, input="", timeout=900):
        """Give `network` to installers only: frameworks look for cloud services when they start."""
        downloads = {name: USER_ENVIRON[name] for name in DOWNLOAD_SETTINGS if network and name in USER_ENVIRON}
        assignments = [f"{name}={value}" for name, value in {**downloads, **self.variables, **dict(variables)}.items()]
        namespaces = ["--mount", *([] if network else ["--net"]), *(["--map-root-user"] if os.geteuid() else [])]
        enter = ["sh", Path(__file__).with_name("enter_box.sh"), self.folder]
        with subprocess.Popen(
            [tool("unshare"), *namespaces, *enter, "env", "-i", *assignments, *command],
            cwd=self.folder / "work",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                stdout, stderr = process.communicate(input, timeout)
            except BaseException:
                os.killpg(process.pid, signal.SIGKILL)
                raise
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)
