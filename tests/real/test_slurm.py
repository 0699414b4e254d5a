"""The cluster guide's commands, under a real Slurm whose login node has no driver. It needs root and slurm-wlm."""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import pytest

from tests.real.scenarios import SCENARIOS, scratch_folder
from tests.real.user import JUDGES, VERDICT, User
from tests.support import driver
from tests.support.prefixes import write
from tests.support.tools import ROOT, tool

pytestmark = pytest.mark.real

GUIDE = (ROOT / "docs/guides/clusters.md").read_text()
PREPARE, ACTIVATING_JOB, DIRECT_JOB = re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL)
DRIVER_FOLDER = "/usr/local/nvidia/lib64"


class ClusterUser(User):
    def __init__(self, folder):
        super().__init__(SCENARIOS["tf211"], folder, folder / "box/home/.conda/envs/tf")
        self.work = folder / "box/work"
        command = shlex.join([sys.executable, "-I", str(ROOT / "devtools/run_checkout.py"), "gpu-env"])
        write(self.box.home / "bin/gpu-env", f'#!/bin/sh\nexec {command} "$@"\n', 0o755)
        (self.box.home / "bin/conda").symlink_to(tool("conda"))
        (self.work / "train.py").symlink_to(JUDGES / self.scenario.judge)

    def on_login_node(self, script, variables=()):
        slurm = ["sh", Path(__file__).with_name("slurm.sh"), self.work, DRIVER_FOLDER]
        namespaces = ["unshare", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
        result = self.box.run([*namespaces, *slurm, "bash", "-ec", script], variables)
        return result.returncode, result.stdout + result.stderr

    def submit(self, job, before=":"):
        """The job's exit code, and what it printed."""
        write(self.work / "job.sh", job)
        runtime = f"LD_AUDIT={driver.compiled('runtime.c', 'runtime.so')}"
        code, said = self.on_login_node(f"{before}; sbatch --wait --export ALL,{runtime} --output job.log job.sh")
        assert "Submitted batch job" in said, said
        return code, (self.work / "job.log").read_text()


def test_the_guide():
    if os.geteuid():
        pytest.skip("Slurm's daemons need root")
    tool("sbatch")
    describe, fix = PREPARE.splitlines()
    with scratch_folder() as folder:
        user = ClusterUser(folder)
        assert json.loads(user.on_login_node("gpu-env host --json || :")[1])["host"]["state"] == "absent"
        assert user.on_login_node(describe) == (0, "")
        assert json.loads((user.work / "node.json").read_text())["host"]["driver"] == driver.VERSION

        code, log = user.submit(ACTIVATING_JOB)
        assert code == 1 and "library-not-on-path" in log and VERDICT not in log, log

        # Slurm has no network, and pip needs one, so this runs beside it.
        hidden = f"mount -t tmpfs tmpfs {DRIVER_FOLDER} && {fix} --yes"
        fixed = user.box.run(["bash", "-c", hidden], network=True)
        assert fixed.returncode == 0, fixed.stdout + fixed.stderr

        activated = 'eval "$(conda shell.bash hook)"; conda activate tf'
        inheriting_job = "#!/bin/sh\n#SBATCH --gpus 1\nGPU_ENV_HOOKS=off python train.py\n"
        for job, before in ((ACTIVATING_JOB, ":"), (DIRECT_JOB, ":"), (inheriting_job, activated)):
            code, log = user.submit(job, before)
            assert code == 0 and VERDICT in log and "gpu-env-hooks:" not in log, log
