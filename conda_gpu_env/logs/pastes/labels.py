"""Finds the lines "LABEL: VALUE" that describe a machine, as collect_env, JAX and many applications print them."""

from __future__ import annotations

import re

from ...activation.packages.environment import canonical
from ..packages import package_named
from ..window import Window

_LINE = re.compile(rb"\n(?P<label>[\w \t`()?*>-]{2,64}):[ \t`*]+(?P<value>[^\n]{1,200})")
_AROUND_A_LABEL = " \t>*`-"  # an indent, a quoted reply, a list's dash or Markdown's emphasis
_VERSION = re.compile(r"v?(\d+\.\d+(?:\.\d+)?(?:[a-z.]+\d+)?(?:\+[\w.]+)?)(?![\w.])")
_DRIVER = re.compile(r"[1-9]\d\d\.\d+(?:\.\d+)?")
_GPU_LABEL = re.compile(r"gpu(?: ?\d+| name| models?(?: and \w+)?)?|device(?: name| info)?")
# The name ends before what applications print after it, such as JAX's count in "NVIDIA L4-1, 1 local devices".
_GPU_NAME = re.compile(r"(?:NVIDIA|GeForce|Tesla|Quadro|TITAN|RTX|GTX)\b[\w -]*?(?=-\d+,| *[:,(\[]|\s*$)")
_PLATFORM_LABELS = ("os", "platform", "python platform", "operating system")
_AROUND_A_NAME = re.compile(r"`| version| \(\w+\?\)")  # as in "PyTorch version (GPU?)"
_MOST_GPUS = 16
_MOST_LABELS = 10_000  # The labels that say nothing are remembered, so that a flood of one costs little.


class Labels:
    """Reads a log's windows, in their order, and keeps what the last line with each label says."""

    def __init__(self) -> None:
        self.versions: dict[str, str] = {}  # by the package's name, with "python" among them
        self.cuda_of_torch = ""  # such as "12.4", or "None" for a CPU build
        self.driver = ""
        self.gpus: dict[str, str] = {}  # each GPU's name, by its label
        self.system = ""
        self._useless: set[bytes] = set()

    def read(self, window: Window) -> None:
        """Read the next window."""
        end = window.text.find(b"\n", window.limit)
        lines = _LINE.findall(window.text, window.start, len(window.text) if end < 0 else end)
        for label, value in dict.fromkeys(lines):
            if label not in self._useless:
                plain = label.decode().strip(_AROUND_A_LABEL).lower()
                is_known = self._take(plain, value.decode(errors="ignore").strip())
                if not is_known and len(self._useless) < _MOST_LABELS:
                    self._useless.add(label)

    def _take(self, label: str, value: str) -> bool:
        """Keep what a line says, and return whether its label is one that can say something."""
        if label == "cuda used to build pytorch":
            self.cuda_of_torch = value
        elif label in ("nvidia driver version", "nvidia driver", "driver version", "driver"):
            if driver := _DRIVER.match(value):
                self.driver = driver[0]
        elif label in _PLATFORM_LABELS:
            self.system = f"{self.system} {value}"[-400:]
        elif _GPU_LABEL.fullmatch(label):
            name = _GPU_NAME.search(value)
            if name and len(self.gpus) < _MOST_GPUS:
                # collect_env puts a lone GPU's own label after the heading, on the same line.
                self.gpus["gpu 0" if value.startswith("GPU 0") else label] = name[0]
        else:
            return self._take_version(canonical(_AROUND_A_NAME.sub("", label)), value)
        return True

    def _take_version(self, name: str, value: str) -> bool:
        name = "torch" if name == "pytorch" else name
        if name != "python" and package_named(name).role in ("other", "gpu"):
            return False
        if version := _VERSION.match(value):
            self.versions[name] = version[1]
        return True
