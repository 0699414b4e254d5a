"""From the NVML child's answer to a host."""

from __future__ import annotations

import re

from .model import DriverState, Gpu, Host
from .nvml import Answer

_STATES: dict[str, DriverState] = {
    "4": "no-permission",
    "9": "not-loaded",
    "12": "absent",
    "17": "no-permission",  # "GPU access blocked by the operating system": a cgroup, or WSL2
    "18": "mismatch",
}


def _gpu(name: str, capability: str, uuid: str) -> Gpu:
    major, _, minor = capability.partition(".")
    known = major.isdecimal() and minor.isdecimal() and major != "0"
    return Gpu(name or "unnamed GPU", (int(major), int(minor)) if known else None, uuid)


def _state(answer: Answer, facts: dict[str, list[str]], seconds: float) -> tuple[DriverState, str]:
    if "error" in facts:
        code, text = facts["error"][:2]
        return _STATES.get(code, "unknown"), f"NVML error {code}: {text}"
    if "unloadable" in facts:
        return "absent", facts["unloadable"][0]
    if "failed" in facts:
        return "unknown", f"pynvml failed: {facts['failed'][0]}"
    if answer.timed_out:
        return "hung", f"NVML gave no answer in {seconds:g} s"
    if answer.exit_code is not None:
        how = f"signal {-answer.exit_code}" if answer.exit_code < 0 else f"exit code {answer.exit_code}"
        return "crashed", f"the process that asked NVML died with {how}"
    lost = [f"GPU {record[1]} can't be reached: {record[2]}" for record in answer.records if record[0] == "unreachable"]
    return "ok", "; ".join(lost)


def with_answer(host: Host, answer: Answer, seconds: float) -> Host:
    facts = {record[0]: record[1:] for record in answer.records}
    state, detail = _state(answer, facts, seconds)
    driver, cuda = facts.get("driver", [""])[0], facts.get("cuda", [""])[0]
    return host._replace(
        state=state,
        detail=detail,
        driver=driver if re.fullmatch(r"\d+(\.\d+)+", driver) else None,
        cuda=(int(cuda) // 1000, int(cuda) % 1000 // 10) if cuda.isdecimal() and int(cuda) else None,
        gpus=tuple(_gpu(*record[1:4]) for record in answer.records if record[0] == "gpu"),
    )
