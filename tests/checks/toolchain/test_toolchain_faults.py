"""`check --build` finds each fault of a toolchain, none in a sound one, and gives all of them one cure."""

import shutil

import pytest

from conda_gpu_env.cures import AddProgram, DisableScriptLine, InstallHooks, InstallPackages
from conda_gpu_env.table.platforms import this_platform
from tests.support.checking import host_with
from tests.support.prefixes import TARGET, Prefix, library, link, write
from tests.support.toolchains import (
    add_conda_nvcc,
    add_nvcc_wheels,
    compiler,
    host_programs,
    torch_with_headers,
    whole_toolkit,
)


def faults(diagnosis):
    return [(finding.id, finding.severity) for finding in diagnosis.toolchain.findings]


def cures(diagnosis):
    """The cures, which every error of the toolchain must share."""
    [shared] = {finding.cures for finding in diagnosis.obstacles}
    return shared


def specs(diagnosis, installer="conda"):
    installs = [cure for cure in cures(diagnosis) if isinstance(cure, InstallPackages)]
    return [spec for cure in installs if cure.installer == installer for spec in cure.specs]


def scripts(diagnosis):
    return [cure.name for cure in cures(diagnosis) if isinstance(cure, AddProgram)]


def conflict(diagnosis):
    """The message about two demands that collide. Nothing may then be installed."""
    assert not any(finding.cures for finding in diagnosis.toolchain.findings)
    [finding] = [finding for finding in diagnosis.findings if finding.id == "requirements-conflict"]
    assert finding.remedy
    return finding.summary


@pytest.fixture
def torch(tmp_path):
    return torch_with_headers(tmp_path / "env")


@pytest.fixture
def sound(torch):
    return add_conda_nvcc(torch).fixed()


def test_a_sound_toolchain_has_no_finding(sound, diagnosis_of):
    assert diagnosis_of(sound).findings == []


def test_with_no_nvcc_conda_installs_the_frameworks_release_and_no_compiler(torch, diagnosis_of):
    diagnosis = diagnosis_of(torch)
    assert faults(diagnosis) == [("cuda-home-unset", "error")]
    assert specs(diagnosis) == ["cuda-nvcc-impl=12.4", "cuda-version=12.4", "cuda-driver-dev"]
    assert "gpu-env fix --build" in diagnosis.findings[0].remedy
    fallbacks = [cure.specs[0] for cure, *_ in cures(diagnosis)[0].fallbacks]
    assert fallbacks == ["cuda-nvcc-impl=12.2", "cuda-nvcc-impl=12.1", "cuda-nvcc-impl=12.0"]


def test_the_libraries_that_the_framework_runs_on_are_protected(torch, diagnosis_of):
    assert {"torch", "nvidia-cublas-cu12", "nvidia-cuda-runtime-cu12"} <= set(diagnosis_of(torch).frameworks)


def test_the_hooks_alone_join_condas_nvcc_and_the_wheels_headers(torch, diagnosis_of):
    diagnosis = diagnosis_of(add_conda_nvcc(torch))
    assert "cusparse.h, cublas_v2.h, cusolverDn.h" in diagnosis.findings[0].summary
    assert cures(diagnosis) == (InstallHooks(),)


def test_only_the_headers_that_the_framework_is_sure_to_include_are_asked_for(sound, diagnosis_of):
    (sound.site / "nvidia/cusolver/include/cusolverDn.h").unlink()
    diagnosis = diagnosis_of(sound)
    assert faults(diagnosis) == [("cuda-home-wrong", "error")]
    assert diagnosis.findings[0].summary.endswith("needs: cusolverDn.h.")
    assert "libcusolver-dev" in specs(diagnosis)


def test_the_headers_of_conda_forges_pytorch_are_read_where_libtorch_has_them(sound, diagnosis_of):
    sound.conda_record("pytorch", "2.5.1", "cuda124_h0_0").distribution("torch", "2.5.1", installer="conda")
    (sound.site / "torch/include").rename(sound.path / "include")
    (sound.site / "nvidia/cusparse/include/cusparse.h").unlink()
    assert "libcusparse-dev" in specs(diagnosis_of(sound))


def test_the_newest_tools_are_both_moved_in_one_plan(torch, diagnosis_of):
    add_conda_nvcc(torch, "13.0", newest_gcc=15).conda_record("cuda-nvcc", "13.0.88").conda_record("gxx", "15.2.0")
    for name in ("gcc", "c++"):
        compiler(torch.path / "bin" / name, "15.2")
    diagnosis = diagnosis_of(torch)
    assert faults(diagnosis) == [("nvcc-version-mismatch", "error"), ("host-compiler", "error")]
    assert {"cuda-version=12.4", "cuda-nvcc=12.4", "gxx>=9,<14"} <= set(specs(diagnosis))


