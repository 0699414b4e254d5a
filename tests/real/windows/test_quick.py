"""The commands and the hooks under Wine, with real Python, pip, conda and cmd.exe, on packages of a few bytes."""

import json
import shutil

import pytest

from conda_gpu_env.activation.variables import xla_flags
from tests.real.windows.wine import BASE_PYTHON
from tests.support.prefixes import write
from tests.support.tiny_packages import add_conda_package, add_wheel
from tests.support.windows_prefixes import WindowsPrefix, dll, tree

pytestmark = pytest.mark.real

ODD_NAME = "my env & 100%OS% !OS! (é 日本)"
PRINT_VARIABLES = "import json, os; print(json.dumps(dict(os.environ)))"
# Native code searches PATH, and ctypes the added folders.
LOAD_BOTH_WAYS = (
    "import ctypes; ctypes.CDLL('cudart64_12.dll'); "
    "assert ctypes.windll.kernel32.LoadLibraryW('cublas64_12.dll'); print('loaded')"
)


@pytest.fixture
def environment(wine):
    """Makes an environment that has a real Python, and removes it afterwards."""
    yield lambda name="plain": WindowsPrefix(
        wine.conda_create("envs/new", ["python=3.10", "pip"]).rename(wine.drive / "envs" / name)
    )
    shutil.rmtree(wine.drive / "envs")


def ids(document):
    return [finding["id"] for finding in document["findings"]]


def python_in(wine, prefix, code, **settings):
    return wine.run([wine.path(prefix.path / "python.exe"), "-c", code], **settings)


def from_folder(wine, folder):
    """The variables that have pip use only the wheels in this folder."""
    return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": wine.path(folder)}


@pytest.mark.parametrize(("fault", "state"), [("", "ok"), ("9", "not-loaded"), ("crash", "crashed"), ("hang", "hung")])
def test_host_measures_the_driver(wine, fault, state):
    limit = "2" if fault == "hang" else "120"
    host = wine.gpu_env("host", variables={"FAKE_DRIVER_FAULT": fault, "GPU_ENV_DRIVER_TIMEOUT": limit})["host"]
    assert host["state"] == state
    if not fault:
        assert (host["driver"], [gpu["capability"] for gpu in host["gpus"]]) == ("581.15", ["8.0"])


def test_fix_serves_both_searches_and_undo_waits_for_a_dll_in_use(wine, environment, tmp_path):
    prefix = environment(ODD_NAME).onnxruntime().wheel("cuda-runtime", "12.9.79", "cudart64_12.dll").cudnn_wheel()
    cublas = {"nvidia/cublas/bin/cublas64_12.dll": dll(tmp_path / "cublas64_12.dll").read_bytes()}
    wheels = from_folder(
        wine, add_wheel(tmp_path, "nvidia-cublas-cu12", "12.9.1.4", cublas, platform="win_amd64").parent
    )
    where = ["-p", wine.path(prefix.path)]
    before = tree(prefix)
    assert "loaded" not in python_in(wine, prefix, LOAD_BOTH_WAYS).stdout
    assert ids(wine.gpu_env("check", *where, expect=1)) == ["library-missing", "library-not-on-path"]
    (row,) = wine.gpu_env("list", *where, expect=1)["environments"]
    assert row["frameworks"] == {"onnxruntime": "1.23.2"}

    assert ids(wine.gpu_env("fix", *where, "--yes", variables=wheels)) == []
    assert python_in(wine, prefix, LOAD_BOTH_WAYS).stdout.strip() == "loaded"
    (build,) = wine.gpu_env("status", "-v", *where)["builds"]
    assert all(library["winner"]["via"] == "PATH" for library in build["libraries"])

    fixed = tree(prefix)
    hold = "import ctypes, sys; ctypes.CDLL('cublas64_12.dll'); print('holding', flush=True); sys.stdin.read()"
    with wine.start([wine.path(prefix.path / "python.exe"), "-c", hold]) as program:
        assert program.stdout.readline().strip() == "holding"
        error = wine.gpu_env("undo", *where, "--yes", expect=1)["error"]
        assert "a running program is using" in error and "cublas64_12.dll" in error
        assert tree(prefix) == fixed
        program.communicate("")
    wine.gpu_env("undo", *where, "--yes")
    assert tree(prefix) == before


