"""Kinds of fault that the files of public projects showed, as `check -f` finds them without a solver."""

import cProfile
import pstats
import time

import pytest

from conda_gpu_env.rules import pythons
from conda_gpu_env.rules.constraint import Constraint
from tests.support.pins import environment, errors_of, findings_of, fixed, machine

AMPERE = machine("535.104.05", "A100")
ADA = machine("550.144.03", "RTX 4090")
BLACKWELL = machine("580.95.05", "RTX 5090")


def found(text, where, name="r.txt"):
    return [(each.id, each.severity) for each in findings_of(text, where, name)]


def on_channels(channels, *lines):
    return f"channels: [{channels}]\ndependencies:\n" + "".join(f"  - {line}\n" for line in lines)


@pytest.mark.parametrize("python", ["python=3.8", "python>=3.8,<3.9", "python<3.9", "python 3.7|3.8", "python~=3.8.0"])
def test_markers_are_evaluated_for_a_python_that_the_file_allows(python):
    text = environment([python], ["torch==1.11.0 ; python_version < '3.9'", "torch==2.5.1 ; python_version >= '3.9'"])
    assert errors_of(text, AMPERE) == ["gpu-too-new"]


@pytest.mark.parametrize(
    ("today", "preferred"), [((2026, 10), (3, 13)), ((2026, 11), (3, 14)), ((2027, 6), (3, 14)), ((2028, 1), (3, 15))]
)
def test_the_preferred_python_has_been_out_for_a_year(monkeypatch, today, preferred):
    now = time.struct_time((*today, 1, 0, 0, 0, 0, 1, 0))
    monkeypatch.setattr(time, "gmtime", lambda: now)
    assert pythons.pythons_within(Constraint())[0] == preferred


@pytest.mark.parametrize(
    ("spec", "allowed", "refused"),
    [
        (">=1.20,(<2|>2.1)", ["1.26", "2.2"], ["1.19", "2.0.2"]),
        ("(>=1,<1.5)|(2.1.*, !=2.1.1)", ["1.2", "2.1.3"], ["1.6", "2.1.1"]),
        ("((<1|>3),(<4))", ["0.5", "3.5"], ["2", "4"]),
    ],
)
def test_a_conda_spec_may_have_brackets(spec, allowed, refused):
    assert Constraint.from_conda(spec).among([*allowed, *refused]) == allowed
    assert findings_of(environment(["python=3.11", f"numpy {spec}"]), AMPERE) == []


def test_brackets_in_a_conda_spec_count_in_the_verdict():
    def errors(spec):
        return errors_of(environment(["python=3.11", f"numpy {spec}"], ["torch==2.2.2"]), AMPERE)

    assert errors(">=1.20,(<2|>2.1)") == ["dependency-too-new"]
    assert errors(">=1.20,(<1.24|1.26.*)") == []


@pytest.mark.parametrize("spec", ["(>=1", ">=1)", "(" * 600 + "1" + ")" * 600, ",".join(["(1|2)"] * 12)])
def test_bad_brackets_are_refused(spec):
    with pytest.raises(ValueError, match="constraint"):
        Constraint.from_conda(spec)


@pytest.mark.parametrize("line", ["torch!=1.0.{}", "torch>1.0.{}", "torch!=0.{}.*", "torch~=2.1.{}", "torch==2.1.{}"])
def test_the_work_grows_no_faster_than_the_lines_that_name_one_framework(line):
    def calls(first, count):
        text = "".join(f"{line.format(number)}\n" for number in range(first, first + count))
        with cProfile.Profile() as profile:
            fixed(text, AMPERE, "r.txt")
        return pstats.Stats(profile).total_calls

    calls(0, 5)  # This fills the caches that any file needs.
    assert calls(1000, 600) < 5 * calls(100, 150)


def test_two_builds_of_one_framework_in_a_freeze():
    text = "onnxruntime==1.19.2\nonnxruntime-gpu==1.20.1\ntorch==2.5.1\n"
    assert errors_of(text, AMPERE, "r.txt") == ["duplicate-distributions"]
    assert fixed(text, AMPERE, "r.txt") == f"# {text}"


@pytest.mark.parametrize(("protobuf", "is_fault"), [("<5", True), (">=3.9,<4.24", True), ("<3.21", False)])
def test_a_bound_beyond_a_cap_does_not_hide_it(protobuf, is_fault):
    text = f"tensorflow==2.8.0\nnumpy<2\nprotobuf{protobuf}\n"
    assert errors_of(text, AMPERE, "r.txt") == (["dependency-too-new"] if is_fault else [])
    assert errors_of(fixed(text, AMPERE, "r.txt"), AMPERE, "r.txt") == []


@pytest.mark.parametrize(("scipy", "errors"), [("==1.11.4", []), ("==1.13.1", ["dependency-too-new"])])
def test_a_neighbour_that_is_known_to_cap_numpy_counts(scipy, errors):
    assert errors_of(f"torch==2.1.2\nscipy{scipy}\n", AMPERE, "r.txt") == errors


def test_a_release_that_a_neighbour_decides_is_not_guessed():
    assert found("torch>=2\nxformers==0.0.23\n", AMPERE) == [("not-verified", "note")]


