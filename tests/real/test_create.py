"""`create` builds real environments, several GB each, and the real framework judges them."""

import json
import shlex
import sys

import pytest

from tests.real.box import Box
from tests.real.scenarios import scratch_folder
from tests.real.user import JUDGES, VERDICT
from tests.support import driver
from tests.support.tools import ROOT, tool

pytestmark = pytest.mark.real

CASES = {
    "tensorflow=2.11": [JUDGES / "tensorflow_training.py"],
    "tensorflow": [JUDGES / "tensorflow_training.py"],
    "jax": [JUDGES / "jax_compilation.py"],
    "pytorch": [JUDGES / "torch_cudnn.py"],
}


@pytest.mark.parametrize(("spec", "judge"), CASES.items(), ids=CASES)
def test_the_framework_accepts_what_create_made(spec, judge):
    with scratch_folder() as folder:
        box, prefix = Box(folder / "box"), folder / "env"
        (folder / "box/home/bin/uv").symlink_to(tool("uv"))
        create = [sys.executable, "-I", ROOT / "devtools/run_checkout.py", "gpu-env", "create", "-p", prefix, spec]
        made = box.run([*create, "--yes", "--json"], {"GPU_ENV_PIP": "uv"}, network=True, timeout=1800)
        assert (made.returncode, json.loads(made.stdout)["findings"]) == (0, []), made.stderr

        runtime = [f"LD_AUDIT={driver.compiled('runtime.c', 'runtime.so')}"] if spec.startswith("tensorflow") else []
        activate = f'eval "$(micromamba shell hook -s bash)" && micromamba activate {shlex.quote(str(prefix))}'
        judged = box.run(["bash", "-c", f"{activate} && {shlex.join(['env', *runtime, 'python', *map(str, judge)])}"])
        assert VERDICT in judged.stdout, judged.stdout + judged.stderr
