"""The NVIDIA libraries that a package links or opens."""

import pytest

from conda_gpu_env.cures import InstallHooks, InstallPackages
from tests.support.checking import findings_in
from tests.support.gpu_packages import (
    built_from,
    conda_package,
    core,
    kinds,
    opening,
    pytorch,
    table_says,
    wheel,
)
from tests.support.prefixes import Prefix, library, system_toolkit, write

CUBLAS = "libcublas.so.12"
LINKS_OR_OPENS = pytest.mark.parametrize(
    ("verb", "asking"), [("links", {"needed": [CUBLAS]}), ("opens", {"code": opening(CUBLAS)})], ids=["links", "opens"]
)


def installs(finding):
    """The specs that the finding's cures install."""
    return [spec for cure in finding.cures if isinstance(cure, InstallPackages) for spec in cure.specs]


def with_front_of_cudnn(prefix, major, part):
    """Install a wheel that carries only cuDNN's front library, under a mangled name, as CTranslate2's does."""
    front = library(prefix.site / f"speedy.libs/libcudnn-463fd6d5.so.{major}", code=opening(part))
    return wheel(prefix, core(prefix, needed=[front.name], rpath="$ORIGIN/../speedy.libs"), front)


@LINKS_OR_OPENS
def test_a_missing_library_is_named_with_its_package_and_its_cuda(tmp_path, verb, asking):
    prefix = Prefix(tmp_path)
    binary = core(prefix, **asking)
    [finding] = findings_in(wheel(prefix, binary))
    assert (finding.id, finding.severity) == ("library-missing", "error")
    assert finding.summary.startswith("speedy 1.0 needs libcublas.so.12 of CUDA 12.")
    assert finding.evidence == (f"{binary} {verb} {CUBLAS}",)
    [spec] = installs(finding)
    assert spec.startswith("nvidia-cublas-cu12")
    assert InstallHooks() in finding.cures


@LINKS_OR_OPENS
def test_the_library_from_a_wheel_serves_with_the_hooks(tmp_path, verb, asking):
    prefix = Prefix(tmp_path).wheels("12.4", cudnn="", only=["cublas", "cublasLt"])
    assert findings_in(wheel(prefix, core(prefix, **asking)).fixed()) == []


@LINKS_OR_OPENS
def test_a_wheel_that_the_loader_would_not_find_asks_only_for_the_hooks(tmp_path, verb, asking):
    prefix = Prefix(tmp_path).wheels("12.4", cudnn="", only=["cublas", "cublasLt"])
    [finding] = findings_in(wheel(prefix, core(prefix, **asking)))
    assert finding.cures == (InstallHooks(),)


def test_a_toolkit_on_the_library_path_serves(tmp_path):
    prefix = Prefix(tmp_path / "env")
    wheel(prefix, core(prefix, needed=[CUBLAS]))
    assert findings_in(prefix, LD_LIBRARY_PATH=system_toolkit(tmp_path / "cuda", "12.4") / "lib64") == []


@pytest.mark.parametrize("soname", [CUBLAS, "libcublas-0123abcd.so.12"])
def test_a_copy_in_the_wheel_serves(tmp_path, soname):
    prefix = Prefix(tmp_path)
    binary = core(prefix, needed=[soname], rpath="$ORIGIN/../speedy.libs")
    assert findings_in(wheel(prefix, binary, library(prefix.site / "speedy.libs" / soname))) == []


def test_a_second_cuda_is_supplied_beside_the_frameworks(tmp_path):
    prefix = pytorch(tmp_path, "2.9.0", "13.0")
    [finding] = findings_in(wheel(prefix, core(prefix, code=opening(CUBLAS))))
    assert (finding.id, finding.severity) == ("library-missing", "error")
    [spec] = installs(finding)
    assert spec.startswith("nvidia-cublas-cu12")
    assert findings_in(prefix.wheels("12.4", cudnn="", only=["cublas", "cublasLt"]).fixed()) == []


@pytest.mark.parametrize("requires", [[], ["torch"]], ids=["stands alone", "requires torch"])
def test_a_second_cuda_that_only_the_hooks_would_show_asks_for_them(tmp_path, requires):
    prefix = pytorch(tmp_path, "2.9.0", "13.0").wheels("12.4", cudnn="", only=["cublas", "cublasLt"])
    [finding] = findings_in(wheel(prefix, core(prefix, needed=[CUBLAS]), requires=requires))
    assert (finding.id, finding.cures) == ("library-not-on-path", (InstallHooks(),))
    assert findings_in(prefix.fixed()) == []


def test_the_frameworks_own_libraries_serve_a_package_that_requires_it(tmp_path):
    prefix = pytorch(tmp_path)
    assert findings_in(wheel(prefix, core(prefix, needed=[CUBLAS, "libcudart.so.12"]), requires=["torch"])) == []