@pytest.mark.parametrize(
    ("channels", "line", "expected"),
    [
        ("defaults, pytorch", "pytorch=1.12", [("cpu-build", "error")]),
        ("anaconda, pytorch", "pytorch=1.12.1", [("cpu-build", "warning")]),
        ("defaults, pytorch", "pytorch::pytorch=1.12", []),
        ("pytorch, defaults", "pytorch=1.12", []),
    ],
)
def test_anacondas_channel_before_pytorchs_gives_the_cpu_build(channels, line, expected):
    text = on_channels(channels, "python=3.8", line, "cudatoolkit=11.3")
    assert found(text, AMPERE, "e.yml") == expected
    assert found(fixed(text, AMPERE), AMPERE, "e.yml") == []


@pytest.mark.parametrize(
    ("lines", "is_fault"),
    [
        (["pytorch=1.11.0", "cudatoolkit=11.3"], True),
        (["pytorch=1.11.0", "cudatoolkit=11.3", "mkl>=2021"], True),
        (["pytorch=1.11.0", "cudatoolkit=11.3", "mkl=2024.0"], False),
        (["pytorch=2.4.1", "pytorch-cuda=12.1"], False),
        (["pytorch=2.4.1", "pytorch-cuda=12.1", "mkl=2025"], True),
    ],
)
def test_the_pytorch_channels_builds_need_an_older_mkl(lines, is_fault):
    text = on_channels("pytorch, conda-forge", "python=3.8", *lines)
    assert errors_of(text, AMPERE) == (["dependency-too-new"] if is_fault else [])
    assert ("<2024.1" in fixed(text, AMPERE)) == is_fault


@pytest.mark.parametrize(
    ("release", "where", "expected"),
    [("1.11.0", ADA, [("gpu-too-new", "warning")]), ("1.11.0", AMPERE, []), ("1.13.1", ADA, [])],
)
def test_an_nvrtc_from_before_the_gpu(release, where, expected):
    variant = "cu113" if release == "1.11.0" else "cu117"
    text = f"--extra-index-url https://mirror.example/whl/{variant}\ntorch=={release}+{variant}\nnumpy<2\n"
    assert found(text, where) == expected


@pytest.mark.parametrize(
    "text",
    [
        on_channels("pytorch", "python=3.7", "pytorch=1.4.0", "cudatoolkit=10.0"),
        on_channels("defaults", "python=3.6", "tensorflow-gpu=1.13", "cudatoolkit=10.0"),
        environment(["python=3.7"], ["torch==1.5.1"]),
        environment(["python=3.7"], ["tensorflow-gpu==1.14.0"]),
    ],
)
def test_a_cuda_from_before_the_gpu_is_a_fault_whatever_the_release(text):
    assert errors_of(text, AMPERE) == ["gpu-too-new"]
    assert found(text, machine("535.104.05", "V100"), "e.yml") == [("not-verified", "note")]


def test_an_xla_that_writes_for_hopper_alone_moves_to_one_with_kernels_for_the_gpu():
    assert errors_of("jax[cuda12]==0.4.30\n", BLACKWELL, "r.txt") == ["gpu-too-new"]
    assert fixed("jax[cuda12]==0.4.30\n", BLACKWELL, "r.txt").startswith("jax[cuda12]==0.6.")


def test_an_index_after_a_package_gets_a_line_of_its_own():
    page = "https://storage.googleapis.com/jax-releases/jax_cuda_releases.html"
    text = f"jax[cuda12_pip]==0.4.28 --find-links {page}\n"
    assert errors_of(text, AMPERE, "r.txt") == ["no-wheel"]
    assert fixed(text, AMPERE, "r.txt") == f"jax[cuda12_pip]==0.4.28\n--find-links {page}\n"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [("mamba-ssm", [("no-wheel", "warning")]), ("torch-scatter\n-f https://a.example/torch-2.5.1+cu124.html", [])],
)
def test_a_package_that_compiles_against_pytorch(lines, expected):
    assert found(f"torch==2.5.1\n{lines}\n", AMPERE) == expected


def test_a_framework_that_must_move_still_supplies_anothers_libraries():
    assert found("torch==2.6.0\nonnxruntime-gpu==1.20.1\n", BLACKWELL) == [("gpu-too-new", "error")]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("torch==2.12.0\nctranslate2", [("library-missing", "warning")]),
        ("torch==2.8.0\nctranslate2", []),
        ("torch==2.8.0\nctranslate2==4.4.0", [("cudnn-missing", "warning")]),
    ],
)
def test_a_package_that_counts_on_the_frameworks_libraries(lines, expected):
    assert found(f"{lines}\n", BLACKWELL) == expected


def test_the_lines_for_other_pythons_that_the_file_allows_get_a_warning():
    text = "torch==2.5.1 ; python_version < '3.12'\ntorch==2.9.1 ; python_version >= '3.12'\n"
    [finding] = findings_of(text, BLACKWELL, "r.txt")
    assert (finding.id, finding.severity, finding.cures) == ("gpu-too-new", "warning", ())
    assert finding.evidence[-1] == "with Python 3.6 to 3.11"
    assert found(text, AMPERE) == []


def test_condas_scipy_caps_numpy_too():
    lines = ["python=3.9", "pytorch=1.10.2", "cudatoolkit=11.3", "numpy>=1.20"]
    assert errors_of(on_channels("pytorch", *lines), AMPERE) == ["dependency-too-new"]
    assert errors_of(on_channels("pytorch", *lines, "scipy=1.8.0"), AMPERE) == []


def test_the_pytorch_channel_gives_its_last_build_where_the_cuda_is_left_open():
    text = on_channels("pytorch, nvidia", "python=3.11", "pytorch", "pytorch-cuda")
    assert errors_of(text, BLACKWELL) == ["gpu-too-new"]
    assert found(text, ADA, "e.yml") == []
