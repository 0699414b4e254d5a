"""What the plugin adds to another conda command. A whole run varies by more than that, so it is timed from inside."""

import statistics
import sys

from tests.support.tools import ROOT, tool

from .harness import Command, Figure

REGISTER = """
import sys, time
from conda.base.context import context
import conda.cli.conda_argparse
manager = context.plugin_manager
sys.path.insert(0, sys.argv[1])
started = time.perf_counter()
import conda_gpu_env.plugin as plugin
manager.register(plugin)
for hook in (plugin.conda_subcommands, plugin.conda_settings, plugin.conda_pre_commands, plugin.conda_post_commands):
    list(hook())
print((time.perf_counter() - started) * 1000)
"""


def measure(bench):
    """Yields the time that conda spends on importing the plugin and calling its hooks."""
    runs = [bench.box.run([sys.executable, "-I", "-c", REGISTER, ROOT]) for _ in range(9)]
    added = statistics.median(float(run.stdout) for run in runs)
    (bare,) = bench.time(Command([tool("conda"), "info", "--base"]), runs=5)
    yield Figure("the plugin's import and hooks", added, "conda info --base", bare, max_value=10)
