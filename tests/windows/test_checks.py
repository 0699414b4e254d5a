"""`check` on made-up Windows environments. The same code runs under Wine in tests/real/windows/."""

import struct

import pytest

from conda_gpu_env.activation.windows.installation import install_hooks
from conda_gpu_env.checks.windows.run import run_checks
from conda_gpu_env.cures import InstallHooks, InstallPackages
from conda_gpu_env.observe.windows.coverage import coverage_of
from conda_gpu_env.observe.windows.snapshot import observe
from conda_gpu_env.table import load_table
from conda_gpu_env.target import Target
from tests.support.checking import host_with
from tests.support.prefixes import write
from tests.support.windows_prefixes import ORT_IMPORTS, WindowsPrefix, dll


def snapshot_of(prefix, **variables):
    environ = {"SYSTEMROOT": prefix.path.parent / "Windows", "PROGRAMFILES": prefix.path.parent / "Programs"}
    return observe(Target(str(prefix.path)), {name: str(value) for name, value in (environ | variables).items()})


def findings_in(prefix, host=None, **variables):
    return run_checks(snapshot_of(prefix, **variables), host or host_with(driver="581.15"), load_table())


def verdict(prefix, host=None, **variables):
    return [(finding.id, finding.severity) for finding in findings_in(prefix, host, **variables)]


def fixed(prefix):
    install_hooks(str(prefix.path))
    return prefix


def toolkit(folder):
    for name in ORT_IMPORTS:
        dll(folder / name, opens=["a file of another size" * 40])
    return folder


def test_wheels_that_onnxruntime_does_not_look_for_are_cured_by_the_hooks(prefix):
    (finding,) = findings_in(prefix.onnxruntime().cuda_12_wheels())
    assert (finding.id, finding.severity, finding.cures) == ("library-not-on-path", "error", (InstallHooks(),))
    assert "cublas64_12.dll, cudart64_12.dll, cudnn64_9.dll" in finding.summary
    assert verdict(fixed(prefix)) == []
    assert verdict(prefix, GPU_ENV_HOOKS="off") == [("library-not-on-path", "error"), ("not-activated", "note")]


def test_a_toolkit_on_path_serves(prefix, tmp_path):
    assert verdict(prefix.onnxruntime(), PATH=f'C:\\nowhere;;"{toolkit(tmp_path / "toolkit")}"') == []


def test_the_folders_of_another_active_environment_do_not_count(prefix, tmp_path):
    other = toolkit(tmp_path / "other/Library/bin")
    found = verdict(prefix.onnxruntime(), PATH=other, CONDA_PREFIX=tmp_path / "other")
    assert found == [("library-missing", "error"), ("cudnn-missing", "error")]


def test_a_missing_dll_is_supplied_by_its_wheel(prefix):
    (finding,) = findings_in(
        fixed(prefix.onnxruntime().wheel("cuda-runtime", "12.9.79", "cudart64_12.dll").cudnn_wheel())
    )
    assert "needs cublas64_12.dll" in finding.summary
    assert finding.cures == (InstallPackages("pip", ("nvidia-cublas-cu12",)),)


def test_a_part_of_cudnn_that_is_gone_is_found(prefix):
    fixed(prefix.onnxruntime().cuda_12_wheels())
    (prefix.site / "nvidia/cudnn/bin/cudnn_ops64_9.dll").unlink()
    (finding,) = findings_in(prefix)
    assert finding.severity == "error"
    assert "cudnn_ops64_9.dll" in "".join(finding.evidence)
    assert finding.cures == (InstallPackages("pip", ("nvidia-cudnn-cu12==9.10.2.21",), reinstall=True),)


def test_a_damaged_dll_is_installed_again(prefix):
    fixed(prefix.onnxruntime().cuda_12_wheels())
    path = prefix.site / "nvidia/cublas/bin/cublas64_12.dll"
    path.write_bytes(path.read_bytes()[:-700])
    (finding,) = findings_in(prefix)
    assert "can't be loaded: it is cut short" in finding.summary
    assert finding.cures == (InstallPackages("pip", ("nvidia-cublas-cu12==12.9.1.4",), reinstall=True),)


