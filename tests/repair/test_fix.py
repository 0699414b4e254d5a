"""`fix` and `undo` on real installers, when nothing goes wrong."""

import os
import pty
import re
import shutil
import subprocess
import venv

import pytest

from conda_gpu_env.activation.installation import hooks_state
from conda_gpu_env.cures import InstallPackages, RemovePackages, RemoveStaleMetadata
from tests.support.tiny_packages import add_conda_package, add_wheel
from tests.support.tools import tool
from tests.support.workshop import OLD_LINE, SITE, Workshop, fault


def summaries(document):
    return [action["summary"] for action in document["actions"]]


@pytest.mark.parametrize(
    ("conda", "pip"),
    [
        ("conda", "pip"),
        ("conda-23.11", "uv"),
        ("mamba", "pip"),
        ("mamba-1.5", "uv"),
        ("micromamba", "uv"),
        ("micromamba-1.5", "uv"),
    ],
)
def test_every_kind_of_cure_is_applied_as_shown_and_undone_exactly(shop, conda, pip):
    shop.use(conda, pip)
    shop.break_everything()
    tree, listed = shop.tree(), shop.listed()

    shown = shop.json("fix", "--dry-run", expect=1)
    assert shop.tree() == tree
    assert summaries(shown) == [
        "pip: remove nccl-cu11 2",
        "conda: remove cpuonly 1 0",
        "conda: change cudnn 7.6 0 to 8.1 0",
        "conda: install zl 1 py_0",
        "pip: reinstall nccl-cu12 2",
        "pip: change numpy 2.0 to 1.26",
        f"disable line 2 of etc/conda/activate.d/env_vars.sh: {OLD_LINE}",
        "unset the config variable XLA_FLAGS=--no-such-flag",
        "add the activation and start-up hooks",
    ]
    assert shown["actions"][2]["download_bytes"] == (shop.channel / "noarch/cudnn-8.1-0.tar.bz2").stat().st_size
    assert shown["actions"][5]["download_bytes"] == next(shop.index.glob("numpy/*1.26*.whl")).stat().st_size

    applied = shop.json("fix", "--yes")
    assert applied["actions"] == [action | {"status": "applied"} for action in shown["actions"]]
    assert applied["findings"] == []
    others = {name: listed[name] for name in ("python", "tools", "torch", "nccl-cu12")}
    assert shop.listed() == {"cudnn": "8.1", "zl": "1", "numpy": "1.26", **others}
    assert (shop.site / "numpy-1.26.dist-info/INSTALLER").read_text().strip() == pip
    assert hooks_state(str(shop.prefix)) == "current"
    last_request = (shop.prefix / "conda-meta/history").read_text().rpartition("# update specs: ")[2]
    assert last_request.startswith('["cudnn=8.1"]')

    repaired = shop.tree()
    assert shop.json("fix", "--yes")["actions"] == []
    assert shop.tree() == repaired

    subprocess.run([shop.prefix / "bin/python", "-E", "-c", "import numpy.core.old, zl"], check=True)
    shutil.rmtree(shop.channel)
    shutil.rmtree(shop.index)
    shop.run("undo", "--yes")
    assert shop.tree() == tree
    assert shop.listed() == listed


def test_nothing_changes_with_no_terminal_and_no_yes(shop):
    shop.faults = [shop.new_numpy()]
    tree = shop.tree()
    output = shop.run("fix", expect=1).stdout
    assert re.search(r"pip: change numpy 2.0 to 1.26  \(\d kB\)", output)
    assert "add --yes" in output
    assert shop.tree() == tree
    shop.run("fix", "--yes")
    repaired = shop.tree()
    shop.run("undo", expect=1)
    shop.run("undo", "--dry-run")
    assert shop.tree() == repaired


def typed(shop, answers, expect):
    keyboard, terminal = pty.openpty()
    try:
        os.write(keyboard, answers)
        return shop.run("fix", stdin=terminal, expect=expect).stdout
    finally:
        os.close(keyboard)
        os.close(terminal)


