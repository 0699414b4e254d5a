"""The hooks alone, on real packages that are no frameworks, and on a driver that is too old."""

from dataclasses import replace

import pytest

from tests.real.scenarios import SCENARIOS, Scenario, scratch_folder
from tests.real.test_scenarios import assert_works
from tests.real.user import User

pytestmark = pytest.mark.real

PROGRAMS = [
    Scenario(
        name="ctranslate2",
        story="Installed CTranslate2 with NVIDIA's wheels, and no PyTorch to load them",
        cure="hooks",
        judge="ctranslate2_cudnn.py",
        conda=["python=3.11", "pip"],
        pip=["ctranslate2==4.6.0", "setuptools<80", "nvidia-cudnn-cu12==9.1.0.70", "nvidia-cublas-cu12==12.4.5.8"],
        symptom="libcudnn_cnn.so",
    ),
    Scenario(
        name="paddle",
        story="Installed PaddlePaddle, and cuDNN's wheel for it",
        cure="hooks",
        judge="paddle_cudnn.py",
        conda=["python=3.11", "pip"],
        pip=["paddlepaddle-gpu==2.6.2", "setuptools", "nvidia-cudnn-cu11==8.9.6.50"],
        symptom="cudnn",
    ),
]


@pytest.mark.parametrize("scenario", PROGRAMS, ids=lambda scenario: scenario.name)
def test_a_program_works_whether_or_not_anybody_activates(scenario, built_channel):
    with scratch_folder() as folder:
        user = User(scenario, folder)
        works, output = user.judge("python")
        assert not works and scenario.symptom in output, output[-6000:]
        user.install_hooks(built_channel)
        assert_works(user, ["micromamba", "python"])


def test_on_too_old_a_driver_tensorflow_still_runs_on_the_cpu(built_channel):
    host = {"version": "470.82.01", "cuda": "11.4"}
    with scratch_folder() as folder:
        user = User(replace(SCENARIOS["tf216"], judge="tensorflow_arithmetic.py", host=host), folder)
        user.install_hooks(built_channel)
        for way in ("micromamba", "python"):
            works, output = user.judge(way)
            assert works and output.count("so its libraries are withheld") == 1, output[-6000:]
