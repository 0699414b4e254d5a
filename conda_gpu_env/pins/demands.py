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
from ..rules.neighbours import STANDALONE
from ..rules.spelling import CONDA_NVIDIA
from ..table import LISTED_FRAMEWORKS, BuildRow
from ..table.lookup import COMPANIONS
from ..table.rows import Origin

# What a spec can limit besides the frameworks and their companions.
LIMITS = ("python", "cuda", "cudnn", "numpy", "protobuf", "ml-dtypes")
_LIMIT_ALIASES = {
    "cudatoolkit": "cuda",
    "cuda-toolkit": "cuda",
    "cuda-version": "cuda",
    "pytorch-cuda": "cuda",
    "py": "python",
}
# People name these by their series: nobody means 3.10.0 by python==3.10.
_NAMED_BY_SERIES = ("python", "cuda", "cudnn")

_SPEC = re.compile(
    r"(?:(?P<channel>[\w./:-]+)::)?(?P<name>[A-Za-z0-9][\w.-]*)(?P<extras>\[[\w, .-]*\])?"
    r"\s*(?P<version>[<>=!~0-9*][^+]*)?(?:\+(?P<local>\w+))?"
)
# Commas or spaces before a name, unless they are inside the brackets of extras.
_BETWEEN_SPECS = re.compile(r"[,\s]+(?=[A-Za-z][^\]]*(?:\[|$))")
_NAME_RUN_INTO_VERSION = re.compile(r"(?P<name>[a-z]+?)-?v?(?P<version>[0-9][0-9.]*)")
_BARE_VERSION = re.compile(r"v?(?P<version>[0-9][0-9.]*)")
_NOT_FOR_CUDA = re.compile(r"\b(?:cpu|cpuonly|tpu|rocm)\b")
_LIKENESS_OF_A_SLIP = 0.8  # difflib rates "torhc" so beside "torch"


class Demand(NamedTuple):
    """What was asked of one framework, limit or companion."""

    name: str
    text: str  # as it was typed, for messages
    version: Constraint = ANY
    origin: Origin = "pypi"
    cuda: tuple[int, ...] = ()  # the variant asked for: (12,) or (12, 6)
    stays_on_pypi: bool = False  # no build from a framework's own index will do

    def accepts(self, build: BuildRow) -> bool:
        """Whether the build is of the variant that was asked for."""
        return build.cuda[: len(self.cuda)] == self.cuda and not (self.stays_on_pypi and build.index_url)

    def asking_for(self, version: str) -> str:
        """The spec that asks for another version from the same origin."""
        channel = "conda-forge::" if self.origin == "conda" else ""
        return f"{channel}{self.name}={version}"


class Demands(NamedTuple):
    """All that was asked for, by kind."""

    frameworks: dict[str, Demand]
    limits: dict[str, Demand]  # by a name in LIMITS
    companions: dict[str, Demand]
    other_conda: list[str]  # packages that the table knows nothing about, passed on as they are
    other_pip: list[str]

    @property
    def need_a_solver(self) -> bool:
        """Whether a package was asked for that may pull in a framework, or limit one."""
        names = {canonical(re.split(r"[^\w.-]", spec)[0]) for spec in self.other_pip}
        return not self.frameworks or not names <= STANDALONE


def read_demands(specs: Sequence[str], may_solve: bool = False) -> Demands:
    """The demands in a command's arguments. Raises InputError for a bad spec, or if none names a framework.

    With `may_solve`, any package from PyPI will do in place of a framework, unless it looks like a slip for one.
    """
    demands = Demands(frameworks={}, limits={}, companions={}, other_conda=[], other_pip=[])
    for spec in _split_specs(specs):
        _add_spec(demands, spec)
    _add_frameworks_of_companions(demands)
    if demands.frameworks:
        return demands
    hint = _did_you_mean(specs)
    if may_solve and demands.other_pip and not hint:
        return demands
    advice = f"give at least one of {', '.join(LISTED_FRAMEWORKS)}"
    if demands.other_pip and not hint:
        advice += ", or add --solve to have the real solver find the frameworks that these packages need"
    raise InputError(f"no spec names a framework{hint}; {advice}")


def _split_specs(arguments: Sequence[str]) -> list[str]:
    """The single specs in arguments such as "torch,torchvision", "python" "3.10" and "python3.10"."""
    specs: list[str] = []
    for argument in arguments:
        for piece in _BETWEEN_SPECS.split(argument.strip()):
            word = piece.strip(", ")
            bare = _BARE_VERSION.fullmatch(word)
            if bare and specs and re.fullmatch(r"[\w:-]+", specs[-1]):  # The version follows a bare name.
                specs[-1] += f"={bare['version']}"
            elif word:
                specs.append(_with_equals_sign(word))
    return specs


def _with_equals_sign(spec: str) -> str:
    """The spec with a known name parted from its version: "py310" gives "py=3.10", and "cu118" gives "cuda=11.8"."""
    found = _NAME_RUN_INTO_VERSION.fullmatch(spec.lower())
    if not found:
        return spec
    name = _meaning_of(found["name"])
    version = found["version"]
    if name in ("cu", "cuda") and (cuda := cuda_from_tag(found[0])):
        return f"cuda={version}" if "." in version else f"cuda={dotted(cuda)}"
    if name == "python" and "." not in version and len(version) > 1:
        version = f"{version[0]}.{version[1:]}"
    if name in LISTED_FRAMEWORKS or name in _NAMED_BY_SERIES:
        return f"{found['name']}={version}"
    return spec


