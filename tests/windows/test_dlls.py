"""Reading DLLs, and NVIDIA's names for them."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from conda_gpu_env.activation.nvidia.components import parse_library
from conda_gpu_env.activation.windows.libraries import dll_name
from conda_gpu_env.binaries.dlls import Dll, dlls_named_in, read_dll
from conda_gpu_env.table import load_table
from tests.support.windows_prefixes import dll


@pytest.mark.parametrize(
    ("name", "soname"),
    [
        ("cudart64_101.dll", "libcudart.so.10.1"),
        ("cudart64_110.dll", "libcudart.so.11.0"),
        ("cudart64_12.dll", "libcudart.so.12"),
        ("cublas64_100.dll", "libcublas.so.10.0"),
        ("cublasLt64_11.dll", "libcublasLt.so.11"),
        ("nvrtc64_112_0.dll", "libnvrtc.so.11.2"),
        ("nvrtc64_120_0.dll", "libnvrtc.so.12"),
        ("nvJitLink_120_0.dll", "libnvJitLink.so.12"),
        ("cudnn_ops_infer64_8.dll", "libcudnn_ops_infer.so.8"),
    ],
)
def test_a_dlls_name_says_what_its_soname_says(name, soname):
    library = parse_library(soname)
    assert parse_library(name) == parse_library(name.upper()) == library
    assert dll_name(library.stem, library.version) == name


def test_every_soname_in_the_table_comes_back_from_its_dlls_name():
    for row in load_table().sonames:
        library = parse_library(row.soname)
        assert parse_library(dll_name(library.stem, library.version)) == library


@pytest.mark.parametrize("name", ["nvcuda.dll", "KERNEL32.dll", "msvcp140_1.dll", "python310.dll", "cublas.dll"])
def test_other_dlls_are_not_nvidias(name):
    library = parse_library(name)
    assert library is None or not library.component


def test_imports_and_names_are_told_apart(tmp_path):
    path = str(dll(tmp_path / "own.dll", imports=["cudart64_12.dll"], opens=["cublas64_12.dll"], has_kernels=True))
    assert read_dll(path) == Dll(imports=("cudart64_12.dll",), has_kernels=True)
    assert set(dlls_named_in(path)) == {"own.dll", "cudart64_12.dll", "cublas64_12.dll"}


@pytest.mark.parametrize("content", [b"", b"MZ", b"\x7fELF" + bytes(200), None])
def test_what_is_no_dll_has_a_problem(tmp_path, content):
    path = tmp_path / "other.dll"
    path.mkdir() if content is None else path.write_bytes(content)
    assert read_dll(str(path)).problem
    assert dlls_named_in(str(path)) == []


@settings(
    max_examples=150, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.dictionaries(st.integers(0, 1023), st.integers(0, 255), max_size=12))
def test_damaged_headers_give_imports_or_a_problem(tmp_path, damage):
    path = dll(tmp_path / "own.dll", imports=["cudart64_12.dll"])
    content = bytearray(path.read_bytes())
    for position, byte in damage.items():
        content[position] = byte
    path.write_bytes(content)
    read = read_dll(str(path))
    assert not (read.problem and read.imports)
    assert damage or read.imports == ("cudart64_12.dll",)
