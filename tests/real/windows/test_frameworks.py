"""Real Windows frameworks, under Wine, judge what `fix` and `create` have done."""

import shutil
import subprocess

import pytest

from tests.real.user import VERDICT
from tests.real.windows.wine import BASE_PYTHON
from tests.support.tools import ROOT
from tests.support.windows_prefixes import tree

pytestmark = pytest.mark.real

CUDA_11 = [f"nvidia-{name}-cu11" for name in ("cuda-runtime", "cublas", "cufft", "curand", "cusolver", "cusparse")]


@pytest.fixture
def environment(wine):
    """Makes an environment with these wheels, and removes it afterwards."""

    def make(*specs, name="framework"):
        prefix = wine.conda_create("envs/new", ["python=3.10", "pip"]).rename(wine.drive / "envs" / name)
        wine.pip_install(prefix / "Lib/site-packages", specs)
        return prefix

    yield make
    shutil.rmtree(wine.drive / "envs", ignore_errors=True)


def as_cudatoolkit_lays_it_out(wine, prefix):
    """Put CUDA 11's DLLs and libdevice in Library/bin, with no ptxas. Not every mirror has conda's own for win-64."""
    unpacked = wine.drive / "envs/wheels"
    wine.pip_install(unpacked, ["--no-deps", *CUDA_11, "nvidia-cuda-nvcc-cu11", "nvidia-cudnn-cu11==8.9.5.29"])
    for file in [*unpacked.glob("nvidia/*/bin/*.dll"), *unpacked.rglob("libdevice.10.bc")]:
        file.rename(prefix / "Library/bin" / file.name)


def judged(wine, prefix, judge, way):
    script = rf"C:\judges\{judge}"
    if way == "conda run":
        # If conda read the output, it would wait for ever for a helper of Wine's that has inherited the pipe.
        run = ["run", "--no-capture-output", "-p", wine.path(prefix)]
        result = wine.run([BASE_PYTHON, "-m", "conda", *run, "python", script])
    else:
        result = wine.run([wine.path(prefix / "python.exe"), script])
    return result.stdout + result.stderr


def findings(document):
    return {finding["id"]: finding for finding in document["findings"]}


def require_repair(wine, prefix, judge, symptom, causes, ways=("python", "conda run")):
    """The framework fails, `check` says why, `fix` satisfies the framework, and `undo` restores the files."""
    where = ["-p", wine.path(prefix)]
    assert symptom in judged(wine, prefix, judge, "python")
    before = tree(prefix)
    has_error = "error" in causes.values()
    found = findings(wine.gpu_env("check", *where, expect=int(has_error)))
    assert {key: finding["severity"] for key, finding in found.items()} == causes
    wine.gpu_env("fix", *where, "--yes", network=True)
    assert wine.gpu_env("check", *where)["findings"] == []
    for way in ways:
        output = judged(wine, prefix, judge, way)
        assert VERDICT in output, output
    assert wine.gpu_env("fix", *where, "--yes")["actions"] == []
    wine.gpu_env("undo", *where, "--yes")
    assert tree(prefix) == before


def test_onnxruntime_loads_its_cuda_provider(wine, environment):
    prefix = environment("onnxruntime-gpu[cuda,cudnn]==1.23.2")
    causes = {"library-not-on-path": "error"}
    require_repair(wine, prefix, "onnxruntime_provider.py", "the CUDA provider is not loaded", causes)


@pytest.mark.parametrize("name", ["tf", "my tf & 100% é!"])
def test_tensorflow_compiles_for_the_gpu(wine, environment, name):
    prefix = environment("tensorflow==2.10.1", "numpy<2", name=name)
    as_cudatoolkit_lays_it_out(wine, prefix)
    causes = dict.fromkeys(["library-not-on-path", "libdevice-not-found", "ptxas-missing"], "warning")
    ways = ["python", "conda run"] if name == "tf" else ["python"]  # conda's own scripts fail on such a name.
    require_repair(wine, prefix, "tensorflow_compilation.py", "TensorFlow lists no GPU", causes, ways)


def test_ctranslate2_is_given_the_cublas_that_it_opens(wine, environment):
    prefix = environment("ctranslate2==4.9.4")
    where = ["-p", wine.path(prefix)]
    assert (
        "needs cublas64_12.dll of CUDA 12"
        in findings(wine.gpu_env("check", *where, expect=1))["library-missing"]["summary"]
    )
    wine.gpu_env("fix", *where, "--yes", network=True)
    as_it_does = "import ctranslate2, ctypes; print(bool(ctypes.windll.kernel32.LoadLibraryA(b'cublas64_12.dll')))"
    assert wine.run([wine.path(prefix / "python.exe"), "-c", as_it_does]).stdout.strip() == "True"


def test_pypis_pytorch_is_a_cpu_build(wine, environment):
    prefix = environment("torch==2.14.1")
    (finding,) = wine.gpu_env("check", "-p", wine.path(prefix), expect=1)["findings"]
    assert finding["id"] == "cpu-build"
    assert "torch==2.14.1+cu130, which needs the index" in finding["remedy"]
    assert finding["evidence"][-1].endswith("/whl/cu130 torch==2.14.1+cu130")


def test_a_later_tensorflow_is_pointed_to_the_last_one_for_the_gpu(wine, environment):
    prefix = environment("tensorflow==2.15.1")
    finding = findings(wine.gpu_env("check", "-p", wine.path(prefix), expect=1))["cpu-build"]
    assert "create -n tensorflow-2.10 tensorflow=2.10" in finding["remedy"]
    assert "WSL2" in finding["remedy"]


def test_create_makes_an_environment_that_the_framework_accepts(wine, environment):
    prefix = wine.drive / "envs/created"
    create = ["create", "-p", wine.path(prefix), "python=3.10", "onnxruntime=1.23", "--yes"]
    made = wine.run([BASE_PYTHON, "-m", "conda", "gpu-env", *create], network=True)
    assert made.returncode == 0, made.stdout + made.stderr
    output = judged(wine, prefix, "onnxruntime_provider.py", "python")
    assert VERDICT in output, output


def test_the_readmes_way_in_needs_only_pip(wine, environment):
    prefix = wine.conda_create("envs/own-base", ["python=3.13", "conda", "pip"])
    # Building a wheel would use this call, which Wine 8 lacks, and shutil can do without it.
    (prefix / "Lib/site-packages/wine.pth").write_text('import _winapi; vars(_winapi).pop("CopyFile2", None)\n')
    checkout = wine.drive / "envs/checkout"
    listed = subprocess.check_output(
        ["git", "ls-files", "--cached", "--others", "--exclude-standard"], cwd=ROOT, text=True
    )
    for name in listed.splitlines():
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(ROOT / name, checkout / name)
    assert "\npython -m pip install .\n" in (ROOT / "README.md").read_text()
    python = wine.path(prefix / "python.exe")
    installed = wine.run([python, "-m", "pip", "install", wine.path(checkout)], network=True)
    assert installed.returncode == 0, installed.stdout + installed.stderr
    fixed = wine.run([python, "-m", "conda", "gpu-env", "fix", "-p", wine.path(prefix), "--yes"])
    assert "Changed: the hooks." in fixed.stdout, fixed.stdout + fixed.stderr
    assert (prefix / "etc/conda/activate.d/zz-gpu-env-fix.bat").exists()
