"""The probe in a real Python 3.6, on a made-up framework that fails to order. tests/real has the real frameworks."""

import json
import os
import subprocess

import pytest

from conda_gpu_env.activation.frameworks import FRAMEWORKS
from conda_gpu_env.findings import Finding
from conda_gpu_env.host.model import Gpu, Host
from conda_gpu_env.load import load_findings
from tests.support.driver import install_driver
from tests.support.prefixes import write
from tests.support.tools import ROOT, tool

HOST = Host("ok", "580.95.05", (13, 0), (Gpu("A100", (8, 0)),))
TORCH = """
import ctypes, math, os, sys, time
from types import SimpleNamespace as Group

def step(name, value):
    exec(os.environ.get(name, ""))
    return value

class Tensor:
    def __init__(self, total): self.total = total
    def __matmul__(self, other): return Tensor(step("ON_PRODUCT", float(os.environ.get("PRODUCT", 512))))
    def cpu(self): return self
    def sum(self): return self.total

__version__ = step("ON_IMPORT", "2.5.1")
version = Group(cuda=os.environ.get("BUILT_FOR", "12.4"))
cuda = Group(init=lambda: step("ON_DEVICES", None), device_count=lambda: 1, get_device_name=lambda index: "A100")
nn = Group(functional=Group(conv2d=lambda x, w: Tensor(step("ON_CONVOLUTION", 324))))
ones = lambda shape, device: Tensor(0)
if "NO_JITERATOR" not in os.environ:
    sys.modules["torch.cuda.jiterator"] = Group(_create_jit_fn=lambda source: lambda x: Tensor(8 * math.sin(1)))
"""
PROBES = sorted(path.name.removesuffix("_probe.py") for path in ROOT.glob("conda_gpu_env/load/probes/*_probe.py"))
NO_LIBDEVICE = "raise RuntimeError('libdevice not found at ./libdevice.10.bc')"


@pytest.fixture
def load(tmp_path):
    prefix = tmp_path / "my env"
    (prefix / "bin").mkdir(parents=True)
    (prefix / "bin/python").symlink_to(tool("python3.6"))
    (prefix / "torch.py").write_text(TORCH)

    def run(host=HOST, diagnosis=(), frameworks=("torch",), cuda=(12, 4), **variables):
        variables = {**os.environ, "PYTHONPATH": str(prefix), **variables}
        return load_findings(str(prefix), frameworks, variables, host, diagnosis, built_for={"torch": cuda})

    return run


def ids(report):
    return [(finding.id, finding.severity) for finding in report.findings]


def outcomes(report):
    return [step["outcome"] for step in report.as_json()[0]["steps"]]


def test_a_sound_framework_gives_no_finding_and_names_the_libraries_it_loaded(load, tmp_path):
    driver = install_driver(tmp_path / "a driver")
    report = load(ON_DEVICES="ctypes.CDLL('libcuda.so.1'); print('noise')", LD_LIBRARY_PATH=str(driver))
    assert report.findings == []
    assert report.lines() == [
        "Loading torch 2.5.1",
        "  import: passed",
        "  list of GPUs: A100",
        "  matrix product: passed",
        "  convolution: passed",
        "  compiled function: passed",
        f"  loaded {driver}/libcuda.so.580.95.05",
    ]
    assert json.loads(json.dumps(report.as_json()))[0]["unproved"] == []
    assert not list(tmp_path.rglob("__pycache__"))


def test_a_known_message_names_its_cause_and_the_other_steps_still_run(load):
    report = load(ON_PRODUCT=NO_LIBDEVICE)
    assert ids(report) == [("libdevice-not-found", "error")]
    assert outcomes(report) == ["passed", "passed", "failed", "passed", "passed"]


def test_what_the_files_already_showed_is_not_said_twice(load):
    assert ids(load(diagnosis=[Finding("libdevice-not-found", "error", "")], ON_PRODUCT=NO_LIBDEVICE)) == []
    unrelated = [Finding("version-skew", "error", "")]
    assert ids(load(diagnosis=unrelated, ON_PRODUCT="1 / 0")) == [("load-failed", "error")]


def test_an_unknown_failure_shows_its_last_words(load):
    report = load(ON_IMPORT="os.write(2, b'\\xff\\n' * 900000); raise ImportError('the frobnicator is bent')")
    assert ids(report) == [("load-failed", "error")]
    assert report.findings[0].evidence[-1] == "ImportError: the frobnicator is bent"
    assert report.lines()[-1] == "  not proved: anything on a GPU: it stopped at the import"


@pytest.mark.parametrize(
    "message",
    [
        "Error 36: API call is not supported in the installed CUDA driver",
        "CUDA driver version is insufficient for CUDA runtime version",
    ],
)
def test_a_driver_that_was_measured_to_suffice_is_not_called_too_old(load, message):
    failure = f"raise RuntimeError({message!r})"
    (finding,) = load(ON_DEVICES=failure).findings
    assert (finding.id, finding.severity) == ("load-failed", "error")
    assert "driver 580.95.05 is new enough" in finding.remedy
    assert message in finding.evidence[-1]
    # An earlier minor release of the driver can really lack a call.
    assert ids(load(cuda=(13, 2), ON_DEVICES=failure)) == [("driver-too-old", "error")]


