"""The real pynvml, in its child, against the stand-in driver."""

import json
import os
import time

import pytest

from conda_gpu_env.cli.main import main
from conda_gpu_env.errors import InputError
from conda_gpu_env.host.interpret import with_answer
from conda_gpu_env.host.measure import Measurement
from conda_gpu_env.host.model import Host
from conda_gpu_env.host.nvml import Answer
from conda_gpu_env.rules.host import host_findings
from tests.support.driver import A100, GTX_1080, RTX_4090, driver_variables, install_library


def measure(variables=None):
    return Measurement(os.environ)(variables)


def verdict(require_gpu=False):
    return [(found.id, found.severity) for found in host_findings(measure(), os.environ, require_gpu)]


def only_finding():
    (finding,) = host_findings(measure(), os.environ)
    return finding


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def put_first_on_path(monkeypatch, folder):
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{folder}:{os.environ.get('LD_LIBRARY_PATH', '')}")


@pytest.fixture
def wsl(system_root):
    write(system_root / "proc/sys/kernel/osrelease", "5.15.153.1-microsoft-standard-WSL2\n")
    return system_root / "usr/lib/wsl/lib"


def test_reads_the_driver_and_each_gpu(stand_in_driver):
    folder = stand_in_driver("535.104.05", cuda="12.2", gpus=[GTX_1080, RTX_4090])
    host = measure()
    assert (host.state, host.driver, host.cuda, host.declared) == ("ok", "535.104.05", (12, 2), False)
    assert [gpu[:2] for gpu in host.gpus] == [(GTX_1080[0], (6, 1)), (RTX_4090[0], (8, 9))]
    assert host.gpus[1].uuid.startswith("GPU-22222222-")
    assert host.libcuda == (str(folder / "libcuda.so.535.104.05"), "535.104.05")
    assert verdict(require_gpu=True) == []


def test_what_the_library_prints_is_not_taken_for_an_answer(stand_in_driver, capfd):
    stand_in_driver(fault="noisy")
    assert measure().state == "ok"
    assert capfd.readouterr() == ("", "")


def test_no_driver_is_a_warning_that_no_variable_cures():
    assert verdict() == [("no-driver", "warning")]
    assert verdict(require_gpu=True) == [("no-driver", "error")]
    assert all(words in only_finding().consequence for words in ("No environment variable", "TPU hosts", "login nodes"))


def test_a_library_that_cannot_load_is_no_driver(tmp_path, monkeypatch):
    write(tmp_path / "libnvidia-ml.so.1")
    put_first_on_path(monkeypatch, tmp_path)
    assert measure().state == "absent"
    assert "too short" in measure().detail


@pytest.mark.parametrize(
    ("fault", "state", "finding", "words"),
    [
        ("9", "not-loaded", ("no-driver", "warning"), "modprobe"),
        ("4", "no-permission", ("no-driver", "warning"), "/dev/nvidia"),
        ("18", "mismatch", ("driver-library-mismatch", "error"), "Reboot"),
        ("15", "stuck", ("driver-stuck", "error"), "nvidia_uvm"),
        ("999", "unknown", ("check-skipped", "warning"), "--driver"),
        ("crash", "crashed", ("check-skipped", "warning"), "nvidia-smi"),
    ],
)
def test_tells_failures_apart(stand_in_driver, fault, state, finding, words):
    stand_in_driver(fault=fault)
    assert (measure().state, verdict()) == (state, [finding])
    assert words in only_finding().remedy


@pytest.mark.parametrize(("fault", "driver"), [("hang", None), ("late-hang", "580.95.05")])
def test_a_hang_ends_at_the_limit_and_keeps_what_was_learnt(stand_in_driver, monkeypatch, fault, driver):
    stand_in_driver(fault=fault)
    monkeypatch.setenv("GPU_ENV_DRIVER_TIMEOUT", "2")
    host = measure()
    assert (host.state, host.driver) == ("hung", driver)
    assert [(found.id, found.severity) for found in host_findings(host, {}, True)] == [("check-skipped", "error")]


