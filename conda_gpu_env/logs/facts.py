"""Works out what the versions, names and paths in a log's messages tell, with the help of the table."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from ..activation.frameworks import FRAMEWORKS
from ..activation.nvidia.components import LibraryName, parse_library
from ..activation.posix.libraries import library_name
from ..activation.reading.versions import cuda_from_number, dotted, numbers
from ..activation.windows.libraries import split_dll_name
from ..rules.host_fit import cudas_for_gpu, is_gpu_too_old, limits_of_driver
from ..table import LISTED_FRAMEWORKS, Architectures, Table
from ..table.versions import Pair, pair
from .places import likely_environment, prefixes_in
from .rank import Suspect
from .scan import Hit
from .signatures import LIBRARY_FIELDS

_ARCHITECTURE = re.compile(r"(?:sm|compute)_\d{2,3}")
# A path up to the name of the installed package that it leads into.
_SITE = re.compile(r"(?<!\S)\S*(?:site|dist)-packages[/\\]+(\w+)")
_FRAMEWORK = re.compile("|".join((*FRAMEWORKS, "xla")), re.IGNORECASE)
_ON_LINUX = re.compile(r"\.so\b|/lib/python\d")
_CUDNN = re.compile(r"libcudnn\w*\.so\.(\d+).*")
_FINDINGS_ABOUT_A_GPU = ("gpu-too-new", "gpu-too-old", "ptxas-too-old")
_MOST_LIBRARIES_NAMED = 12
# A DLL's number from this one up has a minor in its last digit: 80 is 8.0 and 101 is 10.1, but 11 is a major.


def all_fields(hits: Sequence[Hit]) -> dict[str, str]:
    """The fields of all these hits. Where several have the same field, the first hit's value counts."""
    fields: dict[str, str] = {}
    for hit in reversed(hits):
        fields.update(hit.fields)
    return fields


def fields_of_failure(suspect: Suspect) -> dict[str, str]:
    """The fields of the suspect's main failure: the first that names its package, if any does."""
    own = [hit for hit in suspect.hits if hit.signature.name == suspect.signature.name]
    main = next((hit for hit in own if "package" in hit.fields), own[0])
    fields = {**all_fields(own), **main.fields} if "package" not in main.fields else dict(main.fields)
    # Another line about the same failure may name the package, as an installer's last line does.
    named = [hit.fields["package"] for hit in (*suspect.hits, *suspect.effects) if "package" in hit.fields]
    return {"package": named[0], **fields} if named else fields


def environment_in(lines: Iterable[str]) -> str | None:
    """The path of the first environment that the lines name."""
    return likely_environment(prefixes_in(lines)) or None


def framework_in(lines: Iterable[str]) -> str:
    """The first framework that the lines name, or "xla" where only the compiler of TensorFlow and JAX is named."""
    # Paths are cut back to the package, because an environment's own name may be "torch".
    text = "\n".join(_SITE.sub(r"\1", line) for line in lines)
    names: list[str] = [name.lower() for name in _FRAMEWORK.findall(text)]
    frameworks = [name for name in names if name != "xla"]
    if frameworks:
        return frameworks[0]
    return "xla" if names else ""


def add_ons_in(lines: Iterable[str]) -> set[str]:
    """The packages, other than the frameworks, whose files the lines name."""
    names: set[str] = set()
    for line in lines:
        names.update(_SITE.findall(line))
    return names - set(LISTED_FRAMEWORKS)


def platform_of(hits: Sequence[Hit]) -> str:
    """Where the log was written, as conda names it, or nothing. WSL2 shows Windows' paths too, and is Linux."""
    clues = {hit.signature.name for hit in hits}
    shown = {hit.fields.get("platform") for hit in hits}
    if "wsl" in clues or "linux-64" in shown or any(_ON_LINUX.search(hit.line) for hit in hits):
        return "linux-64"
    if "windows" in clues or "win-64" in shown or any(".dll" in hit.line.lower() for hit in hits):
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
    """The sentences that these hits add to a finding's summary. `log_fields` are the fields of the whole log."""
    fields = all_fields(hits)
    libraries = list(dict.fromkeys(hit.fields[name] for hit in hits for name in LIBRARY_FIELDS if name in hit.fields))
    sentences = [_about_libraries(libraries, table), _about_driver(fields, table)]
    if finding_id in _FINDINGS_ABOUT_A_GPU:
        sentences.append(_about_gpu({**log_fields, **fields}, table))
    return [sentence for sentence in sentences if sentence]


