"""PaddlePaddle opens cuDNN by the linker's name, libcudnn.so, which no wheel has."""

import paddle

assert paddle.device.get_cudnn_version(), "no cuDNN"
print("the framework is satisfied")
