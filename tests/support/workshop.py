"""A small real environment with its own channel and index, for `fix` and `undo` to work on."""

import json
import os
import pickle
import re
import subprocess
import sys
import venv

from conda_gpu_env.cures import DisableScriptLine, InstallPackages, RemovePackages, UnsetConfigVariable
from conda_gpu_env.findings import Finding
from tests.support.repair_driver import Fault, Script
from tests.support.tiny_packages import add_conda_package, add_wheel
from tests.support.tools import ROOT, tool

PYTHON = "{}.{}".format(*sys.version_info)
SITE = f"lib/python{PYTHON}/site-packages"
OLD_LINE = "export LD_LIBRARY_PATH=$CONDA_PREFIX/lib"


def fault(path, text, *cures, id="library-missing", severity="error", hidden_by=None):
    return Fault(Finding(id, severity, f"{path.name} is wrong", cures=cures), path, text, hidden_by)


def _stock(channel, index):
    add_conda_package(channel, "python", f"{PYTHON}.0", {f"{SITE}/README.txt": ""})
    add_conda_package(channel, "cudnn", "7.6", {"lib/libcudnn.so.7": "7.6", "include/cudnn.h": "7.6"})
    add_conda_package(channel, "cudnn", "8.1", {"lib/libcudnn.so.8": "8.1", "include/cudnn.h": "8.1"}, depends=["zl"])
    add_conda_package(channel, "zl", "1", {"site-packages/zl.py": ""}, "py_0", ["python"], ["zl-tool = zl:main"])
    add_conda_package(channel, "cpuonly", "1")
    add_conda_package(channel, "tools", "1", depends=["python"])
    add_wheel(index, "torch", "2.0", requires=["numpy"])
    add_wheel(index, "numpy", "2.0", {"numpy/__init__.py": "'2.0'", "numpy/_core/new.py": ""}, scripts=["f2py", "cfg"])
    add_wheel(index, "numpy", "1.26", {"numpy/__init__.py": "'1.26'", "numpy/core/old.py": ""}, scripts=["f2py"])
    for major in ("11", "12"):
        add_wheel(index, f"nccl-cu{major}", "2", {"nvidia/nccl/libnccl.so.2": major, f"nvidia/nccl/only{major}": ""})
    add_wheel(index, "six", "1")


