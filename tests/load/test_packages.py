"""`check --load` on made-up GPU packages, in a real Python."""

import os

import pytest

from conda_gpu_env.cli.main import main
from conda_gpu_env.diagnosis import diagnose
from conda_gpu_env.host.model import Host
from conda_gpu_env.load import load_findings
from conda_gpu_env.load.packages import with_packages
from conda_gpu_env.target import Target
from tests.support.checking import host_with, run_json
from tests.support.kernels import with_kernels
from tests.support.prefixes import Prefix, write
from tests.support.pythons import interpreter, runnable

GPU = host_with()
NO_GPU = Host("absent")
LOAD_KERNELS = "import ctypes, os; ctypes.CDLL(os.path.dirname(__file__) + '/_kernels.so')"
ONLY_IMPORTED = "anything on a GPU: it was only imported"
# This is enough of PyTorch for its own probe, which stops at a CPU build.
TORCH = "import types\n__version__ = '2.5.1'\nversion = types.SimpleNamespace(cuda=None)\n"


@pytest.fixture
def prefix(tmp_path):
    """An environment whose path has words about GPUs, which must not be taken for part of a message."""
    return runnable(Prefix(tmp_path / "my gpu env", **interpreter("own")))


def install(prefix, code="", name="warpy", others=(), requires=(), **arguments_of_library):
    """A wheel with kernels, whose import runs this code."""
    files = [
        write(prefix.site / name / "__init__.py", code),
        with_kernels(prefix.site / name / "_kernels.so", **arguments_of_library),
        *others,
    ]
    return prefix.distribution(name, "1.0", requires, files)


def load(prefix, host=GPU, **variables):
    environ = {**os.environ, **variables}
    snapshot, findings = diagnose(Target(str(prefix)), host, environ)
    frameworks = [build.key for build in snapshot.survey.all_builds]
    report = load_findings(str(prefix), frameworks, environ, host, findings)
    return with_packages(report, snapshot, environ, host, findings)


def ids(report):
    return [(finding.id, finding.severity) for finding in report.findings]


def modules(report):
    return {each.module: each.outcome for result in report.imports for each in result.modules}


@pytest.mark.parametrize("python", ["python3.6", "own"])
def test_a_sound_package_with_no_framework_is_imported_and_no_more_is_claimed(tmp_path, capsys, python):
    prefix = install(runnable(Prefix(tmp_path, **interpreter(python))), LOAD_KERNELS)
    command = ["check", "--load", "-p", str(prefix)]
    code, document = run_json(capsys, *command)
    assert (code, document["load"], document["judged"]) == (0, [], ["warpy"])
    assert document["imports"] == [
        {
            "name": "warpy",
            "version": "1.0",
            "after": None,
            "modules": [{"name": "warpy", "outcome": "passed", "error": ""}],
            "binaries": [f"{prefix.site}/warpy/_kernels.so"],
            "unproved": [ONLY_IMPORTED],
        }
    ]
    main(command)
    lines = capsys.readouterr().out.splitlines()
    assert lines[:4] == [
        "Importing warpy 1.0",
        "  import warpy: passed",
        f"  loaded {prefix.site}/warpy/_kernels.so",
        f"  not proved: {ONLY_IMPORTED}",
    ]
    assert "Not judged: what warpy 1.0 can do on the GPU, because only the import was tried." in lines
    assert not list(prefix.site.rglob("__pycache__"))


def test_an_import_that_leaves_the_gpu_code_unloaded_says_so(prefix):
    (result,) = load(install(prefix)).imports
    assert result.unproved() == ["that its GPU code loads: the import did not load _kernels.so", ONLY_IMPORTED]


def test_an_import_does_not_make_a_package_judged(prefix, capsys):
    prefix.distribution("jit", "1.0", files=[write(prefix.site / "jit/__init__.py"), write(prefix.site / "jit/a.cu")])
    _, document = run_json(capsys, "check", "--load", "-p", prefix)
    assert document["imports"][0]["modules"][0]["outcome"] == "passed"
    assert (document["judged"], document["not_judged"]) == ([], ["jit"])


