"""The driver, and a build's fit to the host."""

from conda_gpu_env.host.model import Host
from tests.checks.cases import case, jax_on_wheels
from tests.support.checking import findings_in, host_with
from tests.support.prefixes import Prefix, library, link, torch25


@case("stub-libcuda")
def stub_linked_as_the_driver(path, faulty):
    stub = library(path / "cuda/stubs/libcuda.so", soname="libcuda.so.1")
    driver = library(path / "driver/libcuda.so.580.95.05", soname="libcuda.so.1")
    link(path / "links/libcuda.so.1", stub if faulty else driver)
    return findings_in(torch25(path / "env"), LD_LIBRARY_PATH=path / "links")


@case("driver-too-old")
def driver_below_the_majors_floor(path, faulty):
    return findings_in(torch25(path), host_with(driver="525.60.12" if faulty else "525.60.13"))


@case("ptx-newer-than-driver")
def only_ptx_for_the_gpu(path, faulty):
    prefix = Prefix(path).tensorflow("2.15.1", "12.2").wheels("12.2").nvcc_wheel("12.2").fixed()
    return findings_in(prefix, host_with((9, 0), driver="525.60.13" if faulty else "535.104.05"))


@case("gpu-too-new")
def blackwell_with_hopper_kernels(path, faulty):
    return findings_in(torch25(path), host_with((12, 0) if faulty else (8, 9)))


@case("gpu-too-new", "warning")
def one_of_two_gpus(path, faulty):
    return findings_in(
        torch25(path),
        host_with((8, 0), (12, 0)),
        CUDA_VISIBLE_DEVICES="0,1" if faulty else "0",
        CUDA_DEVICE_ORDER="PCI_BUS_ID",
    )


@case("gpu-too-old")
def kepler(path, faulty):
    return findings_in(torch25(path), host_with((3, 7) if faulty else (5, 2)))


@case("gpu-too-old")
def cudnn_that_dropped_volta(path, faulty):
    return findings_in(jax_on_wheels(path, "0.6.2", "9.11.0" if faulty else "9.10.2"), host_with((7, 0)))


@case("cpu-build")
def cpu_torch_on_a_gpu_host(path, faulty):
    return findings_in(Prefix(path).torch(cuda=None) if faulty else torch25(path))


@case("gpu-too-old", "warning")
def cudnn_that_dropped_one_of_two_gpus(path, faulty):
    return findings_in(jax_on_wheels(path, cudnn="9.11.0" if faulty else "9.10.2"), host_with((7, 0), (8, 0)))


@case("cpu-build", "note")
def cpu_torch_beside_gpu_jax(path, faulty):
    return findings_in(jax_on_wheels(path).torch(cuda=None) if faulty else jax_on_wheels(path))


@case("cuda-virtual-package-missing", "warning")
def solved_on_a_login_node(path, faulty):
    prefix = Prefix(path).torch(cuda=None).distribution("torch", "2.5.1", installer="conda")
    prefix.conda_record("pytorch", "2.5.1", "cpu_mkl_0")
    found = findings_in(prefix.conda_cuda() if faulty else prefix, Host("absent"))
    return [finding for finding in found if finding.id not in ("no-driver", "cpu-build")]
