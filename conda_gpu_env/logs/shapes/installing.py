"""The shape of an installer that refuses: it finds no build of a package, or no versions that agree."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..packages import Package, package_named
from .passage import Passage, compiled
from .shape import Shape, Verdict

_NAME = r"[A-Za-z][\w.-]*\w"
_SPECIFIER = r"(?:[<>=!~]=?=?[\w.*+!]*[\w*],?)+"
_REQUIREMENT = rf"`?(?P<name>{_NAME})(?:\[[\w,-]*\])?(?P<specifier>{_SPECIFIER})?"
# pip, uv, Poetry and conda, in that order.
_NO_BUILD = (
    rf"(?:No matching distribution found for|find a version that satisfies the requirement)\s+{_REQUIREMENT}",
    r"(?<![\w.-])(?P<name>\w+)-(?P<specifier>)\d[\w.+%-]*\.whl is not a supported wheel",
    rf"Package '{_REQUIREMENT}' requires a different Python",
    rf"(?<![\w.-]){_REQUIREMENT}\s+ha(?:s|ve) no (?:usable )?wheels",
    rf"there (?:is no version|are no versions) of\s+{_REQUIREMENT}",
    rf"Distribution {_REQUIREMENT}[^`]{{0,200}}` can't be installed because",
    rf"Unable to find installation candidates for\s+{_REQUIREMENT}",
)
_ASKED_BY_A_PACKAGE = r" \(from (?!versions)\w"
_NOT_IN_THE_CHANNELS = r"(?:PackagesNotFound\w*Error|ResolvePackageNotFound)[^\n]*(?P<list>(?:\n\s*-\s.*){1,40})"
_NO_NETWORK = r"Retrying \(Retry|Could not fetch URL|NewConnectionError|SSLError|ProxyError|ReadTimeoutError"
_CONFLICT = (
    r"The conflict is caused by|have conflicting dependencies|No solution found when resolving|version solving failed"
    r"|Could not solve for environment specs|(?:LibMamba)?UnsatisfiableError|Cannot solve the request because"
    r"|Found conflicts! Looking for"
)
_DEMAND = (
    rf"(?:The user requested|(?<![\w.-])(?P<by>{_NAME})(?:\s+|==|\s*\()[\w.+]+\)?\s+depends on|you require)"
    rf"\s+(?P<name>{_NAME}) \(?(?P<specifier>{_SPECIFIER})"
)
# pip prints this after an install that it has carried out, and `pip check` prints it at any time.
_UNMET = (
    rf"(?<![\w.-])(?P<by>{_NAME})\s+\d[\w.+]*\s+(?:requires|has requirement)\s+{_REQUIREMENT}[^\n]{{0,160}}?,"
    rf" but you(?:'ll)? have\s+{_NAME}\s+(?P<installed>\d[\w.+]*\w)"
)
_EXPLANATION = 1500  # An installer names the packages of a conflict within this many characters of its headline.
_MOST_DEMANDS = 4


def read(passage: Passage) -> Iterator[Verdict]:
    """The verdict on each refusal on the marked line. One that concerns no GPU package is mild."""
    yield from _missing_builds(passage)
    if conflict := passage.first(_CONFLICT):
        yield from _conflict(passage, conflict)
    for match in passage.matches(_UNMET):
        demander, demanded = package_named(match["by"]), package_named(match["name"])
        # pip lists many such lines in any full environment, and few of them matter.
        if any(map(_is_compiled_for_gpus, (demander, demanded))) or (demander.uses_gpu and demanded.uses_gpu):
            fields = {"package": demander.name, "provider": match["name"], "installed": match["installed"]}
            yield Verdict("requirement-unmet", match, {**fields, "releases": (match["specifier"] or "").rstrip(",")})


def _missing_builds(passage: Passage) -> Iterator[Verdict]:
    """The verdict on each package of which the installer found no build."""
    if passage.search(_NO_NETWORK):  # pip says the same when it could not reach the index.
        return
    for pattern in _NO_BUILD:
        for match in passage.matches(pattern):
            package = package_named(match["name"])
            is_wheel_file = "supported wheel" in match[0]
            is_about_gpus = package.uses_gpu or (is_wheel_file and passage.is_about_gpus)
            # An unknown name alone may be a typing mistake, unless another package asked for it.
            is_a_dependency = compiled(_ASKED_BY_A_PACKAGE).match(passage.line_after(match))
            if is_about_gpus or is_wheel_file or match["specifier"] or is_a_dependency:
                signature = "wheel-for-another-platform" if is_wheel_file else "no-wheel"
                fields = {"package": match["name"], "releases": match["specifier"] or "", **_pythons(passage, match)}
                yield Verdict(signature, match, fields, is_mild=not is_about_gpus)
    for match in passage.matches(_NOT_IN_THE_CHANNELS):
        names = re.findall(rf"-\s+(?:[\w/-]+::)?({_NAME})", match["list"])
        if wanted := [name for name in names if package_named(name).uses_gpu]:
            yield Verdict("no-conda-build", match, {"package": wanted[0]})
        elif pinned := re.search(rf"-\s+(?:[\w/-]+::)?({_NAME})=", match["list"]):
            yield Verdict("no-conda-build", match, {"package": pinned[1]}, is_mild=True)


def _pythons(passage: Passage, match: re.Match[str]) -> dict[str, str]:
    """The fields for the Python in use and for those that have wheels, as far as the installer names them."""
    fields = {}
    if in_use := passage.search(r"(?:You require|You're using) CPython (3\.\d+)|different Python: (3\.\d+)"):
        fields["python"] = in_use[1] or in_use[2]
    offered = passage.search(r"following Python\s+\w+\s+tags?:([^.]*)")
    tags = re.findall(r"cp3(\d+)", offered[1] if offered else match[0])
    fields["pythons"] = " ".join(f"3.{minor}" for minor in sorted(set(tags), key=int))
    if wheel := re.search(r"(win_amd64|linux_x86_64|linux_aarch64|macosx)\w*\.whl", match[0]):
        fields["wheel_platform"] = wheel[1]
    return fields


def _conflict(passage: Passage, match: re.Match[str]) -> Iterator[Verdict]:
    """The verdict on a solver's refusal."""
    explanation = passage.line_before(match) + passage.after(match, _EXPLANATION)
    packages = [package_named(word) for word in dict.fromkeys(re.findall(_NAME, explanation))]
    involved = [package.name for package in packages if package.uses_gpu and package.name.islower()]
    demands = []
    for demand in compiled(_DEMAND).finditer(explanation):
        asker = f"{demand['by']} needs" if demand["by"] else "you asked for"
        demands.append(f"{asker} {demand['name']}{demand['specifier'].rstrip(',')}")
    distinct = list(dict.fromkeys(demands))[:_MOST_DEMANDS]
    names = ", ".join(list(dict.fromkeys(involved))[:_MOST_DEMANDS])
    fields = {"demands": "; ".join(distinct), "packages": names}
    yield Verdict("requirements-conflict", match, fields, is_mild=not involved)


def _is_compiled_for_gpus(package: Package) -> bool:
    return package.uses_gpu and package.role != "library"


SHAPE = Shape(
    read,
    phrases=(
        *("No matching distribution", "satisfies the requirement", "not a supported wheel", "a different Python"),
        *("has no wheels", "have no wheels", "no usable wheels", "there is no version", "there are no versions"),
        *("can't be installed", "installation candidates", "PackagesNotFound", "ResolvePackageNotFound"),
        *("conflict is caused by", "conflicting dependencies", "No solution found", "version solving failed"),
        *("Could not solve for", "UnsatisfiableError", "Cannot solve the request", "which is incompatible"),
        *("has requirement", "Found conflicts"),
    ),
)
