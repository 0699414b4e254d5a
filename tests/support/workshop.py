"""A small real environment with its own channel and index, for `fix` and `undo` to work on."""

import json
import os
import pickle
import re
import signal
import subprocess
import sys
import venv

from conda_gpu_env.cures import DisableScriptLine, InstallPackages, RemovePackages, UnsetConfigVariable
from conda_gpu_env.findings import Finding
from conda_gpu_env.repair import lock
from tests.support.repair_driver import Fault, Script
from tests.support.tiny_packages import add_conda_package, add_wheel
from tests.support.tools import ROOT, tool

PYTHON = "{}.{}".format(*sys.version_info)
SITE = f"lib/python{PYTHON}/site-packages"
OLD_LINE = "export LD_LIBRARY_PATH=$CONDA_PREFIX/lib"


def fault(path, text, *cures, id="library-missing", severity="error", hidden_by=None):
    """A fault with these cures, which is reported until the file at `path` holds `text`."""
    return Fault(Finding(id, severity, f"{path.name} is wrong", cures=cures), path, text=text, hidden_by=hidden_by)


def _stock(channel, index):
    """Fill the channel and the index."""
    add_conda_package(channel, "python", f"{PYTHON}.0", {f"{SITE}/README.txt": ""})
    add_conda_package(channel, "cudnn", "7.6", {"lib/libcudnn.so.7": "7.6", "include/cudnn.h": "7.6"})
    add_conda_package(channel, "cudnn", "8.1", {"lib/libcudnn.so.8": "8.1", "include/cudnn.h": "8.1"}, depends=["zl"])
    module = {"site-packages/zl.py": ""}
    add_conda_package(channel, "zl", "1", module, build="py_0", depends=["python"], entry_points=["zl-tool = zl:main"])
    add_conda_package(channel, "cpuonly", "1")
    add_conda_package(channel, "tools", "1", depends=["python"])
    add_wheel(index, "torch", "2.0", requires=["numpy"])
    add_wheel(index, "numpy", "2.0", {"numpy/__init__.py": "'2.0'", "numpy/_core/new.py": ""}, scripts=["f2py", "cfg"])
    add_wheel(index, "numpy", "1.26", {"numpy/__init__.py": "'1.26'", "numpy/core/old.py": ""}, scripts=["f2py"])
    for major in ("11", "12"):
        add_wheel(index, f"nccl-cu{major}", "2", {"nvidia/nccl/libnccl.so.2": major, f"nvidia/nccl/only{major}": ""})
    add_wheel(index, "six", "1")


def _state(path):
    """A link's target, a file's mode and content, or False for a folder."""
    if path.is_symlink():
        return os.readlink(path)
    if path.is_file():
        return path.stat().st_mode, path.read_bytes()
    return False


def _sort_of(change):
    """A change's audit event, and whether it is to the journal's folder or to the hooks."""
    event = change.split()[0]
    is_journal = "gpu-env-fix" in change
    is_hooks = bool(re.search(r"gpu-env/|gpu.env.(hooks|startup)", change))
    return event, is_journal, is_hooks


