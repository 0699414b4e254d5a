"""Turns the records that nvml_child.py printed into facts about a host. That file lists the kinds of record."""

from __future__ import annotations

import re

from ..activation.reading.versions import cuda_from_number
from .model import DriverState, Gpu, Host
from .nvml import Answer

# The state that each of NVML's error numbers shows. The names are those in pynvml.
_STATES: dict[str, DriverState] = {
    "4": "no-permission",  # NVML_ERROR_NO_PERMISSION
    "9": "not-loaded",  # NVML_ERROR_DRIVER_NOT_LOADED
    "12": "absent",  # NVML_ERROR_LIBRARY_NOT_FOUND
    "15": "stuck",  # NVML_ERROR_GPU_IS_LOST
    "16": "stuck",  # NVML_ERROR_RESET_REQUIRED
    "17": "no-permission",  # NVML_ERROR_OPERATING_SYSTEM: a cgroup or WSL2 blocks access to the GPU
    "18": "mismatch",  # NVML_ERROR_LIB_RM_VERSION_MISMATCH
}
_UNKNOWN_ERROR = "999"  # NVML_ERROR_UNKNOWN, and also CUDA_ERROR_UNKNOWN


def with_answer(host: Host, answer: Answer, seconds: float) -> Host:
    """The host, with the state, versions and GPUs that NVML gave. `seconds` is the time limit that it was given."""
    state, detail = _state(answer, seconds, is_loaded=bool(host.kernel_module))
    driver = value_of(answer, "driver")
    return host._replace(
        state=state,
        detail=detail,
        driver=driver if re.fullmatch(r"\d+(\.\d+)+", driver) else None,
        cuda=_cuda_version(value_of(answer, "cuda")),
        gpus=tuple(_gpu(name, capability, uuid) for name, capability, uuid, *_ in _records(answer, "gpu")),
    )


def value_of(answer: Answer, kind: str) -> str:
    """The first field of the record of this kind, or "" if there is no such record."""
    values = [value for value, *_ in _records(answer, kind)]
    return values[0] if values else ""


def _records(answer: Answer, kind: str) -> list[list[str]]:
    """The fields of each record of this kind."""
    return [fields for record_kind, *fields in answer.records if record_kind == kind]


def _state(answer: Answer, seconds: float, is_loaded: bool) -> tuple[DriverState, str]:
    """The driver's state, and the detail that explains it. `is_loaded` says that its kernel module was seen."""
    if errors := _records(answer, "error"):
        code, text, *_ = errors[0]
        state = "stuck" if code == _UNKNOWN_ERROR and is_loaded else _STATES.get(code, "unknown")
        return state, f"NVML error {code}: {text}"
    if value_of(answer, "refused") == _UNKNOWN_ERROR and is_loaded:
        return "stuck", f"cuInit gave error {_UNKNOWN_ERROR}"
    if _records(answer, "unloadable"):
        return "absent", value_of(answer, "unloadable")
    if _records(answer, "failed"):
        return "unknown", f"pynvml failed: {value_of(answer, 'failed')}"
    if answer.timed_out:
        return "hung", f"NVML gave no answer in {seconds:g} s"
    if answer.exit_code is not None:
        how = f"signal {-answer.exit_code}" if answer.exit_code < 0 else f"exit code {answer.exit_code}"
        return "crashed", f"the process that asked NVML died with {how}"
    return _state_of_gpus(answer)


def _state_of_gpus(answer: Answer) -> tuple[DriverState, str]:
    """The state of a driver that started. It is stuck if it counts GPUs, and has lost every one of them."""
    unreachable = _records(answer, "unreachable")
    detail = "; ".join(f"GPU {index} can't be reached: {reason}" for index, reason, *_ in unreachable)
    is_lost = [code == _UNKNOWN_ERROR or _STATES.get(code) == "stuck" for *_, code in unreachable]
    if is_lost and all(is_lost) and not _records(answer, "gpu"):
        return "stuck", detail
    return "ok", detail


def _cuda_version(text: str) -> tuple[int, int] | None:
    """The version that the driver gave as one number. None if it gave nothing or zero."""
    if not text.isdecimal() or int(text) == 0:
        return None
    return cuda_from_number(int(text))


def _gpu(name: str, capability: str, uuid: str) -> Gpu:
    major, _, minor = capability.partition(".")
    is_known = major.isdecimal() and minor.isdecimal() and major != "0"
    return Gpu(name or "unnamed GPU", (int(major), int(minor)) if is_known else None, uuid)
