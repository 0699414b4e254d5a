"""Each rule for setting or withholding a variable."""

import os

import pytest

from conda_gpu_env.activation.preview import preview_activation
from conda_gpu_env.activation.variables import record, xla_flags
from tests.support.prefixes import Prefix, cudnn_files, library, system_toolkit, tf211, torch25, write


class Activated(dict):
    """The hooks' variables as activation would leave them, in a shell that has these variables of its own."""

    def __init__(self, prefix, **variables):
        own = {**os.environ, **{name: str(value) for name, value in variables.items()}}
        self.preview = preview_activation(str(prefix), own)
        self.view = self.preview.view_path
        self.reasons = {setting.variable: setting.reason for setting in self.preview.decision.settings}
        after = record.applied(own, self.preview.decision.settings, str(prefix))
        super().__init__({name: after[name] for name in record.VARIABLES if name in after})


def test_an_environment_with_cuda_gets_all_three(tmp_path):
    got = Activated(tf211(tmp_path), LD_LIBRARY_PATH="/mine", XLA_FLAGS="--xla_dump_to=/tmp")
    assert got == {
        "LD_LIBRARY_PATH": f"{got.view}/lib64:/mine",
        "XLA_FLAGS": f"--xla_dump_to=/tmp --xla_gpu_cuda_data_dir={got.view}",
        "CUDA_HOME": got.view,
    }
    assert got.preview.missing_line == ""


def test_cuda_without_a_framework_gets_them_too(tmp_path):
    assert Activated(Prefix(tmp_path).conda_cuda()).keys() == {"LD_LIBRARY_PATH", "XLA_FLAGS", "CUDA_HOME"}


def test_an_environment_with_neither_is_untouched(tmp_path, system_root):
    system_toolkit(system_root / "usr/local/cuda", "12.4")
    assert Activated(Prefix(tmp_path).general_libraries().torch(cuda=None)) == {}


class TestLibraryPath:
    @pytest.mark.parametrize("make", [torch25, lambda path: Prefix(path).jax().wheels("12.4", "9.1.0")])
    def test_withheld_from_a_framework_that_finds_its_wheels(self, tmp_path, make):
        got = Activated(make(tmp_path))
        assert "LD_LIBRARY_PATH" not in got
        assert "unaided" in got.reasons["LD_LIBRARY_PATH"]

    def test_tensorflows_own_runpath_decides(self, tmp_path):
        folders = ["cuda_runtime", "cublas", "cufft", "cusparse", "cudnn", "cusolver"]
        for listed in (folders, folders[:-1]):
            runpath = ":".join(f"$ORIGIN/../nvidia/{name}/lib" for name in listed)
            prefix = Prefix(tmp_path / str(len(listed))).tensorflow("2.19.0", "12.5", "9", runpath=runpath)
            assert ("LD_LIBRARY_PATH" in Activated(prefix.wheels("12.5", "9.3.0"))) == (listed != folders)

    def test_set_when_the_users_path_would_shadow_a_wheel(self, tmp_path):
        stale = system_toolkit(tmp_path / "stale", "12.1") / "lib64"
        other = system_toolkit(tmp_path / "other", "13.0") / "bin"
        prefix = torch25(tmp_path / "env")
        assert Activated(prefix, LD_LIBRARY_PATH=other)["LD_LIBRARY_PATH"] == str(other)
        got = Activated(prefix, LD_LIBRARY_PATH=stale)
        assert got["LD_LIBRARY_PATH"] == f"{got.view}/lib64:{stale}"

    @pytest.mark.parametrize(
        ("binary", "requires", "wanted"),
        [
            ({"needed": ["libcublas.so.12"]}, [], True),
            ({"code": 'void *dlopen(const char *, int); void f(void) { dlopen("libcudnn.so.9", 1); }'}, [], True),
            ({}, ["nvidia-cublas-cu12"], True),
            ({}, ["nvidia-ml-py"], False),
            ({"needed": ["libcurl.so.4"]}, [], False),
            ({"needed": ["libcublas.so.12"]}, ["torch"], False),
        ],
        ids=["links", "opens", "requires", "nvml", "curl", "add-on"],
    )
    def test_set_for_a_program_that_no_table_lists(self, tmp_path, binary, requires, wanted):
        prefix = torch25(tmp_path)
        prefix.distribution("speech", "1.0", requires, [library(prefix.site / "speech/_core.so", **binary)])
        assert ("LD_LIBRARY_PATH" in Activated(prefix)) == wanted

    @pytest.mark.parametrize(
        ("name", "named"), [("a:b", ":"), ("a;b", ";"), ("$LIB", "$LIB"), ("${ORIGIN}x", "${ORIGIN}")]
    )
    def test_withheld_where_the_loader_would_misread_the_folder(self, tmp_path, name, named):
        got = Activated(tf211(tmp_path / name))
        assert "LD_LIBRARY_PATH" not in got and repr(named) in got.reasons["LD_LIBRARY_PATH"]

    def test_can_be_insisted_on(self, tmp_path):
        assert "LD_LIBRARY_PATH" in Activated(torch25(tmp_path), GPU_ENV_HOOKS="all")

    def test_a_framework_in_the_users_site_is_not_given_condas_older_copy(self, tmp_path):
        prefix = Prefix(tmp_path, version="3.11").conda_cuda("12.1")
        site = tmp_path / "user/lib/python3.11/site-packages"
        prefix.torch(site=site).wheels("12.4", "9.1.0", site=site)
        got = Activated(prefix, PYTHONUSERBASE=tmp_path / "user")
        assert got.preview.survey.view.links["lib64/libnvJitLink.so.12"].startswith(str(site))