def test_the_child_has_the_activated_variables_and_an_empty_command_line(prefix, capsys):
    code = "import argparse, os; argparse.ArgumentParser().parse_args(); os.environ['SET_BY_CONDA']"
    install(prefix, code).config_vars(SET_BY_CONDA="1")
    assert run_json(capsys, "check", "--load", "-p", prefix)[1]["imports"][0]["modules"][0]["outcome"] == "passed"


def test_only_its_own_public_modules_are_imported(prefix):
    site = prefix.site
    strays = ("tests/__init__.py", "benchmarks/__init__.py", "_helper.py", "setup.py", "train.py", "warpy_tests.py")
    others = [write(site / name, "1 / 0") for name in strays]
    others += [with_kernels(site / name) for name in ("tests/a.so", "libwarpy.so", "shared/a.so", "engine/a.so")]
    others.append(write(site / "engine/__init__.py"))
    assert list(modules(load(install(prefix, others=others)))) == ["warpy", "engine"]


def test_a_conda_package_is_imported_and_one_with_no_module_is_not(prefix):
    for name in ("openmol", "libmol"):
        files = [with_kernels(prefix.path / f"lib/{name}-cuda.so")]
        if name == "openmol":
            files += [write(prefix.site / f"{module}/__init__.py") for module in ("openmol", "legacy")]
        names = [str(file.relative_to(prefix.path)) for file in files]
        prefix.conda_record(name, "8.0", depends=["cuda-version >=12"], files=names)
    report = load(prefix)
    assert modules(report) == {"openmol": "passed"}
    assert report.imports[0].unproved() == [
        "that it can be imported: no public top-level Python module is known to be its own"
    ]
    assert report.open_questions()[-1] == "whether libmol 8.0 can run, because the import failed or was not tried"


def test_its_framework_is_imported_first_and_what_that_prints_is_not_held_against_it(prefix):
    prefix.torch(cuda=None, init=f"{TORCH}print('libdevice not found at ./libdevice.10.bc')")
    install(prefix, "import sys; assert 'torch' in sys.modules", requires=["torch"])
    install(prefix, "1 / 0", name="zed", requires=["torch"])
    report = load(prefix)
    assert "Importing warpy 1.0, after torch" in report.lines()
    assert (modules(report), ids(report)) == ({"warpy": "passed", "zed": "failed"}, [("load-failed", "error")])


def test_a_broken_framework_is_blamed_once(prefix):
    report = load(install(prefix.torch(cuda=None, init="1 / 0"), requires=["torch"]))
    assert [finding.summary for finding in report.findings] == ["The import of torch failed."]
    assert report.imports[0].unproved() == ["that it can be imported: the import of torch did not succeed"]


def test_a_package_is_not_blamed_for_the_gpu_that_its_framework_does_not_find(prefix):
    prefix.torch(cuda=None, init=TORCH)
    report = load(install(prefix, "raise AssertionError('Torch not compiled with CUDA enabled')", requires=["torch"]))
    assert (modules(report), report.findings) == ({"warpy": "failed"}, [])


def test_a_crash_and_a_hang_leave_the_next_package_alone(prefix):
    install(prefix, "import os; os.kill(os.getpid(), 9)", name="crashy")
    install(prefix, "import time; time.sleep(600)", name="sleepy")
    report = load(install(prefix), GPU_ENV_LOAD_TIMEOUT="3")
    assert modules(report) == {"crashy": "crashed", "sleepy": "timed-out", "warpy": "passed"}
    assert ids(report) == [("load-failed", "error"), ("check-skipped", "warning")]
    assert "signal 9" in report.findings[0].evidence[-1]
    assert report.findings[1].summary == "The import of sleepy 1.0 gave no answer in 3 s."


