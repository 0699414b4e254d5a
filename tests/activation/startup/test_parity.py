"""Whatever a package can open when activated, it can open where nobody activates."""

import os
import subprocess

import pytest

from tests.support.prefixes import Prefix, library, system_toolkit, tf211, torch25, write
from tests.support.pythons import activated_once, python, runnable
from tests.support.shells import ours, sourced


def opener(prefix, path, seen, unseen=()):
    """A real library, with a RUNPATH as wheels have, whose `run` opens names and counts its failures.

    The `unseen` names are put together as it runs, so they are not among its strings.
    """
    calls = [f'failed += !dlopen("{name}", 1);' for name in seen]
    for name in unseen:
        letters = "".join(f"name[{place}] = {ord(letter)};" for place, letter in enumerate(name + "\0"))
        calls.append(f"{letters} failed += !dlopen(name, 1);")
    body = f"char name[64]; int failed = 0; {''.join(calls)} return failed;"
    code = f"void *dlopen(const char *, int); int run(void) {{ {body} }}"
    return library(prefix.site / path, code=code, runpath="$ORIGIN")


def program(prefix, binary, name="speech", requires=()):
    """Install a package whose import fails unless the binary can open all of its libraries."""
    init = write(prefix.site / name / "__init__.py", f"import ctypes; assert not ctypes.CDLL({str(binary)!r}).run()")
    return prefix.distribution(name, "1.0", requires, [binary, init])


def assert_works_both_ways(prefix, module="speech"):
    """Assert that the import fails without the hooks, and works both activated and not. Returns what it loads."""
    bare = subprocess.run([runnable(prefix).path / "bin/python", "-c", f"import {module}"], capture_output=True)
    assert b"AssertionError" in bare.stderr
    active = ours(sourced(prefix.hooks())[0])
    python(prefix, f"import {module}", **active, GPU_ENV_HOOKS="off")
    return python(prefix, f"import {module}")[1]


def test_a_bundled_front_library_finds_its_parts(tmp_path):
    """As CTranslate2's does. It names each part without its version, and adds that as it runs."""
    prefix = Prefix(tmp_path / "env").wheels("12.4", "9.1.0")
    front = opener(prefix, "speech.libs/libcudnn-74a4c495.so.9.1.0", [], ["libcudnn_cnn.so.9"])
    names = library(
        prefix.site / "speech.libs/names.so", code='void *dlopen(); void f(void) { dlopen("libcudnn_cnn.so"); }'
    )
    program(prefix, front).distribution("speech", "1.0", files=[front, names, prefix.site / "speech/__init__.py"])
    assert not any("cusolver" in path for path in assert_works_both_ways(prefix))


def test_the_linkers_names_lead_to_the_loaded_libraries(tmp_path):
    """PaddlePaddle opens those, and only some of them are among its strings."""
    prefix = Prefix(tmp_path / "env").wheels()
    loaded = assert_works_both_ways(
        program(prefix, opener(prefix, "speech/core.so", ["libcudnn.so"], ["libcublas.so"]))
    )
    assert len(loaded) == len(set(map(os.path.basename, loaded)))


def test_a_linkers_name_on_the_users_path_does_not_win(tmp_path):
    prefix = Prefix(tmp_path / "env").wheels()
    activated_once(program(prefix, opener(prefix, "speech/core.so", ["libcudnn.so"])))
    rival = library(tmp_path / "other/libcudnn.so", soname="libcudnn.so.7")
    assert str(rival) not in python(prefix, "import speech", LD_LIBRARY_PATH=str(rival.parent))[1]


def test_what_cudnn_opens_is_there(tmp_path):
    prefix = Prefix(tmp_path / "env").wheels()
    unseen = ["libnvrtc.so", "libnvrtc.so.12", "libcublasLt.so.12"]
    assert_works_both_ways(program(prefix, opener(prefix, "speech/core.so", ["libcudnn.so.8"], unseen)))


def test_what_a_framework_opens_only_later_is_there(tmp_path):
    prefix = Prefix(tmp_path / "env").wheels().nvcc_wheel("12.3")
    binary = opener(prefix, "tensorflow/profiler.so", ["libcupti.so.12", "libcurand.so.10"])
    prefix.tensorflow("2.16.1", "12.3", init=f"import ctypes; assert not ctypes.CDLL({str(binary)!r}).run()")
    assert_works_both_ways(prefix, "tensorflow")


