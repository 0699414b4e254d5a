"""Each of the two is satisfied, in a process of its own."""

import subprocess
import sys
from pathlib import Path

for judge in ("torch_cudnn.py", "tensorflow_training.py"):
    subprocess.run([sys.executable, Path(__file__).with_name(judge)], stdout=sys.stderr, check=True)
print("the framework is satisfied")