@pytest.mark.parametrize("host", [GPU, NO_GPU], ids=["with a GPU", "with none"])
@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("raise ImportError('libcublas.so.12: cannot open shared object file')", "library-missing"),
        ("raise ImportError('the frobnicator is bent')", "load-failed"),
        ("raise ImportError('ops_cuda.so: undefined symbol: frobnicate')", "load-failed"),
        ("print('Found no NVIDIA driver on your system'); raise OSError('a.so: undefined symbol: f')", "load-failed"),
        ("import warpy.helpers", "load-failed"),
        ("import warpy._C", "cpu-build"),
        ("try: import absent\nexcept ImportError: raise OSError('a.so: undefined symbol: f')", "load-failed"),
    ],
)
def test_a_failure_that_no_gpu_would_cure_is_an_error_on_any_host(prefix, host, code, expected):
    report = load(install(prefix, code), host)
    assert ids(report) == [(expected, "error")]
    assert report.findings[0].summary.startswith("The import of warpy 1.0 failed.")


@pytest.mark.parametrize(
    "code",
    [
        "raise ImportError('libcuda.so.1: cannot open shared object file: No such file or directory')",
        "raise OSError('libnvcuvid.so.1: cannot open shared object file: No such file or directory')",
        "raise RuntimeError('Found no NVIDIA driver on your system.')",
        "raise RuntimeError('CUDA driver version is insufficient for CUDA runtime version')",
        "print('libcublas.so.12: cannot open shared object file'); raise RuntimeError('No CUDA GPUs are available')",
        "devices = []\nfirst = devices[0]",
        "import os; os.kill(os.getpid(), 9)",
    ],
)
def test_a_failure_for_want_of_a_gpu_is_a_fault_only_where_there_is_one(prefix, code):
    install(prefix, code)
    assert "error" in [finding.severity for finding in load(prefix).findings]
    for report in (load(prefix, NO_GPU), load(prefix, GPU._replace(declared=True))):
        assert report.findings == []
        assert report.lines()[-1].startswith("  not proved: that it can be imported: no GPU is known to be usable")


@pytest.mark.parametrize(
    ("code", "why"),
    [
        ("import absent", "it needs the Python module absent, which this Python does not find"),
        (
            "print('libcublas.so.12: cannot open shared object file'); import absent",
            "it needs the Python module absent, which this Python does not find",
        ),
        (
            "try: import absent\nexcept ImportError: raise RuntimeError('no backend') from None",
            "it needs the Python module absent, which this Python does not find",
        ),
        (
            "raise ImportError('Please install einops.')",
            "it asks for another Python package (ImportError: Please install einops.)",
        ),
    ],
)
def test_a_missing_python_package_is_no_gpu_fault(prefix, code, why):
    report = load(install(prefix, code))
    assert (report.findings, report.imports[0].unproved()) == ([], [f"that it can be imported: {why}"])


def test_what_the_files_showed_is_not_said_twice_and_hides_no_other_package(prefix, capsys):
    install(prefix, LOAD_KERNELS, needed=["libcublas.so.12"])
    install(prefix, "raise ImportError('libcublas.so.12: cannot open shared object file')", name="zed")
    code, document = run_json(capsys, "check", "--load", "-p", prefix)
    errors = [finding for finding in document["findings"] if finding["severity"] == "error"]
    assert (code, [error["id"] for error in errors]) == (1, ["library-missing", "library-missing"])
    assert errors[0]["summary"].startswith("warpy 1.0 needs libcublas.so.12")
    assert errors[1]["summary"].startswith("The import of zed 1.0 failed.")
    assert document["imports"][0]["modules"][0]["outcome"] == "failed"


def test_a_top_level_extension_module_is_imported(prefix):
    others = [with_kernels(prefix.site / "fused.so", needed=["libabsent.so.1"], code="void PyInit_fused(void) {}")]
    report = load(install(prefix, others=others))
    assert (modules(report), ids(report)) == ({"warpy": "passed", "fused": "failed"}, [("load-failed", "error")])
