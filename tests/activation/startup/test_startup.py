"""The start-up hook, in real Pythons that nobody activated."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from conda_gpu_env.activation import installation
from conda_gpu_env.activation.packages.environment import Environment
from conda_gpu_env.activation.preview import OFF_VALUES
from tests.support.prefixes import Prefix, cuda_library, library, tf211, torch25, write
from tests.support.pythons import (
    FRAMEWORK,
    REPORT,
    activated_once,
    assert_untouched,
    every_python,
    interpreter,
    python,
    run_python,
    runnable,
)
from tests.support.shells import ours, sourced, view_of, visible


@every_python
def test_an_import_gets_the_libraries_and_the_decisions_of_activation(prefix):
    variables, loaded = python(prefix, "import tensorflow", XLA_FLAGS="--own")
    assert ours(variables) == ours(sourced(prefix, XLA_FLAGS="--own")[0])
    assert "CONDA_PREFIX" not in variables
    assert f"{prefix}/lib/libcudnn.so.8.1.0" in loaded


@every_python
def test_nothing_happens_until_a_real_import(prefix):
    code = """
import importlib.util, pkgutil, sys
assert importlib.util.find_spec("tensorflow") and list(pkgutil.iter_modules())
try: import torch
except ImportError: pass
"""
    assert_untouched(python(prefix, code))


@every_python
def test_starting_imports_nothing(prefix):
    def modules():
        code = "import sys; print(*sys.modules)"
        return set(subprocess.check_output([prefix.path / "bin/python", "-c", code], text=True).split())

    with_hook = modules()
    (prefix.site / "gpu-env-hooks.pth").unlink()
    assert {name for name in with_hook - modules() if not name.startswith("encodings")} == set()


@every_python
@pytest.mark.parametrize(
    "code",
    [
        "import importlib.util; importlib.util.find_spec('tensorflow'); importlib.import_module('tensorflow')",
        "import threading; t = threading.Thread(target=__import__, args=['tensorflow']); t.start(); t.join()",
    ],
)
def test_other_ways_to_import(prefix, code):
    assert python(prefix, code, "-I")[1]


def test_children_get_what_they_need(prefix):
    code = """
import os, subprocess, sys, tensorflow
subprocess.run([os.environ["XLA_FLAGS"].partition("=")[2].strip('"') + "/bin/ptxas"], check=True, capture_output=True)
subprocess.run([sys.executable, "-S", "-c", "import ctypes; ctypes.CDLL('libcudnn.so.8')"], check=True)
"""
    assert python(prefix, code)[1]


def test_an_activated_process_is_left_as_it_is(prefix):
    write(prefix.site / "tensorflow/__init__.py")
    active = ours(sourced(prefix, LD_LIBRARY_PATH="/own")[0])
    variables, loaded = python(prefix, "import tensorflow", **active)
    assert (ours(variables), loaded) == (active, [])


def test_a_path_set_after_the_start_does_not_count(prefix):
    """As R sets it."""
    folder = view_of(sourced(prefix)[0]) / "lib64"
    assert python(prefix, f"import os; os.environ['LD_LIBRARY_PATH'] = {str(folder)!r}; import tensorflow")[1]


@pytest.mark.parametrize("value", OFF_VALUES)
def test_the_off_switch(prefix, value):
    write(prefix.site / "tensorflow/__init__.py")
    assert_untouched(python(prefix, "import tensorflow", GPU_ENV_HOOKS=value))
    assert ours(sourced(prefix, GPU_ENV_HOOKS=value)[0]) == {}


@every_python
def test_inert_once_the_hooks_are_removed(prefix):
    write(prefix.site / "tensorflow/__init__.py")
    shutil.rmtree(prefix.path / "share")
    assert_untouched(python(prefix, "import tensorflow"))


def test_another_python_that_adds_the_environments_packages(prefix):
    """As mod_wsgi's users do."""
    code = f"import site; site.addsitedir({str(prefix.site)!r}); import tensorflow"
    subprocess.run([os.readlink(prefix.path / "bin/python"), "-c", code], check=True)