def test_fix_is_not_advised_for_what_only_running_showed(load):
    (finding,) = load(ON_PRODUCT=NO_LIBDEVICE).findings
    assert "gpu-env fix" not in finding.remedy


def test_a_crash_is_placed_and_the_later_steps_get_a_new_child(load):
    report = load(ON_PRODUCT="os.kill(os.getpid(), 9)")
    assert outcomes(report) == ["passed", "passed", "crashed", "passed", "passed"]
    assert "matrix product" in report.findings[0].summary
    assert "signal 9" in report.findings[0].evidence[-1]


def test_a_hang_ends_at_the_limit_with_all_that_it_started(load, tmp_path):
    lock = tmp_path / "lock"
    report = load(ON_CONVOLUTION=f"os.system('flock {lock} sleep 600')", GPU_ENV_LOAD_TIMEOUT="3")
    assert ids(report) == [("check-skipped", "warning")]
    assert report.as_json()[0]["unproved"] == [
        "a convolution: no answer in 3 s",
        "a compiled function: the framework stopped before this step",
    ]
    assert lock.exists() and subprocess.run(["flock", "--timeout", "30", lock, "true"]).returncode == 0


@pytest.mark.parametrize(
    ("host", "variables", "expected"),
    [
        (HOST, {}, [("load-failed", "error")]),
        (Host("absent"), {}, []),
        (HOST._replace(declared=True), {}, []),
        (HOST, {"CUDA_VISIBLE_DEVICES": ""}, []),
        (HOST, {"BUILT_FOR": ""}, []),
    ],
)
def test_listing_no_gpu_is_a_fault_only_for_a_gpu_build_that_has_one(load, host, variables, expected):
    report = load(host, ON_DEVICES="1 / 0", **variables)
    assert ids(report) == expected
    assert report.as_json()[0]["unproved"][0].startswith("anything on a GPU")


def test_a_wrong_value_and_an_old_release_are_unproved_but_no_fault(load):
    report = load(PRODUCT="0", NO_JITERATOR="1")
    assert (ids(report), outcomes(report)[2:]) == ([], ["wrong-value", "passed", "not-offered"])
    assert [text.split(":")[0] for text in report.as_json()[0]["unproved"]] == [
        "a matrix product",
        "a compiled function",
    ]


def test_one_framework_that_fails_leaves_the_next_alone(load):
    report = load(frameworks=["cupy", "torch"])
    assert [trial["steps"][-1]["outcome"] for trial in report.as_json()] == ["failed", "passed"]


def test_an_environment_with_no_python(tmp_path):
    (finding,) = load_findings(str(tmp_path), ["jax"], {}, HOST).findings
    assert finding.evidence == (f"{tmp_path}/bin/python can't be run: No such file or directory",)


@pytest.fixture
def novel(load, tmp_path, monkeypatch):
    """The first module of a framework that has a record and no steps. Neither of its modules is named as its key."""
    record = FRAMEWORKS["torch"]._replace(key="novel", modules=("novel_core.cuda", "novel_extras"))
    monkeypatch.setitem(FRAMEWORKS, "novel", record)
    write(tmp_path / "my env/novel_core/__init__.py", "__version__ = '1.2'\n")
    return tmp_path / "my env/novel_core/cuda.py"


@pytest.mark.parametrize("host", [HOST, Host("absent")], ids=["with a GPU", "with none"])
def test_a_framework_with_no_steps_is_only_imported_and_the_report_says_so(load, novel, host):
    write(novel, "")
    report = load(host, frameworks=["novel"])
    assert report.findings == []
    assert report.lines() == [
        "Loading novel 1.2",
        "  import: passed",
        "  list of GPUs: not offered",
        "  not proved: anything on a GPU: it was only imported, because --load has no other test for this framework",
    ]
    assert report.open_questions() == ["how novel 1.2 runs on the GPU, beyond the steps that passed above"]


def test_the_import_of_a_framework_with_no_steps_can_still_fail(load, novel):
    write(novel, "raise ImportError('libcublas.so.12: cannot open shared object file')")
    report = load(frameworks=["novel"])
    assert (ids(report), outcomes(report)) == ([("library-missing", "error")], ["failed"])


def test_each_file_of_steps_is_named_for_a_record():
    assert PROBES
    assert set(PROBES) <= set(FRAMEWORKS)


@pytest.mark.parametrize("framework", PROBES)
def test_each_file_of_steps_runs_on_3_6_and_imports_the_environments_own_framework(load, tmp_path, framework):
    package = FRAMEWORKS[framework].modules[0].partition(".")[0]
    write(tmp_path / f"my env/{package}.py", "raise ImportError('this is the installed one')")
    (finding,) = load(frameworks=[framework]).findings
    assert finding.evidence[-1] == "ImportError: this is the installed one"
    assert any(f"{framework}_probe.py" in line for line in finding.evidence)


@pytest.mark.parametrize("name", ["probes", "probe", "trial", "torch_probe"])
def test_no_file_of_ours_hides_a_module_of_the_environment(load, tmp_path, name):
    write(tmp_path / f"my env/{name}.py", "OWNER = 'the user'")
    assert outcomes(load(ON_IMPORT=f"import {name}; assert {name}.OWNER == 'the user'")) == ["passed"] * 5
