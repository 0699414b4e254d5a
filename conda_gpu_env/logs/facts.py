"""What a message's versions, names and paths tell, with the compatibility table's help."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from ..activation.frameworks import FRAMEWORKS
from ..activation.reading.versions import dotted, numbers
from ..rules.host_fit import cudas_for_gpu, is_gpu_too_old, limits_of_driver
from ..table import LISTED_FRAMEWORKS, Architectures, Table
from ..table.versions import Pair, pair
from .scan import Hit

_DLL = re.compile(r"(\w+)64_(\d+)(?:_0)?\.dll", re.IGNORECASE)
_ENVIRONMENT = re.compile(r"(?<![\w~.])/[\w./+@-]{0,200}?/envs/[\w.+@-]{1,100}(?=[/:])")
_ARCHITECTURE = re.compile(r"(?:sm|compute)_\d{2,3}")
_SITE = re.compile(r"(?<!\S)\S*(?:site|dist)-packages[/\\]+(\w+)")
_FRAMEWORK = re.compile("|".join((*FRAMEWORKS, "xla")), re.IGNORECASE)
_ON_LINUX = re.compile(r"\.so\b|/lib/python\d")


def all_fields(hits: Sequence[Hit]) -> dict[str, str]:
    """Each field's first value."""
    return {name: value for hit in reversed(hits) for name, value in hit.fields.items()}


def environment_in(lines: Iterable[str]) -> str | None:
    return next((found[0] for line in lines if (found := _ENVIRONMENT.search(line))), None)


def framework_in(lines: Iterable[str]) -> str:
    """The first framework that the lines name, or "xla" where only the compiler of TensorFlow and JAX is named."""
    text = "\n".join(_SITE.sub(r"\1", line) for line in lines)  # an environment's own name may be "torch"
    names = [name.lower() for name in _FRAMEWORK.findall(text)]
    return min(names, key=lambda name: name == "xla", default="")


def add_ons_in(lines: Iterable[str]) -> set[str]:
    """The packages, other than the frameworks, whose files the lines name."""
    return {name for line in lines for name in _SITE.findall(line) if name not in LISTED_FRAMEWORKS}


def platform_of(hits: Sequence[Hit]) -> str:
    """Where the log was written, as conda names it, or nothing. WSL2 shows Windows' paths too, and is Linux."""
    clues = {hit.signature.name for hit in hits}
    if "wsl" in clues or any(_ON_LINUX.search(hit.line) for hit in hits):
        return "linux-64"
    if "windows" in clues or any(".dll" in hit.line.lower() for hit in hits):
        return "win-64"
    return ""


def gpu_age(fields: Mapping[str, str], table: Table) -> str | None:
    """The clue "old-gpu" or "new-gpu", where the log gives the GPU's capability."""
    capability = _capability(fields)
    if capability is None:
        return None
    architectures = Architectures.parse(_ARCHITECTURE.findall(fields.get("architectures", "")))
    return "old-gpu" if is_gpu_too_old(table, architectures, capability) else "new-gpu"


def facts(finding_id: str, hits: Sequence[Hit], log_fields: Mapping[str, str], table: Table) -> list[str]:
    """Sentences for the summary of a finding that these hits show."""
    fields = all_fields(hits)
    libraries = list(dict.fromkeys(hit.fields["library"] for hit in hits if "library" in hit.fields))
    sentences = [_about_libraries(libraries, table), _about_driver(fields, table)]
    if finding_id in ("gpu-too-new", "gpu-too-old", "ptxas-too-old"):
        sentences.append(_about_gpu({**log_fields, **fields}, table))
    return list(filter(None, sentences))


def version_text(field: str) -> str:
    """Such as "8.3.2" for PyTorch's "8, 3, 2"."""
    return ".".join(re.findall(r"\d+", field))


def _capability(fields: Mapping[str, str]) -> Pair | None:
    digits = "".join(re.findall(r"\d", fields.get("capability", "")))
    return (int(digits[:-1]), int(digits[-1])) if 2 <= len(digits) <= 3 else None


def _about_gpu(fields: Mapping[str, str], table: Table) -> str:
    capability = _capability(fields)
    return cudas_for_gpu(table, capability) if capability else ""


def _about_driver(fields: Mapping[str, str], table: Table) -> str:
    if "needed_cuda" in fields:
        needed = table.cuda(pair(fields["needed_cuda"]))
        return f"CUDA {dotted(needed.version)} came with driver {needed.shipped_driver}." if needed else ""
    given = numbers(fields.get("driver_cuda", ""))
    if not given:
        return ""
    cuda = (given[0], given[1]) if len(given) > 1 else (given[0] // 1000, given[0] % 1000 // 10)
    return limits_of_driver(table, cuda)


def _about_libraries(libraries: Sequence[str], table: Table) -> str:
    if not libraries:
        return ""
    sonames = [_as_soname(library) for library in libraries]
    sentence = f"Not loaded: {', '.join(libraries[:12])}{' and more' * (len(libraries) > 12)}."
    known = [set(cudas) for soname in sonames if (cudas := table.cudas_with(soname))]
    common = sorted(set.intersection(*known)) if known else []
    cudnn = next((found[1] for soname in sonames if (found := re.fullmatch(r"libcudnn\w*\.so\.(\d+).*", soname))), "")
    wanted = [f"CUDA {_span(common, table)}"] * bool(common) + [f"cuDNN {cudnn}"] * bool(cudnn)
    return f"{sentence} So this build wants {' and '.join(wanted)}." if wanted else sentence


def _as_soname(library: str) -> str:
    """Windows spells libcublas.so.11 as cublas64_11.dll, and libcudart.so.10.1 as cudart64_101.dll."""
    dll = _DLL.fullmatch(library)
    if not dll:
        return library
    name, version = dll.groups()
    has_minor = len(version) == 3 or (len(version) == 2 and version >= "80")
    return f"lib{name}.so.{version[:-1]}.{version[-1]}" if has_minor else f"lib{name}.so.{version}"


def _span(cudas: Sequence[Pair], table: Table) -> str:
    """Such as "11", "12 or 13", "10.1" or "10.1 to 11.0"."""
    majors = sorted({major for major, _ in cudas})
    if list(cudas) == [cuda for cuda in table.cuda_releases if cuda[0] in majors]:
        return " or ".join(map(str, majors))
    return dotted(cudas[0]) if len(cudas) == 1 else f"{dotted(cudas[0])} to {dotted(cudas[-1])}"
