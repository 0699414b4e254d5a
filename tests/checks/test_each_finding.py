"""For each finding, an environment that has it and one that differs as little as can be and is sound."""

import shutil

import pytest

from conda_gpu_env.findings import FAMILIES, FINDING_IDS
from conda_gpu_env.host.model import Host
from tests.support.checking import findings_in, host_with
from tests.support.prefixes import Prefix, library, link, system_toolkit, tf211, torch25, write

# tests/host and tests/load trigger these, and only a log can show the last family.
ELSEWHERE = {"no-driver", "driver-library-mismatch", "forward-compat-unsupported", "wsl-driver", "gpus-hidden"}
ELSEWHERE |= {"load-failed", *FAMILIES["Logs only"]}
CASES = []


def case(finding_id, severity="error"):
    """The function takes a folder and whether to put the fault in, and returns the findings."""

    def register(function):
        CASES.append(pytest.param(finding_id, severity, function, id=function.__name__))
        return function

    return register


def jax_on_wheels(path, version="0.4.34", cudnn="9.1.0", **settings):
    return Prefix(path).jax(version, **settings).wheels("12.6", cudnn).nvcc_wheel("12.6")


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


@case("cpu-build", "note")
def cpu_torch_beside_gpu_jax(path, faulty):
    return findings_in(jax_on_wheels(path).torch(cuda=None) if faulty else jax_on_wheels(path))


@case("cuda-virtual-package-missing", "warning")
def solved_on_a_login_node(path, faulty):
    prefix = Prefix(path).torch(cuda=None).distribution("torch", "2.5.1", installer="conda")
    prefix.conda_record("pytorch", "2.5.1", "cpu_mkl_0")
    found = findings_in(prefix.conda_cuda() if faulty else prefix, Host("absent"))
    return [finding for finding in found if finding.id not in ("no-driver", "cpu-build")]


@case("damaged-metadata", "warning")
def half_written_record(path, faulty):
    record = next(tf211(path).fixed().path.glob("conda-meta/cudnn-*.json"))
    write(record, record.read_text()[:40] if faulty else record.read_text() + "\n")
    return findings_in(path)


@case("duplicate-distributions", "warning")
def two_records_of_one_package(path, faulty):
    prefix = Prefix(path).torch("2.4.0", init="older") if faulty else Prefix(path)
    return findings_in(prefix.torch().wheels("12.4", "9.1.0"))


@case("duplicate-distributions")
def two_cupys(path, faulty):
    prefix = Prefix(path).distribution("cupy-cuda12x", "13.3.0").conda_cuda().fixed()
    return findings_in(prefix.distribution("cupy-cuda11x", "13.3.0") if faulty else prefix)


@case("duplicate-distributions", "warning")
def hidden_by_the_users_site(path, faulty):
    prefix = torch25(path / "env", version="3.11").distribution("numpy", "2.1.0")
    prefix.distribution("numpy", "2.0.0", site=path / "user/lib/python3.11/site-packages")
    return findings_in(prefix, PYTHONUSERBASE=path / "user", PYTHONNOUSERSITE="" if faulty else "1")


@case("version-skew")
def jax_plugin_of_another_release(path, faulty):
    return findings_in(jax_on_wheels(path, plugin_version="0.4.33" if faulty else "0.4.34"))


@case("version-skew")
def jax_ahead_of_jaxlib(path, faulty):
    prefix = jax_on_wheels(path)
    write(prefix.site / "jax-0.4.34.dist-info/METADATA", f"Version: 1\nRequires-Dist: jaxlib>=0.4.{34 + faulty}\n")
    (prefix.site / "jax-0.4.34.dist-info").rename(prefix.site / "jax-0.4.36.dist-info")
    return findings_in(prefix)


@case("version-skew")
def torchvision_of_another_release(path, faulty):
    return findings_in(
        torch25(path).distribution("torchvision", "0.20.1", ["torch==2.4.0" if faulty else "torch (==2.5.1)"])
    )


@case("version-skew")
def torchvision_for_another_cuda(path, faulty):
    prefix = torch25(path).distribution("torchvision", "0.20.1", ["torch==2.5.1"])
    write(prefix.site / "torchvision/version.py", f"cuda = {11080 if faulty else 12010}\n")
    return findings_in(prefix)


@case("wheels-overlap")
def overwritten_by_another_major(path, faulty):
    prefix = Prefix(path).torch()
    for cuda in ("12.4", "13.0") if faulty else ("13.0", "12.4"):
        prefix.wheels(cuda, "9.1.0")
    return findings_in(prefix)


