# Put here by gpu-env-hooks. It does nothing until a GPU library is imported, nor once the hooks are removed.
# It runs at every start of Python, so it stays short and imports nothing new.
import os
import sys

_PREFIX = os.path.abspath(__file__).rsplit(os.sep, 4)[0]
_MODULES = {"tensorflow", "jax", "jaxlib", "torch", "cupy", "cupy_backends", "onnxruntime", "numba.cuda"}


class _Trigger:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        try:
            module = name if name in _MODULES else name.partition(".")[0]
            # find_spec() alone is only a question. An import comes by way of _find_and_load, or asks for a submodule.
            if module in _MODULES and (module != name or _importing()):
                _MODULES.discard(module)
                if not _set_up(module):
                    _MODULES.add(module)
        except Exception:
            pass


def _importing() -> bool:
    caller = sys._getframe(2).f_back
    return caller is not None and caller.f_code.co_name == "_find_and_load_unlocked"


def _set_up(module: str) -> object:
    for home in ("share/gpu-env-hooks", "var/gpu-env/hooks"):
        path = os.path.join(_PREFIX, home, "activation", "startup", "process.py")
        if os.path.exists(path):
            process = type(sys)("_gpu_env_process")
            process.__file__ = path
            with open(path, "rb") as source:
                exec(compile(source.read(), path, "exec"), vars(process))
            return process.set_up(_PREFIX, module)
    return True


try:
    with open(_PREFIX + "/var/gpu-env/imports-1", "rb", 0) as _listing:
        _MODULES.update(_listing.read().decode().split())
except (OSError, ValueError):
    pass
sys.meta_path.insert(0, _Trigger())
