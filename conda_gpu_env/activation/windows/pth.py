"""The .pth file by which every start of Python runs the start-up hook on Windows."""

import os

PTH = os.path.join("Lib", "site-packages", "gpu-env-hooks.pth")


def pth_line(home: str) -> bytes:
    """The content of the .pth file, for hooks that are in this folder of the environment.

    It is ASCII and names no absolute path, because Python reads it in the system's code page. The prefix is two
    folders above the site-packages that is being read, which the module `site` tells only through a local variable.
    """
    loader = (
        "try:\n"
        '    with open(__file__, "rb") as source: exec(source.read())\n'
        "    install(prefix)\n"
        "except FileNotFoundError: pass\n"  # The hooks have been removed.
        "except Exception as error:\n"
        '    print("gpu-env-hooks: this process is not set up, because", ascii(error), file=sys.stderr)\n'
    )
    site = "sys._getframe(1).f_locals.get('sitedir', '')"
    prefix = f"os.path.dirname(os.path.dirname({site})) or sys.prefix"
    startup = f"_gpu_env + '/{home}/activation/windows/startup.py'"
    scope = f"dict(__name__='_gpu_env_startup', __file__={startup}, prefix=_gpu_env, sys=sys)"
    return f"import os, sys; _gpu_env = {prefix}; exec({loader!r}, {scope})\n".encode()


def is_placed(prefix: str, home: str) -> bool:
    """Whether the .pth file is there, and right."""
    try:
        with open(os.path.join(prefix, PTH), "rb") as file:
            return file.read() == pth_line(home)
    except OSError:
        return False


def place(prefix: str, home: str) -> None:
    """Write the .pth file unless it is right. Raises OSError if that fails.

    It is written under its own name, because Python skips a hidden .pth file, which a renamed draft can remain.
    """
    if not is_placed(prefix, home):
        with open(os.path.join(prefix, PTH), "wb") as file:
            file.write(pth_line(home))
