"""`list`: which environments it finds, what each row claims, and how it reads in a pipe and on a terminal."""

import json
import os
import pty
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from conda_gpu_env.cli import list_rows
from conda_gpu_env.cli.main import main
from conda_gpu_env.host import measure
from conda_gpu_env.table import files as table_files
from tests.in_conda.test_plugin import Conda
from tests.support.checking import run_json
from tests.support.kernels import with_kernels
from tests.support.prefixes import Prefix, tf211, torch25, write
from tests.support.tools import ROOT

HOST = ("--driver", "580.95.05", "--gpu", "8.0")
COMMAND = (sys.executable, ROOT / "devtools/run_checkout.py", "gpu-env")
TF_ERRORS = "error: library-not-on-path, libdevice-not-found, ptxas-missing"


@pytest.fixture
def envs(tmp_path, monkeypatch):
    """The folder of named environments, as a command outside conda finds it."""
    monkeypatch.delitem(sys.modules, "conda.base.context", raising=False)
    monkeypatch.delenv("COLUMNS", raising=False)
    monkeypatch.setenv("MAMBA_ROOT_PREFIX", str(tmp_path / "root"))
    return tmp_path / "root/envs"


def register(*paths):
    write(os.path.expanduser("~/.conda/environments.txt"), "".join(f"{path}\n" for path in paths))


def listed(capsys, *arguments):
    """The name and the prefix of each environment in the list."""
    document = run_json(capsys, "list", *arguments, *HOST)[1]
    return [(item["name"], item["prefix"]) for item in document["environments"]]


def text_of(capsys, *arguments):
    main(["list", *map(str, arguments)])
    return capsys.readouterr().out


def cells_of(capsys, label, *arguments):
    """The cells that are not empty in the row with this label, after the label."""
    (line,) = [line for line in text_of(capsys, *arguments).splitlines() if line.startswith(f"{label}  ")]
    return re.split("  +", line)[1:]


def with_gpu_package(prefix, name="simulator"):
    binary = with_kernels(prefix.site / name / "_core.so", binaries=("80",), ptx=(), cuda="12.4")
    return prefix.distribution(name, "1.0", files=[binary])


