"""A real kernel, registered as the guide says, and started by a Jupyter that lives in another environment."""

import dataclasses

import pytest

from tests.real.scenarios import SCENARIOS, scratch_folder, shared_environment
from tests.real.user import User

pytestmark = pytest.mark.real

CLIENT = """
from jupyter_client import KernelManager
manager = KernelManager(kernel_name="tf", transport="ipc")  # the box has no network
manager.start_kernel()
client = manager.blocking_client()
client.start_channels()
client.wait_for_ready(120)
client.execute_interactive("import tensorflow as tf; print(tf.config.list_physical_devices('GPU'))", timeout=300)
manager.shutdown_kernel(now=True)
"""


def test_a_kernel_lists_the_gpu_once_the_environment_is_fixed():
    jupyter = shared_environment(["python=3.11"], ["jupyter-client"]) / "bin/python"
    with scratch_folder() as folder:
        user = User(dataclasses.replace(SCENARIOS["tf216"], then_pip=["ipykernel"]), folder)
        user.box.run([user.prefix / "bin/python", "-m", "ipykernel", "install", "--user", "--name", "tf"])
        assert user.box.run([jupyter, "-c", CLIENT]).stdout == "[]\n"
        assert user.gpu_env("fix", "--yes")[0] == 0
        assert "/physical_device:GPU:0" in user.box.run([jupyter, "-c", CLIENT]).stdout
