"""What `check --build`, `fix --build` and `status` print, and what the proof makes of a failure."""

import shlex

import pytest

from conda_gpu_env.cli.building import require_toolchain_for
from conda_gpu_env.cli.main import main
from conda_gpu_env.errors import GpuEnvError
from tests.support.checking import run_json
from tests.support.prefixes import Prefix, write
from tests.support.toolchains import add_conda_nvcc, torch_with_headers, whole_toolkit
from tests.support.tools import tool

HOST = ("--driver", "580.95.05", "--gpu", "8.0")
# This stands for nvcc. It has the real gcc make the library that the trial expects.
WORKING_NVCC = """#!/bin/sh
echo 'const char *name_of_success(void) { %s return "cudaSuccess"; }' |
PATH=/usr/bin:/bin %s -w -fpermissive -shared -fPIC -x c -o kernel.so -
"""


@pytest.fixture
def only_programs(programs, monkeypatch):
    """Call it once the environment is made, which needs the real PATH."""
    return lambda: monkeypatch.setenv("PATH", str(programs))


def files_in(prefix):
    return sorted(prefix.path.rglob("*"))


def test_the_architectures_are_ready_to_paste(tmp_path, capsys, only_programs):
    prefix = add_conda_nvcc(torch_with_headers(tmp_path / "env")).fixed()
    only_programs()
    arguments = ["check", "--build", "-p", str(prefix), *HOST, "--gpu", "H100"]
    assert main(arguments) == 0
    lines = [line.strip() for line in capsys.readouterr().out.splitlines()]
    assert "export TORCH_CUDA_ARCH_LIST='8.0;9.0' FORCE_CUDA=1" in lines
    assert "cmake -DCMAKE_CUDA_ARCHITECTURES='80;90'" in lines
    build = run_json(capsys, *arguments)[1]["build"]
    assert build["architectures"] == {"TORCH_CUDA_ARCH_LIST": "8.0;9.0", "CMAKE_CUDA_ARCHITECTURES": "80;90"}
    assert (build["ready"], build["nvcc"], build["compiler"]["version"], build["proof"]) == (True, "12.4", "12.2", None)


def test_a_login_node_is_told_that_nothing_names_the_gpus(tmp_path, capsys, only_programs):
    prefix = add_conda_nvcc(torch_with_headers(tmp_path / "env")).fixed()
    only_programs()
    arguments = ["check", "--build", "-p", str(prefix), "--driver", "580.95.05"]
    main(arguments)
    assert "the architectures to build for are unknown" in capsys.readouterr().out
    build = run_json(capsys, *arguments)[1]["build"]
    assert build["architectures"] is None
    assert build["architectures_of_framework"]["TORCH_CUDA_ARCH_LIST"] == "5.0;7.0;8.0;9.0"


@pytest.mark.parametrize("command", ["check", "fix"])
def test_a_file_has_no_toolchain(tmp_path, capsys, command):
    assert main([command, "--build", "-f", str(write(tmp_path / "requirements.txt", "torch\n"))]) == 2
    assert "can't be combined with -f" in capsys.readouterr().err


@pytest.mark.parametrize("cuda", ["11.8", "12.4"], ids=["collision", "refusal"])
def test_not_even_the_hooks_are_added_where_no_toolchain_can_be_had(tmp_path, capsys, only_programs, cuda):
    prefix = torch_with_headers(tmp_path / "env", cuda=cuda)
    only_programs()  # There is no conda among them.
    before = files_in(prefix)
    code, report = run_json(capsys, "fix", "--build", "--yes", "-p", prefix, *HOST)
    assert (code, report["actions"], report["build"]["proof"]) == (1, [], None)
    assert bool(report["refused"]) == (cuda == "12.4")
    assert files_in(prefix) == before


def on_system_toolkit(tmp_path, system_root, nvcc):
    """An environment with CUDA's runtime and no framework, on a machine with a toolkit that has this nvcc."""
    write(whole_toolkit(system_root / "usr/local/cuda-12.4") / "bin/nvcc", nvcc, 0o755)
    return Prefix(tmp_path / "env").conda_cuda("12.4", only=["cudart"], tools=False)


