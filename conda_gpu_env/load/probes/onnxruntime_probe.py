"""The steps of `check --load` for ONNX Runtime."""

# mypy: disable-error-code="import-not-found, import-untyped"
# ruff: noqa: UP006, UP035

from typing import Any, List

from . import SIDE, WINDOW, BaseProbe, ones

_PROVIDER = "CUDAExecutionProvider"


class Probe(BaseProbe):
    """Runs models of one operator with the CUDA provider."""

    def __init__(self) -> None:
        import onnxruntime

        self.onnxruntime = onnxruntime
        self.version = onnxruntime.__version__
        self.is_gpu_build = _PROVIDER in onnxruntime.get_available_providers()

    def devices(self) -> List[str]:
        # The provider is "available" with or without a GPU. Only a session shows whether it fell back to the CPU.
        return [name for name in self._session("MatMul").get_providers() if name == _PROVIDER]

    def product(self) -> float:
        return self._sum_on_gpu("MatMul", ones(SIDE, SIDE), ones(SIDE, SIDE))

    def convolution(self) -> float:
        return self._sum_on_gpu("Conv", ones(1, 1, SIDE, SIDE), ones(1, 1, WINDOW, WINDOW))

    def _sum_on_gpu(self, operator: str, a: Any, b: Any) -> float:
        outputs = self._session(operator).run(None, {"a": a, "b": b})
        return float(outputs[0].sum())

    def _session(self, operator: str) -> Any:
        session = self.onnxruntime.InferenceSession(_model(operator), providers=[_PROVIDER])
        session.disable_fallback()
        return session


def _model(operator: str) -> bytes:
    """The ONNX model of y = operator(a, b).

    It is encoded here because onnxruntime doesn't bring the package onnx, which would write it. The numbers are those
    of the fields in ONNX's protobuf messages.
    """
    inputs = _nested(1, b"a") + _nested(1, b"b")
    output = _nested(2, b"y")
    node = _nested(1, inputs, output, _nested(4, operator.encode()))
    name = _nested(2, b"probe")
    graph_inputs = _nested(11, _float_tensor(b"a")) + _nested(11, _float_tensor(b"b"))
    graph_output = _nested(12, _float_tensor(b"y"))
    graph = _nested(7, node, name, graph_inputs, graph_output)
    format_version = _integer(1, 6)
    operator_set = _nested(8, _integer(2, 11))
    return format_version + graph + operator_set


def _float_tensor(name: bytes) -> bytes:
    """The declaration of a tensor of floats, in any shape."""
    float_elements = _integer(1, 1)
    return _nested(1, name) + _nested(2, _nested(1, float_elements))


def _nested(field: int, *parts: bytes) -> bytes:
    """A protobuf field that holds a string or a message, of fewer than 128 bytes."""
    content = b"".join(parts)
    return bytes([field << 3 | 2, len(content)]) + content


def _integer(field: int, value: int) -> bytes:
    """A protobuf field that holds a number below 128."""
    return bytes([field << 3, value])