def test_a_conda_gcc_that_fits_is_held_within_the_limits_while_nvcc_is_installed(torch, diagnosis_of):
    assert "gxx>=9,<14" in specs(diagnosis_of(torch.conda_record("gxx", "13.2.0")))


@pytest.mark.parametrize(
    ("family", "version", "limit"),
    [
        ("gcc", "8.5", "PyTorch 2.5.1+cu124 needs gcc 9 or later"),
        ("gcc", "9.1", None),
        ("gcc", "13.3", None),
        ("gcc", "14.1", "nvcc 12.4 needs gcc 13 or earlier"),
        ("clang", "14.0", None),
        ("clang", "17.0", None),
        ("clang", "18.1", "nvcc 12.4 needs clang 17 or earlier"),
    ],
)
def test_a_compiler_is_held_to_the_limits_of_both(sound, diagnosis_of, tmp_path, family, version, limit):
    chosen = compiler(tmp_path / "my tools/cxx", version, family)
    summaries = [finding.summary for finding in diagnosis_of(sound, CC=chosen, CXX=chosen).findings]
    assert summaries == ([f"The C++ compiler is {family} {version}, and {limit}."] if limit else [])


def test_the_installed_header_outranks_the_table(torch, diagnosis_of):
    [finding] = diagnosis_of(add_conda_nvcc(torch, newest_gcc=11).fixed()).findings
    assert "nvcc 12.4 needs gcc 11 or earlier" in finding.summary
    assert finding.evidence[-1].endswith(f"targets/{TARGET}/include/crt/host_config.h")


def test_the_builders_own_table_counts_too(torch, diagnosis_of):
    [finding] = diagnosis_of(add_conda_nvcc(torch, "12.1", newest_gcc=12).fixed()).toolchain.findings
    assert "PyTorch 2.5.1+cu124 with nvcc 12.1 needs gcc 11 or earlier" in finding.summary


def test_a_newer_standard_of_cxx_raises_the_floor(tmp_path, diagnosis_of):
    prefix = add_conda_nvcc(torch_with_headers(tmp_path / "env", standard=20)).fixed()
    diagnosis = diagnosis_of(prefix, PATH=host_programs(tmp_path / "old", gcc="10.4"))
    assert "C++20, needs gcc 11 or later" in diagnosis.findings[0].summary
    assert specs(diagnosis) == ["gxx>=11,<14"]


def test_the_user_may_waive_the_limit_of_nvcc(sound, diagnosis_of, tmp_path):
    path = host_programs(tmp_path / "new", gcc="14.1")
    assert diagnosis_of(sound, PATH=path, NVCC_APPEND_FLAGS="-allow-unsupported-compiler").findings == []


def test_with_no_compiler_and_no_tools_conda_brings_them_all(sound, diagnosis_of, tmp_path):
    shutil.rmtree(sound.site / "setuptools")
    diagnosis = diagnosis_of(sound, PATH=host_programs(tmp_path / "bare", gcc=None, ninja=False))
    assert faults(diagnosis) == [("host-compiler", "error")] * 3
    assert specs(diagnosis) == ["gxx>=9,<14", "ninja", "setuptools"]


def test_a_gcc_without_its_cxx_half_is_no_compiler(sound, diagnosis_of, programs):
    write(programs / "gcc", "#!/bin/sh\necho \"gcc: fatal error: cannot execute 'cc1plus'\" >&2; exit 1\n", 0o755)
    [finding] = diagnosis_of(sound).findings
    assert finding.evidence == ("gcc: fatal error: cannot execute 'cc1plus'",)


def test_an_older_gcc_of_the_systems_is_preferred_to_a_download(sound, diagnosis_of, tmp_path):
    path = host_programs(tmp_path / "new", gcc="15.1")
    for name, version in {
        "gcc-14": "14.1",
        "g++-14": "14.1",
        "gcc-13": "13.1",
        "gcc-12": "12.3",
        "g++-12": "12.3",
    }.items():
        compiler(path / name, version)
    diagnosis = diagnosis_of(sound, PATH=path)
    assert (specs(diagnosis), scripts(diagnosis)) == ([], ["gcc", "cc", "g++", "c++"])
    for cure in cures(diagnosis):
        write(sound.path / "bin" / cure.name, cure.script, 0o755)
    assert diagnosis_of(sound, PATH=path).toolchain.subject.compilers[0].title == "gcc 12.3"


def test_a_wrong_compiler_in_a_script_is_disabled_and_overridden(sound, diagnosis_of, tmp_path):
    sound.script(f"export CXX={compiler(tmp_path / 'old-g++', '7.5')}\n")
    diagnosis = diagnosis_of(sound)
    assert f"gxx_{this_platform()}>=9,<14" in specs(diagnosis)
    assert any(isinstance(cure, DisableScriptLine) for cure in cures(diagnosis))


