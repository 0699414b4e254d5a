"""CTranslate2 carries only the front of cuDNN, which aborts if it can't open the other parts by name."""

import ctypes
from pathlib import Path

import ctranslate2

(front,) = Path(ctranslate2.__file__).parents[1].glob("ctranslate2.libs/libcudnn-*")
assert ctypes.CDLL(str(front)).cudnnCnnVersionCheck() == 0
ctypes.CDLL("libcublas.so.12")
print("the framework is satisfied")
