"""The parts of a sentence about a GPU set-up: what it speaks of, and what it says is wrong with that.

The patterns are matched as whole words and without regard to case. A space in them stands for any white space.
"""

from __future__ import annotations

_NOT = r"(?:\bnot|n't|\bcannot|\bno longer|\bnever) (?:(?:be|been|yet|currently|properly|correctly|fully)\s)* "
_CANNOT = rf"(?:{_NOT}(?:able to )?|\b(?:unable|failed|fails?|failure) (?:to )?|\berror (?:while |when |in )?)"

# Most sentences about these subjects hold one of these words.
CLOSING_WORDS = r"cuda|cudnn|cublas|nccl|nvcc|nvidia|gpu|vram|driver|compiler|version|torch|provider|support"

SUBJECTS = {
    "memory": r"(?:gpu|cuda|video|graphics|device) (?:memory|mem|ram)|vram",
    "driver": r"(?:nvidia|cuda|gpu|graphics|display) (?:gpu |graphics |kernel )?(?:drivers?|kernel modules?)|nvml",
    "cudnn": r"cudnn\d?",
    "library": (
        r"cublas(?:lt)?|cudart|cufft|curand|cusolver|cusparse|nvrtc|nccl"
        r"|(?:cuda|gpu|nvidia) (?:runtime |shared |dynamic )?(?:librar(?:y|ies)|libs|dlls?|dependencies)|cuda runtime"
    ),
    "toolkit": r"nvcc|cuda (?:toolkit|compiler|sdk|install(?:ation)?)|cuda_(?:home|path)",
    "compiler": r"(?:c|c\+\+|cxx|host|cmake_c(?:xx)?)[\s_]compiler|gcc|g\+\+|msvc|cl\.exe|visual (?:studio|c\+\+)",
    "extension": (
        r"(?:cuda|gpu|c\+\+|cpp|compiled|fused|custom) (?:extensions?|kernels?|ops?|operators?|bindings|plugins?)"
    ),
    "support": (
        r"(?:cuda|gpu|nccl|cublas)[\s-](?:support|enabled|version of|build|offload(?:ing)?)"
        r"|(?:cuda|gpu|acceleration) (?:execution )?providers?"
    ),
    "number-type": r"bf16|b?float16|fp16|fp8|tf32|half[\s-]precision|tensor cores?|flash[\s_-]?att(?:ention|n)\d?",
    "architecture": (
        r"(?:compute|cuda|device|gpu) (?:capabilit(?:y|ies)|arch(?:itecture)?s?)|sm[\s_]?(?P<capability>\d{2,3})a?"
        r"|kepler|maxwell|pascal|volta|turing|ampere|hopper|blackwell"
    ),
    "card": (
        r"(?:your|this|these|current|detected|older|old|nvidia)\s(?:(?-i:[A-Z\d])\w*\s){0,4}"
        r"(?:gpus?|(?:graphics|video) cards?)"
    ),
    "cuda-release": r"cuda (?:runtime )?versions?|versions? of cuda|cuda v?\d+(?:\.[\dx]+)*",
    "gpu": (
        r"(?:cuda|gpu|nvidia)(?:[\s-](?:capable|enabled))? (?:devices?|gpus?|cards?|backend|platform|context)"
        r"|cuda|gpus?"
    ),
    "python": r"python versions?|versions? of python|python 3\.\d+(?:\.\d+)?",
}

FAULTS = {
    "exhausted": (
        rf"{_NOT}(?:have )?(?:enough|sufficient|fit)|insufficient|exceed(?:s|ed)?|exhausted|r[au]n(?:ning|s)? out|oom"
        rf"|too (?:large|big|much|little|low|small)|{_CANNOT}allocat\w+|allocation failed"
    ),
    "absent": (
        rf"{_NOT}(?:found|installed|available|detected|present|located|set|exist|visible|accessible|enabled)"
        rf"|missing|unavailable|{_CANNOT}(?:find|locate|detect|see|access)"
        r"|no(?=\s(?:\S+\s){1,5}(?:found|detected|available|installed|present)\b)"
    ),
    "not-built": (
        rf"{_NOT}(?:compiled|built|included)|(?:compiled|built|installed) without|lacks?"
        rf"|{_NOT}(?:have|come with|include)|has no"
    ),
    "not-loaded": rf"{_CANNOT}(?:load|import|open|dlopen|link)(?:ed|ing)?|(?:load|import)(?:ing)? (?:failed|error)",
    "not-started": (
        rf"{_CANNOT}(?:init|initiali[sz](?:e|ed|ing)|start(?:ed)?|creat(?:e|ed|ing)|communicate|query|enumerate)"
        rf"|init(?:iali[sz]ation)? (?:failed|failure|error)|{_NOT}(?:working|functional|usable|responding)|broken"
    ),
    "old": (
        r"too (?:old|low)|out[\s-]?dated|out of date|no longer support(?:s|ed)?|(?:older|lower) than|below the minimum"
        r"|(?:please|must|need to) (?:update|upgrade)|or (?:newer|later|higher|above) (?:\w+\s)?is (?:required|needed)"
        r"|(?:requires?|needs?)(?=[^,]{0,40}(?:>=|at least|newer|or (?:later|higher|above)))"
    ),
    "mismatched": (
        rf"mismatch(?:es|ed)?|incompatib(?:le|ility)|{_NOT}(?:compatible|match(?:ing)?)|differs? from|too new"
        r"|(?:different|wrong|conflicting) (?:\w+\s)?versions?"
        r"|(?:compiled|built) (?:with|for|against)(?=.{0,60}\bbut\b)"
    ),
    "unsupported": rf"unsupported|{_NOT}support(?:s|ed)?|only (?:support(?:s|ed)|works?|available)",
    "changed": r"(?:was|were|been) (?:removed|renamed|moved)|we changed|(?:tested|designed) to work with|downgrade",
}
