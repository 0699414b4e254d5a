"""`check --load` on a real TensorFlow. The stand-in driver can't run cuBLAS or cuDNN, so those steps prove nothing."""

import os

import pytest

from tests.real.scenarios import SCENARIOS, scratch_folder
from tests.real.user import User

pytestmark = pytest.mark.real


def load(user):
    _, report = user.gpu_env("check", "--load")
    (trial,) = report["load"]
    return trial, {step["name"]: step["outcome"] for step in trial["steps"]}


def test_load_sees_the_fault_and_then_the_cure():
    with scratch_folder() as folder:
        user = User(SCENARIOS["tf216"], folder)
        assert load(user)[1] == {"import": "passed", "devices": "no-gpu"}

        assert user.gpu_env("fix", "--yes", "--no-packages")[0] == 0
        trial, outcomes = load(user)
        assert (outcomes["devices"], outcomes["compiled"]) == ("passed", "wrong-value")  # no kernel runs
        (cudnn,) = (path for path in trial["libraries"] if os.path.basename(path) == "libcudnn.so.8")
        assert cudnn.startswith(str(user.prefix.resolve()))
