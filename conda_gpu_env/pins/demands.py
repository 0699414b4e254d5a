"""What someone asked `pins` or `create` for, from specs as people type them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import InputError
from ..table import FRAMEWORKS, Build
from ..table.lookup import COMPANIONS
from ..table.rows import Origin
from .constraint import ANY, Constraint
from .requirement import canonical

_ALIASES = {
    **dict.fromkeys(("tf", "tensorflow-gpu"), "tensorflow"),
    **dict.fromkeys(("pytorch", "pytorch-gpu"), "torch"),
    **dict.fromkeys(("ort", "onnx-runtime", "onnxruntime-gpu"), "onnxruntime"),
    **dict.fromkeys(("cudatoolkit", "cuda-toolkit", "cuda-version", "pytorch-cuda"), "cuda"),
    "jaxlib": "jax",
    "py": "python",
}
LIMITS = ("python", "cuda", "cudnn", "numpy", "protobuf", "ml-dtypes")
_SPEC = re.compile(
    r"(?:(?P<channel>[\w./:-]+)::)?(?P<name>[A-Za-z0-9][\w.-]*)(?P<extras>\[[\w, .-]*\])?"
    r"\s*(?P<version>[<>=!~0-9*][^+]*)?(?:\+(?P<local>\w+))?"
)
_CUDA_TAG = re.compile(r"(?:cuda|cu)(1[0-9]|9)([0-9]?)")


class Demand(NamedTuple):
    name: str
    text: str
    version: Constraint = ANY
    origin: Origin = "pypi"
    cuda: tuple[int, ...] = ()  # the variant asked for: (12,) or (12, 6)

    def accepts(self, build: Build) -> bool:
        return build.cuda[: len(self.cuda)] == self.cuda


class Demands(NamedTuple):
    frameworks: dict[str, Demand]
    limits: dict[str, Demand]  # by a name in LIMITS
    companions: dict[str, Demand]
    other_conda: list[str]  # packages that the table knows nothing about, passed on as they are
    other_pip: list[str]


def cuda_in(tag: str) -> tuple[int, ...]:
    """(11, 7) from "cu117", and (12,) from "cuda12_pip" or "cupy-cuda12x"."""
    found = _CUDA_TAG.search(tag.lower().replace("cuda_", "cuda").replace(".", ""))
    return tuple(int(part) for part in found.groups() if part) if found else ()


def read_demands(specs: Sequence[str]) -> Demands:
    demands = Demands({}, {}, {}, [], [])
    for spec in specs:
        _add(demands, spec.strip())
    if demands.companions and "torch" not in demands.frameworks:
        first = next(iter(demands.companions.values()))
        demands.frameworks["torch"] = Demand("torch", first.text, origin=first.origin, cuda=first.cuda)
    if not demands.frameworks:
        raise InputError(f"name a framework: {', '.join(FRAMEWORKS)}{_suggestion(specs)}")
    return demands


def _add(demands: Demands, spec: str) -> None:
    found = _SPEC.fullmatch(spec)
    if not found:
        raise InputError(f"{spec!r} is not a spec; write NAME, NAME=2.11 or 'NAME>=2.4'")
    typed = canonical(found["name"])
    if re.fullmatch(r"v?[0-9.]+", found["name"]):
        raise InputError(f"{spec!r} is a version with no name; join them, as in python={spec}")
    name = "cupy" if typed.startswith("cupy-cuda") else _ALIASES.get(typed, typed)
    groups = ((FRAMEWORKS, demands.frameworks), (LIMITS, demands.limits), (COMPANIONS, demands.companions))
    group = next((group for names, group in groups if name in names), None)
    if group is None and found["channel"]:
        demands.other_conda.append(spec)
        return
    version = _version(spec, found["version"] or "", series=name in ("python", "cuda", "cudnn"))
    if group is None:
        local = f"+{found['local']}" if found["local"] else ""
        demands.other_pip.append(f"{found['name']}{found['extras'] or ''}{version}{local}")
        return
    if found["channel"] not in (None, "conda-forge"):
        raise InputError(f"{spec!r}: the table has the builds of PyPI and conda-forge only")
    cuda = cuda_in(f"{typed} {found['extras']} {found['local']}")
    if found["local"] and not cuda:
        raise InputError(f"{spec!r}: +{found['local']} is not a CUDA build")
    demand = Demand(name, spec, version, "conda" if found["channel"] else "pypi", cuda)
    earlier = group.get(name)
    if earlier:
        both = earlier.version.both(version)
        demand = demand._replace(text=f"{earlier.text} {spec}", version=both, cuda=cuda or earlier.cuda)
    group[name] = demand


def _version(spec: str, text: str, series: bool) -> Constraint:
    """A bare version is a series, as after conda's =. So is python==3.10, by which nobody means 3.10.0."""
    if text[:1].isdigit() or (series and text.startswith("==")):
        text = "=" + text.lstrip("=")
    try:
        version = Constraint.from_conda(text)
    except ValueError as error:
        raise InputError(f"{spec!r}: {error}") from None
    if len(version.alternatives) > 1:
        raise InputError(f"{spec!r}: give one range, without |")
    return version


def _suggestion(specs: Sequence[str]) -> str:
    import difflib

    words = (re.split(r"[^\w-]", spec.lower())[0] for spec in specs)
    close = [match for word in words for match in difflib.get_close_matches(word, [*FRAMEWORKS, "pytorch"], 1)]
    return f" (did you mean {close[0]}?)" if close else ""