def test_the_compiler_that_condas_scripts_will_name_is_the_one_judged(sound, diagnosis_of):
    sound.conda_record(f"gxx_{this_platform()}", "7.5.0")
    compiler(sound.path / f"bin/{TARGET.replace('sbsa', 'aarch64').removesuffix('-linux')}-conda-linux-gnu-c++", "7.5")
    assert "is gcc 7.5" in diagnosis_of(sound).findings[0].summary


def test_the_compilers_of_another_active_environment_are_not_judged(sound, diagnosis_of, tmp_path):
    other = {"CONDA_PREFIX": tmp_path / "other", "CC": "x-conda-cc", "CC_FOR_BUILD": "x-conda-cc", "CXX": "x-conda-c++"}
    nvcc = {"NVCC_PREPEND_FLAGS": " -ccbin=x-conda-c++", "NVCC_PREPEND_FLAGS_BACKUP": "UNSET"}
    assert diagnosis_of(sound, **other, **nvcc).findings == []


def test_condas_python_is_written_again_if_its_headers_are_gone(sound, diagnosis_of):
    write(sound.path / "bin/python", mode=0o755)
    diagnosis = diagnosis_of(sound.conda_record("python", sound.site.parent.name.removeprefix("python") + ".0"))
    assert "Python.h" in diagnosis.findings[0].summary
    assert cures(diagnosis) == (InstallPackages("conda", ("python",), reinstall=True),)


def test_a_toolkit_of_the_systems_needs_no_package(torch, diagnosis_of, system_root):
    whole_toolkit(system_root / "usr/local/cuda-12.4")
    diagnosis = diagnosis_of(torch)
    assert (specs(diagnosis), scripts(diagnosis)) == ([], ["nvcc"])
    write(torch.path / "bin/nvcc", cures(diagnosis)[0].script, 0o755)
    assert diagnosis_of(torch.fixed()).findings == []


def test_cuda_13_takes_its_compiler_from_wheels_and_its_stub_from_conda(tmp_path, diagnosis_of):
    diagnosis = diagnosis_of(torch_with_headers(tmp_path / "env", "2.11.0", "13.0"))
    assert specs(diagnosis, "pip") == ["cuda-toolkit[cccl,crt,nvcc,nvvm]==13.0.*"]
    assert specs(diagnosis) == [f"cuda-driver-dev_{this_platform()}", "cuda-version>=13,<13.1"]
    assert scripts(diagnosis) == ["nvcc"]


def test_wheels_of_two_releases_are_no_compiler(tmp_path, diagnosis_of):
    prefix = add_nvcc_wheels(torch_with_headers(tmp_path / "env", "2.11.0", "13.0"), nvvm="13.2").fixed()
    diagnosis = diagnosis_of(prefix)
    assert "nvidia-nvvm 13.2.88" in diagnosis.obstacles[0].summary
    assert specs(diagnosis, "pip") == ["cuda-toolkit[cccl,crt,nvcc,nvvm]==13.0.*"]


def test_the_linker_needs_a_name_for_the_driver(tmp_path, diagnosis_of, system_root):
    prefix = add_nvcc_wheels(torch_with_headers(tmp_path / "env", "2.11.0", "13.0")).fixed()
    assert ("library-not-on-path", "error") in faults(diagnosis_of(prefix))
    assert f"cuda-driver-dev_{this_platform()}" in specs(diagnosis_of(prefix))
    library(system_root / "usr/lib64/libcuda.so")
    assert diagnosis_of(prefix).obstacles == []


def test_an_nvcc_that_does_not_know_the_gpu_is_replaced(tmp_path, diagnosis_of):
    prefix = add_conda_nvcc(torch_with_headers(tmp_path / "env", "2.8.0", "12.8", last_target="12.0"), "12.4").fixed()
    [finding] = diagnosis_of(prefix, host_with((12, 0))).toolchain.findings
    assert finding.summary.startswith("nvcc 12.4 can't compile for")
    assert finding.cures[0].specs[0] == "cuda-nvcc-impl=12.8"


def test_nvcc_follows_the_cuda_of_conda_that_a_framework_runs_on(tmp_path, diagnosis_of):
    prefix = Prefix(tmp_path / "env").jax().conda_cuda("12.6", tools=False).conda_cudnn("9.1.0")
    diagnosis = diagnosis_of(prefix)
    assert specs(diagnosis)[:2] == ["cuda-nvcc-impl=12.6", "cuda-version=12.6"]
    assert {"libcublas-dev", "cuda-nvml-dev"} <= set(specs(diagnosis))
    assert cures(diagnosis)[0].fallbacks == ()


