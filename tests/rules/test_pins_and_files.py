"""Seeded properties that tie `pins`, `check -f` and `fix -f` together."""

from hypothesis import assume, given
from hypothesis import strategies as st

from conda_gpu_env.activation.reading.versions import dotted, numbers
from conda_gpu_env.pins.demands import read_demands
from conda_gpu_env.pins.shortlist import NoPins
from conda_gpu_env.pins.specs import pins_for
from conda_gpu_env.report.pins import render
from conda_gpu_env.table import LISTED_FRAMEWORKS
from tests.support.pins import TABLE, environment, errors_of, findings_of, fixed, machine
from tests.support.properties import seeded

DRIVERS = ["440.33", "450.80.02", "470.82.01", "520.61.05", "535.104.05", "550.54.14", "570.124.06", "580.95.05", "620"]
GPUS = ["K80", "GTX 970", "GTX 1080", "V100", "T4", "A100", "RTX 3090", "RTX 4090", "H100", "B200", "RTX 5090"]
VERSIONS = {
    name: sorted({release.version for build in TABLE.builds(name) for release in TABLE.releases(build)}, key=numbers)
    for name in LISTED_FRAMEWORKS
}
LIMITS = ["python=3.8", "python=3.10", "python=3.12", "python>=3.11", "numpy<2", "cuda=11", "cuda=12", "cudnn=8"]


@st.composite
def machines(draw):
    """A machine with one or two GPUs, most often on linux-64."""
    gpus = draw(st.lists(st.sampled_from(GPUS), min_size=1, max_size=2))
    platform = draw(st.sampled_from(["linux-64"] * 6 + ["linux-aarch64", "win-64"]))
    return machine(draw(st.sampled_from(DRIVERS[::-1])), *gpus, platform=platform)


@st.composite
def specs(draw):
    """Specs for one to three frameworks, and at most one limit or other package."""
    typed = []
    for name in draw(st.lists(st.sampled_from(list(LISTED_FRAMEWORKS)), min_size=1, max_size=3, unique=True)):
        series = dotted(numbers(draw(st.sampled_from(VERSIONS[name])))[:2])
        channel = draw(st.sampled_from(["", "", "", "", "conda-forge::"]))
        typed.append(channel + name + draw(st.sampled_from(["", "", f"={series}", f">={series}", f"<={series}"])))
    return typed + draw(st.lists(st.sampled_from([*LIMITS, "torchvision", "torchaudio", "pillow"]), max_size=1))


@seeded
@given(machines(), specs())
def test_check_finds_no_error_in_what_pins_wrote(where, typed):
    try:
        pins = pins_for(TABLE, read_demands(typed), where)
    except NoPins:
        assume(False)
    for form, name in (("yaml", "environment.yml"), ("requirements", "requirements.txt")):
        text = render(pins, form)
        findings = findings_of(text, where, name)
        assert [finding for finding in findings if finding.severity == "error"] == [], text
        assert "not-verified" not in [finding.id for finding in findings], text  # or it would pass by not looking
    assert fixed(render(pins, "yaml"), where) == render(pins, "yaml")


PIP_NAMES = {
    "tensorflow": ["tensorflow", "tensorflow[and-cuda]"],
    "jax": ["jax[cuda12]", "jax[cuda12-local]", "jax[cuda13]", "jax"],
    "torch": ["torch"],
    "cupy": ["cupy-cuda11x", "cupy-cuda12x"],
    "onnxruntime": ["onnxruntime-gpu"],
}
STRAYS = ["cudatoolkit=10.1", "cudatoolkit=11.8", "cudnn=7.6", "cudnn=8.9", "cudnn", "cuda-version=12.1", "numpy"]


@st.composite
def guessed_files(draw):
    """An environment.yml whose versions were picked at random, as by someone who guesses."""
    pip = []
    for name in draw(st.lists(st.sampled_from(list(LISTED_FRAMEWORKS)), min_size=1, max_size=2, unique=True)):
        package = draw(st.sampled_from(PIP_NAMES[name]))
        pin = draw(st.sampled_from(["", *(f"=={version}" for version in VERSIONS[name])]))
        pip.append(package + pin)
    pip += draw(st.lists(st.sampled_from(["torchvision==0.15.2", "numpy==2.1.0", "protobuf"]), max_size=1))
    python = f"python=3.{draw(st.integers(7, 13))}"
    return environment([python, *draw(st.lists(st.sampled_from(STRAYS), max_size=2, unique=True))], pip)


@seeded
@given(machines(), guessed_files())
def test_fix_settles_and_leaves_no_error_that_it_offered_to_cure(where, text):
    once = fixed(text, where)
    assert fixed(once, where) == once
    assert [each for each in findings_of(once, where) if each.cures and each.severity == "error"] == [], once
    if not any(finding.cures for finding in findings_of(text, where)):
        assert once == text
        assert errors_of(once, where) == errors_of(text, where)