class Workshop:
    def __init__(self, folder, maker="micromamba", **settings):
        """`maker` installs the first packages, with these conda settings."""
        self.folder = folder
        self.prefix, self.channel, self.index = folder / "my env é", folder / "channel", folder / "index"
        self.site, self.script = self.prefix / SITE, self.prefix / "etc/conda/activate.d/env_vars.sh"
        self.faults = []
        self.host = ["--driver", "580.95.05"]
        _stock(self.channel, self.index)
        self.configure(self.channel, **settings)
        self.environ = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "UV_"))}
        self.environ |= {
            "CONDARC": str(folder / "condarc"),
            "MAMBA_ROOT_PREFIX": str(folder / "mamba"),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": self.index.as_uri(),
            "UV_DEFAULT_INDEX": self.index.as_uri(),
            "UV_NO_CONFIG": "1",
            "PIP_RETRIES": "1",
            "UV_HTTP_RETRIES": "0",
            "no_proxy": "127.0.0.1",
            "PATH": os.pathsep.join([str(tool("uv").parent), os.environ["PATH"]]),
        }
        self.use("micromamba", "uv")
        venv.create(self.prefix, symlinks=True)
        (self.prefix / "conda-meta").mkdir()
        (self.prefix / "conda-meta/history").touch()
        # micromamba adds pip wherever python is named
        self.conda_install("tools", "cudnn=7.6", "cpuonly", installer=maker)
        self.pip_install("torch", "nccl-cu12")

    def configure(self, channel=None, **settings):
        channels = [channel.as_uri()] if channel else []
        usual = {"channels": channels, "add_pip_as_python_dependency": False, "remote_max_retries": 0}
        (self.folder / "condarc").write_text(json.dumps(usual | settings))

    def use_index(self, url):
        self.environ |= {"PIP_INDEX_URL": url, "UV_DEFAULT_INDEX": url}

    def use(self, conda, pip):
        self.environ |= {"GPU_ENV_CONDA": str(tool(conda)), "GPU_ENV_PIP": pip}

    def _call(self, *command):
        result = subprocess.run(command, env=self.environ, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def conda_install(self, *specs, installer="micromamba"):
        self._call(tool(installer), "install", "--yes", "--prefix", self.prefix, *specs)

    def pip_install(self, *specs):
        self._call(tool("uv"), "pip", "install", "--python", self.prefix / "bin/python", *specs)
        (self.prefix / ".lock").unlink(missing_ok=True)

    def listed(self):
        """The packages, in the installers' own words."""
        conda = json.loads(self._call(tool("micromamba"), "list", "--json", "--no-pip", "--prefix", self.prefix))
        pip = json.loads(self._call(tool("uv"), "pip", "list", "--format=json", "--python", self.prefix / "bin/python"))
        return {row["name"]: row["version"] for row in (conda if isinstance(conda, list) else conda["packages"]) + pip}

    def tree(self):
        """Every folder, link and file, with its mode and content."""
        paths = (path for path in self.prefix.rglob("*") if "lib64" not in path.parts[len(self.prefix.parts) :][:1])
        return {
            str(path.relative_to(self.prefix)): (
                os.readlink(path) if path.is_symlink() else path.is_file() and (path.stat().st_mode, path.read_bytes())
            )
            for path in paths
        }

    def old_cudnn(self, *more_cures):
        cure = InstallPackages("conda", ("cudnn=8.1",))
        return fault(self.prefix / "include/cudnn.h", "8.1", cure, *more_cures, id="cudnn-version-mismatch")

    def new_numpy(self, **settings):
        cure = InstallPackages("pip", ("numpy<2",))
        return fault(self.site / "numpy/__init__.py", "1.26", cure, id="dependency-too-new", **settings)

    def overlap(self):
        self.pip_install("nccl-cu11")
        cures = RemovePackages("pip", ("nccl-cu11",)), InstallPackages("pip", ("nccl-cu12==2",), reinstall=True)
        return fault(self.site / "nvidia/nccl/libnccl.so.2", "12", *cures, id="wheels-overlap")

    def harmful_line(self):
        self.script.parent.mkdir(parents=True)
        self.script.write_text(f"export MINE=1\n{OLD_LINE}\n")
        return fault(self.script, "disabled", DisableScriptLine(str(self.script), 2, OLD_LINE), id="env-lib-on-path")

    def harmful_variable(self):
        state = self.prefix / "conda-meta/state"
        state.write_text(json.dumps({"env_vars": {"XLA_FLAGS": "--no-such-flag", "MINE": "1"}}))
        return fault(state, '{"MINE"', UnsetConfigVariable("XLA_FLAGS"), id="xla-flags-invalid")

    def break_everything(self):
        """A fault for each kind of step."""
        cudnn = self.old_cudnn(RemovePackages("conda", ("cpuonly",)))
        self.faults = [cudnn, self.new_numpy(), self.overlap(), self.harmful_line(), self.harmful_variable()]

    def start(self, command, *arguments, breakage="", at=0, launcher=(), **streams):
        """`launcher` is a command that runs the rest of the line, such as nohup."""
        script = self.folder / f"script-{os.urandom(4).hex()}"
        script.write_bytes(pickle.dumps(Script(self.faults, self.prefix, self.folder / "changes", breakage, at)))
        words = [sys.executable, "-m", "tests.support.repair_driver", script, command, "-p", self.prefix, *arguments]
        words = [*launcher, *words, *(self.host if command == "fix" else ())]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        return subprocess.Popen(words, cwd=ROOT, env=self.environ, text=True, start_new_session=True, **pipes)

    def run(self, command, *arguments, expect=0, **settings):
        child = self.start(command, *arguments, **settings)
        result = subprocess.CompletedProcess(child.args, 0, *child.communicate())
        result.returncode = child.returncode
        assert "Traceback" not in result.stderr, result.stderr
        assert expect in (None, child.returncode), result.stdout + result.stderr
        return result

    def json(self, command, *arguments, **settings):
        return json.loads(self.run(command, "--json", *arguments, **settings).stdout)

    def changes(self):
        """What the last run did to the environment, a line for each change."""
        return (self.folder / "changes").read_text().splitlines()

    def moments(self):
        """Numbers of a run's changes: before and after each write of the journal, and one of every other sort."""
        chosen, sorts = set(), set()
        for number, change in enumerate(self.changes(), 1):
            if change.startswith("os.rename") and "journal.json" in change:
                chosen |= {number, number + 2}  # the change between only sweeps up after the write
            sort = (
                change.split()[0],
                "gpu-env-fix" in change,
                bool(re.search(r"gpu-env/|gpu.env.(hooks|startup)", change)),
            )
            if sort not in sorts:
                sorts.add(sort)
                chosen.add(number)
        return sorted(number for number in chosen if number <= len(self.changes()))
