"""`pins --solve` and `create`, for packages that are no frameworks."""

import pytest

from tests.support.tools import tool


@pytest.mark.parametrize(
    ("specs", "gpu", "pip"),
    [
        (["serving"], "RTX 5090", ["serving==3.0", "torch==2.12.0"]),
        (["serving"], "A100", ["serving==2.0", "torch==2.9.1"]),
        (["serving<2", "numpy<2"], "A100", ["serving==1.5", "torch==2.4.1"]),
        (["serving==1.0", "torchvision"], "A100", ["serving==1.0", "torch==2.1.2", "torchvision==0.16.2", "numpy<2"]),
        (["torch", "transcriber"], "RTX 5090", ["transcriber==1.2", "torch==2.10.0"]),
        (["transcriber"], "A100", ["transcriber==1.2", "nvidia-cublas-cu12"]),
        (["torch"], "A100", ["torch==2.10.0"]),
    ],
)
def test_the_newest_set_that_installs_and_fits_the_host(run, specs, gpu, pip):
    answer = run("pins", "--solve", *specs, "python=3.11", gpu=gpu)
    assert answer.code == 0, answer.document
    assert [spec for spec in answer.document["pip"] if spec != "numpy<2" or spec in pip] == pip
    assert answer.document["python"] == "3.11"


def test_python_is_one_that_has_the_wheels(run):
    assert run("pins", "--solve", "chat").document["python"] == "3.12"


def test_a_package_that_no_fitting_framework_suits(run):
    answer = run("pins", "--solve", "chat", gpu="RTX 5090")
    assert (answer.code, answer.ids()) == (1, ["requirements-conflict"])
    assert "serving==1.5 depends on torch==2.4.1" in answer.document["error"]


def test_without_the_flag_pins_stays_offline_and_names_it(run):
    answer = run("pins", "serving")
    assert answer.code == 2
    assert "--solve" in answer.document["error"]


def test_a_slip_for_a_framework_is_not_sought_on_the_index(run):
    assert "did you mean torch?" in run("pins", "--solve", "torhc").document["error"]


def test_create_solves_any_package_without_being_told(run, monkeypatch, tmp_path):
    monkeypatch.setenv("GPU_ENV_CONDA", str(tool("micromamba")))
    answer = run("create", "-p", str(tmp_path / "new"), "--dry-run", "serving")
    assert (answer.code, answer.document["pip"]) == (0, ["serving==2.0", "torch==2.9.1"])