def test_each_round_asks_and_one_undo_takes_back_all(shop):
    cause = shop.old_cudnn()
    shop.faults = [cause, shop.new_numpy(hidden_by=cause)]
    tree = shop.tree()
    typed(shop, b"n\n", expect=1)
    assert shop.tree() == tree

    output = typed(shop, b"y\nn\n", expect=1)
    assert output.count("Apply this plan?") == 2
    assert (shop.listed()["cudnn"], shop.listed()["numpy"]) == ("8.1", "2.0")
    shop.run("undo", "--yes")

    assert "Repaired" in typed(shop, b"y\ny\n", expect=0)
    heading, *_, advice = shop.run("undo", "--yes").stdout.splitlines()
    assert heading == f"These steps of the last fix of {shop.prefix} can be taken back:"
    assert advice == "Any other shell in which it is active keeps the hooks' variables, so close it and open a new one."
    assert shop.tree() == tree
    assert "no fix to undo" in shop.run("undo", "--yes").stdout


def test_a_cure_that_does_not_help_is_tried_once_and_success_is_not_claimed(shop):
    shop.faults = [fault(shop.prefix / "never", "", InstallPackages("pip", ("numpy==2.0",), reinstall=True))]
    output = shop.run("fix", "--yes", expect=1).stdout
    assert output.count("reinstall numpy") == 1
    assert "did not help" in output
    assert "NOT repaired" in output


def test_a_plan_that_disables_a_line_states_the_risk(shop):
    shop.faults = [shop.harmful_line()]
    (note,) = shop.json("fix", "--dry-run", expect=1)["notes"]
    assert "programs kept elsewhere can't be checked" in note
    assert note in shop.run("fix", "--dry-run", expect=1).stdout


def test_notes_are_left_alone_and_what_lies_outside_is_only_reported(shop):
    shop.faults = [shop.new_numpy(severity="note"), fault(shop.prefix / "never", "", id="driver-too-old")]
    document = shop.json("fix", "--yes", expect=1)
    assert [action["action"] for action in document["actions"]] == ["hooks"]
    assert [finding["id"] for finding in document["findings"]] == ["dependency-too-new", "driver-too-old"]


def test_no_packages_applies_the_rest_and_fixes_are_undone_in_turn(shop):
    shop.faults = [shop.new_numpy(), shop.harmful_line()]
    first = shop.tree()
    document = shop.json("fix", "--yes", "--no-packages", expect=1)
    assert [action["action"] for action in document["actions"]] == ["disable-line", "hooks"]
    second = shop.tree()
    shop.run("fix", "--yes")
    shop.run("undo", "--yes")
    assert shop.tree() == second
    shop.run("undo", "--yes")
    assert shop.tree() == first


@pytest.mark.parametrize("pip", ["pip", "uv"])
def test_a_build_from_another_index_moves_the_framework_loudly(shop, pip):
    shop.use("micromamba", pip)
    other = shop.folder / "other"
    add_wheel(other, "torch", "2.0+cu121", requires=["numpy", "six"])
    cure = InstallPackages("pip", ("torch==2.0+cu121",), moves_framework="torch", index_url=other.as_uri())
    shop.faults = [fault(shop.site / "torch/__init__.py", "cu121", cure)]
    assert "THIS CHANGES YOUR FRAMEWORK (pip: change torch 2.0 to 2.0+cu121)" in shop.run("fix", "--yes").stdout
    assert shop.listed()["six"] == "1"
    assert not list(shop.site.glob("*/direct_url.json"))


@pytest.mark.parametrize("conda", ["conda", "micromamba"])
def test_a_cpu_build_gives_way_once_its_mutex_is_removed(shop, conda):
    shop.use(conda, "uv")
    add_conda_package(shop.channel, "pytorch", "2.0", build="cpu_0", depends=["cpuonly"])
    add_conda_package(shop.channel, "pytorch", "2.0", build="cuda120_0", depends=["__cuda >=12"])
    shop.conda_install("pytorch=2.0=cpu_0")
    cures = RemovePackages("conda", ("cpuonly",)), InstallPackages("conda", ("pytorch=2.0=*cuda*",), False, "pytorch")
    shop.faults = [fault(shop.prefix / "share/pytorch", "cuda", *cures)]
    shop.run("fix", "--yes")
    assert "cpuonly" not in shop.listed()


