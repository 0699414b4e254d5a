"""Runs in the environment's own Python, from 3.6: FRAMEWORK REPORT_FILE STEP...

Appends a line of JSON to the report before and after each step, so that a crash shows in which step it came.
A framework's class has a method for each step that it offers; the computing ones return their result's sum.
"""

# mypy: disable-error-code="import-not-found, import-untyped"
# ruff: noqa: UP006, UP035

import glob
import inspect
import json
import math
import os
import sys
import traceback
from typing import Any, List, Sequence

SIDE = 8
# With inputs of ones: SIDE squared dot products, a 3x3 window over a SIDE x SIDE image, and SIDE sines.
EXPECTED = {"product": SIDE**3, "convolution": 9 * (SIDE - 2) ** 2, "compiled": SIDE * math.sin(1)}


def ones(*shape: int) -> Any:
    import numpy

    return numpy.ones(shape, "float32")


class TensorFlow:
    def __init__(self) -> None:
        import tensorflow

        self.tf = tensorflow
        self.version, self.for_gpu = tensorflow.__version__, tensorflow.test.is_built_with_cuda()

    def devices(self) -> List[str]:
        self.tf.compat.v1.enable_eager_execution()
        self.tf.config.set_soft_device_placement(False)
        return [device.name for device in self.tf.config.experimental.list_physical_devices("GPU")]

    def _on_gpu(self, function: Any, *arrays: Any) -> Any:
        with self.tf.device("/GPU:0"):
            return function(*map(self.tf.constant, arrays)).numpy().sum()

    def product(self) -> Any:
        return self._on_gpu(self.tf.matmul, ones(SIDE, SIDE), ones(SIDE, SIDE))

    def convolution(self) -> Any:
        return self._on_gpu(lambda x, w: self.tf.nn.conv2d(x, w, 1, "VALID"), ones(1, SIDE, SIDE, 1), ones(3, 3, 1, 1))

    def compiled(self) -> Any:
        known = inspect.signature(self.tf.function).parameters
        option = next((name for name in ("jit_compile", "experimental_compile") if name in known), None)
        if option is None:
            raise NotImplementedError
        return self._on_gpu(self.tf.function(lambda x: self.tf.sin(x), autograph=False, **{option: True}), ones(SIDE))


class Jax:
    def __init__(self) -> None:
        import jax
        import jaxlib

        self.jax, self.version = jax, jax.__version__
        folder = glob.escape(os.path.dirname(jaxlib.__file__))
        built_in = glob.glob(folder + "/*cusolver*.so") or glob.glob(folder + "/cuda/*.so")
        self.for_gpu = bool(built_in) or any(glob.glob(glob.escape(entry) + "/jax_cuda*") for entry in sys.path)

    def devices(self) -> List[str]:
        try:
            return [str(device) for device in self.jax.devices("gpu")]
        except RuntimeError as error:
            hardware = sys.modules.get("jax._src.hardware_utils")
            if getattr(hardware, "has_visible_nvidia_gpu", lambda: True)():
                raise
            raise RuntimeError("JAX does not try CUDA, for it sees no device file such as /dev/nvidia0") from error

    def _on_gpu(self, function: Any, *arrays: Any) -> Any:
        import numpy

        placed = [self.jax.device_put(array, self.jax.devices("gpu")[0]) for array in arrays]
        return numpy.asarray(function(*placed)).sum()

    def product(self) -> Any:
        return self._on_gpu(self.jax.lax.dot, ones(SIDE, SIDE), ones(SIDE, SIDE))

    def convolution(self) -> Any:
        conv = self.jax.lax.conv
        return self._on_gpu(lambda x, w: conv(x, w, (1, 1), "VALID"), ones(1, 1, SIDE, SIDE), ones(1, 1, 3, 3))

    def compiled(self) -> Any:
        return self._on_gpu(self.jax.jit(self.jax.lax.sin), ones(SIDE))


class Torch:
    def __init__(self) -> None:
        import torch

        self.torch, self.version, self.for_gpu = torch, torch.__version__, bool(torch.version.cuda)

    def devices(self) -> List[str]:
        self.torch.cuda.init()  # says why, where is_available() only says no
        return [self.torch.cuda.get_device_name(index) for index in range(self.torch.cuda.device_count())]

    def _ones(self, *shape: int) -> Any:
        return self.torch.ones(shape, device="cuda")

    def product(self) -> Any:
        return (self._ones(SIDE, SIDE) @ self._ones(SIDE, SIDE)).cpu().sum()

    def convolution(self) -> Any:
        return self.torch.nn.functional.conv2d(self._ones(1, 1, SIDE, SIDE), self._ones(1, 1, 3, 3)).cpu().sum()

    def compiled(self) -> Any:
        """Through NVRTC. torch.compile also needs a C compiler, which is no part of CUDA."""
        try:
            from torch.cuda.jiterator import _create_jit_fn
        except ImportError:
            raise NotImplementedError from None
        return _create_jit_fn("template <typename T> T wave(T x) { return ::sin(x); }")(self._ones(SIDE)).cpu().sum()


