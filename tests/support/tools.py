"""Where the real programs that tests drive are. `./dev setup` installs them under .dev/."""

import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DEV = ROOT / ".dev"
# As it was before conftest.py cleaned it: for downloads, which need the user's proxies, mirrors and caches.
USER_ENVIRON = dict(os.environ)
if "SSL_CERT_FILE" in USER_ENVIRON:  # a mamba that is installed in an environment trusts only that one's bundle
    USER_ENVIRON.setdefault("MAMBA_SSL_VERIFY", USER_ENVIRON["SSL_CERT_FILE"])

_FOLDERS = [DEV / "tools/bin", DEV / "shells/bin", DEV / "build/bin", Path(sys.prefix, "bin")]
_OLD = {"python3.6": "python36/bin/python", "python3.9": "conda23/bin/python", "conda-23.11": "conda23/bin/conda"}
_OLD |= {"mamba-1.5": "mamba15/bin/mamba", "micromamba-1.5": "mamba15/bin/micromamba"}


def tool(name):
    """The path of a program, such as zsh, pwsh, pixi, gcc, python3.6, python3.9 or conda-23.11.

    Where it is missing the test is skipped; in CI it fails.
    """
    search = os.pathsep.join([*map(str, _FOLDERS), USER_ENVIRON.get("PATH", os.defpath), str(DEV / "compiler/bin")])
    found = shutil.which(str(DEV / _OLD[name])) if name in _OLD else shutil.which(name, path=search)
    if found is None:
        (pytest.fail if USER_ENVIRON.get("CI") else pytest.skip)(f"{name} is not installed; run ./dev setup")
    return Path(found)
