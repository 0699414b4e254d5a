"""TensorFlow lists the GPU, and the libstdc++ that it loaded also serves a package that conda built."""

import importlib

import tensorflow

assert tensorflow.config.list_physical_devices("GPU")
importlib.import_module("greenlet")
print("the framework is satisfied")