def test_later_installs_are_noticed(tmp_path):
    prefix = activated_once(Prefix(tmp_path / "env"))
    prefix.cudatoolkit().conda_cudnn().nvcc_wheel().tensorflow(init=FRAMEWORK)
    assert len(visible(python(prefix, "import tensorflow")[0])) == 3


def test_an_install_by_the_running_process_is_noticed(prefix):
    (prefix.site / "tensorflow").rename(prefix.path / "aside")
    code = f"""
import importlib, os
try: import tensorflow
except ImportError: os.rename({str(prefix.path / "aside")!r}, {str(prefix.site / "tensorflow")!r})
importlib.invalidate_caches()
import tensorflow
"""
    assert python(prefix, code)[1]


def test_a_program_that_no_table_lists(tmp_path):
    prefix = Prefix(tmp_path / "env").wheels()
    binary = library(prefix.site / "speech/engine.so", needed=["libcublas.so.12", "libcudnn_ops.so.8"])
    init = write(prefix.site / "speech/__init__.py", f"import ctypes; ctypes.CDLL({str(binary)!r})")
    activated_once(prefix.distribution("speech", "1.0", files=[binary, init]))
    assert f"{prefix.site}/nvidia/cublas/lib/libcublas.so.12" in python(prefix, "import speech")[1]


def test_a_framework_that_links_the_parts_of_a_library(tmp_path):
    prefix = Prefix(tmp_path / "env").wheels()
    needed = ["libcudart.so.12", "libcudnn.so.8", "libcudnn_cnn.so.8"]
    binary = library(prefix.site / "onnxruntime/capi/libonnxruntime_providers_cuda.so", needed=needed)
    init = write(prefix.site / "onnxruntime/__init__.py", f"import ctypes; ctypes.CDLL({str(binary)!r})")
    activated_once(prefix.distribution("onnxruntime-gpu", "1.20.2", files=[binary, init]))
    loaded = set(map(os.path.basename, python(prefix, "import onnxruntime")[1]))
    assert loaded.issuperset(needed) and not loaded & {"libcudnn_ops.so.8", "libcusolver.so.11"}


@pytest.mark.parametrize("source", ["another environment's view", "a stale path"])
def test_its_own_libraries_come_first(source, tmp_path):
    init = "import ctypes; ctypes.CDLL(__path__[0] + '/lib/libtorch_cuda.so')"
    prefix = runnable(torch25(tmp_path / "env").torch(init=init))
    if source == "a stale path":
        inherited = {"LD_LIBRARY_PATH": str(cuda_library(tmp_path / "old", "nvJitLink", "12.1").parent)}
    else:
        inherited = ours(sourced(Prefix(tmp_path / "other").tensorflow("2.16.1", "12.3").wheels().hooks())[0])
    bare = subprocess.run([prefix.path / "bin/python", "-c", "import torch"], env=inherited, capture_output=True)
    assert b"undefined symbol: __nvJitLinkComplete_12_4" in bare.stderr
    variables, loaded = python(activated_once(prefix), "import torch", **inherited)
    assert loaded and all(path.startswith(str(prefix)) for path in loaded)
    # Children need the view only while the user's own path is in the way; the other's view is simply taken back.
    assert variables.get("LD_LIBRARY_PATH", "").startswith(str(prefix)) == (source == "a stale path")
    assert str(tmp_path / "other") not in str(ours(variables))


@pytest.mark.parametrize(("own", "winner"), [("3.4.33", "env/lib"), ("3.4.19", "system")])
def test_the_newer_libstdcxx_is_the_one_that_a_framework_loads(tmp_path, own, winner):
    prefix = tf211(tmp_path / "env")
    library(tmp_path / "env/lib/libstdc++.so.6", versions=[f"GLIBCXX_{own}"])
    system = library(tmp_path / "system/libstdc++.so.6", versions=["GLIBCXX_3.4.30"])
    binary = library(prefix.site / "tensorflow/core.so", needed=[system.name], runpath="$ORIGIN")
    prefix.tensorflow(init=f"import ctypes; ctypes.CDLL({str(binary)!r})")
    code = "import tensorflow; print(open('/proc/self/maps').read())"
    variables = {**os.environ, "LD_LIBRARY_PATH": str(system.parent)}
    maps = subprocess.check_output([activated_once(prefix).path / "bin/python", "-c", code], env=variables, text=True)
    assert {line.split()[-1] for line in maps.splitlines() if "libstdc++" in line} == {
        f"{tmp_path}/{winner}/{system.name}"
    }