def test_an_answer_that_waited_past_the_limit_still_counts(stand_in_driver, monkeypatch):
    stand_in_driver()
    pending = Measurement(os.environ)
    os.waitid(os.P_PID, pending._pending._pid, os.WEXITED | os.WNOWAIT)
    monkeypatch.setattr(time, "monotonic", lambda: float("inf"))
    assert pending().state == "ok"


@pytest.mark.parametrize("text", ["soon", "0", "-1", "nan", "inf"])
def test_a_wrong_time_limit_is_named(monkeypatch, text):
    monkeypatch.setenv("GPU_ENV_DRIVER_TIMEOUT", text)
    with pytest.raises(InputError, match="GPU_ENV_DRIVER_TIMEOUT"):
        measure()


def test_one_lost_gpu_leaves_the_others(stand_in_driver):
    stand_in_driver(gpus=[("off the bus", "0.0"), A100])
    assert [gpu.name for gpu in measure().gpus] == [A100[0]]
    assert "GPU 0" in only_finding().evidence[0]


def test_a_driver_that_has_lost_every_gpu_is_stuck(stand_in_driver):
    stand_in_driver(gpus=[("off the bus", "0.0")])
    assert verdict() == [("driver-stuck", "error")]


def test_a_loaded_driver_that_gives_only_an_unknown_error_is_stuck(stand_in_driver, system_root):
    stand_in_driver(fault="999")
    write(system_root / "sys/module/nvidia/version", "580.95.05\n")
    assert verdict() == [("driver-stuck", "error")]
    write(system_root / ".dockerenv")
    assert only_finding().remedy.startswith("Restart the container")


@pytest.mark.parametrize(("code", "state"), [("999", "stuck"), ("100", "absent")])
def test_without_nvml_it_is_libcuda_that_shows_a_stuck_driver(code, state):
    answer = Answer([["refused", code], ["unloadable", "there is no NVML"]])
    assert with_answer(Host(kernel_module="580.95.05"), answer, seconds=1).state == state


def test_a_driver_with_no_gpu(stand_in_driver):
    stand_in_driver(gpus=[])
    assert "offers no GPU" in only_finding().summary


def test_a_stubs_folder_does_not_answer_for_the_driver(stand_in_driver, tmp_path, monkeypatch):
    folder = stand_in_driver()
    for name in ("libnvidia-ml.so.1", "libcuda.so.1"):
        write(tmp_path / "stubs" / name)
    put_first_on_path(monkeypatch, tmp_path / "stubs")
    assert measure().state == "ok"
    assert measure().libcuda.path.startswith(str(folder))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("sys/module/nvidia/version", "550.78\n"),
        ("proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.78  Sun Apr 14\n"),
        ("proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  550.78  Release\n"),
    ],
)
def test_a_mismatch_shows_both_versions(stand_in_driver, system_root, path, text):
    stand_in_driver("550.90.07", fault="18")
    write(system_root / path, text)
    kernel, library, _ = only_finding().evidence
    assert kernel.endswith(" 550.78") and library.endswith("libcuda.so.550.90.07")


@pytest.mark.parametrize(
    ("gpu", "lent", "ids", "driver", "cuda"),
    [
        (RTX_4090, "570.86.15", ["forward-compat-unsupported"], "535.104.05", (12, 2)),
        (A100, "570.86.15", [], "570.86.15", (12, 8)),
        (RTX_4090, "535.104.05", [], "535.104.05", (12, 2)),
        (A100, "470.57.02", ["driver-library-mismatch"], "535.104.05", (12, 2)),
    ],
)
def test_a_second_libcuda_that_activation_brings(stand_in_driver, tmp_path, gpu, lent, ids, driver, cuda):
    stand_in_driver("535.104.05", cuda="12.2", gpus=[gpu])
    compat = install_library(tmp_path / "compat", "cuda.c", "libcuda", lent)
    activated = {"LD_LIBRARY_PATH": f"{compat}/:{os.environ['LD_LIBRARY_PATH']}"}
    host = measure(activated)
    findings = host_findings(host, activated)
    assert ([finding.id for finding in findings], host.driver, host.cuda) == (ids, driver, cuda)
    assert all(finding.remedy == f"Take {compat} off LD_LIBRARY_PATH." for finding in findings)