def version_text(field: str) -> str:
    """The version in a field, written with dots: "8.3.2" for PyTorch's "8, 3, 2"."""
    return ".".join(re.findall(r"\d+", field))


def nvidia_library(name: str) -> LibraryName | None:
    """What the name of one of NVIDIA's libraries says, on Linux or Windows. It is None for any other name."""
    library = parse_library(_as_soname(name))
    return library if library and library.component else None


def cudas_with(name: str, table: Table) -> tuple[Pair, ...]:
    """The releases of CUDA that have a library of this name, on Linux or Windows, oldest first."""
    return table.cudas_with(_as_soname(name))


def _capability(fields: Mapping[str, str]) -> Pair | None:
    """The GPU's compute capability, whether the log writes it as "8.6" or as "sm_86"."""
    digits = "".join(re.findall(r"\d", fields.get("capability", "")))
    return (int(digits[:-1]), int(digits[-1])) if 2 <= len(digits) <= 3 else None


def _about_gpu(fields: Mapping[str, str], table: Table) -> str:
    """A sentence that says which releases of CUDA serve the log's GPU, or nothing."""
    capability = _capability(fields)
    return cudas_for_gpu(table, capability) if capability else ""


def _about_driver(fields: Mapping[str, str], table: Table) -> str:
    """A sentence about the driver that the log asks for, or about the one that it reports, or nothing."""
    if "needed_cuda" in fields:
        needed = table.cuda(pair(fields["needed_cuda"]))
        return f"CUDA {dotted(needed.version)} came with driver {needed.shipped_driver}." if needed else ""
    given = numbers(fields.get("driver_cuda", ""))
    if not given:
        return ""
    if len(given) > 1:
        return limits_of_driver(table, (given[0], given[1]))
    return limits_of_driver(table, cuda_from_number(given[0]))


def _about_libraries(libraries: Sequence[str], table: Table) -> str:
    """Sentences that name the libraries which were not loaded, and the CUDA and cuDNN that they belong to."""
    if not libraries:
        return ""
    names = ", ".join(libraries[:_MOST_LIBRARIES_NAMED])
    if len(libraries) > _MOST_LIBRARIES_NAMED:
        names += " and more"
    sonames = [_as_soname(library) for library in libraries]
    wanted = []
    if cudas := _cudas_with_all(sonames, table):
        wanted.append(f"CUDA {_span(cudas, table)}")
    if major := _cudnn_major(sonames):
        wanted.append(f"cuDNN {major}")
    if not wanted:
        return f"Not loaded: {names}."
    return f"Not loaded: {names}. So this build wants {' and '.join(wanted)}."


def _cudas_with_all(sonames: Sequence[str], table: Table) -> list[Pair]:
    """The releases of CUDA that have every one of these libraries that the table knows."""
    known = [set(cudas) for cudas in map(table.cudas_with, sonames) if cudas]
    return sorted(set.intersection(*known)) if known else []


def _cudnn_major(sonames: Sequence[str]) -> str:
    for soname in sonames:
        if found := _CUDNN.fullmatch(soname):
            return found[1]
    return ""


def _as_soname(library: str) -> str:
    """A library's name on Linux. Windows spells libcublas.so.11 as cublas64_11.dll."""
    parts = split_dll_name(library)
    if not parts:
        return library
    stem, version = parts
    return library_name(stem, *version)


def _span(cudas: Sequence[Pair], table: Table) -> str:
    """These sorted releases of CUDA in few words, such as "11", "12 or 13", "10.1" or "10.1 to 11.0"."""
    majors = sorted({major for major, _ in cudas})
    if list(cudas) == [cuda for cuda in table.cuda_releases if cuda[0] in majors]:
        return " or ".join(map(str, majors))
    return dotted(cudas[0]) if len(cudas) == 1 else f"{dotted(cudas[0])} to {dotted(cudas[-1])}"