def test_fix_proves_its_work_and_undo_takes_the_script_away(tmp_path, capsys, system_root, only_programs):
    prefix = on_system_toolkit(tmp_path, system_root, WORKING_NVCC % ("", tool("gcc")))
    only_programs()
    before = files_in(prefix)
    arguments = ["fix", "--build", "-p", prefix, *HOST]
    assert run_json(capsys, *arguments, "--dry-run")[1]["build"]["proof"] is None
    code, report = run_json(capsys, *arguments, "--yes")
    assert (code, [action["action"] for action in report["actions"]]) == (0, ["add-program", "hooks"])
    assert report["build"]["proof"] == {"passed": True, "builder": "nvcc", "capability": "8.0"}
    assert run_json(capsys, *arguments, "--yes")[1]["actions"] == []
    assert run_json(capsys, "undo", "--yes", "-p", prefix)[0] == 0
    assert files_in(prefix) == before


@pytest.mark.parametrize(
    ("message", "finding_id"),
    [
        ("host_config.h:143:2: error: #error -- unsupported GNU version! gcc versions later than 13", "host-compiler"),
        ("/usr/include/bits/mathcalls.h(79): error: exception specification is incompatible", "host-compiler"),
        ("kernel.cu(3): error: something that nobody has seen", "load-failed"),
    ],
)
def test_a_failed_proof_names_its_cause(tmp_path, capsys, system_root, only_programs, message, finding_id):
    noise = "UserWarning: CUDA initialization: The NVIDIA driver on your system is too old (found version 11040)."
    prefix = on_system_toolkit(tmp_path, system_root, f"#!/bin/sh\necho '{noise}'\necho '{message}'\nexit 2\n")
    only_programs()
    code, report = run_json(capsys, "fix", "--build", "--yes", "-p", prefix, *HOST)
    [finding] = report["findings"]
    assert (code, finding["id"], finding["evidence"]) == (1, finding_id, [message])
    assert (report["build"]["ready"], report["build"]["proof"]["passed"]) == (False, False)


def test_a_library_that_links_and_does_not_load_fails_the_proof(tmp_path, capsys, system_root, only_programs):
    nvcc = WORKING_NVCC % ("extern int absent; absent = 1;", tool("gcc"))
    prefix = on_system_toolkit(tmp_path, system_root, nvcc).fixed()
    only_programs()
    code, report = run_json(capsys, "check", "--build", "--load", "-p", prefix, *HOST)
    [finding] = [finding for finding in report["findings"] if finding["severity"] == "error"]
    assert (code, "was built, but could not be loaded" in finding["summary"]) == (1, True)
    assert "undefined symbol: absent" in finding["evidence"][0]


def test_create_refuses_a_cuda_that_can_get_no_nvcc(tmp_path, system_root):
    environ = {"GPU_ENV_SYSTEM_ROOT": str(system_root)}
    require_toolchain_for("12.4", str(tmp_path / "new"), environ)
    with pytest.raises(GpuEnvError, match="need nvcc 11, but neither"):
        require_toolchain_for("11.8", str(tmp_path / "new"), environ)
    whole_toolkit(system_root / "usr/local/cuda-11.8", "11.8")
    require_toolchain_for("11.8", str(tmp_path / "new"), environ)


def test_status_prints_the_options_for_jax_and_what_its_build_would_miss(tmp_path, capsys):
    prefix = add_conda_nvcc(torch_with_headers(tmp_path / "my env")).fixed()
    status = run_json(capsys, "status", "-p", prefix)[1]
    cudnn = prefix.site / "nvidia/cudnn"
    main(["status", "-p", str(prefix)])
    pasted = [shlex.split(line) for line in capsys.readouterr().out.splitlines() if line.startswith("    --")]
    assert pasted == [
        [
            "--cuda_version=12.4.0",
            f"--bazel_options=--repo_env=LOCAL_CUDA_PATH={status['view']}",
            f"--bazel_options=--repo_env=LOCAL_CUDNN_PATH={cudnn}",
        ],
        ["--enable_cuda", f"--cuda_path={status['view']}", f"--cudnn_path={cudnn}"],
    ]
    assert status["jax_options"]["lacking"] == ["cufft.h", "curand.h", "cupti.h", "nvml.h"]