def test_a_container_without_gpus_is_told_how_to_get_them(system_root):
    assert "--gpus all" not in only_finding().remedy
    write(system_root / ".dockerenv")
    assert "--gpus all" in only_finding().remedy


def test_a_driver_without_nvml_is_not_called_absent(system_root, tmp_path, monkeypatch):
    put_first_on_path(monkeypatch, install_library(tmp_path / "lib", "cuda.c", "libcuda", "550.78"))
    assert verdict() == [("no-driver", "warning")]
    write(system_root / "sys/module/nvidia/version", "550.78\n")
    assert (measure().driver, measure().cuda, verdict()) == ("550.78", (12, 4), [("check-skipped", "warning")])


def test_a_jetson_without_nvml_is_measured_through_libcuda(tmp_path, monkeypatch):
    put_first_on_path(monkeypatch, install_library(tmp_path / "tegra", "cuda.c", "libcuda", "1.1"))
    for name, value in driver_variables(cuda="11.4", gpus=[("Orin", "8.7")]).items():
        monkeypatch.setenv(name, value)
    host = measure()
    assert (host.state, host.driver, host.cuda) == ("ok", None, (11, 4))
    assert host.gpus == (("Orin", (8, 7), "GPU-11111111-aaaa-bbbb-cccc-dddddddddddd"),)
    assert verdict(require_gpu=True) == []
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert verdict() == [("gpus-hidden", "error")]


def test_a_container_given_only_the_compute_half_gets_the_same_answers(stand_in_driver):
    folder = stand_in_driver("550.78", cuda="12.4", gpus=[A100, RTX_4090])
    whole = measure()
    for library in folder.glob("libnvidia-ml*"):
        library.unlink()
    assert measure()[:4] == whole[:4]


def test_a_name_that_is_not_text_loses_no_gpu(stand_in_driver):
    stand_in_driver("555.85", gpus=[(os.fsdecode(b"\xf8\x95\xa0"), "8.6"), A100])
    assert [gpu[:2] for gpu in measure().gpus] == [("unnamed GPU", (8, 6)), (A100[0], (8, 0))]
    assert verdict(require_gpu=True) == []


def test_wsl(stand_in_driver, wsl, monkeypatch):
    assert "in Windows" in only_finding().remedy
    linux_driver = stand_in_driver()
    wsl.mkdir(parents=True)
    for name in ("libcuda.so.1", "libnvidia-ml.so.1"):
        (wsl / name).write_bytes((linux_driver / name).read_bytes())
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{linux_driver}:{wsl}")
    assert verdict() == [("wsl-driver", "error")]
    assert "inside WSL2" in only_finding().summary
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{wsl}:{linux_driver}")
    assert verdict() == []
    host = measure()._replace(libcuda=None)
    assert [(found.id, "ldconfig" in found.remedy) for found in host_findings(host, {})] == [("wsl-driver", True)]


def test_the_command_lists_gpus_and_marks_hidden_ones(stand_in_driver, monkeypatch, capsys):
    stand_in_driver(gpus=[RTX_4090, GTX_1080])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert main(["host"]) == 0
    assert capsys.readouterr().out.splitlines()[-2:] == [
        "GPU 0    NVIDIA GeForce RTX 4090, capability 8.9",
        "GPU 1    NVIDIA GeForce GTX 1080, capability 6.1, hidden by CUDA_VISIBLE_DEVICES",
    ]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert main(["host", "--json"]) == 1
    assert [finding["id"] for finding in json.loads(capsys.readouterr().out)["findings"]] == ["gpus-hidden"]
