"""The shape of a sentence in anyone's words that names a part of a GPU set-up and says what is wrong with it.

This is the last resort, for a line that no other shape and no signature knows.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..packages import package_named
from .passage import Passage, compiled
from .shape import Shape, Verdict
from .speech import complainer, is_an_error, is_stated
from .vocabulary import CLOSING_WORDS, FAULTS, SUBJECTS

# A subject, the faults that it can have, and the signature for them. The first row that fits a sentence counts.
_RULES = (
    ("memory", "exhausted", "out-of-memory"),
    ("driver", "old", "driver-too-old"),
    ("driver", "mismatched unsupported", "driver-refused"),
    ("driver", "absent not-loaded", "no-driver"),
    ("driver", "not-started", "gpu-not-started"),
    ("cudnn", "old mismatched", "cudnn-version"),
    ("cudnn", "absent not-loaded", "cudnn-library"),
    ("cudnn", "not-started", "dnn-init-failed"),
    ("compiler", "old mismatched unsupported", "compiler-refused"),
    ("compiler", "absent not-started", "compiler-missing"),
    ("toolkit", "old mismatched unsupported", "toolkit-demand"),
    ("toolkit", "absent", "cuda-home-unset"),
    ("extension", "absent not-built", "extension-not-built"),
    ("extension", "not-loaded mismatched", "extension-not-loaded"),
    ("support", "absent not-built", "cpu-build"),
    ("library", "not-built", "cpu-build"),
    ("library", "absent not-loaded", "toolkit-library"),
    ("library", "not-started", "library-call-failed"),
    ("number-type", "unsupported", "gpu-too-old"),
    ("architecture", "old", "gpu-too-old"),
    ("architecture", "mismatched unsupported not-built", "architecture-unknown"),
    ("cuda-release", "old mismatched unsupported", "toolkit-demand"),
    ("card", "old", "gpu-too-old"),
    ("card", "mismatched unsupported", "architecture-unknown"),
    ("python", "old mismatched unsupported", "python-refused"),
    ("package", "old mismatched unsupported changed", "version-demand"),
    ("gpu", "not-built", "cpu-build"),
    ("gpu", "not-loaded", "provider-not-loaded"),
    ("gpu", "not-started", "gpu-not-started"),
    ("gpu", "absent", "no-gpu-seen"),
)
_OF_ANY_SOFTWARE = ("compiler", "python")  # These subjects count only in a passage about GPUs.

_SENTENCE = r"(?:[^\n.!?;]|[.!?;](?=\S))+[.!?;]?"
_PATH = r"(?<!\S)\S*[/\\]\S*[/\\]\S*"
_MOST_BETWEEN = 48  # characters between a subject and its fault
_STARTS_A_CLAUSE = r"(?i),(?! (?:which|but|and|because|please)\b)"
_BEFORE_A_PLACE = r"(?i)\b(?:on|onto|to|in|from|per)\s+(?:the|a|each|this)? \Z"
# A subject must end its noun phrase: "the GPU is missing" is about the GPU, and "the GPU config is missing" is not.
_ENDS_A_PHRASE = (
    r"(?= (?:$|[^\w\s]|v?\d|\w+(?:ed|n't)\b|(?:is|are|was|were|has|have|does|did|can|cannot|could|will|may|seems?"
    r"|appears?|not|no|and|or|but|which|that|because|so|to|in|on|of|for|with|from|at|by|as|than|only|too|found|built"
    r"|available|unavailable|present|missing|mismatch|requires?|needs?|you|versions?|library|libraries|installation"
    r"|init|initiali[sz]ation|allocation|loading|error|failure|incompatible|unsupported|(?-i:[A-Z])\w*)\b))"
)
# Python raises these for mistakes in code, and the message then holds the program's own names.
_MISTAKE = r"\b(?:Key|Index|Name|Type|Attribute|Syntax|Lookup|ModuleNotFound|FileNotFound|UnboundLocal)Error\b"
_NO_FAULT = (
    r"(?i)\?$|\|.*\||\bno (?:\w+\s)?(?:mismatch|missing|incompatib)|\b0 missing|\boptional|deprecat|FutureWarning"
    r"|\b(?:skipp(?:ed|ing)|debug|NCCL INFO)\b|\b(?:tensors?|shapes?|dtypes?|arguments?|keys?)\b(?!\s+core)"
)
_NAMES_A_GPU = r"(?i)gpu|device|card\b|hardware|architecture"
# A package is the subject only where the sentence speaks of its release.
_RELEASE = (
    r"(?i)(?:versions?|releases?) of [`'\"]?(?P<before>[a-z][\w-]+)"
    r"|(?<![\w.-])(?P<after>[a-z][\w-]+)[`'\"]?(?=\s(?:library\s|package\s)?version|[\s=<>(]+v?\d+\.\d)"
)
_NO_PACKAGES = ("cuda", "cudnn", "gpu", "nvidia", "nccl")


def read(passage: Passage) -> Iterator[Verdict]:
    """The verdict on the first sentence of the marked line that a rule fits."""
    for sentence in passage.matches(_SENTENCE):
        text = compiled(_PATH).sub("PATH", sentence[0]).strip()
        line = passage.line_before(sentence) + text
        if compiled(_MISTAKE).search(line) or compiled(_NO_FAULT).search(text):
            continue
        for subject, signature, fields in _fitting_rules(text, passage.line_before(sentence)):
            if subject in _OF_ANY_SOFTWARE and not passage.is_about_gpus:
                continue
            is_error = is_an_error(line)
            if not is_error and subject == "number-type":  # A program that only remarks on one uses another.
                continue
            if signature == "no-gpu-seen" and not is_error:
                signature = "carries-on-without-gpu"
            yield Verdict(signature, sentence, {"package": complainer(passage, sentence), **fields}, not is_error)
            return


def _fitting_rules(sentence: str, line_before: str) -> Iterator[tuple[str, str, dict[str, str]]]:
    """The subject, the signature and the fields of each rule that the sentence fits."""
    faults = {name: list(_whole_words(pattern).finditer(sentence)) for name, pattern in FAULTS.items()}
    for subject, its_faults, signature in _RULES:
        found = [fault for name in its_faults.split() for fault in faults[name]]
        if not found or (subject == "number-type" and not compiled(_NAMES_A_GPU).search(sentence)):
            continue
        for mention, fields in _mentions(subject, sentence):
            for fault in found:
                before = line_before + sentence[: max(mention.start(), fault.start())]
                if _belong_together(subject, mention, fault) and is_stated(before):
                    yield subject, signature, fields


def _belong_together(subject: str, mention: re.Match[str], fault: re.Match[str]) -> bool:
    """Whether the fault is said of this subject, and not of something else in the sentence."""
    sentence = mention.string
    between = sentence[min(mention.end(), fault.end()) : max(mention.start(), fault.start())]
    if subject != "gpu":
        return len(between) <= _MOST_BETWEEN and not compiled(_STARTS_A_CLAUSE).search(between)
    # Many sentences name the GPU in passing, as the place where something else happened.
    is_a_place = compiled(_BEFORE_A_PLACE).search(sentence[: mention.start()])
    return len(between) <= _MOST_BETWEEN // 2 and "," not in between and not is_a_place


def _mentions(subject: str, sentence: str) -> Iterator[tuple[re.Match[str], dict[str, str]]]:
    """Each place where the sentence names the subject, with the fields that it gives."""
    if subject != "package":
        pattern = rf"(?i)(?<![\w.'\"=-])(?:{SUBJECTS[subject]})(?![\w-]|\.\w|:\d){_ENDS_A_PHRASE}"
        yield from ((mention, mention.groupdict("")) for mention in compiled(pattern).finditer(sentence))
        return
    for mention in compiled(_RELEASE).finditer(sentence):
        name = (mention["before"] or mention["after"]).lower()
        package = package_named("torch" if name == "pytorch" else name)
        if package.role != "other" and name not in _NO_PACKAGES:
            yield mention, {"provider": package.name}


def _whole_words(pattern: str) -> re.Pattern[str]:
    return compiled(rf"(?i)(?:\b|(?=n't))(?:{pattern})\b")


SHAPE = Shape(
    read,
    tokens=("CUDA", "GPU", "rror:"),
    closing_words=CLOSING_WORDS,
    gives_way=True,
    is_last_resort=True,
)
