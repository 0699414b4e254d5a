"""Tracebacks that tests make up, as Python prints them on Linux and on Windows."""

LINUX = "/home/ana/miniforge3/envs/work/lib/python3.11/site-packages"
VENV = "/srv/app/.venv/lib/python3.12/site-packages"
WINDOWS = r"D:\tools\app\venv\Lib\site-packages"


def traceback(error, *files, site=LINUX):
    """A traceback that starts in the user's script and passes through these installed files."""
    separator = "\\" if "\\" in site else "/"
    paths = ["train.py", *(separator.join([site, *name.split("/")]) for name in files)]
    frames = [f'  File "{path}", line {number + 3}, in <module>\n    step()\n' for number, path in enumerate(paths)]
    return f"Traceback (most recent call last):\n{''.join(frames)}{error}\n"


def on_windows(error, *files):
    return traceback(error, *files, site=WINDOWS)


def pip_builds(package, *lines):
    """What pip prints when the build of a package ends with these lines."""
    output = "".join(f"      {line}\n" for line in lines)
    return (
        f"Collecting {package}\n  Building wheel for {package} (pyproject.toml) ... error\n"
        f"  error: subprocess-exited-with-error\n{output}  ERROR: Failed building wheel for {package}\n"
    )
