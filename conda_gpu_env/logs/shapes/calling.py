"""The shape of a package whose own code fails in a way that its user can't have caused.

Released code does not misspell a name or an argument. So such an error shows that it met another release of some
package than the one that it was written for.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ..packages import package_named
from .frames import Frame, innermost_module
from .passage import Passage
from .shape import Shape, Verdict

_EXCEPTION = r"\b(?P<kind>TypeError|AttributeError|NameError|SyntaxError): (?P<message>\S[^\n]{0,200})"
_REMOVED = r"Error: `?(?P<module>(?P<provider>\w+)(?:\.\w+)+)`?\s+(?:was|has been|is) (?:deprecated|removed)"
# An extension registers its operators as it loads. The namespaces left out are PyTorch's own.
_MISSING_OPERATOR = r"'_OpNamespace'\s+'(?!aten'|prims?')(?P<namespace>\w+)' object has no attribute"
_WRONG_ARGUMENTS = re.compile(r"unexpected keyword argument|positional arguments?\b|required keyword-only")
# Libraries of models name their classes in these ways. A user's own data and models seldom have such names.
_OF_A_LIBRARYS_CLASS = re.compile(
    r"'?(?!My|Custom)\w+(?:Cache|Config|Tokenizer(?:Fast)?|Processor|Pipeline|Attention|ForCausalLM|ForConditionalGeneration)"
    r"(?:' object has no attribute|\.\w+\(\) got an unexpected keyword argument) '(?P<name>\w+)'"
)
_IMPORT = re.compile(r"(?:^|\s)import\s")


def read(passage: Passage) -> Iterator[Verdict]:
    """The verdict on the exception on the marked line, if a GPU package raised it through no fault of its user."""
    if operator := passage.first(_MISSING_OPERATOR):
        caller = package_named(innermost_module(passage.frames(operator)))
        owners = [package for package in (package_named(operator["namespace"]), caller) if package.role == "extension"]
        yield Verdict("extension-not-loaded", operator, {"package": owners[0].name if owners else ""})
        return
    if removed := passage.first(_REMOVED):
        provider = package_named(removed["provider"])
        if provider.uses_gpu:
            frames = passage.frames(removed)
            asker = package_named(innermost_module(frames))
            name = asker.name if asker.name != provider.name else ""  # The provider may raise the error itself.
            fields = {"package": name, "provider": provider.name, "module": removed["module"]}
            yield Verdict("import-across-packages", removed, fields)
            return
    for match in passage.matches(_EXCEPTION):
        frames = passage.frames(match)
        # People quote a single line when it is not their own.
        if not frames and _OF_A_LIBRARYS_CLASS.match(match["message"]):
            yield Verdict("class-of-another-release", match, {})
        if not frames or not frames[-1].module or "module '" in match["message"]:  # Imports have their own shape.
            continue
        package = package_named(frames[-1].module)
        if _is_during_an_import(frames) or (package.uses_gpu and _is_the_packages_own(match, frames[-1])):
            yield Verdict("package-fails-by-itself", match, {"package": package.name})
        elif package.role != "framework" and passage.is_about_gpus and _misuses_a_library(match, frames[-1]):
            yield Verdict("package-fails-by-itself", match, {"package": package.name}, is_mild=True)


def _misuses_a_library(match: re.Match[str], frame: Frame) -> bool:
    """Whether the package's last line asks a library's class for an attribute or an argument that it doesn't have."""
    misuse = _OF_A_LIBRARYS_CLASS.match(match["message"])
    return bool(misuse and misuse["name"] in frame.source)


def _is_during_an_import(frames: Sequence[Frame]) -> bool:
    """Whether an import statement led into a GPU package, and nothing of the user's ran after that."""
    last = frames[-1]
    if last.function == "<module>" and last.path.endswith("/__init__.py") and package_named(last.module).uses_gpu:
        return True
    for position, (frame, following) in enumerate(zip(frames, frames[1:])):
        if _IMPORT.search(frame.source) and package_named(following.module).uses_gpu:
            return all(later.module for later in frames[position + 1 :])
    return False


def _is_the_packages_own(match: re.Match[str], frame: Frame) -> bool:
    """Whether the error lies in the words of the package's last line, and not in values that were handed to it."""
    if match["kind"] == "NameError":
        return "_C" not in match["message"]
    # A framework calls the user's own functions, and a call with a star passes the user's arguments on.
    is_own_call = "(" in frame.source and "*" not in frame.source and package_named(frame.module).role != "framework"
    is_of_a_model = "forward()" in match["message"] or "<lambda>" in match["message"]
    return is_own_call and not is_of_a_model and bool(_WRONG_ARGUMENTS.search(match["message"]))


SHAPE = Shape(read, tokens=("rror:",), gives_way=True)