def test_a_dll_for_another_processor_is_passed_over(prefix, tmp_path):
    fixed(prefix.onnxruntime().cuda_12_wheels())
    path = dll(tmp_path / "Windows/System32/cublas64_12.dll")
    content = bytearray(path.read_bytes())
    struct.pack_into("<H", content, content.index(b"PE\0\0") + 4, 0x14C)
    path.write_bytes(content + b"another size")
    assert verdict(prefix) == []


def test_a_toolkit_that_shadows_the_wheels_yields_to_the_hooks_unless_it_is_in_system32(prefix, tmp_path):
    prefix.onnxruntime().cuda_12_wheels()
    (finding,) = findings_in(prefix, PATH=toolkit(tmp_path / "toolkit"))
    assert (finding.id, finding.severity, finding.cures) == ("library-shadowed", "warning", (InstallHooks(),))
    assert verdict(fixed(prefix), PATH=tmp_path / "toolkit") == []

    stray = dll(tmp_path / "Windows/System32/cublas64_12.dll", opens=["a file of another size" * 40])
    (finding,) = findings_in(prefix)
    assert (finding.id, finding.cures, finding.remedy) == ("library-shadowed", (), f"Delete or rename {stray}.")


def test_a_path_too_long_for_the_hooks_is_named_and_nothing_is_installed(prefix):
    (finding,) = findings_in(
        fixed(prefix.onnxruntime().cuda_12_wheels()), PATH="x" * (8100 - 7 * len(str(prefix.path)))
    )
    assert (finding.id, finding.cures) == ("library-not-on-path", ())
    assert "beyond 8191 characters" in finding.summary


def test_tensorflows_chain(prefix):
    prefix.tensorflow()
    missing, cudnn, *_ = findings_in(prefix)
    assert "cudart64_110.dll, cublas64_11.dll, cufft64_10.dll" in missing.summary
    assert "cudnn64_8.dll" in cudnn.summary
    assert missing.cures[0].specs == ("cudatoolkit=11.2",)
    ((from_wheels,),) = missing.cures[0].fallbacks
    assert "nvidia-cuda-runtime-cu11" in from_wheels.specs

    chain = ["library-not-on-path", "libdevice-not-found", "ptxas-missing"]
    assert verdict(prefix.cudatoolkit()) == [(name, "warning") for name in chain]
    assert findings_in(prefix)[1].cures == (InstallHooks(),)
    assert verdict(fixed(prefix)) == [("ptxas-missing", "warning")]
    assert verdict(prefix.nvcc_wheel()) == []
    assert verdict(prefix, XLA_FLAGS="--xla_gpu_cuda_data_dir=C:/gone") == []
    write(prefix.path / "mine/nvvm/libdevice/libdevice.10.bc")
    assert verdict(prefix, XLA_FLAGS=f'--xla_gpu_cuda_data_dir="{prefix.path}/mine"') == []
    (libdevice,) = findings_in(prefix, XLA_FLAGS="flags.txt")
    assert (libdevice.cures, "because it names a file of flags" in libdevice.remedy) == ((), True)


def test_nvidias_own_toolkit_serves_tensorflow(prefix, tmp_path):
    installed = WindowsPrefix(tmp_path / "donor").cudatoolkit().library
    write(installed / "ptxas.exe")
    write(tmp_path / "Programs/NVIDIA GPU Computing Toolkit/CUDA/v11.2/nvvm/libdevice/libdevice.10.bc")
    assert verdict(prefix.tensorflow(), PATH=installed) == []


@pytest.mark.parametrize(
    ("cudnn", "expected"),
    [("8.0.5", [("cudnn-version-mismatch", "error")]), ("8.4.1", [("library-missing", "warning")]), ("8.9.7", [])],
)
def test_the_release_of_cudnn_is_judged_and_some_need_zlib(prefix, cudnn, expected):
    assert verdict(fixed(prefix.tensorflow().cudatoolkit(cudnn).nvcc_wheel())) == expected


