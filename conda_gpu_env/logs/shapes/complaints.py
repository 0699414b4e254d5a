"""The shape of an application's own complaint. Each has its own wording, but the subjects and the claims are few."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..packages import package_named
from ..signatures import load_catalogue
from .frames import innermost_module
from .passage import Passage, compiled
from .shape import Shape, Verdict
from .speech import complainer, is_a_remark, is_an_error, is_stated
from .vocabulary import CLOSING_WORDS

# The subjects.
_KIND = (
    r"(?:(?:an?|any|the|NVIDIA|CUDA(?:[\s-](?:capable|enabled|compatible))?|compatible|supported|usable|available)\s+)"
)
_GPU = (
    rf"{_KIND}{{0,4}}(?:CUDA|GPUs?)(?:\s+(?:devices?|GPUs?|backend|support|acceleration|accelerator))?(?![\w/-]|\.\w)"
)
_TOOLKIT = (
    r"(?:\$?CUDA_(?:HOME|PATH|ROOT|TOOLKIT_ROOT_DIR)(?:/CUDA_PATH)?|CMAKE_CUDA_COMPILER"
    r"|CUDA (?:toolkit|installation|root(?: directory)?|path|compiler|headers))['\"`]?(?: environment variable)?"
)
_GENERATION = r"(?:(?:compute|cuda|device) capabilit(?:y|ies)|\bsm[\s_]?\d\d|Ampere|Turing|Volta|Hopper)"

# The claims.
_IS = r" (?:is|are|was|were|seems|could|can)? "
_ABSENT = rf"{_IS}(?:(?:not|n't) (?:be )?(?:available|detected|found|enabled|visible)|unavailable)"
_CANNOT = r"(?:could not|couldn't|cannot|can't|did not|unable to|not able to|failed to) "
_NEEDS = r"(?:requires?|needs?|only supports?|only supported|supported only|must have|minimum|at least)"
_AT_LEAST = r"(?:or (?:higher|newer|later|above|greater)|and (?:above|higher|newer)|>=|at least|minimum|\d\+)"
_NEAR = r"[^\n]{0,80}?\n?[^\n]{0,20}?"

_NO_GPU = (
    rf"(?i)\b{_GPU}{_ABSENT}|\bno\s+{_GPU}{_IS}(?:be )?(?:available|detected|found)"
    rf"|{_CANNOT}(?:find|detect|use|access)\s+{_GPU}(?! (?:toolkit|install|driver|header|root|path|compiler|librar|\())"
    rf"|\b{_GPU} (?:is|was) (?:required|needed|requested),? but"
    r"|cuda\.is_available\(\) (?:should be True but )?(?:is|=|:|returns|returned) False|CUDA available\s*[:?] False"
    r"|Num GPUs Available: 0\b|only (?:works|runs) (?:on|with) NVIDIA GPUs"
)
# Each pattern with the signature for a line that matches it. The first that matches counts.
_CLAIMS = (
    (r"(?i)(?:\bcuda|\bgpu|vram|\bcu[a-z]{3,6})[^\n]{0,60}?\bout[\s_]of[\s_]memory", "out-of-memory"),
    (
        r"(?i)(?:\bcuda|\bgpu)[^\n]{0,60}?(?:failed to|unable to|cannot) allocate|allocat[^\n]{0,40}too much memory",
        "out-of-memory",
    ),
    (
        r"(?i)(?:(?:not|n't) (?:have )?enough|insufficient|out of) (?:free )?(?:GPU|CUDA|video|device) memory",
        "out-of-memory",
    ),
    (
        r"(?i)(?:(?:\bnot|n't) (?:been )?(?:compiled|built|build|linked) (?:with|against|for)"
        r"|(?:compiled|built) without) (?:support for )?(?:CUDA|GPU)(?! (?:kernel|\d|version|arch|capab|compute))",
        "cpu-build",
    ),
    (r"(?i)\b(?:CUDA|GPU)\b[^\n]{0,30}?not (?:enabled|included|supported) in this build", "cpu-build"),
    (r"Could not run '(?!aten:|quantized:)\w+::[\w.]+' with arguments from the 'CUDA' backend", "extension-not-built"),
    # A program that has its backends as plug-ins skips one that did not load, and later knows none of that name.
    (r"(?i)\bno registered (?:platform|backend|provider) (?:called|named|for) ['\"]?CUDA\b", "provider-not-loaded"),
    (r"(?i)CPU[\s-]only (?:version|build) of|installed (?:the )?CPU version", "cpu-build"),
    (rf"(?i){_TOOLKIT}{_IS}(?:not (?:be )?(?:set|found|defined|detected)|does not exist|None\b)", "cuda-home-unset"),
    (rf"(?i){_CANNOT}(?:find|locate|(?:auto-)?detect) (?:an? |the |valid )*{_TOOLKIT}", "cuda-home-unset"),
    (rf"(?i)\bno\s+{_TOOLKIT}{_IS}(?:be )?found", "cuda-home-unset"),
    (
        r"(?i)Error:(?=[^\n]*device)[^\n]{0,120}?\b(?:cuda|cpu)\b[^\n]{0,80}?\bbut\b[^\n]{0,60}?(?:cuda:\d|\bcpu\b)",
        "tensors-on-two-devices",
    ),
    (r"(?i)\bCUDA (?:error|failure) : unknown error", "driver-in-bad-state"),
    (r"(?i)(?:NVIDIA|CUDA|GPU) driver[^\n]{0,40}?(?:too old|outdated|out of date)", "driver-too-old"),
    (
        rf"(?i)\b{_NEEDS}(?={_NEAR}{_GENERATION})(?:(?<=least)|(?<=minimum)|(?={_NEAR}{_AT_LEAST})).{{0,120}}",
        "gpu-too-old",
    ),
    (
        r"(?i)(?:unsupported|unknown|not supported|does not support) (?:CUDA |GPU )?(?:arch(?:itecture)?s?"
        r"|compute capability|SM version)?"
        r"[\s:('\"]*(?:sm_?|compute_|(?<=[ey]\s)|(?<=[ey]:\s))(?P<capability>\d\d?\.?\d)\b",
        "architecture-unknown",
    ),
    (
        rf"(?i){_CANNOT}find [^\n]{{0,60}}?\bfor (?:compute capability|sm_) (?P<capability>\d\d?\.?\d)\b",
        "architecture-unknown",
    ),
)
_DEMANDED = r"(?<![\w.-])(?P<name>[A-Za-z][\w-]*\w)['\"`]?(?: version| of version)? (?:must be |to be )?"
_VERSION_DEMAND = (
    rf"{_DEMANDED}\(?(?P<specifier>(?:[<>=!]=|[<>]) v?\d[\w.]*\w(?:, [<>=!]=? \d[\w.]*\w)*)"
    rf"|(?<![\w.-])(?P<subject>[A-Za-z][\w-]*\w)(?: version)?"
    r"(?P<bound>\s+(?:to|be) at least)?\s+v?(?P<least>\d+\.[\d.]*\d)(?(bound)| (?:or (?:higher|newer|later)|\+))"
)
_RAISED_DEMAND = r"(?:Import|Runtime|Assertion|Value|Environment|OS)Error:|Exception:|Disabling PyTorch because"
_DEMANDS = r"(?i)requir|needs?\b|compatible|must be|please|make sure|only (?:works|support)|(?:up|down)grade"
# A complaint about a package's release that gives no specifier.
_WRONG_RELEASE = (
    r"(?i)(?:up|down)grade (?:(?:your|to)\s)? `?(?P<first>[\w-]+)"
    r"|(?:latest|newer|later) version of\s+`?(?P<second>[\w-]+)"
    r"|(?P<third>[\w-]+)`? (?:version )?(?:[\s=(]+v?\d[\w.+]*\)?|version)[^\n.]{0,30}?"
    r"(?:incompatible|not compatible|not supported|too old|too new|mismatch)"
)
# The driver's error numbers from 800 on mean the same in any program's words.
_DRIVER_ERROR = r"(?i)\bcu(?:da|Init)[^\n]{0,60}?(?:fail|err)[^\n]{0,40}?(?<!line)[\s:=(](?P<code>80\d|999)(?![\w.%])"
# Any other error that CUDA or one of its libraries returned to a program.
_FAILED_CALL = (
    r"(?:Error|Exception): [^\n]{0,60}?(?:\b(?i:cuda|cudnn|cublas|cufft|cusolver|cusparse|curand|nccl)"
    r" (?:driver|runtime|kernel)? (?i:error|failure|failed) (?:[:(]|in:|at\s|with\s) [\w/.]"
    r"|\bCU[A-Z]+_(?:STATUS|ERROR)_[A-Z_]+)|THCudaCheck FAIL"
    r"|(?i:\bCUDA (?:error|failure) : (?!no error|none|success)[a-z])|\bnccl(?:System|Internal|UnhandledCuda)Error"
)


def read(passage: Passage) -> Iterator[Verdict]:
    """The verdict on the complaint on the marked line, if there is one."""
    for pattern, signature in _CLAIMS:
        if match := _stated(passage, pattern):
            fields = {"package": complainer(passage, match), **match.groupdict("")}
            # A program that only remarks on these things carries on in another way.
            is_mild = signature != "cpu-build" and is_a_remark(passage.line_before(match))
            yield Verdict(signature, match, fields, is_mild=is_mild)
            return
    numbered = _stated(passage, _DRIVER_ERROR)
    if numbered and (listed := load_catalogue().for_code(numbered["code"])):
        yield Verdict(listed.name, numbered, {})
    elif match := _stated(passage, _NO_GPU):
        is_error = is_an_error(passage.line_before(match))
        yield Verdict("no-gpu-seen" if is_error else "carries-on-without-gpu", match, {})
    elif match := _stated(passage, _FAILED_CALL):
        yield Verdict("cuda-call-failed", match, {}, is_mild=True)
    elif raised := passage.first(_RAISED_DEMAND):
        yield from _version_demand(passage, raised)


def _stated(passage: Passage, pattern: str) -> re.Match[str] | None:
    """The first match that the program states as a fact, and that is not in a line of its source."""
    for match in passage.matches(pattern):
        if is_stated(passage.line_before(match)):
            return match
    return None


def _version_demand(passage: Passage, raised: re.Match[str]) -> Iterator[Verdict]:
    """The verdict on a package's own check of another's version."""
    message = passage.line_after(raised)
    if not compiled(_DEMANDS).search(message):
        return
    demander = package_named(innermost_module(passage.frames(raised)))
    # The last one counts, because a message may start with the version that it found.
    for demand in reversed(list(compiled(_VERSION_DEMAND).finditer(message))):
        demanded = package_named(demand["name"] or demand["subject"])
        if demanded.name.lower() in ("cuda", "cudnn"):
            signature = "toolkit-demand"
        elif demanded.uses_gpu or (demander.uses_gpu and demanded.role == "dependency"):
            signature = "version-demand"
        else:
            continue
        releases = re.sub(r"[\sv]", "", demand["specifier"] or f">={demand['least']}")
        provider = "torch" if demanded.name == "pytorch" else demanded.name
        yield Verdict(signature, raised, {"package": demander.name, "provider": provider, "releases": releases})
        return
    for complaint in compiled(_WRONG_RELEASE).finditer(message):
        demanded = package_named((complaint["first"] or complaint["second"] or complaint["third"]).lower())
        if demanded.uses_gpu and demanded.name not in ("cuda", "cudnn", "gpu", "nvidia"):
            yield Verdict("version-demand", raised, {"package": demander.name, "provider": demanded.name})
            return


SHAPE = Shape(
    read,
    tokens=("CUDA", "GPU", "rror:"),
    phrases=(
        *("not available", "unavailable", "cuda is_available", "out of memory", "compiled with", "compiled without"),
        *(
            "compute capability",
            "cuda capability",
            "Disabling PyTorch",
            "Num GPUs Available",
            "Exception: Please",
            "not built with",
        ),
        *("default cuda_home", "THCudaCheck FAIL", "system is too old"),
    ),
    closing_words=CLOSING_WORDS,
    gives_way=True,
)