class TestXlaFlags:
    def test_withheld_without_libdevice(self, tmp_path):
        assert "XLA_FLAGS" not in Activated(torch25(tmp_path))

    def test_a_folder_that_works_is_kept_and_one_that_does_not_is_overridden(self, tmp_path):
        prefix = tf211(tmp_path / "env")
        works = system_toolkit(tmp_path / "cuda", "11.8")
        assert Activated(prefix, XLA_FLAGS=f"--xla_gpu_cuda_data_dir={works}")["XLA_FLAGS"].count("--") == 1
        for broken in (prefix, write(tmp_path / "bare/nvvm/libdevice/libdevice.10.bc").parents[2]):
            got = Activated(prefix, XLA_FLAGS=f"--xla_gpu_cuda_data_dir={broken}")
            assert xla_flags.parse(got["XLA_FLAGS"]).data_dir == got.view

    def test_a_file_name_is_left_alone(self, tmp_path):
        assert Activated(tf211(tmp_path), XLA_FLAGS="/etc/flags.txt")["XLA_FLAGS"] == "/etc/flags.txt"

    @pytest.mark.parametrize("own", ["", " ", "--a=1 stray --b", '--a="open', "--a=1\n--b=2"])
    @pytest.mark.parametrize("name", ["plain", "my env", 'qu"ote', "größe"])
    def test_xla_reads_the_folder_back(self, tmp_path, own, name):
        got = Activated(tf211(tmp_path / name), XLA_FLAGS=own)
        assert xla_flags.parse(got["XLA_FLAGS"]).data_dir == got.view

    def test_newer_jax_also_gets_cuda_root(self, tmp_path):
        assert "CUDA_ROOT" not in Activated(Prefix(tmp_path / "old").jax("0.4.34").conda_cuda())
        got = Activated(Prefix(tmp_path / "new").jax("0.6.2").conda_cuda())
        assert got["CUDA_ROOT"] == got.view


class TestCudaHome:
    def test_a_whole_toolkit_in_the_view_beats_the_systems(self, tmp_path, system_root):
        system_toolkit(system_root / "usr/local/cuda", "13.0")
        got = Activated(Prefix(tmp_path).torch("2.11.0", "13.0").wheels("13.0", "9.19.0").nvcc_wheel("13.0"))
        assert got["CUDA_HOME"] == got["CUDA_PATH"] == got.view

    def test_the_systems_toolkit_of_the_right_major_is_next(self, tmp_path, system_root):
        system_toolkit(system_root / "usr/local/cuda", "13.0")
        right = system_toolkit(system_root / "usr/local/cuda-12.6", "12.6")
        assert Activated(torch25(tmp_path))["CUDA_HOME"] == str(right)

    @pytest.mark.parametrize(("cuda", "kept"), [("12.6", True), ("11.8", False)])
    def test_nvcc_on_path_is_used_or_at_least_not_hidden(self, tmp_path, cuda, kept):
        root = system_toolkit(tmp_path / "module", cuda)
        got = Activated(torch25(tmp_path / "env"), PATH=f"{root}/bin:/bin")
        assert got.get("CUDA_HOME") == (str(root) if kept else None)

    @pytest.mark.parametrize(("cuda", "kept"), [("12.1", True), ("11.8", False)])
    def test_the_users_own_toolkit_stays_if_it_fits(self, tmp_path, cuda, kept):
        root = system_toolkit(tmp_path / "mine", cuda)
        got = Activated(Prefix(tmp_path / "env").conda_cuda(headers=True), CUDA_HOME=root)
        assert got["CUDA_HOME"] == (str(root) if kept else got.view)