@case("wheels-overlap")
def taken_away_by_uninstalling_the_other(path, faulty):
    prefix = torch25(path)
    (prefix.site / ("nvidia/cudnn/lib/libcudnn.so.9" if faulty else "nvidia/cufft/lib/libcufft.so.11")).unlink()
    return findings_in(prefix)


@case("dependency-too-new")
def numpy_2(path, faulty):
    return findings_in(tf211(path).distribution("numpy", "2.0.2" if faulty else "1.26.4").fixed())


@case("dependency-too-new")
def numpy_beyond_the_frameworks_own_bound(path, faulty):
    prefix = Prefix(path).tensorflow("2.15.1", "12.2", requires=["numpy (<2.0.0,>=1.23.5)"]).wheels().nvcc_wheel("12.3")
    return findings_in(prefix.distribution("numpy", "2.0.0" if faulty else "1.26.4").fixed())


@case("dependency-too-new")
def protobuf_4(path, faulty):
    prefix = Prefix(path).tensorflow("2.8.0").cudatoolkit().conda_cudnn().nvcc_wheel()
    return findings_in(prefix.distribution("protobuf", "4.21.0" if faulty else "3.20.3").fixed())


@case("known-bad-release")
def jax_0_4_35(path, faulty):
    prefix = jax_on_wheels(path, "0.4.35")
    return findings_in(prefix if faulty else prefix.fixed())


def as_jax_0_4_35_installs(path, plugins=">=0.4.34,<=0.4.35"):
    """Its extra brings the jaxlib of the release before."""
    prefix = jax_on_wheels(path, plugin_version="0.4.35")
    shutil.rmtree(prefix.site / "jax-0.4.34.dist-info")
    return prefix.distribution("jax", "0.4.35", ["jaxlib>=0.4.34", f"jax-cuda12-plugin{plugins}; extra == 'cuda12'"])


@case("known-bad-release")
def jax_0_4_35_on_an_older_jaxlib(path, faulty):
    prefix = as_jax_0_4_35_installs(path)
    return findings_in(prefix if faulty else prefix.fixed())


@case("version-skew")
def plugin_one_release_ahead(path, faulty):
    return findings_in(as_jax_0_4_35_installs(path, *["==0.4.35"] * faulty).fixed())


@case("glibcxx-too-old")
def old_libstdcxx(path, faulty):
    prefix = torch25(path)
    library(path / "old/libstdc++.so.6", versions=["GLIBCXX_3.4.19", *["GLIBCXX_3.4.30"] * (not faulty)])
    library(
        prefix.site / "torch/lib/libtorch_cuda.so",
        needed=["libstdc++.so.6"],
        runpath="$ORIGIN",
        versions=["GLIBCXX_3.4.29"],
    )
    return findings_in(prefix, LD_LIBRARY_PATH=path / "old")


@case("library-shadowed")
def old_nvjitlink_on_the_path(path, faulty):
    prefix, stale = torch25(path / "env"), system_toolkit(path / "cuda", "12.1")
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
    write(file, file.read_bytes()[: 1000 if faulty else None])
    return findings_in(prefix)


@case("library-missing")
def own_nvjitlink_too_old(path, faulty):
    prefix = Prefix(path).torch().wheels("12.4", "9.1.0", only=["cudart", "cublas", "cublasLt", "cusparse"])
    return findings_in(prefix.wheels("12.1" if faulty else "12.6", None, only=["nvJitLink"]))


@case("library-missing")
def numba_without_nvvm(path, faulty):
    prefix = Prefix(path).distribution("numba", "0.60.0").conda_cuda()
    if not faulty:
        library(path / "nvvm/lib64/libnvvm.so.4")
    return findings_in(prefix)


@case("libdevice-not-found")
def numba_with_nvvm_alone(path, faulty):
    """conda ships the two apart, and Numba looks for libdevice only beside the NVVM that it took."""
    prefix = Prefix(path).distribution("numba", "0.60.0").conda_cuda(tools=not faulty)
    library(path / "nvvm/lib64/libnvvm.so.4")
    return findings_in(prefix, CUDA_HOME=system_toolkit(path.parent / "cuda", "12.9"))


@case("library-not-on-path")
def wheels_that_tensorflow_overlooks(path, faulty):
    prefix = Prefix(path).tensorflow("2.16.1", "12.3").wheels().nvcc_wheel("12.3")
    return findings_in(prefix if faulty else prefix.fixed())