class CuPy:
    def __init__(self) -> None:
        import cupy

        self.cupy, self.version, self.for_gpu = cupy, cupy.__version__, True

    def devices(self) -> List[str]:
        return [str(self.cupy.cuda.Device(index)) for index in range(self.cupy.cuda.runtime.getDeviceCount())]

    def product(self) -> Any:
        square = self.cupy.asarray(ones(SIDE, SIDE))
        return square.dot(square).get().sum()

    def compiled(self) -> Any:
        wave = self.cupy.ElementwiseKernel("float32 x", "float32 y", "y = sin(x)", "wave")
        return wave(self.cupy.asarray(ones(SIDE))).get().sum()


class Numba:
    def __init__(self) -> None:
        import numba.cuda

        self.cuda, self.version, self.for_gpu = numba.cuda, numba.__version__, True

    def devices(self) -> List[str]:
        return [str(device) for device in self.cuda.list_devices()]

    def compiled(self) -> Any:
        def wave(values: Any) -> None:
            for index in range(SIDE):
                values[index] = math.sin(values[index])

        values = self.cuda.to_device(ones(SIDE))
        self.cuda.jit(wave)[1, 1](values)
        return values.copy_to_host().sum()


def onnx_model(operator: str) -> bytes:
    """y = operator(a, b), in protobuf's encoding: onnxruntime doesn't bring the package that would write it."""

    def field(number: int, *parts: bytes) -> bytes:
        return bytes([number << 3 | 2, sum(map(len, parts))]) + b"".join(parts)

    def tensor(number: int, name: bytes) -> bytes:
        return field(number, field(1, name), field(2, field(1, b"\x08\x01")))  # of floats, in any shape

    node = field(1, field(1, b"a"), field(1, b"b"), field(2, b"y"), field(4, operator.encode()))
    graph = field(7, node, field(2, b"probe"), tensor(11, b"a"), tensor(11, b"b"), tensor(12, b"y"))
    return b"\x08\x06" + graph + field(8, b"\x10\x0b")  # format 6, operator set 11


class OnnxRuntime:
    PROVIDER = "CUDAExecutionProvider"

    def __init__(self) -> None:
        import onnxruntime

        self.onnxruntime, self.version = onnxruntime, onnxruntime.__version__
        self.for_gpu = self.PROVIDER in onnxruntime.get_available_providers()

    def _session(self, operator: str) -> Any:
        session = self.onnxruntime.InferenceSession(onnx_model(operator), providers=[self.PROVIDER])
        session.disable_fallback()
        return session

    def devices(self) -> List[str]:
        """It lists the provider with or without a GPU; only a session shows whether it fell back to the CPU."""
        return [name for name in self._session("MatMul").get_providers() if name == self.PROVIDER]

    def product(self) -> Any:
        return self._session("MatMul").run(None, {"a": ones(SIDE, SIDE), "b": ones(SIDE, SIDE)})[0].sum()

    def convolution(self) -> Any:
        return self._session("Conv").run(None, {"a": ones(1, 1, SIDE, SIDE), "b": ones(1, 1, 3, 3)})[0].sum()


FRAMEWORKS = {
    "tensorflow": TensorFlow,
    "jax": Jax,
    "torch": Torch,
    "cupy": CuPy,
    "numba": Numba,
    "onnxruntime": OnnxRuntime,
}


def mapped_libraries() -> List[str]:
    with open("/proc/self/maps", "rb") as maps:
        return sorted({os.fsdecode(line.split(None, 5)[-1].rstrip(b"\n")) for line in maps if b".so" in line})


class Probe:
    def __init__(self, name: str, report_path: str) -> None:
        self.name, self.report_path = name, report_path
        self.framework: Any = None

    def report(self, step: str, outcome: str, **facts: Any) -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        record = dict(facts, step=step, outcome=outcome, log_size=os.fstat(2).st_size, libraries=mapped_libraries())
        with open(self.report_path, "a") as report:
            report.write(json.dumps(record) + "\n")

    def perform(self, step: str) -> str:
        if step == "import":
            self.framework = FRAMEWORKS[self.name]()
            self.report(step, "passed", version=str(self.framework.version))
            return "passed"
        if step == "devices":
            devices = self.framework.devices() if self.framework.for_gpu else []
            outcome = "passed" if devices else "no-gpu" if self.framework.for_gpu else "cpu-build"
            self.report(step, outcome, devices=devices)
            return outcome
        if not hasattr(self.framework, step):
            raise NotImplementedError
        right = math.isclose(float(getattr(self.framework, step)()), EXPECTED[step], rel_tol=0.01)
        self.report(step, "passed" if right else "wrong-value")
        return "passed"

    def attempt(self, step: str) -> bool:
        self.report(step, "started")
        try:
            return self.perform(step) == "passed"
        except Exception as error:
            if step in EXPECTED and type(error) is NotImplementedError and not error.args:
                self.report(step, "not-offered")
            else:
                traceback.print_exc()
                self.report(step, "failed", error=f"{type(error).__name__}: {error}"[:2000])
            return False


def main(arguments: Sequence[str]) -> None:
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(os.path.realpath(__file__))]
    probe = Probe(*arguments[:2])
    if probe.attempt("import") and probe.attempt("devices"):
        for step in arguments[2:]:
            probe.attempt(step)
    os._exit(0)  # some frameworks crash or hang while they shut down, which says nothing about loading


if __name__ == "__main__":
    main(sys.argv[1:])