class Workshop:
    """An environment in `folder`, with the `faults` that `fix` will be told of.

    The tool `maker` installs its first packages, under these conda `settings`.
    """

    def __init__(self, folder, maker="micromamba", **settings):
        self.folder = folder
        self.prefix = folder / "my env é"
        self.channel = folder / "channel"
        self.index = folder / "index"
        self.site = self.prefix / SITE
        self.script = self.prefix / "etc/conda/activate.d/env_vars.sh"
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
        self.make_environment(maker)

    def make_environment(self, maker):
        """Install the first packages."""
        venv.create(self.prefix, symlinks=True)
        (self.prefix / "conda-meta").mkdir()
        (self.prefix / "conda-meta/history").touch()
        # python comes through "tools", because micromamba adds pip wherever python is named.
        self.conda_install("tools", "cudnn=7.6", "cpuonly", installer=maker)
        self.pip_install("torch", "nccl-cu12")

    def configure(self, channel=None, **settings):
        """Write the .condarc, with this folder as its only channel."""
        channels = [channel.as_uri()] if channel else []
        usual = {"channels": channels, "add_pip_as_python_dependency": False, "remote_max_retries": 0}
        (self.folder / "condarc").write_text(json.dumps(usual | settings))

    def use_index(self, url):
        """Have pip and uv use another index."""
        self.environ |= {"PIP_INDEX_URL": url, "UV_DEFAULT_INDEX": url}

    def use(self, conda, pip):
        """Have `fix` use these two installers."""
        self.environ |= {"GPU_ENV_CONDA": str(tool(conda)), "GPU_ENV_PIP": pip}

    def _call(self, *command):
        result = subprocess.run(command, env=self.environ, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def conda_install(self, *specs, installer="micromamba"):
        """Install conda packages, as the user would."""
        self._call(tool(installer), "install", "--yes", "--prefix", self.prefix, *specs)

    def pip_install(self, *specs):
        """Install wheels, as the user would."""
        self._call(tool("uv"), "pip", "install", "--python", self.prefix / "bin/python", *specs)
        (self.prefix / ".lock").unlink(missing_ok=True)

    def listed(self):
        """The version of each package, as the installers list it."""
        conda = json.loads(self._call(tool("micromamba"), "list", "--json", "--no-pip", "--prefix", self.prefix))
        pip = json.loads(self._call(tool("uv"), "pip", "list", "--format=json", "--python", self.prefix / "bin/python"))
        conda_rows = conda if isinstance(conda, list) else conda["packages"]
        return {row["name"]: row["version"] for row in conda_rows + pip}

    def tree(self):
        """Every folder, link and file, with its mode and content."""
        names = [path.relative_to(self.prefix) for path in self.prefix.rglob("*")]
        # venv makes lib64 a link to lib.
        return {str(name): _state(self.prefix / name) for name in names if name.parts[0] != "lib64"}

    def old_cudnn(self, *more_cures):
        """A fault that a conda install cures."""
        cure = InstallPackages("conda", ("cudnn=8.1",))
        return fault(self.prefix / "include/cudnn.h", "8.1", cure, *more_cures, id="cudnn-version-mismatch")

    def new_numpy(self, **settings):
        """A fault that a pip install cures."""
        cure = InstallPackages("pip", ("numpy<2",))
        return fault(self.site / "numpy/__init__.py", "1.26", cure, id="dependency-too-new", **settings)

    def overlap(self):
        """Install a wheel over another's file, and return the fault that a removal and a reinstall cure."""
        self.pip_install("nccl-cu11")
        cures = RemovePackages("pip", ("nccl-cu11",)), InstallPackages("pip", ("nccl-cu12==2",), reinstall=True)
        return fault(self.site / "nvidia/nccl/libnccl.so.2", "12", *cures, id="wheels-overlap")

    def harmful_line(self):
        """Write an activation script, and return the fault that disabling a line of it cures."""
        self.script.parent.mkdir(parents=True)
        self.script.write_text(f"export MINE=1\n{OLD_LINE}\n")
        return fault(self.script, "disabled", DisableScriptLine(str(self.script), 2, OLD_LINE), id="env-lib-on-path")

    def harmful_variable(self):
        """Set a config variable, and return the fault that unsetting it cures."""
        state = self.prefix / "conda-meta/state"
        state.write_text(json.dumps({"env_vars": {"XLA_FLAGS": "--no-such-flag", "MINE": "1"}}))
        return fault(state, '{"MINE"', UnsetConfigVariable("XLA_FLAGS"), id="xla-flags-invalid")

    def break_everything(self):
        """Give the environment a fault for each kind of step."""
        cudnn = self.old_cudnn(RemovePackages("conda", ("cpuonly",)))
        self.faults = [cudnn, self.new_numpy(), self.overlap(), self.harmful_line(), self.harmful_variable()]

    def start(self, command, *arguments, breakage="", at=0, launcher=(), **streams):
        """Start the command, and return its process. It meets `breakage` at its change number `at`.

        `launcher` is a command that runs the rest of the line, such as nohup.
        """
        script = self.folder / f"script-{os.urandom(4).hex()}"
        log = self.folder / "changes"
        script.write_bytes(pickle.dumps(Script(self.faults, self.prefix, log=log, breakage=breakage, at=at)))
        driver = [sys.executable, "-m", "tests.support.repair_driver", script]
        words = [*launcher, *driver, command, "-p", self.prefix, *arguments]
        if command == "fix":
            words += self.host
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        return subprocess.Popen(words, cwd=ROOT, env=self.environ, text=True, start_new_session=True, **pipes)

    def run(self, command, *arguments, expect=0, **settings):
        """Run the command to its end. It must exit with the code `expect`, unless that is None."""
        child = self.start(command, *arguments, **settings)
        output, errors = child.communicate()
        if child.returncode == -signal.SIGKILL:
            # An installer that was killed with the command may be slower to die, and holds the lock until then.
            with lock.reading(str(self.prefix)):
                pass
        result = subprocess.CompletedProcess(child.args, child.returncode, stdout=output, stderr=errors)
        assert "Traceback" not in result.stderr, result.stderr
        assert expect in (None, child.returncode), result.stdout + result.stderr
        return result

    def json(self, command, *arguments, **settings):
        """Run the command with --json, and return its document."""
        return json.loads(self.run(command, "--json", *arguments, **settings).stdout)

    def changes(self):
        """What the last run did to the environment, a line for each change."""
        return (self.folder / "changes").read_text().splitlines()

    def moments(self):
        """The numbers of the last run's changes around each write of the journal, and of one of every other sort."""
        changes = self.changes()
        chosen = set()
        sorts_seen = set()
        for number, change in enumerate(changes, 1):
            if change.startswith("os.rename") and "journal.json" in change:
                chosen |= {number, number + 2}  # The change between these only sweeps up after the write.
            sort = _sort_of(change)
            if sort not in sorts_seen:
                sorts_seen.add(sort)
                chosen.add(number)
        return sorted(number for number in chosen if number <= len(changes))
