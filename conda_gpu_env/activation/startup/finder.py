# Every start of Python compiles this file, so it is short. It only waits for an import that could matter.
import sys

_UNINTERESTING = {"sitecustomize", "usercustomize", *getattr(sys, "stdlib_module_names", ())}


# This finder finds no module. It shows each import to the Watcher of imports.py.
class GpuEnvFinder:
    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.imports = type(sys)("_gpu_env_imports")  # This is an empty module.

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        # Names with an underscore are mostly the helpers of other .pth files.
        if name.partition(".")[0] not in _UNINTERESTING and not name.startswith("_") and self.load():
            self.imports.watcher.notice(name, sys._getframe(1).f_back)

    # Runs imports.py, once only, and returns whether that worked.
    def load(self) -> bool:
        if not hasattr(self.imports, "__file__"):
            self.imports.__file__ = __file__.replace("/startup/finder.py", "/startup/imports.py")
            try:
                with sys.modules["_io"].FileIO(self.imports.__file__) as source:
                    exec(source.read(), vars(self.imports))
                vars(self.imports)["watcher"] = self.imports.Watcher(self.prefix)
            except FileNotFoundError:  # The hooks were removed while this process ran.
                pass
            except (SyntaxError, ValueError, NameError, AttributeError, PermissionError) as error:
                print(f"gpu-env-hooks: this process is not set up, because the hook failed: {error!a}", file=sys.stderr)
        return hasattr(self.imports, "watcher")


# Adds the finder unless it is there already, because a venv reads each .pth file twice.
def install(prefix: str) -> None:
    if not any(type(finder).__name__ == "GpuEnvFinder" for finder in sys.meta_path):
        sys.meta_path.insert(0, GpuEnvFinder(prefix))
