"""The real packages, built once for each state of the sources."""

import hashlib
import shutil
import subprocess

from filelock import FileLock

from tests.support.tools import DEV, ROOT, USER_ENVIRON, tool

SOURCES = ("activate.d", "deactivate.d", "conda_gpu_env", "recipe", "pyproject.toml", "LICENSE")
CHANNELS = DEV / "channels"
KEPT = 5


def _digest():
    digest = hashlib.sha256()
    for source in SOURCES:
        for path in sorted([ROOT / source, *(ROOT / source).rglob("*")]):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(bytes(path.relative_to(ROOT)) + b"\0" + path.read_bytes() + b"\0")
    return digest.hexdigest()[:16]


def built_channel():
    CHANNELS.mkdir(parents=True, exist_ok=True)
    channel = CHANNELS / _digest()
    with FileLock(DEV / "channels.lock"):
        if not (channel / "complete").exists():
            command = [ROOT / "devtools/build_channel.sh", tool("rattler-build"), channel, "--test", "skip"]
            result = subprocess.run(command, env=USER_ENVIRON, capture_output=True, text=True)
            assert result.returncode == 0, result.stderr[-6000:]
            (channel / "complete").touch()
            for old in sorted(CHANNELS.iterdir(), key=lambda path: path.stat().st_mtime)[:-KEPT]:
                shutil.rmtree(old)
    return channel