def on_terminal(stream, *arguments, **variables):
    """What `list` writes to a terminal that stands for this stream, and what it writes to the other stream, a pipe."""
    reader, writer = pty.openpty()
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: writer}
    environ = {**os.environ, "TERM": "xterm", "NO_COLOR": "1", **variables}
    result = subprocess.run([*COMMAND, "list", *arguments, *HOST], env=environ, text=True, **streams)
    os.write(writer, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(reader, 4096)
    os.close(reader)
    os.close(writer)
    piped = result.stderr if stream == "stdout" else result.stdout
    return shown.decode().removesuffix("END").replace("\r\n", "\n"), piped


def test_the_whole_report(envs, capsys):
    Prefix(envs.parent)
    tf211(envs / "tf")
    torch25(envs / "ml")
    assert main(["list", *HOST]) == 1
    assert capsys.readouterr() == (
        "Environment  Frameworks           CUDA  Verdict\n"
        "base                                    no GPU package found\n"
        "ml           PyTorch 2.5.1+cu124  12.4  no fault found\n"
        f"tf           TensorFlow 2.11.1    11.2  {TF_ERRORS}\n"
        "\n"
        "3 environments: 1 with errors, 1 with no fault in what was judged, 1 with no package judged.\n"
        "Judged for the described host: driver 580.95.05 and GPU of capability 8.0.\n"
        "Not judged: whether CUDA extensions can be compiled.\n"
        "Not judged: how anything runs, because only files were read.\n"
        "Changed: nothing.\n"
        "For the causes and cures in tf, run: gpu-env check -n tf --driver 580.95.05 --gpu 8.0\n",
        "",
    )


def test_each_row_has_what_check_finds(envs, capsys):
    tf211(envs / "tf")
    with_gpu_package(torch25(envs / "ml"))
    code, document = run_json(capsys, "list", *HOST)
    assert code == 1
    ml, tf = document["environments"]
    assert (ml["frameworks"], ml["packages"]) == ({"torch": "2.5.1+cu124"}, {"simulator": "1.0"})
    assert (tf["frameworks"], tf["cuda_versions"]) == ({"tensorflow": "2.11.1"}, ["11.2"])
    for row in (ml, tf):
        checked = run_json(capsys, "check", "-n", row["name"], *HOST)[1]
        for key in ("prefix", "findings", "judged", "not_judged"):
            assert row[key] == checked[key]


def test_it_finds_what_conda_and_mamba_know(envs, tmp_path, capsys, monkeypatch):
    Prefix(envs.parent)
    Prefix(envs / "named")
    write(envs / ".conda_envs_dir_test")
    write(envs / "leftover/file")
    write(os.path.expanduser("~/.condarc"), f"envs_dirs:\n  - {tmp_path}/group\n")
    write(os.path.expanduser("~/.mambarc"), "envs_dirs: [never closed")
    Prefix(tmp_path / "group/colleague")
    Prefix(tmp_path / "group/named")
    register(Prefix(tmp_path / "project"), tmp_path / "removed", "", "# remark", "/nul\0", envs / "named")
    monkeypatch.setenv("CONDA_PREFIX", str(Prefix(tmp_path / "active")))
    assert listed(capsys) == [
        ("base", str(envs.parent)),
        ("colleague", f"{tmp_path}/group/colleague"),
        ("named", f"{envs}/named"),
        (None, f"{tmp_path}/active"),
        (None, f"{tmp_path}/group/named"),
        (None, f"{tmp_path}/project"),
    ]
    assert run_json(capsys, "status", "-n", "colleague")[1]["prefix"] == f"{tmp_path}/group/colleague"


def test_links_to_one_environment_give_one_row(envs, tmp_path, capsys):
    Prefix(envs / "real")
    (envs / "alias").symlink_to("real")
    (envs / "moved").symlink_to(Prefix(tmp_path / "disk"))
    (envs / "loop").symlink_to("loop")
    register(tmp_path / "disk")
    assert listed(capsys) == [("moved", f"{envs}/moved"), ("real", f"{envs}/real")]
    assert listed(capsys, "-p", envs / "real", "-p", envs / "alias") == [("real", f"{envs}/real")]


def test_no_environment_at_all(envs, capsys):
    assert run_json(capsys, "list", *HOST) == (0, {"schema": 1, "findings": [], "environments": []})
    assert text_of(capsys, *HOST) == "No environment was found. Give the folder of one with -p.\n"


def test_a_wrong_name_is_refused_after_the_others_are_listed(envs, capsys):
    Prefix(envs / "one")
    Prefix(envs / "other")
    code, document = run_json(capsys, "list", "-n", "typo", "-n", "one", "-p", "/no/such/place", *HOST)
    assert (code, [item["name"] for item in document["environments"]]) == (2, ["one"])
    assert document["error"] == "no environment is named 'typo'; give its folder with -p; /no/such/place does not exist"


@pytest.mark.parametrize(
    ("host", "code", "verdict"),
    [
        (HOST, 0, "no fault found"),
        (("--driver", "470.82.01", "--gpu", "8.0"), 1, "error: driver-too-old"),
        (("--driver", "580.95.05", "--gpu", "12.0"), 1, "error: gpu-too-new"),
    ],
)
def test_it_shows_what_another_host_would_break(envs, capsys, host, code, verdict):
    torch25(envs / "ml")
    assert cells_of(capsys, "ml", *host)[-1] == verdict
    assert main(["list", *host]) == code


def test_other_packages_are_named_where_there_is_no_framework(envs, capsys):
    with_gpu_package(Prefix(envs / "alone"))
    with_gpu_package(torch25(envs / "beside"))
    assert cells_of(capsys, "alone", *HOST) == ["simulator 1.0", "12.4", "no fault found"]
    assert cells_of(capsys, "beside", *HOST) == ["PyTorch 2.5.1+cu124", "12.4", "no fault found"]


def test_a_package_that_was_not_judged_gets_no_all_clear(envs, capsys):
    for prefix in (Prefix(envs / "alone"), torch25(envs / "beside")):
        prefix.distribution("sources", "2.0", files=[write(prefix.site / "sources/kernel.cu")])
    assert cells_of(capsys, "alone", *HOST) == ["not judged: sources 2.0"]
    assert cells_of(capsys, "beside", *HOST)[-1] == "no fault found; not judged: sources 2.0"


def test_a_missing_driver_is_reported_once(envs, capsys):
    torch25(envs / "one")
    torch25(envs / "two")
    text = text_of(capsys)
    assert text.count("no-driver") == 1
    assert "Not judged: whether the builds suit the driver and the GPU, because none was found or given." in text
    code, document = run_json(capsys, "list")
    assert (code, [finding["id"] for finding in document["findings"]]) == (0, ["no-driver"])
    assert cells_of(capsys, "one", "--require-gpu")[-1] == "error: no-driver"
    assert main(["list", "--require-gpu"]) == 1


def test_quiet_prints_only_the_rows_with_errors(envs, capsys):
    torch25(envs / "ml")
    assert text_of(capsys, "-q", *HOST) == ""
    tf211(envs / "tf")
    assert [line.split()[0] for line in text_of(capsys, "-q", *HOST).splitlines()] == ["Environment", "tf"]


def test_an_environment_that_is_damaged_crashes_or_vanishes_stops_no_other(envs, capsys, monkeypatch):
    write(torch25(envs / "damaged").path / "conda-meta/half-1.0-0.json", "{")
    for name in ("crashes", "vanishes", "works"):
        torch25(envs / name)
    observe = list_rows.observe

    def observe_with_mishaps(target, environ):
        if target.prefix.endswith("crashes"):
            raise OSError("Stale file handle")
        if target.prefix.endswith("vanishes"):
            shutil.rmtree(target.prefix)
        return observe(target, environ)

    monkeypatch.setattr(list_rows, "observe", observe_with_mishaps)
    lines = text_of(capsys, *HOST).splitlines()
    assert [re.split("  +", line)[-1] for line in lines[1:5]] == [
        "not checked: OSError('Stale file handle')",
        "warning: damaged-metadata",
        f"not checked: {envs}/vanishes does not exist",
        "no fault found",
    ]
    assert lines[6] == "4 environments: 1 with warnings, 1 with no fault in what was judged, 2 not checked."


def test_an_environment_that_may_not_be_read_is_listed_as_not_checked(envs):
    closed = torch25(envs / "closed").path
    torch25(envs / "open")
    as_anyone = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    closed.chmod(0)
    result = subprocess.run([*as_anyone, *COMMAND, "list", "--json", *HOST], capture_output=True, text=True)
    closed.chmod(0o755)
    readable, unreadable = json.loads(result.stdout)["environments"]
    assert (result.returncode, readable["checked"], unreadable["checked"]) == (0, True, False)
    assert unreadable["findings"][0]["evidence"] == [f"{closed} can't be read: permission denied"]


def test_the_driver_is_asked_once_and_each_file_of_the_table_is_read_once(envs, capsys, monkeypatch, stand_in_driver):
    stand_in_driver("470.82.01", cuda="11.4")
    for name in ("one", "two", "three"):
        torch25(envs / name)
    calls = []

    def counted(function):
        def call(first, *others):
            calls.append(first)
            return function(first, *others)

        return call

    monkeypatch.setattr(measure.NvmlQuery, "answer", counted(measure.NvmlQuery.answer))
    monkeypatch.setattr(table_files, "read_rows", counted(table_files.read_rows))
    assert text_of(capsys).count("error: driver-too-old") == 3
    paths = [call for call in calls if isinstance(call, str)]
    assert len(calls) - len(paths) == 1
    assert paths
    assert sorted(paths) == sorted(set(paths))


def test_it_writes_nothing(envs, tmp_path, capsys):
    tf211(envs / "tf").hooks()
    with_gpu_package(torch25(envs / "ml"))
    folders = (tmp_path, Path.home())

    def times():
        return [{path: path.lstat().st_mtime_ns for path in folder.rglob("*")} for folder in folders]

    before = times()
    assert "2 environments" in text_of(capsys, *HOST)
    assert times() == before


def test_odd_names_stay_text_and_keep_their_columns(envs, capsys):
    for name in ("a\x1b[2Jb", "c\nd\te", os.fsdecode(b"f\xff"), "環境"):
        Prefix(envs / name)
    assert text_of(capsys, *HOST).splitlines()[1:5] == [
        "a\\x1b[2Jb                      no GPU package found",
        "c\\nd\\te                        no GPU package found",
        "f\\udcff                        no GPU package found",
        "環境                           no GPU package found",
    ]
    assert listed(capsys)[1][0] == "c\nd\te"


@pytest.mark.parametrize("form", [[], ["--json"]], ids=["text", "json"])
def test_secrets_are_masked_and_names_are_redacted_on_request(envs, tmp_path, capsys, form):
    tf211(envs / "merger")
    register(Prefix(tmp_path / "HF_TOKEN=hunter2"))
    usual = text_of(capsys, *form, *HOST)
    assert "hunter2" not in usual
    assert "merger" in usual
    redacted = text_of(capsys, "--redact", *form, *HOST)
    assert "merger" not in redacted
    assert str(tmp_path) not in redacted
    assert "-n NAME" in redacted


def test_a_narrow_terminal_wraps_the_verdict_or_gets_paragraphs(envs):
    tf211(envs / "tf")
    assert on_terminal("stdout", "-q", COLUMNS="70")[0].splitlines() == [
        "Environment  Frameworks         CUDA  Verdict",
        "tf           TensorFlow 2.11.1  11.2  error: library-not-on-path,",
        "                                      libdevice-not-found,",
        "                                      ptxas-missing",
    ]
    assert on_terminal("stdout", "-q", COLUMNS="40")[0].splitlines() == [
        "tf",
        "  Frameworks: TensorFlow 2.11.1",
        "  CUDA: 11.2",
        "  error: library-not-on-path,",
        "    libdevice-not-found, ptxas-missing",
    ]


def test_progress_goes_to_a_terminal_and_is_erased(envs):
    Prefix(envs / "a\x1bb")
    Prefix(envs / ("long" * 10))
    shown, piped = on_terminal("stderr", "--json", COLUMNS="30")
    assert shown.split("\r\x1b[K") == ["", "Checking 1 of 2: a\\x1bb", "Checking 2 of 2: longlonglong", ""]
    assert len(json.loads(piped)["environments"]) == 2
    assert on_terminal("stderr", "-q")[0] == ""


@pytest.mark.parametrize("release", ["conda", "conda-23.11"])
def test_it_works_inside_conda(tmp_path, release):
    conda = Conda(release, tmp_path)
    tf211(tmp_path / "envs/tf")
    result = conda("gpu-env", "list", "--json", *HOST)
    assert result.returncode == 1, result.stderr
    base, tf = json.loads(result.stdout)["environments"]
    assert (base["name"], base["prefix"]) == ("base", conda("info", "--base").stdout.strip())
    assert (tf["name"], tf["prefix"]) == ("tf", str(tmp_path / "envs/tf"))
    assert "Run: conda gpu-env fix -n tf" in tf["findings"][0]["remedy"]
