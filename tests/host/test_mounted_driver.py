"""Google Kubernetes Engine mounts the driver in a folder that the loader doesn't know."""

import subprocess
import sys

import pytest

from tests.support.checking import run_json
from tests.support.driver import driver_variables, install_driver
from tests.support.prefixes import Prefix, tf211, torch25, write
from tests.support.pythons import activated_once, python
from tests.support.shells import ours, sourced, view_of


@pytest.fixture
def folder(system_root, monkeypatch):
    for name, value in driver_variables("535.104.05", "12.2").items():
        monkeypatch.setenv(name, value)
    write(system_root / "proc/driver/nvidia/version", "NVRM version: Kernel Module  535.104.05\n")
    return install_driver(system_root / "usr/local/nvidia/lib64", "535.104.05")


def ids(report):
    return [finding["id"] for finding in report["findings"]]


def test_the_host_is_measured_and_the_remedy_cures_it(folder, capsys, monkeypatch):
    code, report = run_json(capsys, "host")
    assert (code, ids(report), report["host"]["driver"]) == (1, ["driver-not-on-path"], "535.104.05")
    command = report["findings"][0]["remedy"].removeprefix("Run: ")
    monkeypatch.setenv("LD_LIBRARY_PATH", subprocess.getoutput(f'{command}; echo "$LD_LIBRARY_PATH"'))
    assert ids(run_json(capsys, "host")[1]) == []


def test_fix_cures_it_with_the_hooks(folder, tmp_path, capsys):
    prefix = torch25(tmp_path)
    assert ids(run_json(capsys, "check", "-p", prefix)[1]) == ["driver-not-on-path"]
    code, report = run_json(capsys, "fix", "-p", prefix, "--yes")
    assert (code, ids(report)) == (0, [])


def test_it_is_no_error_of_an_environment_with_no_cuda(folder, tmp_path, capsys):
    code, report = run_json(capsys, "check", "-p", Prefix(tmp_path))
    assert (code, ids(report)) == (0, ["driver-not-on-path"])


def test_activation_adds_the_folder_and_takes_it_back(folder, tmp_path):
    assert sourced(torch25(tmp_path / "torch").hooks())[0]["LD_LIBRARY_PATH"] == str(folder)
    assert ours(sourced(Prefix(tmp_path / "bare").hooks())[0]) == {}
    prefix = tf211(tmp_path / "tf").hooks()
    active = sourced(prefix, LD_LIBRARY_PATH="/own")[0]
    assert active["LD_LIBRARY_PATH"] == f"{active['CUDA_HOME']}/lib64:{folder}:/own"
    subprocess.run([sys.executable, "-c", "import ctypes; ctypes.CDLL('libcuda.so.1')"], env=active, check=True)
    assert ours(sourced(prefix, **ours(active), GPU_ENV_HOOKS="off")[0]) == {"LD_LIBRARY_PATH": "/own"}
    listed = sourced(prefix, LD_LIBRARY_PATH=folder)[0]
    assert listed["LD_LIBRARY_PATH"] == f"{view_of(listed)}/lib64:{folder}"


def test_a_process_that_nobody_activated_gets_the_driver(folder, tmp_path):
    prefix = activated_once(torch25(tmp_path).torch(init="import ctypes; ctypes.CDLL('libcuda.so.1')"))
    assert f"{folder}/libcuda.so.535.104.05" in python(prefix, "import torch")[1]


def test_a_driver_that_is_too_old_stays_out_of_reach(folder, tmp_path):
    variables, said = sourced(Prefix(tmp_path).torch("2.11.0", "13.0").wheels("13.0", "9.19.0").hooks())
    assert "LD_LIBRARY_PATH" not in variables and "535.104.05" in said