def test_a_framework_from_elsewhere_is_left_alone(prefix, tmp_path):
    other = torch25(tmp_path / "other")
    variables, loaded = python(prefix, "import torch", PYTHONPATH=str(other.site))
    assert (ours(variables), loaded) == ({}, [])


def test_a_framework_that_needs_nothing_gets_nothing(tmp_path):
    variables, loaded = python(activated_once(torch25(tmp_path / "env")), "import torch")
    assert "LD_LIBRARY_PATH" not in variables and loaded == []


@pytest.mark.parametrize(
    "damaged",
    [
        "startup/finder.py",
        "startup/imports.py",
        "startup/process.py",
        "startup/recall.py",
        "startup/launch.py",
        "run.sh",
        "engine.py",
    ],
)
def test_damaged_hooks_raise_nothing_and_say_so_once(prefix, damaged):
    write(prefix.site / "tensorflow/__init__.py", "imported = True")
    write(prefix.jax("0.4.34", None).path / "share/gpu-env-hooks/activation" / damaged, b"\xff(\0 damaged")
    *result, said = run_python(prefix, "import tensorflow, jax; assert tensorflow.imported")
    assert_untouched(result)
    assert len(set(said.splitlines())) == 1 and said.startswith("gpu-env-hooks: ") and "because" in said


@pytest.mark.parametrize("damaged", ["var/gpu-env/imports-2", "var/gpu-env/decisions-2/0", "lib/libcudart.so.11.2.1"])
def test_other_damage_raises_nothing(prefix, damaged):
    write(prefix.site / "tensorflow/__init__.py", "imported = True")
    write(prefix.path / damaged, b"\xff(\0 damaged")
    assert python(prefix, "import tensorflow; assert tensorflow.imported")[1]


@pytest.mark.parametrize(
    "hostile",
    [
        "import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN)",
        "import os; os.close(0)",
        "import select; del select.poll",
        "import os, tempfile; gone = tempfile.mkdtemp(); os.chdir(gone); os.rmdir(gone)",
        "import os; os.environ.pop('PATH'); os.environ.pop('HOME')",
    ],
)
@pytest.mark.parametrize("prefix", ["python3.6", "own"], indirect=True)
def test_it_works_in_an_unusual_process(prefix, hostile):
    shutil.rmtree(prefix.path / "var/gpu-env/decisions-2")  # The hook must now run the engine.
    assert python(prefix, f"{hostile}\nimport tensorflow")[1]


def test_it_is_put_back_after_a_change_of_python(prefix):
    older = Prefix(prefix.path, **interpreter("python3.9")).conda_record("python", "3.9.0")
    runnable(older).nvcc_wheel().tensorflow(init=FRAMEWORK)
    assert not installation.startup_present(Environment.at(prefix))
    sourced(prefix)
    assert installation.startup_present(Environment.at(prefix))
    assert python(older, "import tensorflow")[1]


def test_fix_puts_it_in_place_and_takes_it_out(tmp_path):
    prefix = runnable(tf211(tmp_path / "env").tensorflow(init=FRAMEWORK))
    before = set(prefix.path.rglob("*"))
    assert python(prefix.fixed(), "import tensorflow", "-B")[1]
    installation.remove_hooks(prefix)
    assert set(prefix.path.rglob("*")) == before


def test_a_wheel_gets_condas_libraries_where_another_program_runs_python(tmp_path):
    prefix = Prefix(tmp_path / "env", **interpreter("own")).jax().conda_cuda("12.4").conda_cudnn("9.1.0")
    activated_once(prefix)
    assert python(prefix, "import jax")[1] == []  # Python's own RPATH serves it.

    # Here the program is the loader, as it is R under reticulate.
    (loader,) = set(re.findall(r"/\S+/ld-(?:linux|2)\S+", Path("/proc/self/maps").read_text()))
    output = subprocess.check_output([loader, prefix.path / "bin/python", "-c", f"import jax\n{REPORT}"], text=True)
    assert f"{prefix}/lib/libcudnn.so.9.1.0" in json.loads(output)[1]
