"""Reads what C++ headers include, and the limits that they set on the compiler. Nothing is compiled."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from ...rules.toolchain import Limit, standard_limits

_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)[ \t]*(.*)", re.MULTILINE)
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_TEST_OF_A_MACRO = re.compile(r"(?P<negated>!?)defined\(?(?P<name>\w+)\)?")
# Of the macros that decide what a header includes, an extension's .cu file has these and no others.
_DEFINED = ("__CUDACC__", "__NVCC__", "CUDART_VERSION", "CUDA_VERSION", "__cplusplus", "__GNUC__", "__linux__")
# A condition that ends the compilation, and the words with which it does.
_REFUSAL = re.compile(r"^[ \t]*#[ \t]*if\b(.*)\s*#[ \t]*error\b(.*)", re.MULTILINE)
_COMPARISON = re.compile(r"(__GNUC__|__clang_major__)\s*(<|>=|>)\s*(\d{1,3})\b")
_STANDARD = re.compile(r"__cplusplus\s*<\s*20(\d\d)\d\dL")
_FAMILIES = {"__GNUC__": "gcc", "__clang_major__": "clang"}


def outside_includes(
    entries: Iterable[str], read: Callable[[str], str], is_followed: Callable[[str], bool]
) -> list[str]:
    """The headers that these are sure to include, directly or by way of those that are followed."""
    seen = list(entries)
    outside = []
    for name in seen:  # The list grows as headers are found.
        for included in _sure_includes(read(name)):
            if not is_followed(included):
                outside.append(included)
            elif included not in seen:
                seen.append(included)
    return list(dict.fromkeys(outside))


def _sure_includes(header: str) -> Iterator[str]:
    """The names in the header's #include lines, apart from those under a condition that is false or can't be told."""
    branches: list[list[bool | None]] = []  # For each open #if, the conditions of its branches so far.
    for directive, argument in _DIRECTIVE.findall(_code_of(header)):
        if directive in ("if", "ifdef", "ifndef"):
            tests = {"if": argument, "ifdef": f"defined {argument}", "ifndef": f"!defined {argument}"}
            branches.append([_holds(tests[directive])])
        elif directive in ("elif", "else") and branches:
            branches[-1].append(_holds(argument) if directive == "elif" else True)
        elif directive == "endif" and branches:
            branches.pop()
        elif directive == "include" and all(map(_is_in_taken_branch, branches)):
            yield argument.strip(' \t<>"')


def _is_in_taken_branch(conditions: list[bool | None]) -> bool:
    *earlier, current = conditions
    return current is True and all(condition is False for condition in earlier)


def _holds(condition: str) -> bool | None:
    """Whether a condition holds, if it only tests for macros and joins the tests with && and ||. Otherwise None."""
    alternatives = []
    for alternative in "".join(condition.split()).split("||"):
        results = []
        for term in alternative.split("&&"):
            test = _TEST_OF_A_MACRO.fullmatch(term)
            if not test or term.count("(") != term.count(")"):
                return None
            results.append((test["name"] in _DEFINED) != bool(test["negated"]))
        alternatives.append(all(results))
    return any(alternatives)


def _code_of(header: str) -> str:
    """The header without comments, and with each continued line joined to the one before."""
    return _COMMENT.sub("", header.replace("\\\n", " "))


def stated_limits(header: str, owner: str, source: str) -> list[Limit]:
    """The limits beyond which the header stops a compilation with #error."""
    limits = []
    for condition, message in _REFUSAL.findall(_code_of(header)):
        if "Grace" in message or "HOS" in message:  # nvcc has other limits for those builds of clang.
            continue
        for macro, comparison, number in _COMPARISON.findall(condition):
            major = int(number) - 1 if comparison == ">=" else int(number)
            limits.append(Limit(_FAMILIES[macro], major, is_floor=comparison == "<", owner=owner, source=source))
        if standard := _STANDARD.search(condition):
            limits += standard_limits(int(standard[1]), owner, source)
    return limits
