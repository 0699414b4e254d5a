"""python -m devtools.fuzz READER [LIBFUZZER OPTION...]: feeds one reader damaged input until it raises.

Needs atheris, from PyPI. A reader may refuse its input with InputError, and in no other way.

Each reader has a function here of its name. Given a folder to work in, it returns a function that reads one input,
and some sound inputs for the fuzzer to start from.
"""

import contextlib
import io
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["conda_gpu_env"]):
    from conda_gpu_env.activation.reading.elf import constants_in_pieces, read_elf, symbol_names
    from conda_gpu_env.activation.reading.ldcache import CACHE_FILE, parse_cache
    from conda_gpu_env.binaries.kernels import read_kernels
    from conda_gpu_env.binaries.symbols import missing_symbols, newest_version, undefined_symbols
    from conda_gpu_env.diagnosis import diagnose
    from conda_gpu_env.envfile.correction import correct
    from conda_gpu_env.envfile.reading import read_env_file
    from conda_gpu_env.errors import InputError
    from conda_gpu_env.host.model import Gpu, Host
    from conda_gpu_env.logs import find_hits
    from conda_gpu_env.logs.decode import read_blocks
    from conda_gpu_env.logs.reason import findings_from
    from conda_gpu_env.pages import load_pages
    from conda_gpu_env.rules.machine import machine_of
    from conda_gpu_env.table import load_table
    from conda_gpu_env.target import Target
    from conda_gpu_env.text.documents import decode

from tests.support.kernels import LTO_IR, container, cubin, entry, with_containers
from tests.support.prefixes import library, tf211

FUZZER_LIMITS = ["-max_total_time=120", "-rss_limit_mb=1024", "-timeout=10", "-max_len=20000"]
HOST = Host("ok", driver="535.104.05", cuda=(12, 2), gpus=(Gpu("A100", (8, 0)),))


def elf(folder):
    """The input is a shared library."""
    path = library(folder / "a.so", needed=["libb.so.2"], runpath="$ORIGIN")

    def read(data):
        path.write_bytes(data)
        symbol_names(str(path), read_elf(str(path)))
        list(constants_in_pieces(str(path), overlap=80))

    return read, [path.read_bytes()]


def kernels(folder):
    """The input is a shared library with a fat binary."""
    one = [container(["80", "90a"], ["80:8.5"], cuda="12.4")]
    many = [container(others=[cubin("80", size=24), entry(LTO_IR, "90")])] * 14
    path = folder / "a.so"
    seeds = [with_containers(path, containers).read_bytes() for containers in (one, many)]

    def read(data):
        path.write_bytes(data)
        for found in (read_kernels(str(path)), read_kernels(str(path), everything=True)):
            assert not (found.problem and (found.containers or found.complete))

    return read, seeds


def symbols(folder):
    """The input is a shared library that needs and defines symbols."""
    code = "extern int wanted; int *present = &wanted;"
    path = library(folder / "a.so", code=code, versions=["LIB_1.0", "LIB_1.1"])

    def read(data):
        path.write_bytes(data)
        undefined_symbols(str(path))
        missing_symbols(["present", "wanted", "absent"], [str(path)])
        newest_version(str(path), "LIB")

    return read, [path.read_bytes()]


def ld_cache(folder):
    """The input is the loader's cache."""
    return parse_cache, [Path(CACHE_FILE).read_bytes()[:4000]]


def metadata(folder):
    """The input replaces one text file of a small environment. Its first byte chooses the file."""
    prefix = tf211(folder).torch().jax().config_vars(XLA_FLAGS="--xla_a=1")
    prefix.script('export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$(dirname $CONDA_PREFIX)/x"\n')
    paths = [path for path in sorted(folder.rglob("*")) if path.is_file() and not path.is_symlink()]
    files = [(path, path.read_bytes()) for path in paths if not path.read_bytes().startswith(b"\x7fELF")]

    def read(data):
        choice = data[0] if data else 0
        path, original = files[choice % len(files)]
        path.write_bytes(data[1:])
        findings = diagnose(Target(str(folder)), HOST, {"GPU_ENV_SYSTEM_ROOT": str(folder)}).findings
        path.write_bytes(original)
        assert not [finding for finding in findings if "could not run" in finding.summary], (path, findings)

    return read, [bytes([number]) + content for number, (_, content) in enumerate(files)]


def log(folder):
    """The input is an error log."""

    def read(data):
        findings_from(find_hits(read_blocks(io.BytesIO(data), "log")))

    return read, [line.encode() for page in load_pages().values() for line in page.examples]


def environment_file(folder):
    """The input is an environment file or a requirements file, which is read and then corrected."""
    table = load_table()
    machine = machine_of(table, HOST, "linux-64")

    def read(data):
        correct(table, read_env_file(decode(str(folder / "input"), data), machine.platform), machine)

    return read, [
        b"channels: [conda-forge]\ndependencies:\n  - python=3.9\n  - cudnn=9\n  - pip:\n    - tensorflow==2.11.*\n",
        b"dependencies:\n- conda-forge::pytorch=2.5.1=cuda126*\n- 'cudatoolkit>=11.2,<12'\n",
        b"jax[cuda12]==0.4.34\njaxlib==0.6.2 ; sys_platform == 'linux'\ntorch==2.0.1+cu117\n",
    ]


def main():
    """Fuzzes the reader that the command line names."""
    readers = {reader.__name__: reader for reader in (elf, kernels, symbols, ld_cache, metadata, log, environment_file)}
    if len(sys.argv) < 2 or sys.argv[1] not in readers:
        sys.exit(f"{__doc__}READER is one of {', '.join(readers)}.")
    folder = Path(tempfile.mkdtemp(prefix="fuzz-"))  # libFuzzer never returns, so nothing here can remove it
    read, seeds = readers[sys.argv[1]](folder / "work")
    (folder / "corpus").mkdir()
    for number, seed in enumerate(seeds):
        (folder / "corpus" / str(number)).write_bytes(seed)

    def attempt(data):
        with contextlib.suppress(InputError):
            read(data)

    options = [*FUZZER_LIMITS, f"-artifact_prefix={folder}/", *sys.argv[2:]]
    atheris.Setup([sys.argv[0], *options, str(folder / "corpus")], attempt)
    atheris.Fuzz()


main()
