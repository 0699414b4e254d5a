"""Which files make up the view, for each way that CUDA is packaged."""

import os
import subprocess
from pathlib import Path

import pytest

from conda_gpu_env.activation.packages.environment import Environment
from conda_gpu_env.activation.reading.versions import cuda_from_tag
from conda_gpu_env.activation.survey import Survey
from conda_gpu_env.activation.views.store import latest_view
from tests.support.prefixes import TARGET, Prefix, cudnn_files, library, link, tf211, torch25, write


def links(prefix):
    """Each path in the view, with its target relative to the prefix."""
    view = Survey(Environment.at(prefix)).view
    return {name: os.path.relpath(target, prefix) for name, target in view.links.items()}


def test_cudatoolkit_gets_the_folders_that_xla_expects(tmp_path):
    found = links(tf211(tmp_path, ptxas=False))
    assert found["nvvm/libdevice/libdevice.10.bc"] == "lib/libdevice.10.bc"
    assert found["lib64/libcudart.so.11.0"] == "lib/libcudart.so.11.0"
    assert {"lib64/libcudnn.so.8.1.0", "lib64/libcudnn_ops.so.8", "lib64/libcublasLt.so.11"} <= found.keys()
    assert "bin/ptxas" not in found


def test_nothing_but_nvidias_files_is_exposed(tmp_path):
    prefix = Prefix(tmp_path).general_libraries().conda_cuda(headers=True)
    library(prefix.path / "lib/libcuda.so.1")
    library(prefix.site / "nvidia/other/lib/libz.so.1")
    library(prefix.site / "nvidia/other/lib/libnvidia-ml.so.1")
    names = {os.path.basename(name) for name in links(prefix)}
    assert "libcublas.so.12" in names
    strangers = ("libssl", "libcurl", "libcups", "libsqlite", "libtinfo", "curses", "libcuda.", "libz", "libnvidia")
    assert not [name for name in names if name.startswith(strangers)]


@pytest.mark.parametrize(("cuda", "folder"), [("11.8", "cublas"), ("12.4", "cublas"), ("13.0", "cu13")])
def test_wheels_of_each_major_gain_the_names_that_a_linker_needs(tmp_path, cuda, folder):
    prefix = Prefix(tmp_path).wheels(cuda)
    found = links(prefix)
    expected = os.path.relpath(prefix.site / f"nvidia/{folder}/lib/libcublas.so.{cuda[:2]}", tmp_path)
    assert found[f"lib64/libcublas.so.{cuda[:2]}"] == found["lib64/libcublas.so"] == expected


@pytest.mark.parametrize("target", ["sbsa-linux", "aarch64-linux"])
def test_arm_layouts(tmp_path, monkeypatch, target):
    prefix = Prefix(tmp_path)
    library(tmp_path / f"targets/{target}/lib/libcudart.so.12")
    library(tmp_path / "targets/x86_64-linux/lib/libcublas.so.12")  # a cross compiler's
    machine = os.uname()
    monkeypatch.setattr(os, "uname", lambda: os.uname_result((*machine[:4], "aarch64")))
    assert set(links(prefix).values()) == {f"targets/{target}/lib/libcudart.so.12"}


def test_a_component_that_no_table_lists_is_taken_from_its_wheel(tmp_path):
    prefix = Prefix(tmp_path).wheels("13.0")
    library(prefix.site / "nvidia/cu13/lib/libcunovel.so.1")
    assert "lib64/libcunovel.so.1" in links(prefix)


def test_a_framework_from_pip_keeps_its_own_wheels(tmp_path):
    found = links(torch25(tmp_path).conda_cuda("12.1", only=["nvJitLink", "cudart"], tools=False))
    assert all("site-packages/nvidia" in target for target in found.values())


def test_the_frameworks_major_wins_and_the_other_stays_out(tmp_path):
    found = links(tf211(tmp_path).wheels("12.4", "9.1.0"))
    assert found["lib64/libcurand.so.10"] == "lib/libcurand.so.10"
    assert not {"lib64/libcudart.so.12", "lib64/libcudnn.so.9"} & found.keys()


