"""The variants of a finding that no case in tests/checks/cases shows, each with its cure."""

import pytest

from conda_gpu_env.cures import InstallPackages, RemovePackages
from tests.checks.cases import jax_on_wheels
from tests.support.checking import findings_in, host_with
from tests.support.prefixes import Prefix, cudnn_files, library, system_toolkit, tf211, torch25, write


def only(findings, finding_id):
    [finding] = [finding for finding in findings if finding.id == finding_id]
    return finding


@pytest.mark.parametrize(
    ("glibcxx", "gcc"),
    [("3.4.21", "9"), ("3.4.27", "10"), ("3.4.31", "13"), ("3.4.32", "13.2"), ("3.4.34", "15"), ("3.4.36", "17")],
)
def test_the_cure_asks_for_a_libstdcxx_that_has_the_symbol_version(tmp_path, glibcxx, gcc):
    prefix = torch25(tmp_path / "env").fixed()
    old = library(tmp_path / "old/libstdc++.so.6", versions=["GLIBCXX_3.4.19"])
    uses = {"needed": [f"libstdc++.so.6@GLIBCXX_{glibcxx}"], "code": "extern int present; int *use = &present;"}
    library(prefix.site / "torch/lib/libtorch_cuda.so", runpath="$ORIGIN", **uses)
    finding = only(findings_in(prefix, LD_LIBRARY_PATH=old.parent), "glibcxx-too-old")
    assert finding.cures == (InstallPackages("conda", (f"libstdcxx-ng>={gcc}",)),)


def test_a_cuda_runtime_older_than_jax_accepts(tmp_path):
    prefix = Prefix(tmp_path).jax("0.6.2").conda_cuda("12.0").conda_cudnn("9.8.0").fixed()
    finding = only(findings_in(prefix), "library-missing")
    assert finding.summary == "JAX 0.6.2 needs CUDA 12.1 or later, and finds 12.0."
    assert finding.cures == (InstallPackages("conda", ("cuda-version>=12.1,<13",)),)


def test_numba_with_an_nvvm_newer_than_the_driver(tmp_path):
    prefix = Prefix(tmp_path).distribution("numba", "0.60.0").conda_cuda("12.6", only=["cudart", "nvrtc"])
    library(tmp_path / "nvvm/lib64/libnvvm.so.4")
    finding = only(findings_in(prefix, host_with(driver="535.104.05")), "ptx-newer-than-driver")
    assert finding.summary.endswith("PTX from CUDA 12.6, and this driver compiles PTX only up to CUDA 12.2.")
    assert finding.cures == (InstallPackages("conda", ("cuda-version=12.2",)),)


def test_a_framework_whose_own_binary_is_cut_short(tmp_path):
    prefix = torch25(tmp_path)
    binary = prefix.site / "torch/lib/libtorch_cuda.so"
    write(binary, binary.read_bytes()[:1000])
    assert only(findings_in(prefix), "check-skipped").remedy == "Install torch again."


def test_a_cpu_wheel_over_the_gpu_wheel_is_removed_and_hides_the_cpu_build(tmp_path):
    prefix = Prefix(tmp_path).distribution("onnxruntime", "1.19.2").distribution("onnxruntime-gpu", "1.19.2")
    [finding] = findings_in(prefix)
    assert finding.cures == (
        RemovePackages("pip", ("onnxruntime",), moves_framework="onnxruntime"),
        InstallPackages("pip", ("onnxruntime-gpu==1.19.2",), reinstall=True),
    )


def test_a_stub_under_the_linkers_name_only_warns(tmp_path):
    stub = library(tmp_path / "cuda/stubs/libcuda.so", soname="libcuda.so.1")
    finding = only(findings_in(torch25(tmp_path / "env"), LD_LIBRARY_PATH=stub.parent), "stub-libcuda")
    assert (finding.severity, finding.remedy) == ("warning", f"Take {stub.parent} off LD_LIBRARY_PATH.")


def test_an_older_cudnn_that_shadows_the_environments_is_an_error(tmp_path):
    older = cudnn_files(tmp_path / "cudnn", "9.0.0")[0].parent
    finding = only(findings_in(torch25(tmp_path / "env"), LD_LIBRARY_PATH=older), "library-shadowed")
    assert finding.severity == "error"
    assert finding.consequence == "It needs cuDNN 9.1 or later, and will refuse this one."


def test_a_toolkit_in_the_usual_place_without_nvcc(tmp_path, system_root):
    system_toolkit(system_root / "usr/local/cuda", "12.4", compiler=False)
    finding = only(findings_in(torch25(tmp_path).conda_record("ninja", "1.12")), "cuda-home-unset")
    assert finding.summary == "The CUDA toolkit that PyTorch 2.5.1+cu124 would compile with has no bin/nvcc."


def test_overwritten_wheels_are_not_reinstalled_over_another_frameworks(tmp_path):
    prefix = jax_on_wheels(tmp_path).torch("2.11.0", "13.0").wheels("13.0", "9.19.0")
    finding = only(findings_in(prefix), "wheels-overlap")
    assert (finding.severity, finding.cures) == ("warning", ())
    assert "copies made for PyTorch 2.11.0+cu130's CUDA" in finding.consequence


@pytest.mark.parametrize(
    ("wheel", "version", "driver", "severity"),
    [
        ("nvidia-nccl-cu11", "2.21.5", "550.78", "note"),
        ("nvidia-nccl-cu13", "2.30.7", "580.95.05", "note"),
        ("nvidia-nccl-cu11", "2.14.3", "550.78", "error"),  # It lacks functions that PyTorch links.
        ("nvidia-nccl-cu13", "2.30.7", "550.78", "error"),  # This driver can't run CUDA 13.
    ],
)
def test_another_cudas_nccl_is_an_error_only_if_it_cannot_serve(tmp_path, wheel, version, driver, severity):
    prefix = torch25(tmp_path)
    library(prefix.site / "torch/lib/libtorch_cuda.so", needed=["libnccl.so.2"], rpath="$ORIGIN/../../nvidia/nccl/lib")
    nccl = library(prefix.site / "nvidia/nccl/lib/libnccl.so.2")
    prefix.distribution("nvidia-nccl-cu12", "2.21.5", files=[nccl])
    nccl.write_bytes(nccl.read_bytes() + b"another build")
    prefix.distribution(wheel, version, files=[nccl])
    finding = only(findings_in(prefix, host_with(driver=driver)), "wheels-overlap")
    assert (finding.severity, bool(finding.cures)) == (severity, severity == "error")


def test_a_shell_that_was_activated_before_the_hooks_came(tmp_path):
    finding = only(findings_in(tf211(tmp_path).fixed(), CONDA_PREFIX=tmp_path), "not-activated")
    assert "these variables are out of date: LD_LIBRARY_PATH, XLA_FLAGS" in finding.summary
