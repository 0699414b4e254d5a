"""A plain `check` reports what packages that compile at run time will lack, and runs no compiler."""

import subprocess
import sys

import pytest

from conda_gpu_env.cures import InstallHooks, InstallPackages
from conda_gpu_env.host.model import DriverLibrary
from tests.support.checking import findings_in, host_with, run_json
from tests.support.prefixes import library, link, write
from tests.support.toolchains import add_conda_nvcc, host_programs, torch_with_headers
from tests.support.tools import ROOT

OLD_TRITON = "libraries = ['cuda']\npath = os.getenv(\"TRITON_LIBCUDA_PATH\")\n"
NEW_TRITON = "libraries = ['libcuda.so.1']\npath = knobs.nvidia.libcuda_path\n"


@pytest.fixture
def torch(tmp_path):
    return torch_with_headers(tmp_path / "env")


def seen(findings):
    return [(finding.id, finding.severity) for finding in findings]


def with_triton(prefix, source=NEW_TRITON, name="backends/nvidia/driver.py"):
    return prefix.distribution("triton", "3.1.0", files=[write(prefix.site / "triton" / name, source)])


def host_without_plain_name(folder):
    return host_with()._replace(libcuda=DriverLibrary(str(library(folder / "libcuda.so.1")), None))


def test_triton_gets_a_gcc_that_a_later_nvcc_will_accept(torch, tmp_path):
    [finding] = findings_in(with_triton(torch), PATH=host_programs(tmp_path / "bare", gcc=None))
    assert (finding.id, finding.severity) == ("host-compiler", "warning")
    assert finding.cures == (InstallPackages("conda", ("gxx>=9,<14",)), InstallHooks())


def test_triton_needs_the_compiler_that_cc_names(torch, programs):
    [finding] = findings_in(with_triton(torch), PATH=programs, CC="gcc-99")
    assert (finding.remedy, finding.cures) == ("Unset CC.", ())


def test_triton_needs_pythons_headers(torch, programs, system_root):
    write(torch.path / "bin/python", mode=0o755)
    write(system_root / "etc/debian_version")
    [finding] = findings_in(with_triton(torch), PATH=programs)
    assert finding.remedy == f"Run: sudo apt-get install {torch.site.parent.name}-dev"


def test_only_a_triton_that_links_the_plain_name_misses_it(torch, programs, tmp_path):
    host = host_without_plain_name(tmp_path / "driver")
    assert findings_in(with_triton(torch), host, PATH=programs) == []
    [finding] = findings_in(with_triton(torch, OLD_TRITON), host, PATH=programs)
    assert (finding.id, finding.severity, finding.cures) == ("library-not-on-path", "warning", (InstallHooks(),))
    assert findings_in(torch.fixed(), host, PATH=programs) == []


def test_a_triton_that_reads_no_variable_needs_the_link_itself(torch, programs, tmp_path):
    host = host_without_plain_name(tmp_path / "driver")
    [finding] = findings_in(with_triton(torch, 'flags = ["-lcuda"]', "common/build.py").fixed(), host, PATH=programs)
    subprocess.run(finding.remedy.removeprefix("Run: sudo "), shell=True, check=True)
    assert findings_in(torch, host, PATH=programs) == []


@pytest.mark.parametrize(
    ("name", "files", "severity"),
    [
        ("gsplat", {}, "error"),
        ("gsplat", {"gsplat/csrc.so": ""}, None),
        ("flashinfer-python", {}, "error"),
        ("flashinfer-python", {"flashinfer_jit_cache-1.0.dist-info/METADATA": ""}, "warning"),
        ("deepspeed", {}, "warning"),
        ("deepspeed", {"deepspeed/git_version_info.py": "ok = builder.is_compatible()"}, "error"),
    ],
)
def test_a_missing_nvcc_is_as_grave_as_it_is_for_the_package(torch, programs, name, files, severity):
    for path, text in files.items():
        write(torch.site / path, text)
    findings = findings_in(torch.distribution(name, "1.0"), PATH=programs)
    assert seen(findings) == ([("cuda-home-unset", severity)] if severity else [])
    for finding in findings:
        assert finding.summary.startswith(f"{name} 1.0 compiles")
        assert "gpu-env fix --build" in finding.remedy


def test_each_package_is_named_and_counts_as_judged(torch, programs, capsys):
    torch.distribution("gsplat", "1.5.3").distribution("deepspeed", "0.18.0", requires=["nvidia-cublas-cu12"])
    _, report = run_json(capsys, "check", "-p", torch, "--driver", "580.95.05", "--gpu", "8.0")
    about_nvcc = [finding for finding in report["findings"] if finding["id"] == "cuda-home-unset"]
    assert {finding["summary"].split()[0]: finding["severity"] for finding in about_nvcc} == {
        "gsplat": "error",
        "deepspeed": "warning",
    }
    assert (report["judged"], report["not_judged"]) == (["torch", "deepspeed", "gsplat"], [])
    listed = run_json(capsys, "status", "-p", torch)[1]["gpu_packages"]
    assert [(package["name"], package["why_not_judged"]) for package in listed] == [("deepspeed", None)]


def test_the_hooks_cure_a_toolchain_that_is_there(torch, programs):
    add_conda_nvcc(torch).distribution("gsplat", "1.5.3")
    assert {finding.cures for finding in findings_in(torch, PATH=programs)} == {(InstallHooks(),)}
    assert findings_in(torch.fixed(), PATH=programs) == []


def test_a_compilers_version_is_read_from_its_name_and_it_is_not_run(torch, programs, tmp_path):
    add_conda_nvcc(torch).distribution("gsplat", "1.5.3").fixed()
    link(programs / "c++", write(programs / "x86_64-linux-gnu-g++-14", f"#!/bin/sh\n: >{tmp_path}/ran\n", 0o755))
    [finding] = findings_in(torch, PATH=programs)
    assert "The C++ compiler is gcc 14, and nvcc 12.4 needs gcc 13 or earlier." in finding.summary
    assert not (tmp_path / "ran").exists()


def test_a_sound_triton_costs_no_import_of_the_toolchains_checks(torch, programs):
    arguments = ["check", "-p", str(with_triton(torch)), "--gpu", "8.0", "--driver", "580.95.05"]
    code = f"import sys; from conda_gpu_env.cli.main import main; main({arguments}); print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True)
    assert "conda_gpu_env.checks.run_time_compilers" in result.stdout
    assert "conda_gpu_env.checks.toolchain" not in result.stdout
