"""Runs this checkout's command line without PYTHONPATH, which would reach the environment that is examined."""

import os
import sys

sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

from conda_gpu_env.cli.main import main

raise SystemExit(main(program=sys.argv.pop(1)))
