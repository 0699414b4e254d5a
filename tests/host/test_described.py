"""Hosts that flags and files describe."""

import argparse
import json
import subprocess
import sys

import pytest

from conda_gpu_env.cli.host_options import add_host_options, host_from
from conda_gpu_env.cli.main import main
from conda_gpu_env.errors import InputError
from conda_gpu_env.rules.host import host_findings
from tests.support.driver import A100, RTX_4090
from tests.support.tools import ROOT


def host(*arguments):
    parser = argparse.ArgumentParser()
    add_host_options(parser)
    return host_from(parser.parse_args(list(map(str, arguments))))


@pytest.fixture
def saved(stand_in_driver, tmp_path, capsys):
    stand_in_driver("535.104.05", cuda="12.2", gpus=[A100, RTX_4090])
    assert main(["host", "--json"]) == 0
    (tmp_path / "host.json").write_text(capsys.readouterr().out)
    return tmp_path / "host.json"


def test_flags_replace_the_measurement(stand_in_driver):
    stand_in_driver(fault="crash")
    described = host("--driver", "535.104.05", "--gpu", "RTX 4090", "--gpu", "7.5", "--gpu", "sm_120")
    assert (described.state, described.cuda, described.declared) == ("ok", (12, 2), True)
    assert [gpu.capability for gpu in described.gpus] == [(8, 9), (7, 5), (12, 0)]


def test_one_flag_leaves_the_rest_unknown_and_is_no_fault():
    assert (host("--driver", "470").gpus, host("--gpu", "8.9").driver) == ((), None)
    assert host_findings(host("--driver", "470"), {}, True) == host_findings(host("--gpu", "8.9"), {}, True) == []


@pytest.mark.parametrize(
    ("flag", "value", "words"),
    [
        ("--driver", "12.2", "not its CUDA version"),
        ("--driver", "", "535.104.05"),
        ("--driver", "latest", "535.104.05"),
        ("--gpu", "Radeon 7900", "compute capability"),
        ("--gpu", "", "compute capability"),
        ("--host", "/no/such/file", "can't read"),
        ("--host", "/", "can't read"),
        ("--host", "/dev/zero", "larger than"),
    ],
)
def test_a_wrong_flag_is_explained(flag, value, words):
    with pytest.raises(InputError, match=words):
        host(flag, value)


def test_the_file_gives_back_the_host(saved):
    assert host("--host", saved) == host()._replace(declared=True)


def test_a_broken_host_stays_broken_in_its_file(stand_in_driver, tmp_path, capsys):
    stand_in_driver(fault="18")
    assert main(["host", "--json"]) == 1
    (tmp_path / "host.json").write_text(capsys.readouterr().out)
    stand_in_driver()
    assert [found.id for found in host_findings(host("--host", tmp_path / "host.json"), {})] == [
        "driver-library-mismatch"
    ]


def test_flags_amend_the_file(saved):
    upgraded, swapped = host("--host", saved, "--driver", "580.95.05"), host("--host", saved, "--gpu", "9.0")
    assert (upgraded.cuda, len(upgraded.gpus), host_findings(upgraded, {})) == ((13, 0), 2, [])
    assert (swapped.driver, [gpu.capability for gpu in swapped.gpus]) == ("535.104.05", [(9, 0)])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_may_come_through_ssh_and_windows(saved, encoding):
    expected = host("--host", saved)
    text = f"srun: job 7 {{gpu}} has been allocated\n{saved.read_text()}Connection closed.\n"
    saved.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert host("--host", saved) == expected


def test_the_file_may_be_standard_input(saved):
    command = [sys.executable, "-m", "conda_gpu_env", "host", "--host", "-"]
    shown = subprocess.run(
        command, input=saved.read_text().replace("535.", "545."), capture_output=True, text=True, cwd=ROOT
    )
    assert "Driver   545.104.05" in shown.stdout


@pytest.mark.parametrize(
    ("document", "words"),
    [
        ({"schema": 2, "host": {}}, "update conda-gpu-env"),
        ({"schema": 1, "findings": []}, '"host"'),
        ({"schema": 1, "host": {"state": "fine"}}, '"state"'),
        ({"schema": 1, "host": {"cuda": 12.2}}, "in quotes"),
        ({"schema": 1, "host": {"gpus": ["A100"]}}, "should be an object"),
        ([], "no JSON object"),
    ],
)
def test_a_wrong_file_is_explained(tmp_path, document, words):
    (tmp_path / "host.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=words):
        host("--host", tmp_path / "host.json")
