"""TensorFlow loads kernels that were built into its wheel, and has XLA compile another."""

import tensorflow as tf

assert tf.config.list_physical_devices("GPU"), "TensorFlow sees no GPU"
tf.config.set_soft_device_placement(False)

with tf.device("GPU:0"):
    values = tf.constant([0.5, 1.5])
    tf.tanh(values * values + values).numpy()
    tf.function(tf.math.atan, jit_compile=True)(values).numpy()

print("the framework is satisfied")
