"""Without a solver, `fix -f` makes only the edits that can't clash with a file's other lines."""

import pytest

from conda_gpu_env.envfile.review.safety import ASK_THE_SOLVER
from tests.support.pins import environment, errors_of, findings_of, fixed, machine

AMPERE = machine()
BLACKWELL = machine("580.95.05", "RTX 5090")


def only_error(text, where, name="r.txt"):
    [finding] = [each for each in findings_of(text, where, name) if each.severity == "error"]
    return finding


@pytest.mark.parametrize(
    ("framework", "neighbour", "where"),
    [
        ("torch==2.4.1", "speech-kit==2.0", BLACKWELL),
        ("torch==2.4.1", "speech-kit<3", BLACKWELL),
        ("torch==2.4.1", "xformers==0.0.28.post1", BLACKWELL),
        ("torch==2.4.1", "speech-kit @ git+https://a.example/kit", BLACKWELL),
        ("torch==2.12.0", "serving-kit>=4", machine("470.82.01", "T4")),
        ("torch==1.11.0\nnumpy<2", "scipy==1.5.4", BLACKWELL),
        ("jax[cuda12]==0.4.30", "pandas==1.5.3", BLACKWELL),
        ("torch==2.2.2\nnumpy==2.1.3", "pandas==2.2.3", AMPERE),
        ("torch==2.2.2", "opencv-python==4.12.0.88", AMPERE),
    ],
)
def test_an_edit_that_may_clash_is_left_to_the_solver(framework, neighbour, where):
    text = f"{framework}\n{neighbour}\n"
    assert fixed(text, where, "r.txt") == text
    finding = only_error(text, where)
    assert finding.cures == ()
    assert finding.remedy.endswith(f"may clash with {neighbour}. {ASK_THE_SOLVER}")


@pytest.mark.parametrize(
    "neighbour", ["tqdm==4.66.1", "speech-kit", "speech-kit>=2", "scipy==1.13.1", "torchvision==0.19.1", "-e ."]
)
def test_a_line_that_cannot_object_does_not_hold_up_a_move(neighbour):
    mended = fixed(f"torch==2.4.1\n{neighbour}\n", BLACKWELL, "r.txt")
    assert mended.startswith("torch==2.7.1+cu128\n")


def test_another_variant_of_the_same_release_suits_any_neighbour():
    assert fixed("torch==1.12.1\nspeech-kit==2.0\nnumpy<2\n", AMPERE, "r.txt").startswith("torch==1.12.1+cu116\n")


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("torchtext", "torchtext ended at PyTorch 2.3"),
        ("torchtext==0.17.2", "torchtext ended at PyTorch 2.3"),
        ("torch-sparse==0.6.18+pt22cu121", "torch-sparse==0.6.18+pt22cu121 is for the present build"),
        ("mamba-ssm==1.2.0", "mamba-ssm==1.2.0 is for the present build"),
        ("https://a.example/ops-1.0+cu12torch2.2-cp311-cp311-linux_x86_64.whl", "is for the present build"),
        ("-f https://a.example/whl/torch-2.2.0+cu121.html", "torch-2.2.0+cu121.html is for the present build"),
    ],
)
def test_a_tie_that_no_solver_sees_is_named(lines, words):
    text = f"torch==2.2.2\nnumpy<2\n{lines}\n"
    assert fixed(text, BLACKWELL, "r.txt") == text
    assert words in only_error(text, BLACKWELL).remedy


def test_a_pure_python_release_of_a_package_that_ended_is_no_tie():
    assert "ended" not in only_error("torch==2.4.1\ntorchtext==0.6.0\n", BLACKWELL).remedy


def test_two_frameworks_on_one_toolkit_are_not_moved_one_at_a_time():
    text = environment(["python=3.10", "cudatoolkit=11.8", "jaxlib=0.4.23=cuda118*", "tensorflow=2.12.1=cuda112*"])
    assert errors_of(text, BLACKWELL) == ["gpu-too-new", "gpu-too-new"]
    assert fixed(text, BLACKWELL) == text


def test_a_conda_build_takes_its_toolkit_along():
    text = environment(["python=3.11", "cudatoolkit=11.8", "cudnn=8.9", "tensorflow=2.12.1=cuda112*"])
    mended = fixed(text, BLACKWELL)
    assert "cudatoolkit" not in mended
    assert "cuda-version=12.8" in mended
    assert findings_of(mended, BLACKWELL) == []


def test_pytorch_leaves_its_ended_channel_for_pip_with_its_companions():
    text = environment(["python=3.11", "pytorch=2.4.1", "torchvision", "pytorch-cuda=12.1", "tqdm"], channel="pytorch")
    assert "to pip or to conda-forge" in only_error(text, BLACKWELL, "e.yml").consequence
    mended = fixed(text, BLACKWELL)
    assert mended.count("# - ") == 3
    assert mended.endswith("      - torch==2.8.0\n      - torchvision==0.23.0\n")
    assert findings_of(mended, BLACKWELL) == []


def test_pytorch_stays_on_its_channel_beside_a_conda_package_that_may_need_it():
    text = environment(["python=3.11", "pytorch=2.4.1", "pytorch-cuda=12.1", "graph-kit"], channel="pytorch")
    assert fixed(text, BLACKWELL) == text


@pytest.mark.parametrize(
    ("conda", "pip"),
    [([], ["https://a.example/ops-1.0-cp39-cp39-win_amd64.whl"]), (["vs2015_runtime=14.27"], []), ([], ["pywin32"])],
)
def test_a_file_for_windows_is_not_edited_for_linux(conda, pip):
    text = environment(["python=3.9", *conda], ["jax[cuda12]==0.4.30", *pip])
    assert errors_of(text, BLACKWELL) == ["gpu-too-new", "no-wheel"]
    assert fixed(text, BLACKWELL) == text
    assert "no-wheel" not in errors_of(text, BLACKWELL._replace(platform="win-64"))
