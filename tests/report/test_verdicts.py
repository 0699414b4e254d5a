"""A report claims only what was judged, and ends by saying what that was."""

import json

import pytest

from conda_gpu_env.cli.main import main
from tests.support.checking import run_json
from tests.support.prefixes import Prefix, library, tf211, torch25, write

HOST = ("--driver", "580.95.05", "--gpu", "8.0")
NOTHING_JUDGED = "No package was judged"
SMI = """\
+-----------------------------------------------------------------------------+
| NVIDIA-SMI 470.82.01    Driver Version: 470.82.01    CUDA Version: 11.4     |
+-----------------------------------------------------------------------------+
"""


def text_of(capsys, *arguments, code=0):
    assert main([*map(str, arguments), *HOST]) == code
    return capsys.readouterr().out


def scope_of(capsys, *arguments):
    document = run_json(capsys, *arguments, *HOST)[1]
    return document["judged"], document["not_judged"]


def wheel(prefix, **binary):
    return prefix.distribution("novel", "1.2", files=[library(prefix.site / "novel/core.so", **binary)])


def opening(name):
    return f'extern void *dlopen(const char *, int); void *start(void) {{ return dlopen("{name}", 1); }}'


def classified(prefix):
    metadata = prefix.distribution("novel", "1.2").site / "novel-1.2.dist-info/METADATA"
    write(metadata, metadata.read_text() + "Classifier: Environment :: GPU :: NVIDIA CUDA :: 12\n")


def with_long_record(prefix):
    record = {"files": ["share/novel/data"] * 5000, "depends": ["__cuda"]}
    write(prefix.path / "conda-meta/novel-1.2-h0_0.json", json.dumps(record))


# Each of these can use a GPU, and has no binary that tells what it needs.
UNJUDGED_GPU_PACKAGES = {
    "opens the driver": lambda prefix: wheel(prefix, code=opening("libcuda.so.1")),
    "requires a library": lambda prefix: prefix.distribution("novel", "1.2", ["nvidia-cublas-cu12"]),
    "compiles kernels": lambda prefix: prefix.distribution("novel", "1.2", files=[write(prefix.site / "novel/a.cu")]),
    "says so": classified,
    "from conda": lambda prefix: prefix.conda_record("novel", "1.2", depends=["cuda-version >=12,<13", "python"]),
    "from conda, with a long record": with_long_record,
}


@pytest.mark.parametrize("install", UNJUDGED_GPU_PACKAGES.values(), ids=UNJUDGED_GPU_PACKAGES)
@pytest.mark.parametrize("framework", [[], ["torch"]], ids=["alone", "beside torch"])
def test_a_gpu_package_whose_binaries_tell_nothing_is_reported_as_not_judged(tmp_path, capsys, install, framework):
    prefix = torch25(tmp_path) if framework else Prefix(tmp_path)
    install(prefix)
    for command in (["check"], ["fix", "--dry-run"], ["fix", "--yes"]):
        assert scope_of(capsys, *command, "-p", prefix) == (framework, ["novel"])
        assert "\nNot judged: novel 1.2." in text_of(capsys, *command, "-p", prefix)
    first_line = text_of(capsys, "check", "-p", prefix).splitlines()[0]
    assert ("not every package was judged" if framework else NOTHING_JUDGED) in first_line


@pytest.mark.parametrize(
    "binary",
    [
        pytest.param({"needed": ["libcublas.so.12"]}, id="links a library"),
        pytest.param({"needed": ["libcudnn-463fd6d5.so.8.9.7"]}, id="links a bundled library"),
        pytest.param({"code": opening("libcudnn.so")}, id="opens a library"),
        pytest.param({"needed": ["libc10_cuda.so"]}, id="extends PyTorch"),
    ],
)
def test_a_gpu_package_of_any_name_is_judged_from_its_binaries(tmp_path, capsys, binary):
    prefix = wheel(torch25(tmp_path), **binary)
    for command in (["check"], ["fix", "--dry-run"], ["fix", "--yes"]):
        assert scope_of(capsys, *command, "-p", prefix) == (["torch", "novel"], [])
        assert "\nJudged: PyTorch 2.5.1+cu124 and novel 1.2.\n" in text_of(capsys, *command, "-p", prefix)


def test_libraries_and_packages_for_the_cpu_are_not_listed(tmp_path, capsys):
    prefix = wheel(torch25(tmp_path), needed=["libcurl.so.4"], code=opening("libcups.so.2"))
    prefix.distribution("tools", "1", ["torch", "nvidia-cublas-cu12 ; extra == 'gpu'"])
    prefix.conda_record("libcublas-dev", "12.4", depends=["libcublas"]).conda_record("zlib", "1", depends=["libgcc"])
    prefix.conda_record("cuda-nvcc", "12.9", depends=["libnvpart"]).conda_record("libnvpart", "1", depends=["__cuda"])
    prefix.conda_record("pytorch", "2.5.1", depends=["libtorch"]).conda_record("libtorch", "2", depends=["__cuda"])
    assert scope_of(capsys, "check", "-p", prefix) == (["torch"], [])