@pytest.mark.parametrize(("driver", "gpu", "release"), [("535.104.05", (8, 0), "12.2"), ("580.95.05", (7, 0), "12.9")])
def test_with_no_framework_the_driver_and_the_gpu_choose(tmp_path, diagnosis_of, driver, gpu, release):
    assert f"cuda-version={release}" in specs(diagnosis_of(Prefix(tmp_path / "env"), host_with(gpu, driver=driver)))


def test_cuda_11_collides_with_what_can_be_installed_unless_the_system_has_it(tmp_path, diagnosis_of, system_root):
    prefix = torch_with_headers(tmp_path / "env", cuda="11.8")
    assert "needs nvcc 11, but neither conda-forge nor PyPI has an nvcc before 12.0" in conflict(diagnosis_of(prefix))
    whole_toolkit(system_root / "usr/local/cuda-11.8", "11.8", newest_gcc=11)
    assert specs(diagnosis_of(prefix)) == ["gxx>=9,<12"]


def test_a_gpu_that_the_framework_can_not_build_for_collides_and_the_framework_stays(torch, diagnosis_of):
    diagnosis = diagnosis_of(torch, host_with((12, 0)))
    assert "(capability 12.0), but PyTorch 2.5.1+cu124" in conflict(diagnosis)
    assert not any(finding.cures for finding in diagnosis.obstacles)
    assert "gpu-too-new" in [finding.id for finding in diagnosis.obstacles]


def test_two_limits_on_gcc_can_collide(tmp_path, diagnosis_of):
    prefix = add_conda_nvcc(torch_with_headers(tmp_path / "env", oldest_gcc=14)).fixed()
    assert "needs gcc 14 or later, but nvcc 12.4 needs gcc 13 or earlier" in conflict(diagnosis_of(prefix))


@pytest.mark.parametrize("pin", ["gxx 15.*", "gcc_impl_linux-64 >=15", "cuda-version=13.0"])
def test_a_pin_can_collide(torch, diagnosis_of, tmp_path, pin):
    write(torch.path / "conda-meta/pinned", f"\ufeff# mine\r\nnumpy <2\r\n{pin}")
    path = host_programs(tmp_path / "new", gcc="15.1")
    assert f"but conda-meta/pinned says {pin}." in conflict(diagnosis_of(torch, PATH=path))


def test_a_pin_that_leaves_room_chooses_the_release(torch, diagnosis_of):
    write(torch.path / "conda-meta/pinned", "cuda-version 12.6.*\n")
    assert "cuda-nvcc-impl=12.6" in specs(diagnosis_of(torch))


def test_a_toolkit_that_the_user_insists_on_can_collide(torch, diagnosis_of, tmp_path):
    root = whole_toolkit(tmp_path / "cuda")
    (root / "include/cusparse.h").unlink()
    assert f"your CUDA_HOME asks for the toolkit in {root}" in conflict(diagnosis_of(torch, CUDA_HOME=root))


def test_a_cuda_home_that_names_the_environment_itself_is_completed(torch, diagnosis_of):
    assert "cuda-nvcc-impl=12.4" in specs(diagnosis_of(torch, CUDA_HOME=torch))
    assert cures(diagnosis_of(add_conda_nvcc(torch), CUDA_HOME=f"{torch}/")) == (InstallHooks(),)
    assert diagnosis_of(torch.fixed(), CUDA_HOME=torch).findings == []


def test_a_venv_can_get_no_nvcc_for_cuda_12(torch, diagnosis_of):
    shutil.rmtree(torch.path / "conda-meta")
    write(torch.path / "pyvenv.cfg", "home = /usr/bin\n")
    assert "pip has no such nvcc for this venv" in conflict(diagnosis_of(torch))


def test_a_cpu_build_of_pytorch_can_build_nothing_for_cuda(tmp_path, diagnosis_of):
    [finding] = diagnosis_of(Prefix(tmp_path / "env").torch(cuda=None)).toolchain.findings
    assert (finding.id, finding.severity, finding.cures) == ("cpu-build", "error", ())


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("8.0;9.0+PTX", []),
        ("7.5+PTX", []),
        ("Ampere", []),
        ("8.0 12.0", [("nvcc-version-mismatch", "error")]),
        ("7.0;7.5", [("gpu-too-new", "warning")]),
    ],
)
def test_the_users_list_of_architectures_is_judged(sound, diagnosis_of, value, expected):
    assert faults(diagnosis_of(sound, TORCH_CUDA_ARCH_LIST=value)) == expected


def test_a_gpu_that_the_builder_does_not_list_gets_the_best_target_that_runs_on_it(sound, diagnosis_of):
    assert diagnosis_of(sound, host_with((8, 9), (7, 5), (8, 6))).toolchain.targets == ((7, 5), (8, 6))


def test_a_dangling_nvcc_is_none(sound, diagnosis_of):
    link(sound.path / "bin/nvcc", "nowhere")
    assert faults(diagnosis_of(sound)) == [("cuda-home-unset", "error")]