def test_fix_changes_nothing_while_a_file_that_it_would_replace_is_in_use(wine, environment, tmp_path):
    prefix = environment().tensorflow().cudatoolkit().nvcc_wheel()
    extension = dll(prefix.site / "numpy/core.dll")
    prefix.distribution("numpy", "2.0.0", [extension])
    wheels = from_folder(wine, add_wheel(tmp_path, "numpy", "1.26.4").parent)
    fix = ["fix", "-p", wine.path(prefix.path), "--yes"]
    before = tree(prefix)
    hold = f"import ctypes, sys; ctypes.CDLL({wine.path(extension)!r}); print('holding', flush=True); sys.stdin.read()"
    with wine.start([BASE_PYTHON, "-c", hold]) as program:
        assert program.stdout.readline().strip() == "holding"
        assert f"is using {wine.path(extension)}" in wine.gpu_env(*fix, variables=wheels, expect=1)["error"]
        assert tree(prefix) == before
        program.communicate("")
    assert ids(wine.gpu_env(*fix, variables=wheels)) == []
    assert not extension.exists()


def test_an_environment_on_another_drive_is_repaired_with_its_read_only_files(wine, environment, tmp_path):
    prefix = environment("José").tensorflow().cudatoolkit().nvcc_wheel()
    module = write(prefix.site / "numpy/__init__.py")
    prefix.distribution("numpy", "2.0.0", [module])
    module.chmod(0o444)
    drive = wine.folder / "dosdevices/d:"
    drive.symlink_to(prefix.path.parent)
    try:
        where = ["-p", r"D:\José", "--yes"]
        folder = tmp_path / "Zoë"
        folder.mkdir()
        wheels = from_folder(wine, add_wheel(folder, "numpy", "1.26.4").parent)
        before = tree(prefix)
        fixed = wine.run([BASE_PYTHON, "-m", "conda_gpu_env", "fix", *where], wheels)
        assert "Repaired dependency-too-new" in fixed.stdout, fixed.stdout + fixed.stderr
        assert f"Looking in links: {wine.path(folder)}".lower() in fixed.stderr.lower()  # These are pip's own words.
        wine.gpu_env("undo", *where)
        assert tree(prefix) == before
    finally:
        drive.unlink()


def test_redact_hides_every_spelling_of_the_environments_path(wine, environment):
    prefix = environment("secret José").tensorflow().cudatoolkit()
    theirs = r"--xla_dump_to=C:\Users\marguerite\dumps"
    status = wine.gpu_env("status", "-v", "--redact", "-p", wine.path(prefix.path), variables={"XLA_FLAGS": theirs})
    shown = json.dumps(status)
    assert "$PREFIX/var/gpu-env/views" in shown
    assert not [word for word in ("secr", "marguerite") if word in shown.lower()]


def test_conda_installs_a_cure_and_undo_takes_it_back(wine, environment, tmp_path):
    prefix = environment().tensorflow().cudatoolkit(cudnn="8.4.1").nvcc_wheel()
    add_conda_package(tmp_path / "channel", "libzlib-wapi", "1.3", {"Library/bin/zlibwapi.dll": "zlib"})
    settings = tmp_path / "condarc"
    settings.write_text(json.dumps({"channels": ["file:///" + wine.path(tmp_path / "channel").replace("\\", "/")]}))
    variables = {"CONDARC": wine.path(settings), "CONDA_EXE": r"C:\base\Scripts\conda.exe"}
    where = ["-p", wine.path(prefix.path), "--yes"]
    before = tree(prefix)
    assert ids(wine.gpu_env("fix", *where, variables=variables)) == []
    assert (prefix.library / "zlibwapi.dll").exists()
    wine.gpu_env("undo", *where)
    assert tree(prefix) == before