@pytest.mark.parametrize("conda", ["conda", "mamba-1.5", "micromamba", "micromamba-1.5"])
def test_a_removal_leaves_what_the_package_needed(shop, conda):
    shop.use(conda, "uv")
    add_conda_package(shop.channel, "rival", "1", depends=["zl"])
    shop.conda_install("rival")
    shop.faults = [fault(shop.prefix / "never", "", RemovePackages("conda", ("rival",)))]
    listed = shop.listed()
    shop.run("fix", "--yes", expect=1)
    assert listed.keys() - shop.listed().keys() == {"rival"}


@pytest.mark.parametrize("conda", ["conda", "micromamba"])
def test_a_home_that_looks_like_a_token(tmp_path, monkeypatch, conda):
    home = tmp_path / "homes/t/tsmith"
    (tmp_path / "homes/t/taylor/pkgs").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("CONDA_PKGS_DIRS", str(home / "pkgs"))
    shop = Workshop(home, maker=conda)
    shop.use(conda, "uv")
    shop.configure()  # so that only the environment's records, where conda masks it, name the channel
    shop.faults = [shop.old_cudnn()]
    shop.run("fix", "--yes")
    assert shop.listed()["cudnn"] == "8.1"


@pytest.mark.parametrize("conda", ["conda", "micromamba"])
def test_a_conda_package_is_written_again_from_the_channel_it_came_from(shop, conda):
    shop.use(conda, "uv")
    other = shop.folder / "other"
    add_conda_package(other, "unrelated", "1")
    shop.configure(other)
    (shop.prefix / "lib/libcudnn.so.7").unlink()
    shop.faults = [
        fault(shop.prefix / "lib/libcudnn.so.7", "7.6", InstallPackages("conda", ("cudnn",), reinstall=True))
    ]
    assert summaries(shop.json("fix", "--yes"))[0] == "conda: reinstall cudnn 7.6 0"


def test_a_stale_record_is_removed_and_comes_back(shop):
    stale = shop.site / "numpy-1.19.dist-info"
    stale.mkdir()
    (stale / "METADATA").write_text("Name: numpy\nVersion: 1.19\n")
    shop.faults = [shop.new_numpy()]
    finding = shop.faults[0].finding
    shop.faults[0] = shop.faults[0]._replace(
        finding=finding._replace(cures=(RemoveStaleMetadata(str(stale)), *finding.cures))
    )
    tree = shop.tree()
    shop.run("fix", "--yes")
    assert [path.name for path in shop.site.glob("numpy-*")] == ["numpy-1.26.dist-info"]
    shop.run("undo", "--yes")
    assert shop.tree() == tree


@pytest.mark.parametrize("pip", ["pip", "uv"])
def test_a_venv_gets_pip_cures_only(shop, pip):
    shop.use("micromamba", pip)
    shop.prefix = shop.folder / "venv"
    shop.site = shop.prefix / SITE
    venv.create(shop.prefix, symlinks=True)
    shop.pip_install("torch")
    shop.faults = [shop.new_numpy(), shop.old_cudnn()]
    tree = shop.tree()
    document = shop.json("fix", "--yes", expect=1)
    assert [finding["id"] for finding in document["findings"]] == ["cudnn-version-mismatch"]
    assert "venv" in document["refused"][0]["reason"]
    shop.run("undo", "--yes")
    assert shop.tree() == tree


def test_a_python_too_old_for_pip_reports_is_repaired_too(shop):
    shop.use("micromamba", "pip")
    shop.environ["PATH"] = os.defpath
    del shop.environ["no_proxy"]  # with it, this pip crashes on a file: URL
    shop.prefix = shop.folder / "venv"
    subprocess.run([tool("python3.6"), "-m", "venv", shop.prefix], check=True)
    shop.site = shop.prefix / "lib/python3.6/site-packages"
    subprocess.run([shop.prefix / "bin/python", "-m", "pip", "install", "-q", "torch"], env=shop.environ, check=True)
    shop.faults = [shop.new_numpy()]
    tree = shop.tree()
    assert summaries(shop.json("fix", "--yes"))[0] == "pip: change numpy 2.0 to 1.26"
    shop.run("undo", "--yes")
    assert shop.tree() == tree