def test_a_locally_built_package_gets_its_library_and_is_never_moved(tmp_path):
    prefix = Prefix(tmp_path / "env")
    [finding] = findings_in(built_from(tmp_path / "project", prefix, core(prefix, needed=[CUBLAS])))
    assert finding.cures[0].specs[0].startswith("nvidia-cublas-cu12")
    assert finding.cures[0].fallbacks == ()


def test_another_cudnn_than_the_frameworks_moves_the_package_and_leaves_cudnn_alone(tmp_path):
    [finding] = findings_in(with_front_of_cudnn(pytorch(tmp_path), 8, "libcudnn_ops_infer.so.8"))
    assert (finding.id, finding.severity) == ("cudnn-missing", "error")
    assert finding.summary.startswith("speedy 1.0 needs cuDNN 8 for CUDA 12 (libcudnn_ops_infer.so.8)")
    assert installs(finding) == ["speedy!=1.0"]
    assert finding.cures[0].must_fit == "speedy"


def test_the_frameworks_cudnn_completes_a_front_library_of_its_major(tmp_path):
    assert findings_in(with_front_of_cudnn(pytorch(tmp_path), 9, "libcudnn_ops.so.9").fixed()) == []


def test_cudnn_is_supplied_where_there_is_none(tmp_path):
    [finding] = findings_in(with_front_of_cudnn(Prefix(tmp_path), 8, "libcudnn_ops_infer.so.8"))
    [spec] = installs(finding)
    assert spec.startswith("nvidia-cudnn-cu12")
    assert "<9" in spec


@pytest.mark.parametrize(("stated", "cured"), [("cudnn_version = '8.9.7'\n", True), ("", False)])
def test_cudnn_with_no_number_in_its_name_is_supplied_only_if_the_build_states_its_major(tmp_path, stated, cured):
    prefix = Prefix(tmp_path)
    write(prefix.site / "speedy/version.py", stated)
    [finding] = findings_in(wheel(prefix, core(prefix, code=opening("libcudnn.so"))))
    assert (finding.id, finding.severity) == ("cudnn-missing", "error")
    assert bool(finding.cures) is cured
    assert ("cuDNN 8" in finding.summary) is cured


@pytest.mark.parametrize(
    "sonames",
    [["libnccl.so.2"], ["libnvrtc.so.12"], ["libcuda.so.1"], ["libcublas.so.11", CUBLAS]],
    ids=" ".join,
)
def test_naming_a_library_is_not_needing_it(tmp_path, sonames):
    prefix = Prefix(tmp_path)
    assert findings_in(wheel(prefix, core(prefix, code=opening(*sonames)))) == []


def test_a_binary_with_no_kernels_may_name_cublas_and_do_without(tmp_path):
    prefix = Prefix(tmp_path)
    assert findings_in(wheel(prefix, library(prefix.site / "speedy/_core.so", code=opening(CUBLAS)))) == []


def test_a_library_that_only_a_side_module_links_gives_a_note_with_no_cure(tmp_path):
    prefix = Prefix(tmp_path)
    [finding] = findings_in(wheel(prefix, core(prefix), library(prefix.site / "speedy/_blas.so", needed=[CUBLAS])))
    assert (finding.id, finding.severity, finding.cures) == ("library-missing", "note", ())


def test_a_library_that_the_main_binary_links_through_another_is_certain(tmp_path):
    prefix = Prefix(tmp_path)
    helper = library(prefix.site / "speedy/libhelper.so", needed=[CUBLAS])
    wheel(prefix, core(prefix, needed=[helper.name], rpath="$ORIGIN"), helper)
    assert kinds(findings_in(prefix)) == [("library-missing", "error")]


def test_a_library_that_conda_left_out_gives_a_note_with_no_cure(tmp_path):
    prefix = Prefix(tmp_path)
    [finding] = findings_in(conda_package(prefix, core(prefix, needed=[CUBLAS])))
    assert (finding.id, finding.severity, finding.cures) == ("library-missing", "note", ())


def test_a_conda_package_finds_condas_libraries(tmp_path):
    prefix = Prefix(tmp_path).conda_cuda("12.4", tools=False)
    assert findings_in(conda_package(prefix, core(prefix, needed=[CUBLAS], rpath="$ORIGIN/../../.."))) == []


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({}, [("library-missing", "error")]),
        ({"first": "2.0"}, []),
        ({"last": "0.9"}, []),
        ({"evidence": "derived"}, []),
    ],
)
def test_a_confirmed_row_for_this_release_adds_a_need_that_no_binary_shows(tmp_path, row, expected):
    prefix = Prefix(tmp_path)
    table_says(needs=CUBLAS, **row)
    assert kinds(findings_in(wheel(prefix, core(prefix)))) == expected


def test_a_row_can_say_that_a_named_library_is_optional(tmp_path):
    prefix = Prefix(tmp_path)
    table_says(optional="cublas")
    assert findings_in(wheel(prefix, core(prefix, code=opening(CUBLAS)))) == []