@pytest.mark.parametrize(("expansion", "bang"), [("DisableDelayedExpansion", "!"), ("EnableDelayedExpansion", "")])
def test_the_scripts_keep_odd_text_and_take_back_exactly_what_they_added(wine, environment, expansion, bang):
    prefix = environment(ODD_NAME.replace("!", bang)).tensorflow().cudatoolkit()
    wine.gpu_env("fix", "-p", wine.path(prefix.path), "--yes", "--no-packages")
    scripts = wine.drive / "scripts"
    shutil.copytree(prefix.path / "etc/conda", scripts, dirs_exist_ok=True)  # `call` would itself expand the odd name.
    (scripts / "variables.py").write_text(PRINT_VARIABLES)
    show = rf"{BASE_PYTHON} C:\scripts\variables.py"
    activate, deactivate = (
        rf"call C:\scripts\{folder}\zz-gpu-env-fix.bat" for folder in ("activate.d", "deactivate.d")
    )
    temporary = wine.drive / "envs" / f"my temp & (é 日本){bang}"
    temporary.mkdir()
    start = ["@echo off", 'set "TEMP=%ODD_TEMP%"', f"setlocal {expansion}"]  # Wine ignores an inherited TEMP.
    lines = [*start, show, activate, show, activate, show, deactivate, show]
    (scripts / "session.bat").write_text("\r\n".join([*lines, ""]))
    own_flags = f'--xla_dump_to="C:/a & b/é{bang}%OS%"'
    variables = {"CONDA_PREFIX": wine.path(prefix.path), "XLA_FLAGS": own_flags, "WINEPATH": "C:\\ü & ^co;C:\\100%"}
    result = wine.run(["cmd", "/c", r"C:\scripts\session.bat"], variables | {"ODD_TEMP": wine.path(temporary)})
    assert result.stderr == ""
    before, active, active_again, after = map(json.loads, result.stdout.splitlines())

    assert active["XLA_FLAGS"].startswith(own_flags)
    view = xla_flags.parse(active["XLA_FLAGS"]).data_dir
    assert view.isascii()
    long_name = python_in(wine, prefix, f"import os; print(os.path.realpath({view!r}))").stdout.strip()
    assert long_name == wine.path(prefix.path / "var/gpu-env/views/windows-1")
    assert active["PATH"] == f"{wine.path(prefix.library)};{before['PATH']}"
    assert active["CUDA_PATH"] == wine.path(prefix.library.parent)
    assert active_again == active
    assert after == before
    assert (before["TEMP"], list(temporary.iterdir())) == (wine.path(temporary), [])
    in_python = json.loads(python_in(wine, prefix, PRINT_VARIABLES, variables=variables).stdout)
    assert in_python["XLA_FLAGS"] == active["XLA_FLAGS"]


def test_the_hooks_package_works_once_conda_has_installed_it(wine, environment, built_channel):
    prefix = environment().onnxruntime().cuda_12_wheels()
    conda = [BASE_PYTHON, "-m", "conda"]
    channel = "file:///" + wine.path(built_channel).replace("\\", "/")
    install = ["install", "--yes", "-p", wine.path(prefix.path), "--override-channels", "-c", channel, "gpu-env-hooks"]
    result = wine.run([*conda, *install])
    assert result.returncode == 0, result.stdout + result.stderr
    assert python_in(wine, prefix, LOAD_BOTH_WAYS).stdout.strip() == "loaded"
    described = wine.run([*conda, "run", "-p", wine.path(prefix.path), "gpu-env-hooks"]).stdout
    assert f"PATH gets {wine.path(prefix.site)}" in described
    assert "No fault was found" in wine.run([*conda, "gpu-env", "check", "-p", wine.path(prefix.path)]).stdout