def test_a_frameworks_add_on_gets_what_the_framework_does_not_load(tmp_path):
    prefix = torch25(tmp_path / "env")
    nvjpeg = library(prefix.site / "nvidia/nvjpeg/lib/libnvjpeg.so.12")
    prefix.distribution("nvidia-nvjpeg-cu12", "12.3.1", files=[nvjpeg])
    assert_works_both_ways(program(prefix, opener(prefix, "speech/core.so", [nvjpeg.name]), requires=["torch"]))


@pytest.mark.parametrize("there_before", ["nothing", "the libraries", "the program"])
def test_a_program_needs_no_activation_after_it_is_installed(tmp_path, there_before):
    prefix = Prefix(tmp_path / "env")
    installs = {
        "the libraries": prefix.wheels,
        "the program": lambda: program(prefix, opener(prefix, "speech/core.so", ["libcublas.so.12"])),
    }
    if there_before in installs:
        install_first = installs.pop(there_before)
        install_first()
    activated_once(prefix)
    for install in installs.values():
        install()
    assert python(prefix, "import speech")[1]


def test_a_program_that_the_running_process_installs(tmp_path):
    prefix = activated_once(Prefix(tmp_path / "env").wheels())
    aside = Prefix(tmp_path / "aside")
    binary = opener(aside, "speech/core.so", ["libcublas.so.12"])
    init = write(
        aside.site / "speech/__init__.py", "import ctypes; assert not ctypes.CDLL(__path__[0] + '/core.so').run()"
    )
    aside.distribution("speech", "1.0", files=[binary, init])
    code = f"""
import importlib, shutil
shutil.copytree({str(aside.site)!r}, {str(prefix.site)!r}, dirs_exist_ok=True, copy_function=shutil.copy)
importlib.invalidate_caches()
import speech
"""
    assert python(prefix, code)[1]


def test_parts_that_nobody_names_are_not_loaded_because_they_are_shadowed(tmp_path):
    """The real libnvblas prints a complaint when it is loaded."""
    prefix = torch25(tmp_path / "env")
    library(prefix.site / "nvidia/cublas/lib/libnvblas.so.12")
    stale = system_toolkit(tmp_path / "cuda", "12.1") / "lib64"
    library(stale / "libnvblas.so.12")
    loaded = python(activated_once(prefix), "import torch", LD_LIBRARY_PATH=str(stale))[1]
    assert loaded and not any("nvblas" in path for path in loaded)


@pytest.mark.parametrize("importer", ["a program", "an add-on", "another framework"])
def test_a_soname_is_not_taken_from_the_framework_that_will_load_it_later(tmp_path, importer):
    """CUDA 11 and 12 both have a libcusolver.so.11 and a libnccl.so.2, and a process gets whichever comes first."""
    prefix = tf211(tmp_path / "env").torch().wheels("12.4", "9.1.0")
    library(prefix.path / "lib/libnccl.so.2")
    prefix.conda_record("nccl", "2.14.3", "cuda112_0")
    prefix.distribution("nvidia-nccl-cu12", "2.21.5", files=[library(prefix.site / "nvidia/nccl/lib/libnccl.so.2")])
    module, contested = "speech", {"libcusolver", "libnccl"}
    if importer == "a program":
        program(prefix, opener(prefix, "speech/core.so", ["libcudnn.so"]))
    elif importer == "an add-on":
        program(prefix, opener(prefix, "speech/core.so", ["libcusolver.so.11"]), requires=["torch"])
    else:
        module, contested = "tensorflow", {"libnccl"}
    loaded = python(activated_once(prefix), f"import {module}")[1]
    from_conda = {os.path.basename(path).partition(".")[0] for path in loaded if "/site-packages/" not in path}
    assert loaded and not from_conda & contested


@pytest.mark.parametrize("own_root", [None, "/own/cuda"])
def test_beside_pytorch_cupy_alone_is_told_where_the_headers_are(tmp_path, own_root):
    prefix = torch25(tmp_path / "env").distribution("cupy-cuda12x", "13.2.0")
    write(prefix.site / "nvidia/cuda_runtime/include/cuda_fp16.h")
    write(prefix.site / "cupy/__init__.py", "from cupy import _environment, _core")
    write(prefix.site / "cupy/_environment.py", f"_cuda_path = {own_root!r}\ndef get_cuda_path(): return _cuda_path")
    write(prefix.site / "cupy/_core.py")
    code = "import cupy, os; os.environ['TOLD'] = cupy._environment.get_cuda_path()"
    variables = python(activated_once(prefix), code)[0]
    assert not variables.keys() & {"CUDA_PATH", "CUDA_HOME"}
    if own_root:
        assert variables["TOLD"] == own_root
    else:
        assert os.path.isfile(f"{variables['TOLD']}/include/cuda_fp16.h")
