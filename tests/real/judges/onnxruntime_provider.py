"""ONNX Runtime loads its CUDA provider. Creating the device then crashes, for that needs a real driver."""

import os
import re
import subprocess
import sys

SESSION = """
import onnxruntime, onnxruntime.datasets
onnxruntime.InferenceSession(onnxruntime.datasets.get_example("sigmoid.onnx"), providers=["CUDAExecutionProvider"])
"""
traced = {**os.environ, "LD_DEBUG": "libs"}
log = subprocess.run([sys.executable, "-c", SESSION], env=traced, capture_output=True, text=True).stderr
assert re.search(r"calling init: .*libonnxruntime_providers_cuda", log), re.findall("Failed to load.*", log)
print("the framework is satisfied")
