"""ONNX Runtime loads its CUDA provider, and cuDNN its own parts. The stand-in driver can't carry a whole session."""

import ctypes

import onnxruntime
from onnxruntime.datasets import get_example

onnxruntime.InferenceSession(get_example("mul_1.onnx"), providers=["CUDAExecutionProvider"])
assert ctypes.windll.kernel32.GetModuleHandleW("onnxruntime_providers_cuda.dll"), "the CUDA provider is not loaded"
assert ctypes.CDLL("cudnn64_9.dll").cudnnGetVersion() >= 90000
print("the framework is satisfied")