def test_the_shared_rules_hold_with_windows_own_driver_versions(prefix):
    fixed(prefix.tensorflow().cudatoolkit().nvcc_wheel())
    assert verdict(prefix, host_with((7, 5), driver="452.39")) == []
    assert verdict(prefix, host_with((7, 5), driver="451.82")) == [("driver-too-old", "error")]
    assert verdict(prefix.distribution("numpy", "2.0.0")) == [("dependency-too-new", "error")]


def test_a_cuda_pytorch_needs_nothing_and_its_cpu_build_needs_its_index(prefix, tmp_path):
    assert verdict(prefix.torch(cuda="12.4")) == []
    (finding,) = findings_in(WindowsPrefix(tmp_path / "cpu").torch())
    assert (finding.id, finding.severity) == ("cpu-build", "error")
    assert finding.cures[0].specs[0].startswith("torch==2.5.1+cu12")
    assert "-m pip install --extra-index-url" in finding.evidence[-1]


def test_onnxruntime_can_use_pytorchs_dlls(prefix):
    (finding,) = findings_in(prefix.torch(cuda="12.4").onnxruntime())
    assert (finding.severity, finding.cures) == ("warning", (InstallHooks(),))
    assert "unless PyTorch is imported first" in finding.consequence
    assert verdict(fixed(prefix)) == []


@pytest.mark.parametrize("version", ["2.11.0", "2.16.1", "2.99.0"])
def test_a_later_tensorflow_is_pointed_to_the_last_for_the_gpu_or_to_wsl2(prefix, version):
    finding = findings_in(prefix.tensorflow(version, gpu=False))[0]
    assert (finding.id, finding.severity, finding.cures) == ("cpu-build", "error", ())
    assert "gpu-env create -n tensorflow-2.10 tensorflow=2.10" in finding.remedy
    assert "wsl --install" in finding.remedy


def test_a_package_that_opens_cublas_is_judged_from_its_dll(prefix):
    prefix.package("translator", opens=["cublas64_12.dll", "nvcuda.dll"], has_kernels=True)
    (finding,) = findings_in(prefix)
    assert finding.summary.startswith("translator 1.0 needs cublas64_12.dll of CUDA 12.")
    assert finding.cures == (InstallPackages("pip", ("nvidia-cublas-cu12",)), InstallHooks())
    assert verdict(prefix.wheel("cublas", "12.9.1.4", "cublas64_12.dll")) == [("library-not-on-path", "warning")]
    assert verdict(fixed(prefix)) == []


def test_a_package_finds_the_wheels_that_it_requires_and_the_dlls_of_its_pytorch(prefix):
    prefix.torch(cuda="12.4").package("extension", imports=["c10.dll", "cudart64_12.dll"], has_kernels=True)
    prefix.package("solver", requires=["nvidia-cufft-cu12"], imports=["cufft64_11.dll"])
    assert verdict(prefix.wheel("cufft", "11.4.1.4", "cufft64_11.dll")) == []


def test_what_is_not_judged_is_listed(prefix):
    prefix.cudatoolkit().distribution("numba", "0.60.0").package("booster", opens=["nvcuda.dll"], has_kernels=True)
    prefix.package("translator", imports=["cublas64_11.dll"])
    script = write(prefix.path / "etc/conda/activate.d/mine.bat", 'set "PATH=C:\\cuda\\bin;%PATH%"\r\n')
    coverage = coverage_of(snapshot_of(prefix), host_with())
    assert (list(coverage.judged), sorted(coverage.not_judged)) == (["translator"], ["booster", "numba"])
    questions = "\n".join(coverage.open_questions)
    assert "Visual C++ runtime" in questions and "suits the GPU" in questions and str(script) in questions


def test_a_venv_has_the_dlls_of_the_conda_environment_beneath_it(prefix, tmp_path):
    venv = WindowsPrefix(tmp_path / "venv").tensorflow().nvcc_wheel()
    for path in (*venv.path.glob("python*"), *venv.path.glob("conda-meta/*")):
        path.unlink()
    (venv.path / "conda-meta").rmdir()
    write(venv.path / "pyvenv.cfg", f"home = {prefix.cudatoolkit().path}\r\nversion = 3.10.0\r\n")
    assert ("library-not-on-path", "error") in verdict(venv)
    assert verdict(fixed(venv)) == []
    assert not (venv.path / "etc").exists()
