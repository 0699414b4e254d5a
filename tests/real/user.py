"""A scenario's user: their environment, their host, and the ways in which they start the framework."""

import json
import shlex
import sys
from pathlib import Path

from tests.real.box import Box
from tests.real.scenarios import build, shared_environment
from tests.support import driver
from tests.support.tools import ROOT, tool

JUDGES = Path(__file__).with_name("judges")
VERDICT = "the framework is satisfied"


class User:
    def __init__(self, scenario, folder, prefix=None):
        self.scenario = scenario
        self.conda_prefix = prefix or folder / "env"
        places = {
            "prefix": self.conda_prefix,
            "elsewhere": scenario.elsewhere and shared_environment(scenario.elsewhere),
        }
        host = dict(scenario.host)
        if "system_cuda" in host:
            host["system_cuda"] = shared_environment(host["system_cuda"])
        variables = {name: value.format(**places) for name, value in scenario.variables.items()}
        self.box = Box(folder / "box", variables=variables, **host)
        self.prefix = build(scenario, self.conda_prefix, self.box.home)

    def gpu_env(self, *arguments, network=False):
        """The exit code and the JSON of a command about this environment."""
        command = [sys.executable, "-I", ROOT / "devtools/run_checkout.py", "gpu-env", *arguments]
        variables = self._runtime_stand_in() if "--load" in arguments else {}
        result = self.box.run([*command, "-p", self.prefix, "--json"], variables, network, timeout=1800)
        assert result.stdout and "Traceback" not in result.stderr, result.stderr
        return result.returncode, json.loads(result.stdout)

    def install_hooks(self, channel):
        command = ["micromamba", "install", "--yes", "--prefix", self.prefix, "--channel", channel.as_uri()]
        result = self.box.run([*command, "gpu-env-hooks"], network=True)
        assert result.returncode == 0, result.stdout + result.stderr

    def judge(self, way):
        """Whether the framework works when started this way, and all that was printed."""
        stand_in = [f"{name}={value}" for name, value in self._runtime_stand_in().items()]
        start = shlex.join(["env", *stand_in, *map(str, self._program(way)), str(JUDGES / self.scenario.judge)])
        result = self.box.run(["bash", "-c", f'cd "$(mktemp -d -p .)" && {self._activation(way)} && {start}'])
        return result.returncode == 0 and VERDICT in result.stdout, result.stdout + result.stderr

    def _activation(self, way):
        if way not in ("conda", "micromamba"):
            return "true"
        hook = shlex.join(
            [str(tool(way)), *(["shell.bash", "hook"] if way == "conda" else ["shell", "hook", "-s", "bash"])]
        )
        steps = [f'eval "$({hook})"', shlex.join([way, "activate", str(self.conda_prefix)])]
        if self.prefix != self.conda_prefix:
            steps.append(shlex.join([".", str(self.prefix / "bin/activate")]))
        return " && ".join(steps)

    def _program(self, way):
        if way == "r":
            rscript = shared_environment(["r-base", "r-reticulate"]) / "bin/Rscript"
            return [rscript, JUDGES / "from_r.R", tool("conda"), self.prefix]
        return [self.prefix / "bin/python" if way == "python" else "python"]

    def _runtime_stand_in(self):
        wanted = self.scenario.judge.startswith("tensorflow")
        return {"LD_AUDIT": str(driver.compiled("runtime.c", "runtime.so"))} if wanted else {}