def test_two_frameworks_on_two_majors_are_both_served(tmp_path):
    found = links(tf211(tmp_path).torch().wheels("12.4", "9.1.0"))
    assert {"lib64/libcudart.so.11.0", "lib64/libcudart.so.12", "lib64/libcudnn.so.8"} <= found.keys()
    # PyTorch has an RPATH for the names that the two share, and TensorFlow has nothing.
    assert found["lib64/libcusolver.so.11"] == "lib/libcusolver.so.11"


def test_a_family_comes_from_one_place(tmp_path):
    prefix = Prefix(tmp_path).tensorflow("2.18.0", "12.5", "9").wheels("12.5", "9.3.0").conda_cudnn("9.8.0")
    library(tmp_path / "lib/libcudnn_extra.so.9")
    assert len({os.path.dirname(target) for name, target in links(prefix).items() if "cudnn" in name}) == 1


def test_a_cudnn_that_is_new_enough_beats_one_that_is_not(tmp_path):
    prefix = Prefix(tmp_path).tensorflow("2.18.0", "12.5", "9", ['nvidia-cudnn-cu12==9.3.0.75; extra == "and-cuda"'])
    found = links(prefix.conda_cuda().conda_cudnn("9.8.0").wheels("12.5", "9.1.0", only=[]))
    assert found["lib64/libcudnn.so.9"] == "lib/libcudnn.so.9"


def test_a_cudnn_bundled_in_a_working_framework_gets_no_rival(tmp_path):
    prefix = tf211(tmp_path).torch("1.12.1", "11.3", "8.3.2")
    cudnn_files(prefix.site / "torch/lib", "8.3.2", numbered=False)
    assert links(prefix)["lib64/libcudnn_ops.so.8"].endswith("torch/lib/libcudnn_ops.so.8")


def test_nvjitlink_is_never_older_than_cusparse_needs(tmp_path):
    prefix = Prefix(tmp_path).jax().conda_cuda("12.9").wheels("12.1", None, only=["nvJitLink"])
    assert links(prefix)["lib64/libnvJitLink.so.12"] == "lib/libnvJitLink.so.12"


def test_nvcc_is_started_beside_a_profile_that_names_the_view(tmp_path):
    prefix = Prefix(tmp_path / "my env").conda_cuda(headers=True).fixed()
    view = Path(latest_view(str(prefix)))
    output = subprocess.run([view / "bin/nvcc"], capture_output=True, text=True, check=True).stdout
    assert output.strip().endswith(f" {view}/libexec/nvcc")
    assert (view / "libexec/nvcc").resolve() == prefix.path / "bin/nvcc"
    assert "TOP = $(_HERE_)/..\n" in (view / "libexec/nvcc.profile").read_text()
    assert (view / "include/cuda_runtime.h").resolve() == prefix.path / f"targets/{TARGET}/include/cuda_runtime.h"


def test_an_nvcc_without_headers_is_no_compiler(tmp_path):
    assert not Survey(Environment.at(Prefix(tmp_path).conda_cuda())).view.has_compiler


def test_dangling_links_and_loops_are_not_files(tmp_path):
    prefix = Prefix(tmp_path)
    link(tmp_path / "lib/libcudart.so.12", "libcudart.so.12")
    link(tmp_path / "lib/libcublas.so.12", "gone")
    assert links(prefix) == {}


def test_the_python_in_use_is_read_and_not_an_old_ones_folder(tmp_path):
    prefix = Prefix(tmp_path, version="3.10").conda_record("python", "3.10.4")
    write(tmp_path / "lib/python3.12/site-packages/left.pth")
    link(tmp_path / "lib/python3.1", "python3.10")
    assert Environment.at(prefix).site_dirs == [str(prefix.site)]


@pytest.mark.parametrize(
    ("tag", "cuda"),
    [
        ("cuda111", (11, 1)),
        ("cuda11.cudnn86", (11,)),
        ("cuda92", (9, 2)),
        ("cupy-cuda12x", (12,)),
        ("nvidia-cudnn-cu13", (13,)),
        ("py3.9_cuda11.8_cudnn8.7.0_0", (11, 8)),
        ("gpu_cuda118py39h1_0", (11, 8)),
        ("cuda129_mkl_py312_h1", (12, 9)),
        ("cpu_py311h5_0", ()),
        ("nvidia-cublas", ()),
    ],
)
def test_cuda_in_a_name(tag, cuda):
    assert cuda_from_tag(tag) == cuda
