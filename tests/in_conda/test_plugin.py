"""The plugin inside real conda, the oldest supported and the newest."""

import json
import os
import subprocess

import pytest

from tests.support.prefixes import Prefix, tf211, write
from tests.support.tiny_packages import add_conda_package
from tests.support.tools import ROOT, tool

HOST = ("--driver", "580.95.05", "--gpu", "8.0")
BUILD_INFO = "build_info = {'cuda_version': '11.2', 'cudnn_version': '8', 'is_cuda_build': True}"


class Conda:
    """conda, with this checkout as an installed plugin."""

    def __init__(self, name, folder):
        info = folder / "plugin/conda_gpu_env-0.dist-info"
        write(info / "METADATA", "Metadata-Version: 2.1\nName: conda-gpu-env\nVersion: 0\n")
        write(info / "entry_points.txt", "[conda]\nconda-gpu-env = conda_gpu_env.plugin\n")
        (folder / "plugin/conda_gpu_env").symlink_to(ROOT / "conda_gpu_env")
        self.folder, self.program = folder, tool(name)
        self.variables = {"PYTHONPATH": str(folder / "plugin"), "CONDA_ENVS_PATH": str(folder / "envs")}

    def __call__(self, *arguments, **variables):
        environ = {**os.environ, **self.variables, **variables}
        return subprocess.run([self.program, *map(str, arguments)], env=environ, capture_output=True, text=True)

    def install(self, prefix, name, *options, **variables):
        channel = ["--override-channels", "--channel", (self.folder / "channel").as_uri()]
        return self("install", "--yes", "--quiet", "--prefix", prefix, *channel, name, *options, **variables)


@pytest.fixture(params=["conda", "conda-23.11"])
def conda(request, tmp_path):
    return Conda(request.param, tmp_path)


@pytest.fixture
def newest(tmp_path):
    return Conda("conda", tmp_path)


def test_the_subcommand_checks_and_fixes_by_name(conda, tmp_path):
    tf211(tmp_path / "envs/tf")
    before = conda("gpu-env", "-n", "tf", *HOST)
    assert before.returncode == 1, before.stderr
    assert "Run: conda gpu-env fix -n tf" in before.stdout
    fixed = conda("gpu-env", "fix", "-n", "tf", "--yes", "--json", *HOST)
    assert (fixed.returncode, json.loads(fixed.stdout)["findings"]) == (0, [])


def test_help_and_wrong_calls_are_ours(conda):
    assert "explain" in conda("gpu-env", "--help").stdout
    wrong = conda("gpu-env", "status", "-p", "/no/such/place")
    assert (wrong.returncode, wrong.stderr.strip()) == (2, "conda gpu-env: /no/such/place does not exist")


def test_doctor_gives_the_same_diagnosis(conda, tmp_path):
    assert "error: libdevice-not-found" in conda("doctor", "-p", tf211(tmp_path / "env")).stdout


def test_doctor_fixes_with_the_same_code(newest, tmp_path):
    prefix = tf211(tmp_path / "env")
    assert "This was a dry run" in newest("doctor", "gpu-env", "--fix", "--dry-run", "-p", prefix).stdout
    assert not (prefix.path / "var").exists()
    assert "Repaired" in newest("doctor", "gpu-env", "--fix", "--yes", "-p", prefix).stdout


def offer_packages(tmp_path, prefix):
    site = prefix.site.relative_to(prefix.path)
    add_conda_package(
        tmp_path / "channel", "framework", "1", {f"{site}/tensorflow/python/platform/build_info.py": BUILD_INFO}
    )
    add_conda_package(tmp_path / "channel", "bystander", "1")


def test_an_install_that_leaves_a_new_fault_says_so_once(conda, tmp_path):
    prefix = Prefix(tmp_path / "env")
    offer_packages(tmp_path, prefix)
    first = conda.install(prefix, "framework", "--json")
    assert json.loads(first.stdout)["success"]
    (line,) = [line for line in first.stderr.splitlines() if "gpu-env" in line]
    assert "cudnn-missing" in line
    second = conda.install(prefix, "bystander")
    assert (second.returncode, "gpu-env" in second.stderr) == (0, False)


def test_the_setting_silences_it_and_the_start_up_hook_is_still_placed(conda, tmp_path):
    prefix = Prefix(tmp_path / "env").hooks()
    offer_packages(tmp_path, prefix)
    result = conda.install(prefix, "framework", CONDA_PLUGINS_GPU_ENV_CHECK_AFTER_INSTALL="false")
    assert (result.returncode, "gpu-env" in result.stderr) == (0, False)
    assert (prefix.site / "gpu-env-hooks.pth").exists()


def test_a_check_that_fails_does_not_fail_the_install(newest, tmp_path):
    prefix = Prefix(tmp_path / "env")
    offer_packages(tmp_path, prefix)
    write(os.path.expanduser("~/.config/conda-gpu-env/table/sonames.csv"), b"\xff\x00not a table")
    result = newest.install(prefix, "framework")
    assert (result.returncode, "gpu-env" in result.stderr, "Traceback" in result.stderr) == (0, False, False)


def test_a_solve_that_wants_cuda_gets_a_hint(newest, tmp_path):
    add_conda_package(tmp_path / "channel", "gpu-only", "1", depends=["__cuda >=12"])
    result = newest.install(Prefix(tmp_path / "env"), "gpu-only", CONDA_OVERRIDE_CUDA="")
    assert result.returncode == 1
    assert "conda gpu-env host" in result.stderr


def test_other_commands_import_nothing_but_the_registration(conda):
    result = conda("info", "--base", PYTHONVERBOSE="1")
    imported = {line.split("'")[1] for line in result.stderr.splitlines() if line.startswith("import 'conda_gpu_env")}
    assert imported == {"conda_gpu_env", "conda_gpu_env.plugin"}