class TestBesideWhatBuildsWithCudaHome:
    """These take CUDA_HOME or CUDA_PATH to mean that there is an nvcc in it."""

    @pytest.mark.parametrize(
        "make",
        [
            torch25,
            lambda path: tf211(path).torch(cuda=None),
            lambda path: torch25(path).distribution("cupy-cuda12x", "13.3.0"),
            lambda path: Prefix(path).wheels().distribution("paddlepaddle-gpu", "2.6.2"),
            lambda path: Prefix(path).wheels().distribution("deepspeed", "0.15.4"),
        ],
        ids=["torch", "a CPU torch", "torch and CuPy", "PaddlePaddle", "DeepSpeed"],
    )
    def test_a_view_with_no_compiler_is_not_named(self, tmp_path, make):
        got = Activated(make(tmp_path))
        assert not got.keys() & {"CUDA_HOME", "CUDA_PATH"}
        assert "no compiler" in got.reasons["CUDA_HOME"]

    def test_the_environments_nvcc_of_another_major_is_not_hidden(self, tmp_path):
        prefix = torch25(tmp_path).conda_cuda("13.0", only=["cudart"], headers=True)
        assert "CUDA_HOME" not in Activated(prefix, PATH=f"{prefix}/bin:/bin")

    def test_a_view_with_a_compiler_is_named(self, tmp_path):
        got = Activated(torch25(tmp_path).conda_cuda("12.4", headers=True))
        assert got["CUDA_HOME"] == got.view and got.preview.survey.view.has_compiler


class TestSystemCuda:
    def test_a_framework_alone_gets_the_matching_toolkit_and_cudnn(self, tmp_path, system_root):
        system_toolkit(system_root / "usr/local/cuda", "12.4")
        root = system_toolkit(system_root / "usr/local/cuda-11.2", "11.2")
        cudnn_files(tmp_path / "cudnn/lib", "8.1.0")
        got = Activated(Prefix(tmp_path / "env").tensorflow(), CUDNN_ROOT=tmp_path / "cudnn")
        assert got == {
            "LD_LIBRARY_PATH": f"{root}/lib64:{tmp_path}/cudnn/lib",
            "XLA_FLAGS": f"--xla_gpu_cuda_data_dir={root}",
            "CUDA_HOME": str(root),
        }
        assert got.preview.missing_line == ""

    def test_the_systems_general_folders_never_go_on_the_path(self, tmp_path, system_root):
        root = system_toolkit(system_root / "usr/local/cuda", "11.2")
        cudnn_files(system_root / "usr/lib64", "8.1.0")
        got = Activated(Prefix(tmp_path).tensorflow())
        assert (got["LD_LIBRARY_PATH"], got.preview.missing_line) == (f"{root}/lib64", "")

    def test_a_toolkit_of_another_major_is_not_used(self, tmp_path, system_root):
        system_toolkit(system_root / "usr/local/cuda", "12.4")
        assert Activated(Prefix(tmp_path).tensorflow()) == {}

    def test_a_few_of_the_environments_libraries_do_not_split_the_systems_toolkit(self, tmp_path, system_root):
        root = system_toolkit(system_root / "usr/local/cuda", "12.6")
        got = Activated(Prefix(tmp_path).tensorflow("2.16.1", "12.3").conda_cuda("12.1", only=["nvJitLink"]))
        assert got["LD_LIBRARY_PATH"] == f"{root}/lib64:{got.view}/lib64"


@pytest.mark.parametrize(
    ("make", "piece", "command"),
    [
        (lambda path: tf211(path, ptxas=False), "ptxas", "python -m pip install nvidia-cuda-nvcc-cu11"),
        (lambda path: Prefix(path).jax().conda_cuda(), "cuDNN", "conda install -c conda-forge 'cudnn>=9.1,<10'"),
        (
            lambda path: Prefix(path).jax().wheels("12.4", None).nvcc_wheel("12.4"),
            "cuDNN",
            "'nvidia-cudnn-cu12>=9.1,<10'",
        ),
    ],
)
def test_a_missing_piece_is_named_with_its_command(tmp_path, make, piece, command):
    got = Activated(make(tmp_path))
    assert f"has no {piece}, so it will" in got.preview.missing_line
    assert command in got.preview.missing_line
    assert "XLA_FLAGS" in got
