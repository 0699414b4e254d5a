"""Running an environment's own hooks from the plugin."""

import os

from conda_gpu_env.activation import installation
from tests.support.prefixes import tf211


def test_the_off_switch_stops_a_refresh_but_not_an_install(tmp_path):
    prefix = tf211(tmp_path).hooks()
    variables = {**os.environ, "GPU_ENV_HOOKS": "off"}
    installation.run_hooks(str(prefix), variables)
    assert not (prefix.site / "gpu-env-hooks.pth").exists()
    installation.install_hooks(str(prefix), variables)
    assert (prefix.site / "gpu-env-hooks.pth").exists()
