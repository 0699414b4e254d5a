"""Libraries that are missing, unfound or shadowed."""

from tests.checks.cases import case, jax_on_wheels
from tests.support.checking import findings_in
from tests.support.gpu_packages import USES_PRESENT, core, system_library, wheel
from tests.support.prefixes import Prefix, library, system_toolkit, torch25, write


@case("glibc-too-old")
def wheel_from_a_newer_system(path, faulty):
    prefix = Prefix(path)
    system_library("libc.so.6", ["GLIBC_2.28"] if faulty else ["GLIBC_2.28", "GLIBC_2.32"])
    return findings_in(wheel(prefix, core(prefix, needed=["libc.so.6@GLIBC_2.32"], code=USES_PRESENT)))


@case("glibcxx-too-old")
def old_libstdcxx(path, faulty):
    prefix = torch25(path)
    offered = ["GLIBCXX_3.4.19"] if faulty else ["GLIBCXX_3.4.19", "GLIBCXX_3.4.30"]
    library(path / "old/libstdc++.so.6", versions=offered)
    library(
        prefix.site / "torch/lib/libtorch_cuda.so",
        needed=["libstdc++.so.6@GLIBCXX_3.4.29"],
        runpath="$ORIGIN",
        code="extern int present; int *use = &present;",
    )
    return findings_in(prefix, LD_LIBRARY_PATH=path / "old")


@case("library-shadowed")
def old_nvjitlink_on_the_path(path, faulty):
    prefix = torch25(path / "env")
    stale = system_toolkit(path / "cuda", "12.1")
    return findings_in(prefix if faulty else prefix.fixed(), LD_LIBRARY_PATH=stale / "lib64")


@case("library-shadowed", "warning")
def newer_nvjitlink_on_the_path(path, faulty):
    other = system_toolkit(path / "cuda", "12.6" if faulty else "11.8")
    return findings_in(torch25(path / "env"), LD_LIBRARY_PATH=other / "lib64")


@case("cudnn-version-mismatch")
def cudnn_of_another_major(path, faulty):
    return findings_in(Prefix(path).jax().conda_cuda().conda_cudnn("8.9.7" if faulty else "9.1.0").fixed())


@case("cudnn-version-mismatch")
def cudnn_of_an_older_minor(path, faulty):
    prefix = Prefix(path).tensorflow().cudatoolkit().nvcc_wheel()
    return findings_in(prefix.conda_cudnn("8.0.5" if faulty else "8.9.7").fixed())


@case("cudnn-missing")
def no_cudnn(path, faulty):
    return findings_in(jax_on_wheels(path, cudnn=None if faulty else "9.1.0"))


@case("library-missing")
def toolkit_of_another_major(path, faulty):
    prefix = Prefix(path).tensorflow().wheels("11.8", "8.6.0", only=[]).nvcc_wheel()
    return findings_in((prefix.conda_cuda(tools=False) if faulty else prefix.cudatoolkit()).fixed())


@case("library-missing")
def truncated_library(path, faulty):
    prefix = torch25(path)
    file = prefix.site / "nvidia/cublas/lib/libcublas.so.12"
    if faulty:
        write(file, file.read_bytes()[:1000])
    return findings_in(prefix)


@case("library-missing")
def own_nvjitlink_too_old(path, faulty):
    prefix = Prefix(path).torch().wheels("12.4", "9.1.0", only=["cudart", "cublas", "cublasLt", "cusparse"])
    return findings_in(prefix.wheels("12.1" if faulty else "12.6", None, only=["nvJitLink"]))


@case("library-missing")
def numba_without_nvvm(path, faulty):
    prefix = Prefix(path).distribution("numba", "0.60.0").conda_cuda(only=["cudart", "nvrtc"])
    if not faulty:
        library(path / "nvvm/lib64/libnvvm.so.4")
    return findings_in(prefix)


@case("libdevice-not-found")
def numba_with_nvvm_alone(path, faulty):
    """conda ships the two apart, and Numba looks for libdevice only beside the NVVM that it took."""
    prefix = Prefix(path).distribution("numba", "0.60.0").conda_cuda(only=["cudart", "nvrtc"], tools=not faulty)
    library(path / "nvvm/lib64/libnvvm.so.4")
    return findings_in(prefix, CUDA_HOME=system_toolkit(path.parent / "cuda", "12.9"))


@case("library-missing")
def cupy_without_headers(path, faulty):
    return findings_in(Prefix(path).distribution("cupy-cuda12x", "13.6.0").conda_cuda(headers=not faulty).fixed())


@case("library-missing")
def cupy_beside_pytorch_with_no_headers(path, faulty):
    prefix = torch25(path).distribution("cupy-cuda12x", "13.2.0")
    if not faulty:
        write(prefix.site / "nvidia/cuda_runtime/include/cuda_fp16.h")
    return findings_in(prefix.fixed())


@case("library-not-on-path")
def wheels_that_tensorflow_overlooks(path, faulty):
    prefix = Prefix(path).tensorflow("2.16.1", "12.3").wheels().nvcc_wheel("12.3")
    return findings_in(prefix if faulty else prefix.fixed())


@case("library-not-on-path", "warning")
def program_that_no_table_lists(path, faulty):
    prefix = torch25(path)
    prefix.distribution("speech", "1.0", files=[library(prefix.site / "speech/_core.so", needed=["libcublas.so.12"])])
    return findings_in(prefix if faulty else prefix.fixed())