@case("library-not-on-path", "warning")
def program_that_no_table_lists(path, faulty):
    prefix = torch25(path)
    prefix.distribution("speech", "1.0", files=[library(prefix.site / "speech/_core.so", needed=["libcublas.so.12"])])
    return findings_in(prefix if faulty else prefix.fixed())


@case("libdevice-not-found")
def jax_on_condas_cuda(path, faulty):
    prefix = Prefix(path).jax("0.4.34" if faulty else "0.5.1").conda_cuda().conda_cudnn("9.1.0")
    library(path / "bin/python", rpath="$ORIGIN/../lib")  # as conda's has
    return findings_in(prefix)


@case("ptxas-missing")
def cudatoolkit_has_no_ptxas(path, faulty):
    return findings_in(tf211(path, ptxas=not faulty).fixed())


@case("ptxas-too-old")
def ptxas_from_before_the_gpu(path, faulty):
    prefix = Prefix(path).jax("0.6.2").wheels("12.8", "9.8.0").nvcc_wheel("12.6" if faulty else "12.8")
    return findings_in(prefix, host_with((12, 0)))


@case("ptxas-too-old")
def old_ptxas_on_path(path, faulty):
    old = system_toolkit(path / "cuda", "11.2")
    return findings_in(tf211(path / "env").fixed(), host_with((8, 9) if faulty else (8, 6)), PATH=old / "bin")


@case("cuda-home-unset")
def nvcc_from_pip(path, faulty):
    prefix = Prefix(path).torch("2.11.0", "13.0").wheels("13.0", "9.19.0").nvcc_wheel("13.0")
    return findings_in(prefix if faulty else prefix.fixed())


@case("cuda-home-unset", "note")
def no_compiler_for_one_who_may_build(path, faulty):
    return findings_in(torch25(path).conda_record("ninja", "1.12") if faulty else torch25(path))


@case("cuda-home-wrong", "warning")
def cuda_home_without_nvcc(path, faulty):
    return findings_in(torch25(path / "env"), CUDA_HOME=system_toolkit(path / "cuda", "12.4", compiler=not faulty))


@case("nvcc-version-mismatch", "warning")
def nvcc_of_another_major(path, faulty):
    return findings_in(torch25(path / "env"), CUDA_HOME=system_toolkit(path / "cuda", "11.8" if faulty else "12.6"))


@case("xla-flags-invalid")
def flags_without_dashes(path, faulty):
    return findings_in(jax_on_wheels(path), XLA_FLAGS="--" * (not faulty) + "xla_dump_to=/tmp")


@case("xla-flags-invalid")
def misspelt_flag(path, faulty):
    return findings_in(jax_on_wheels(path), XLA_FLAGS=f"--xla_gpu_cuda_{'data_' * (not faulty)}dir=/x")


@case("xla-flags-invalid", "warning")
def unquoted_space(path, faulty):
    return findings_in(
        jax_on_wheels(path), XLA_FLAGS="--xla_dump_to=/my dump" if faulty else '--xla_dump_to="/my dump"'
    )


@case("env-lib-on-path", "warning")
def the_usual_recipe(path, faulty):
    return findings_in(tf211(path).fixed().script("#" * (not faulty) + "export LD_LIBRARY_PATH=$CONDA_PREFIX/lib\n"))


@case("not-activated", "warning")
def start_up_hook_absent(path, faulty):
    return findings_in(tf211(path).hooks() if faulty else tf211(path).hooks().fixed())


@case("not-verified", "note")
def newer_than_the_table(path, faulty):
    return findings_in(Prefix(path).torch("9.0.0" if faulty else "2.5.1").wheels("12.4", "9.1.0"))


@case("check-skipped", "warning")
def folder_that_is_a_link_loop(path, faulty):
    prefix = torch25(path)
    link(prefix.site / "nvidia/other", "other" if faulty else "nowhere")
    return findings_in(prefix)


@pytest.mark.parametrize(("finding_id", "severity", "scenario"), CASES)
def test_the_fault_gives_its_finding_alone(tmp_path, finding_id, severity, scenario):
    findings = scenario(tmp_path, True)
    assert [(finding.id, finding.severity) for finding in findings] == [(finding_id, severity)]
    assert findings[0].consequence
    assert findings[0].remedy


@pytest.mark.parametrize(("finding_id", "severity", "scenario"), CASES)
def test_the_near_miss_gives_none(tmp_path, finding_id, severity, scenario):
    assert scenario(tmp_path, False) == []


def test_every_finding_has_a_case():
    assert {parameters.values[0] for parameters in CASES} == set(FINDING_IDS) - ELSEWHERE
