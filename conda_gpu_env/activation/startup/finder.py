# gpu-env-hooks.pth compiles this file at every start of Python, so it only waits for an import that could matter.
import sys

_UNINTERESTING = {"sitecustomize", "usercustomize", *getattr(sys, "stdlib_module_names", ())}


class GpuEnvFinder:
    def __init__(self, prefix: str) -> None:
        self.prefix, self.imports = prefix, type(sys)("_gpu_env_imports")

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        # Names with an underscore are mostly the helpers of other .pth files.
        if name.partition(".")[0] not in _UNINTERESTING and not name.startswith("_") and self.load():
            self.imports.watcher.notice(name, sys._getframe(1).f_back)

    def load(self) -> bool:
        if not hasattr(self.imports, "__file__"):
            self.imports.__file__ = __file__.replace("/startup/finder.py", "/startup/imports.py")
            try:
                with sys.modules["_io"].FileIO(self.imports.__file__) as source:
                    exec(source.read(), vars(self.imports))
                vars(self.imports)["watcher"] = self.imports.Watcher(self.prefix)
            except FileNotFoundError:  # the hooks were removed while this process ran
                pass
            except (SyntaxError, ValueError, NameError, AttributeError, PermissionError) as error:
                print(f"gpu-env-hooks: this process is not set up, because the hook failed: {error!a}", file=sys.stderr)
        return hasattr(self.imports, "watcher")


def install(prefix: str) -> None:
    if not any(type(finder).__name__ == "GpuEnvFinder" for finder in sys.meta_path):  # a venv reads a .pth file twice
        sys.meta_path.insert(0, GpuEnvFinder(prefix))
