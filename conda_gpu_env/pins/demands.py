"""What someone asked `pins` or `create` for, from specs as people type them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..activation.packages.environment import canonical
from ..activation.reading.versions import cuda_from_tag, dotted
from ..errors import InputError
from ..rules.constraint import ANY, Constraint, satisfiable
from ..rules.spelling import CONDA_NVIDIA
from ..table import LISTED_FRAMEWORKS, BuildRow
from ..table.lookup import COMPANIONS
from ..table.rows import Origin

_LIMIT_ALIASES = {
    **dict.fromkeys(("cudatoolkit", "cuda-toolkit", "cuda-version", "pytorch-cuda"), "cuda"),
    "py": "python",
}
LIMITS = ("python", "cuda", "cudnn", "numpy", "protobuf", "ml-dtypes")
_SPEC = re.compile(
    r"(?:(?P<channel>[\w./:-]+)::)?(?P<name>[A-Za-z0-9][\w.-]*)(?P<extras>\[[\w, .-]*\])?"
    r"\s*(?P<version>[<>=!~0-9*][^+]*)?(?:\+(?P<local>\w+))?"
)
_NEXT_SPEC = re.compile(r"[,\s]+(?=[A-Za-z][^\]]*(?:\[|$))")  # not between extras
_GLUED = re.compile(r"([a-z]+?)-?v?([0-9][0-9.]*)")
_BARE_VERSION = re.compile(r"v?([0-9][0-9.]*)")
_NOT_FOR_CUDA = re.compile(r"\b(?:cpu|cpuonly|tpu|rocm)\b")


class Demand(NamedTuple):
    name: str
    text: str
    version: Constraint = ANY
    origin: Origin = "pypi"
    cuda: tuple[int, ...] = ()  # the variant asked for: (12,) or (12, 6)

    def accepts(self, build: BuildRow) -> bool:
        return build.cuda[: len(self.cuda)] == self.cuda

    def asking_for(self, version: str) -> str:
        return f"{'conda-forge::' * (self.origin == 'conda')}{self.name}={version}"


class Demands(NamedTuple):
    frameworks: dict[str, Demand]
    limits: dict[str, Demand]  # by a name in LIMITS
    companions: dict[str, Demand]
    other_conda: list[str]  # packages that the table knows nothing about, passed on as they are
    other_pip: list[str]


def read_demands(specs: Sequence[str]) -> Demands:
    demands = Demands({}, {}, {}, [], [])
    for spec in _separated(specs):
        _add(demands, spec)
    for key, framework in FRAMEWORKS.items():
        companions = [demand for name, demand in demands.companions.items() if name in framework.companions]
        if companions and key not in demands.frameworks:  # a companion asks for its framework too
            first = companions[0]
            demands.frameworks[key] = Demand(key, first.text, origin=first.origin, cuda=first.cuda)
    if not demands.frameworks:
        raise InputError(f"name a framework: {', '.join(LISTED_FRAMEWORKS)}{_suggestion(specs)}")
    return demands


def _separated(arguments: Sequence[str]) -> list[str]:
    """One spec each, from "torch,torchvision", from "python" "3.10" and from "python3.10"."""
    specs: list[str] = []
    for word in (word.strip(", ") for argument in arguments for word in _NEXT_SPEC.split(argument.strip())):
        bare = _BARE_VERSION.fullmatch(word)
        if bare and specs and re.fullmatch(r"[\w:-]+", specs[-1]):
            specs[-1] += f"={bare[1]}"
        elif word:
            specs.append(_unglued(word))
    return specs


def _meaning_of(word: str) -> str:
    """The key of the framework, or the name of the limit, that someone means by a word; else the word itself."""
    for key in LISTED_FRAMEWORKS:
        framework = FRAMEWORKS[key]
        is_for_cuda = framework.is_named(word) and not _NOT_FOR_CUDA.search(word)
        if is_for_cuda or word in framework.aliases or word.startswith(f"{key}-cuda"):
            return key
    return _LIMIT_ALIASES.get(word, word)


def _unglued(spec: str) -> str:
    found = _GLUED.fullmatch(spec.lower())
    if not found:
        return spec
    name, version = _meaning_of(found[1]), found[2]
    if name in ("cu", "cuda") and cuda_from_tag(found[0]):
        return "cuda=" + (version if "." in version else dotted(cuda_from_tag(found[0])))
    if name == "python" and "." not in version:
        version = ".".join(filter(None, (version[0], version[1:])))
    return f"{found[1]}={version}" if name in (*LISTED_FRAMEWORKS, "python", "cuda", "cudnn") else spec


def _add(demands: Demands, spec: str) -> None:
    found = _SPEC.fullmatch(spec)
    if not found:
        raise InputError(f"{spec!r} is not a spec; write NAME, NAME=2.11 or 'NAME>=2.4'")
    typed = canonical(found["name"])
    if _BARE_VERSION.fullmatch(found["name"]):
        raise InputError(f"{spec!r} is a version with no name; join them, as in python={spec}")
    name = _meaning_of(typed)
    groups = ((LISTED_FRAMEWORKS, demands.frameworks), (LIMITS, demands.limits), (COMPANIONS, demands.companions))
    group = next((group for names, group in groups if name in names), None)
    if name == "cpuonly" or (group is not None and _NOT_FOR_CUDA.search((found["extras"] or "").lower())):
        raise InputError(f"{spec!r} is not for an NVIDIA GPU, and only CUDA builds are chosen here")
    if group is None and (found["channel"] or name in CONDA_NVIDIA or name == "pip"):
        demands.other_conda.append(spec)
        return
    version = _version(spec, found["version"] or "", series=name in ("python", "cuda", "cudnn"))
    if group is None:
        local = f"+{found['local']}" if found["local"] else ""
        demands.other_pip.append(f"{found['name']}{found['extras'] or ''}{version}{local}")
        return
    if found["channel"] not in (None, "conda-forge"):
        raise InputError(f"{spec!r}: the table has the builds of PyPI and conda-forge only")
    cuda = cuda_from_tag(f"{typed} {found['extras']} {found['local']}".lower())
    if found["local"] and not cuda:
        raise InputError(f"{spec!r}: +{found['local']} is not a CUDA build")
    demand = Demand(name, spec, version, "conda" if found["channel"] else "pypi", cuda)
    earlier = group.get(name)
    if earlier:
        both = earlier.version.both(version)
        if not satisfiable(both):
            raise InputError(f"{earlier.text!r} and {spec!r} rule each other out; give one")
        origin: Origin = "conda" if "conda" in (earlier.origin, demand.origin) else "pypi"
        demand = Demand(name, f"{earlier.text} {spec}", both, origin, cuda or earlier.cuda)
    group[name] = demand


def _version(spec: str, text: str, series: bool) -> Constraint:
    """A bare version is a series, as after conda's =. So is python==3.10, by which nobody means 3.10.0."""
    text = re.sub(r"\.x$", ".*", re.sub(r"^=+latest$", "", text.lower()))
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
    known = [name for key in LISTED_FRAMEWORKS for name in (key, *FRAMEWORKS[key].conda_names[:1])]
    close = [match for word in words for match in difflib.get_close_matches(word, known, 1)]
    return f" (did you mean {close[0]}?)" if close else ""
