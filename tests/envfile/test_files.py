"""Files as people save them: read alike, and changed only where they must be."""

import os
import subprocess
import sys

import pytest
from conda.models.match_spec import MatchSpec
from ruamel.yaml import YAML

from conda_gpu_env.cli.main import main
from conda_gpu_env.rules.requirement import parse_conda
from tests.support.checking import run_json
from tests.support.encodings import ENCODINGS
from tests.support.pins import errors_of, fixed, machine
from tests.support.tools import ROOT

HOST = ("--driver", "535.104.05", "--gpu", "RTX 3090")
AMPERE = machine()
BROKEN = """\
# Café's model
name: model
dependencies:
    -   python=3.10
    -   'conda-forge::CudaToolkit=10.2.89=h713d32c_10'   # from an export
    -   cudnn 7.6.*
    -   pip
    -   pip:
          - requests
    -   pip:
          - "TensorFlow == 2.11.0"

# the end
"""
MENDED = (
    BROKEN.replace("=10.2.89=h713d32c_10", "=11.2")
    .replace("7.6.*", "=8.1")
    .replace('2.11.0"\n', '2.11.0"\n          - "nvidia-cuda-nvcc-cu11==11.8.89"\n          - "numpy<2"\n')
)
SAVINGS = {
    **ENCODINGS,
    "UTF-16 without a BOM": lambda text: text.encode("utf-16-be"),
    "no last line end": lambda text: text.partition("\n\n")[0].encode(),
    "document marks": lambda text: f"{text.replace('name:', '---' + chr(10) + 'name:')}...\n".encode(),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "environment.yml"


@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
def test_fix_changes_only_the_lines_at_fault(path, capsys, save):
    path.write_bytes(save(BROKEN))
    code, answer = run_json(capsys, "fix", "-f", path, "--yes", *HOST)
    assert (code, answer["findings"], len(answer["actions"])) == (0, [], 4)
    assert {(action["action"], action["kind"]) for action in answer["actions"]} == {("edit-file", "edit-file")}
    assert path.read_bytes() == save(MENDED)


def test_check_gives_line_numbers_and_changes_nothing(path, capsys):
    path.write_text(BROKEN)
    code, answer = run_json(capsys, "check", "-f", path, *HOST)
    lines = {each["id"]: [int(cited.split(":")[1]) for cited in each["evidence"]] for each in answer["findings"]}
    assert code == 1 and path.read_text() == BROKEN
    assert lines == {
        "library-missing": [11, 5],
        "cudnn-version-mismatch": [11, 6],
        "ptxas-missing": [11],
        "dependency-too-new": [11],
    }


@pytest.mark.parametrize("flags", [[], ["--dry-run", "--yes"]])
def test_fix_shows_the_diff_and_needs_consent(path, capsys, flags):
    path.write_text(BROKEN)
    assert main(["fix", "-f", str(path), *flags, *HOST]) == 1
    assert "-    -   cudnn 7.6.*\n" in capsys.readouterr().out
    assert path.read_text() == BROKEN


def test_fix_writes_through_a_link_and_keeps_the_mode(path, tmp_path):
    (tmp_path / "real.yml").write_text(BROKEN)
    (tmp_path / "real.yml").chmod(0o640)
    path.symlink_to("real.yml")
    assert main(["fix", "-f", str(path), "--yes", *HOST]) == 0
    assert (path.is_symlink(), path.stat().st_mode & 0o777, path.read_text()) == (True, 0o640, MENDED)
    assert sorted(os.listdir(tmp_path)) == ["environment.yml", "real.yml"]


@pytest.mark.parametrize(
    "text",
    [
        "dependencies: [python=3.10, cudatoolkit=10.1, {pip: [tensorflow==2.11.1]}]\n",
        "dependencies: [{pip: [tensorflow==2.11.1]}]\n",
        '{"dependencies": ["python=3.10", {"pip": ["tensorflow==2.11.1",]}]}',
        "dependencies:\n- pip:\n  - tensorflow==2.11.1\nname: last\n",
        "dependencies:\n- python=3.10\n- tensorflow=2.11.0=cuda112*  # conda's\nname: last\n",
        "dependencies: [python=3.10, tensorflow=2.11.0=cuda112*]\n",
        "x: &old cudnn=7.6\ndependencies:\n  - *old\n  - pip: [tensorflow==2.11.1]\n",
        "dependencies:\n  -\n  - >-\n    cudnn=7.6\n  - pip:\n  - pip:\n    - tensorflow==2.11.1\n",
        "dependencies:\n  - sel(win): cudnn=8.1\n  - sel(linux): cudnn=7.6\n  - pip:\n    - tensorflow==2.11.1\n",
    ],
)
def test_other_layouts_stay_valid(text):
    assert "ptxas-missing" in errors_of(text, AMPERE)
    mended = fixed(text, AMPERE)
    assert errors_of(mended, AMPERE) == []
    sections = [entry for entry in YAML(typ="safe").load(mended)["dependencies"] if isinstance(entry, dict)]
    assert "nvidia-cuda-nvcc-cu11==11.8.89" in sections[-1]["pip"]


def test_a_requirements_file_keeps_its_markers_and_comments():
    text = "# gpu\r\nTorch == 1.12.1 ; os_name == 'posix'  # old\r\nnumpy \\\r\n  <2\r\n\r\n"
    assert fixed(text, AMPERE, "requirements.txt") == (
        "# gpu\r\nTorch ==1.12.1+cu116 ; os_name == 'posix'  # old\r\nnumpy \\\r\n  <2\r\n"
        "--extra-index-url https://download.pytorch.org/whl/cu116\r\n\r\n"
    )


def test_hashed_requirements_are_checked_but_not_edited():
    text = "torch==1.12.1 \\\n    --hash=sha256:00\n"
    assert errors_of(text, AMPERE, "r.txt") == ["gpu-too-new"]
    assert fixed(text, AMPERE, "r.txt") == text


@pytest.mark.parametrize(
    "text",
    [
        "python=3.8.12=hb7a2778_2_cpython\ntorch=1.12.1=pypi_0\n",
        "python=3.8\npytorch::pytorch=1.12.1\ncudatoolkit=10.2\n",
        "@EXPLICIT\nhttps://a.example/pytorch/linux-64/pytorch-1.12.1-py3.8_cuda10.2_cudnn7.6.5_0.tar.bz2#00\n",
    ],
)
def test_conda_list_exports(text):
    assert errors_of(text, AMPERE, "spec.txt") == ["gpu-too-new"]


def test_included_files_are_read_but_not_edited(path, tmp_path, capsys):
    path.write_text("dependencies:\n- pip:\n  - -r a.txt\n  - -r gone.txt\n")
    (tmp_path / "a.txt").write_text("-r a.txt\n-c limits.txt\ntorch\n")
    (tmp_path / "limits.txt").write_text("torch==1.12.1\njax==0.4.35\n")
    code, answer = run_json(capsys, "fix", "-f", path, "--yes", *HOST)
    assert (code, answer["actions"]) == (1, [])
    assert [each["id"] for each in answer["findings"]] == ["gpu-too-new", "check-skipped"]
    assert answer["findings"][0]["evidence"][0] == f"{tmp_path}/limits.txt:1: torch==1.12.1"


@pytest.mark.parametrize(
    "spec",
    [
        *("a", "a=1.2", "a==1.2", "a 1.2", "a 1.2.*", "a=1.2*", "a =1.2", "a >= 1.2, <2", "a 1.2|2.0", "a!=1.2.*"),
        *("a=1.2=b_0", "a 1.2.3 b*", "a=*=*cuda*", "a>=1.2=b", "a==1.2=b", "c::a~=1.2.0", "c/linux-64::a=1"),
        *("a[version='>=1.2,<2', build=b*]", "a=1.2.*=b", "a>=1.2,<2.0a0"),
    ],
)
def test_conda_specs_mean_what_they_mean_to_conda(spec):
    ours, theirs = parse_conda(spec), MatchSpec(spec)
    assert (ours.name, ours.build) == (theirs.name, theirs.get_raw_value("build") or "")
    for version in ("1.1", "1.2", "1.2.0", "1.2.3", "1.20", "2.0"):
        assert ours.version.allows(version) == (not theirs.version or theirs.version.match(version)), version


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))
REFUSED = {
    "tab": ("dependencies:\n\t- jax\n", ":2: malformed YAML: a tab"),
    "fence": ("```yaml\ndependencies: []\n```\n", ":1: malformed YAML: a Markdown fence"),
    "no-break space": ("name:\xa0a\ndependencies: []\n", ":1: malformed YAML: a no-break space"),
    "open quote": ('dependencies:\n  - "jax\n  - pip\n', "begun on line 2"),
    "stray indent": ("dependencies:\n  - python\n    - jax\n", ":3: malformed YAML"),
    "control character": ("dependencies:\n  - a\x07\n", ":2: malformed YAML"),
    "twice": ("dependencies: []\ndependencies: []\n", ":2: malformed YAML: 'dependencies' is given twice"),
    "two documents": ("dependencies: []\n---\nname: b\n", ":3: a second YAML document"),
    "no list": ("dependencies: jax\n", ":1: 'dependencies:' must hold a list"),
    "conda's sign": ("dependencies:\n- pip:\n  - jax=0.6\n", ":3: 'jax=0.6' is not a pip requirement; pip writes =="),
    "marker": ("dependencies:\n- pip:\n  - jax; sometimes\n", "is not a marker"),
    "empty": ("", "no 'dependencies:'"),
    "binary": ("PK\x03\x04\0\0", "not a text file"),
    "too big": ("#" * 5_000_001, "over 5 MB"),
    "aliases": (LAUGHS, "with aliases expanded"),
    "own alias": ("dependencies: &a [*a]\n", "names no finished anchor"),
    "nesting": ("dependencies: " + "[" * 100_000, "nested more than 20 deep"),
    "long entry": ("dependencies:\n- " + "a" * 3000, "over 2,000 characters"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_a_bad_file_is_refused_with_its_cause_and_untouched(path, capsys, text, message):
    path.write_text(text)
    assert main(["fix", "-f", str(path), "--yes", *HOST]) == 2
    assert message in capsys.readouterr().err
    assert path.read_text() == text


def test_fix_corrects_a_file_on_windows_and_is_advised_in_its_quoting(tmp_path):
    path = tmp_path / "my environment.yml"
    path.write_text(BROKEN)
    pretend = "import platformdirs, shutil, subprocess, sys; sys.platform = 'win32'; sys.modules['fcntl'] = None"
    command = [sys.executable, "-c", f"{pretend}; from conda_gpu_env.cli.main import main; sys.exit(main())"]
    options = ["-f", path, *HOST, "--platform", "linux-64"]
    checked = subprocess.run([*command, "check", *options], cwd=ROOT, capture_output=True, text=True)
    assert f'Run: gpu-env fix -f "{path}" --driver 535.104.05 --gpu "RTX 3090"' in checked.stdout
    subprocess.run([*command, "fix", "--yes", *options], cwd=ROOT, check=True)
    assert path.read_text() == MENDED
