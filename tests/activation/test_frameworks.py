"""What each kind of build says of itself in its files."""

import pytest

from conda_gpu_env.activation.frameworks import read_builds
from conda_gpu_env.activation.packages.environment import Environment
from conda_gpu_env.table import load_table
from tests.support.prefixes import Prefix, library, write


def only_build(prefix):
    (build,) = read_builds(Environment.at(prefix))
    return build


def test_tensorflow_1_15(tmp_path):
    prefix = Prefix(tmp_path).distribution("tensorflow-gpu", "1.15.5")
    text = "is_cuda_build = True\ncuda_version_number = '10.0'\ncudnn_version_number = '7'\n"
    write(prefix.site / "tensorflow_core/python/platform/build_info.py", text)
    build = only_build(prefix)
    assert (build.version, build.cuda, build.cudnn) == ("1.15.5", (10, 0), (7,))
    assert build.binary.endswith("tensorflow_core/libtensorflow_framework.so.1")


@pytest.mark.parametrize(("header", "cuda"), [('#define TF_CUDA_VERSION "12.5.1"\n', (12, 5)), ("", (12,))])
def test_tensorflow_whose_build_info_has_no_versions(tmp_path, header, cuda):
    prefix = Prefix(tmp_path).tensorflow("2.22.0", requires=['nvidia-cudnn-cu12<10.0,>=9.10.2; extra == "and-cuda"'])
    write(prefix.site / "tensorflow/python/platform/build_info.py", "build_info = dict([('is_cuda_build', True)])")
    write(prefix.site / "tensorflow/include/third_party/gpus/cuda/cuda_config.h", header)
    build = only_build(prefix)
    assert (build.gpu, build.cuda, build.cudnn) == (True, cuda, (9, 10))


@pytest.mark.parametrize("minor", range(5, 14))
def test_the_engine_and_the_table_agree_on_old_tensorflows_cudnn(tmp_path, minor):
    build = only_build(Prefix(tmp_path).tensorflow(f"2.{minor}.0"))
    assert build.cudnn == load_table().build("tensorflow", build.version).cudnn[:2]


def test_tensorflow_from_conda(tmp_path):
    prefix = Prefix(tmp_path).tensorflow("2.17.0", "12.0", "9")
    prefix.distribution("tensorflow", "2.17.0", installer="conda")
    prefix.conda_record("tensorflow-base", "2.17.0", "cuda120py311h1_3", ["cudnn >=9.2.1.18,<10.0a0"])
    build = only_build(prefix)
    assert (build.origin, build.cuda, build.cudnn) == ("conda", (12, 0), (9, 2))


@pytest.mark.parametrize(
    ("version", "cuda", "cudnn"),
    [
        ("0.1.57+cuda111", (11, 1), (8,)),
        ("0.1.60+cuda102", (10, 2), (7,)),
        ("0.3.25+cuda11.cudnn82", (11,), (8, 2)),
        ("0.3.25+cuda11.cudnn805", (11,), (8, 0)),
        ("0.4.23+cuda12.cudnn89", (12,), (8, 9)),
        ("0.4.23", (), ()),
    ],
)
def test_jaxlib_local_versions(tmp_path, version, cuda, cudnn):
    build = only_build(Prefix(tmp_path).jax(version, major=None))
    assert (build.gpu, build.cuda, build.cudnn) == (bool(cuda), cuda, cudnn)


def test_pip_over_conda_is_pips(tmp_path):
    build = only_build(Prefix(tmp_path).conda_record("pytorch", "2.1.0", "cpu_mkl_0").torch())
    assert (build.origin, build.version, build.cuda, build.cudnn) == ("pypi", "2.5.1+cu124", (12, 4), (9, 1))
    assert build.architectures == ("sm_50", "sm_70", "sm_80", "sm_90")


def test_cupy_goes_by_its_files_and_not_its_name(tmp_path):
    prefix = Prefix(tmp_path).distribution("cupy-cuda11x", "13.3.0").distribution("cupy-cuda12x", "13.3.0")
    write(prefix.site / "cupy/.data/_wheel.json", '{"cuda": "12.x", "packaging": "pip"}')
    assert (only_build(prefix).cuda, only_build(prefix).packages) == ((12,), ("cupy-cuda12x",))


def test_onnxruntime_goes_by_what_its_provider_links(tmp_path):
    prefix = Prefix(tmp_path).distribution("onnxruntime-gpu", "1.17.1")
    needed = ["libcublasLt.so.11", "libcudnn.so.8", "libcudart.so.11.0"]
    library(prefix.site / "onnxruntime/capi/libonnxruntime_providers_cuda.so", needed=needed)
    build = only_build(prefix)
    assert (build.cuda, build.cudnn, build.needs) == ((11,), (8,), ("cublas", "cudnn", "cudart"))


def test_plain_numba_is_a_gpu_build_only_beside_cuda_meant_for_it(tmp_path):
    prefix = Prefix(tmp_path).distribution("numba", "0.60.0")
    assert read_builds(Environment.at(prefix)) == []
    assert only_build(prefix.cudatoolkit()).key == "numba"
    assert only_build(prefix.tensorflow()).key == "tensorflow"


def test_jax_is_read_before_pytorch_so_that_it_wins_a_tie_over_the_view(tmp_path):
    prefix = Prefix(tmp_path / "env").torch().jax()
    assert [build.key for build in read_builds(Environment.at(prefix))] == ["jax", "torch"]
