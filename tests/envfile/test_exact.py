"""Lists of exact packages, as lock files, solvers and pasted reports give them."""

import pytest

from conda_gpu_env.cures import InstallPackages
from conda_gpu_env.envfile.exact import judge_packages
from conda_gpu_env.rules.machine import Machine
from conda_gpu_env.rules.package_list import ListedPackage, PackageList
from conda_gpu_env.table import load_table

AMPERE = Machine(driver="535.104.05", driver_cuda=(12, 2), gpus=(("the A100", (8, 0)),))
BLACKWELL = Machine(driver="580.95.05", driver_cuda=(13, 0), gpus=(("the RTX 5090", (12, 0)),))


def listed(text):
    """The packages in words such as "torch==2.1.0" for pip, and "pytorch=2.1.0=BUILD=CHANNEL" for conda."""
    packages = []
    for word in text.split():
        if "==" in word:
            packages.append(ListedPackage("pip", *word.split("==")))
        else:
            packages.append(ListedPackage("conda", *word.split("=")))
    return tuple(packages)


def judged(text, machine=AMPERE, meant=(), **fields):
    return judge_packages(load_table(), PackageList(listed(text), **fields), machine, meant)


def faults(text, machine=AMPERE, **fields):
    return [finding.id for finding in judged(text, machine, **fields).findings if finding.severity != "note"]


@pytest.mark.parametrize(
    ("packages", "machine", "expected"),
    [
        ("torch==2.2.2 torchvision==0.17.2 numpy==1.26.4", AMPERE, []),
        ("torch==2.2.2", AMPERE, []),
        ("torch==2.2.2 numpy==2.0.2", AMPERE, ["dependency-too-new"]),
        ("torch==2.4.1+cu121 torchvision==0.21.0", BLACKWELL, ["gpu-too-new", "version-skew"]),
        ("torch==2.4.1+cu121 torchvision==0.19.1+cu118", AMPERE, ["version-skew"]),
        (
            "torch==2.2.2+cpu torchaudio==2.5.1 numpy==2.0.2",
            AMPERE,
            ["cpu-build", "version-skew", "dependency-too-new"],
        ),
        ("pytorch=2.2.2=py3.11_cpu_0=pytorch numpy==2.0.2", AMPERE, ["cpu-build", "dependency-too-new"]),
        ("pytorch=2.2.2=py3.11_cuda11.8_cudnn8.7.0_0=pytorch", BLACKWELL, ["gpu-too-new"]),
        ("pytorch=2.5.1=cuda126_py312_301=conda-forge cuda-version=12.6 cudnn=9.10.2.21", AMPERE, []),
        ("torch==2.4.1 onnxruntime==1.17.0 onnxruntime-gpu==1.20.1", AMPERE, ["duplicate-distributions"]),
        ("torch==2.4.1 nvidia-cudnn-cu12==8.9.7.29", AMPERE, ["cudnn-version-mismatch"]),
        ("torch==2.4.1 nvidia-cudnn-cu12==9.3.0.75", AMPERE, []),
        ("torch==2.4.1 onnxruntime==1.20.1", AMPERE, []),
        ("torch==2.4.1+rocm6.1", AMPERE, []),
    ],
)
def test_every_fault_of_a_list_is_found(packages, machine, expected):
    assert faults(packages, machine) == expected


def test_an_excerpt_does_not_show_that_a_library_is_missing():
    assert "library-missing" in faults("tensorflow==2.17.0")
    assert faults("tensorflow==2.17.0", is_complete=False) == []


def test_a_cpu_build_that_is_meant_is_no_finding():
    assert judged("torch==2.5.1+cpu", meant=["torch"]).findings == []


def test_a_finding_cites_the_packages_and_names_what_to_install():
    packages = (ListedPackage("pip", "torch", "2.2.2", cited_as="uv.lock:7: torch 2.2.2"), *listed("numpy==2.0.2"))
    [finding] = judge_packages(load_table(), PackageList(packages), AMPERE).findings
    assert finding.evidence == ("uv.lock:7: torch 2.2.2", "numpy 2.0.2")
    assert finding.cures == (InstallPackages("pip", ("numpy<2",)),)
    assert finding.remedy == "Install numpy<2 with pip."


def test_the_coverage_parts_the_frameworks_from_the_rest():
    coverage = judged(
        "torch==2.2.2 torchvision==0.17.2 einops==0.8.0 tzdata=2024a=h0c530f3_0 _openmp_mutex=4.5=2_gnu"
    ).coverage
    assert (list(coverage.judged), list(coverage.not_judged)) == (["torch", "torchvision"], ["einops", "tzdata"])


def test_the_cublas_that_cudnns_wheel_brings_is_not_all_of_cuda():
    assert "library-missing" in faults("tensorflow==2.11.1 nvidia-cudnn-cu11==8.9.6.50 nvidia-cublas-cu11==11.11.3.6")


def test_a_companion_is_asked_for_in_its_frameworks_variant():
    [finding] = judged("torch==2.3.1+cu118 torchvision==0.20.0+cu118").findings
    [cure] = finding.cures
    assert (cure.specs, cure.index_url.rpartition("/")[2]) == (("torchvision==0.18.1+cu118",), "cu118")