def _meaning_of(word: str) -> str:
    """The key of the framework, or the name of the limit, that someone means by a word; else the word itself."""
    for key in LISTED_FRAMEWORKS:
        framework = FRAMEWORKS[key]
        is_for_cuda = framework.is_named(word) and not _NOT_FOR_CUDA.search(word)
        if is_for_cuda or word in framework.aliases or word.startswith(f"{key}-cuda"):
            return key
    return _LIMIT_ALIASES.get(word, word)


def _add_spec(demands: Demands, spec: str) -> None:
    """Add one spec to the demands of its kind."""
    parts = _SPEC.fullmatch(spec)
    if not parts:
        raise InputError(f"{spec!r} is not a spec; write NAME, NAME=2.11 or 'NAME>=2.4'")
    if _BARE_VERSION.fullmatch(parts["name"]):
        raise InputError(f"{spec!r} is a version with no name; join them, as in python={spec}")
    name = _meaning_of(canonical(parts["name"]))
    if name in LISTED_FRAMEWORKS:
        _merge(demands.frameworks, _read_demand(name, parts))
    elif name in LIMITS:
        _merge(demands.limits, _read_demand(name, parts))
    elif name in COMPANIONS:
        _merge(demands.companions, _read_demand(name, parts))
    elif name == "cpuonly":
        raise _not_for_cuda(spec)
    elif parts["channel"] or name in CONDA_NVIDIA or name == "pip":
        demands.other_conda.append(spec)
    else:
        demands.other_pip.append(_in_pips_notation(name, parts))


def _not_for_cuda(spec: str) -> InputError:
    return InputError(f"{spec!r} is not for an NVIDIA GPU, and only CUDA builds are chosen here")


def _read_demand(name: str, parts: re.Match[str]) -> Demand:
    """The demand in a spec for a framework, a limit or a companion."""
    spec = parts.string
    extras = parts["extras"] or ""
    local = parts["local"] or ""
    if _NOT_FOR_CUDA.search(extras.lower()):
        raise _not_for_cuda(spec)
    version = _read_version(name, parts)
    if parts["channel"] not in (None, "conda-forge"):
        raise InputError(f"{spec!r} names a channel that the table does not cover; use conda-forge::, or none for PyPI")
    # The variant may be in any of the three: cupy-cuda12x, jax[cuda12] or torch==2.5.1+cu118.
    cuda = cuda_from_tag(f"{canonical(parts['name'])} {extras} {local}".lower())
    if local and not cuda:
        raise InputError(f"{spec!r}: +{local} is not a CUDA build")
    return Demand(name, spec, version=version, origin="conda" if parts["channel"] else "pypi", cuda=cuda)


def _in_pips_notation(name: str, parts: re.Match[str]) -> str:
    local = f"+{parts['local']}" if parts["local"] else ""
    return f"{parts['name']}{parts['extras'] or ''}{_read_version(name, parts)}{local}"


def _read_version(name: str, parts: re.Match[str]) -> Constraint:
    """The versions that a spec allows. A bare version is a series, as it is after conda's =."""
    spec = parts.string
    text = (parts["version"] or "").lower()
    text = re.sub(r"^=+latest$", "", text)
    text = re.sub(r"\.x$", ".*", text)
    if text[:1].isdigit() or (name in _NAMED_BY_SERIES and text.startswith("==")):
        text = "=" + text.lstrip("=")
    try:
        version = Constraint.from_conda(text)
    except ValueError as error:
        raise InputError(f"{spec!r}: {error}") from None
    if len(version.alternatives) > 1:
        raise InputError(f"{spec!r} has alternatives; give one range of versions, without |")
    return version


def _merge(by_name: dict[str, Demand], demand: Demand) -> None:
    """Add a demand. If its name was asked for before, both must hold."""
    earlier = by_name.get(demand.name)
    if earlier is None:
        by_name[demand.name] = demand
        return
    version = earlier.version.both(demand.version)
    if not satisfiable(version):
        raise InputError(f"{earlier.text!r} and {demand.text!r} rule each other out; give one")
    by_name[demand.name] = Demand(
        name=demand.name,
        text=f"{earlier.text} {demand.text}",
        version=version,
        origin="conda" if "conda" in (earlier.origin, demand.origin) else "pypi",
        cuda=demand.cuda or earlier.cuda,
    )


def _add_frameworks_of_companions(demands: Demands) -> None:
    """Add each framework that was asked for only through a companion, as PyTorch is through torchvision."""
    for key, framework in FRAMEWORKS.items():
        companions = [demand for name, demand in demands.companions.items() if name in framework.companions]
        if companions and key not in demands.frameworks:
            first = companions[0]
            demands.frameworks[key] = Demand(key, first.text, origin=first.origin, cuda=first.cuda)


def _did_you_mean(specs: Sequence[str]) -> str:
    """A hint to append to a message, if a spec is close to a framework's name; else empty."""
    import difflib

    known = []
    for key in LISTED_FRAMEWORKS:
        known += [key, *FRAMEWORKS[key].conda_names[:1]]
    for spec in specs:
        name = re.split(r"[^\w-]", spec.lower())[0]
        is_named_after_one = any(each in name and len(name) > len(each) + 1 for each in known)  # as torchao is
        close = difflib.get_close_matches(name, known, n=1, cutoff=_LIKENESS_OF_A_SLIP)
        if close and not is_named_after_one:
            return f" (did you mean {close[0]}?)"
    return ""