def test_a_sound_environment_is_cleared_only_as_far_as_it_was_judged(tmp_path, capsys):
    assert text_of(capsys, "check", "-p", torch25(tmp_path)).splitlines() == [
        "No fault was found in what was judged.",
        "Judged: PyTorch 2.5.1+cu124.",
        "Not judged: whether CUDA extensions can be compiled.",
        "Not judged: how it runs, because only files were read "
        f"(gpu-env check --load -p {tmp_path} {' '.join(HOST)} runs it).",
        "Changed: nothing.",
    ]


def test_a_host_that_is_unknown_is_said_not_to_be_judged(tmp_path, capsys):
    main(["check", "-p", str(torch25(tmp_path)), "--driver", "580.95.05"])
    assert "Not judged: whether the builds suit the GPU, because none was found or given." in capsys.readouterr().out


@pytest.mark.parametrize("command", [["check"], ["fix", "--yes"]], ids=" ".join)
def test_an_empty_environment_gets_no_all_clear(tmp_path, capsys, command):
    output = text_of(capsys, *command, "-p", Prefix(tmp_path))
    assert NOTHING_JUDGED in output
    assert "Judged: no package." in output
    assert "Repaired" not in output


def test_adding_the_hooks_to_a_sound_environment_is_no_repair(tmp_path, capsys):
    prefix = torch25(tmp_path)
    for changed in ("the hooks", "nothing"):
        output = text_of(capsys, "fix", "-p", prefix, "--yes")
        assert "There was no error to cure in what was judged." in output
        assert f"\nChanged: {changed}.\n" in output
        assert "Repaired" not in output


def test_repaired_names_the_errors_that_are_gone(tmp_path, capsys):
    prefix = tf211(tmp_path)
    assert "Changed: nothing." in text_of(capsys, "fix", "-p", prefix, "--dry-run", code=1)
    output = text_of(capsys, "fix", "-p", prefix, "--yes")
    assert "\nRepaired library-not-on-path, libdevice-not-found and ptxas-missing: " in output
    assert "\nJudged: TensorFlow 2.11.1.\n" in output


def test_an_error_that_stays_is_never_called_repaired(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "no-such-file")
    prefix = tf211(tmp_path)
    for result in ("Applied, but NOT repaired", "NOT repaired: fix could apply no cure"):
        assert f"\n{result}" in text_of(capsys, "fix", "-p", prefix, "--yes", code=1)


@pytest.mark.parametrize(
    ("text", "judged", "not_judged"),
    [
        ("transformers\n", [], ["transformers"]),
        (SMI, [], []),
        ("torch==99.0\n", [], ["torch"]),
        ("tensorflow-cpu\nnumpy\n", [], ["tensorflow-cpu", "numpy"]),
        ("torch==2.5.1\ntorchvision==0.20.1\nnumpy\nxformers\n", ["torch", "torchvision"], ["numpy", "xformers"]),
        ("torch==2.5.1\nxformers ; os_name == 'nt'\n", ["torch"], []),
    ],
)
@pytest.mark.parametrize("command", [["check"], ["fix", "--yes"]], ids=" ".join)
def test_a_file_is_cleared_only_as_far_as_it_was_judged(tmp_path, capsys, command, text, judged, not_judged):
    path = write(tmp_path / "requirements.txt", text)
    assert scope_of(capsys, *command, "-f", path) == (judged, not_judged)
    output = text_of(capsys, *command, "-f", path)
    assert (NOTHING_JUDGED in output) == (not judged)
    assert "Repaired" not in output
    assert output.endswith("Changed: nothing.\n")


def test_lines_that_name_no_package_are_counted(tmp_path, capsys):
    path = write(tmp_path / "requirements.txt", "torch==2.5.1\n-e .\n./vendor/kernels\n")
    assert "Not judged: 2 lines that name no package." in text_of(capsys, "check", "-f", path)


def test_a_corrected_file_is_called_repaired(tmp_path, capsys):
    path = write(tmp_path / "requirements.txt", "torch==1.12.1\n")
    output = text_of(capsys, "fix", "-f", path, "--yes")
    assert "\nRepaired gpu-too-new" in output
    assert output.endswith(f"Changed: {path}.\n")


def test_explain_says_what_the_environment_could_not_confirm(tmp_path, capsys):
    prefix = wheel(torch25(tmp_path / "env"), code=opening("libcuda.so.1"))
    # The line names no file, so there is none to look for in the environment.
    log = write(tmp_path / "log", "RuntimeError: NVRTC cannot be loaded")
    assert scope_of(capsys, "explain", log, "-p", prefix) == (["torch"], ["novel"])
    output = text_of(capsys, "explain", log, "-p", prefix, code=1)
    assert "does not rule it out: they did not judge novel." in output
    assert "gpu-env fix" not in output
    assert output.endswith("Changed: nothing.\n")
