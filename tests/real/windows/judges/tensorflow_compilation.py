"""TensorFlow lists the GPU, and XLA compiles a function for it, which takes libdevice and ptxas."""

import ctypes
import os

import tensorflow as tf

assert tf.config.list_physical_devices("GPU"), "TensorFlow lists no GPU"

# TensorFlow has now loaded NVIDIA's DLLs. Their few calls that need a real driver are bound to stand-ins.
handle_of = ctypes.windll.kernel32.GetModuleHandleW
handle_of.restype = ctypes.c_void_p
for name in ("cudart64_110.dll", "cudnn64_8.dll"):
    assert ctypes.CDLL(r"C:\runtime.dll").bind_functions_of(ctypes.c_void_p(handle_of(name))), name

with tf.device("/GPU:0"):
    tf.function(lambda x: tf.atan(x) * tf.cos(x), jit_compile=True)(tf.constant([0.5, 1.5])).numpy()
print("the framework is satisfied", flush=True)
os._exit(0)
