"""One sum, on whatever device TensorFlow chooses."""

import tensorflow as tf

assert float(tf.constant(1.0) + 1) == 2
print("the framework is satisfied")
