"""TensorFlow sees a GPU, and XLA compiles a training step for it, which takes libdevice and ptxas."""

import tensorflow as tf

assert tf.config.list_physical_devices("GPU"), "TensorFlow sees no GPU"
tf.config.set_soft_device_placement(False)

with tf.device("GPU:0"):
    weights = tf.Variable([0.5, 1.5])

    @tf.function(jit_compile=True)
    def train():
        with tf.GradientTape() as tape:
            loss = tf.math.atan(weights) * tf.math.cos(weights)
        return weights.assign_sub(0.1 * tape.gradient(loss, weights))

    train().numpy()

print("the framework is satisfied")
