"""Gives a conda a lasting copy of the built channel, or takes it away: copy BASE CHANNEL, add BASE, or remove BASE.

Both the copy and the setting that names it lie in conda's base. So they outlast the checkout, serve every user of that
conda, and no file of the user's is edited.
"""

from __future__ import annotations

import contextlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

CHANNEL = "share/conda-gpu-env/channel"
SETTING = "condarc.d/conda-gpu-env.yml"


def settings(base: Path) -> dict[str, list[str]]:
    """The lists of channels as conda sees them, with all of its configuration files merged."""
    shown = subprocess.run([base / "bin/conda", "config", "--show", "--json"], capture_output=True, text=True)
    if shown.returncode:
        raise SystemExit(f"dev: conda can't read its configuration:\n{shown.stdout}{shown.stderr}")
    return json.loads(shown.stdout)


def write_setting(base: Path, implied: list[str], url: str) -> None:
    lines = ["# Written by conda-gpu-env's ./dev install, and removed by its ./dev uninstall.", "channels:"]
    lines += [f"  - {json.dumps(name)}" for name in implied]
    lines.append(f"  - {json.dumps(url)} #!bottom")
    path = base / SETTING
    if not path.parent.exists():
        path.parent.mkdir()
        path.parent.chmod(0o755)
    path.write_text("\n".join([*lines, ""]))
    path.chmod(0o644)


def copy(base: Path, source: Path) -> None:
    """Copy the channel into base, and print its URL."""
    folder = base / CHANNEL
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(source, folder)
    folder.parent.chmod(0o755)  # a channel that another user can't read would stop all of their conda commands
    print(folder.as_uri())


def add(base: Path) -> None:
    """Make the copy the last of conda's channels, if that leaves the others as they are."""
    url = (base / CHANNEL).as_uri()
    (base / SETTING).unlink(missing_ok=True)
    before = settings(base)
    obstacle = "conda's settings fix its list of channels"
    if before.get("allowlist_channels"):
        obstacle = "conda's settings allow only the channels of allowlist_channels"
    else:
        # Where no file lists any channel, conda implies `defaults`, and would stop doing so once one file did.
        for implied in ([], before["channels"]):
            write_setting(base, implied, url)
            if settings(base)["channels"] == [*before["channels"], url]:
                print(f"Added {url} as the last of conda's channels, in {base / SETTING}.")
                if implied:
                    print(f"That file also lists {', '.join(implied)}, which conda was using without being told to.")
                print("To give an environment the hooks alone:\n  conda install -n NAME gpu-env-hooks")
                return
        remove_setting(base)
    print(f"The channel {url} was not added, because {obstacle}.")
    print(f"To give an environment the hooks alone:\n  conda install -n NAME -c {url} gpu-env-hooks")


def remove_setting(base: Path) -> None:
    (base / SETTING).unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # others may have files there
        (base / SETTING).parent.rmdir()


def remove(base: Path) -> None:
    remove_setting(base)
    shutil.rmtree((base / CHANNEL).parent, ignore_errors=True)


if __name__ == "__main__":
    verb, *paths = sys.argv[1:]
    {"copy": copy, "add": add, "remove": remove}[verb](*(Path(path).absolute() for path in paths))
