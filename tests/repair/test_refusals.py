"""Plans that would do harm, and environments that must not be changed."""

import re

import pytest

from conda_gpu_env.cures import DisableScriptLine, InstallPackages, RemovePackages
from tests.support.tiny_packages import add_conda_package, add_wheel
from tests.support.workshop import OLD_LINE, fault

either_conda = pytest.mark.parametrize("conda", ["conda", "micromamba"])
either_pip = pytest.mark.parametrize("pip", ["pip", "uv"])


def reason_for_refusing(shop, *cures):
    shop.faults = shop.faults or [fault(shop.prefix / "never", "", *cures)]
    tree = shop.tree()
    document = shop.json("fix", "--yes", expect=1)
    assert shop.tree() == tree
    assert document["actions"] == []
    return document["refused"][0]["reason"]


@pytest.mark.parametrize(("version", "build"), [("2.1", "cuda_0"), ("2.0", "cpu_0")])
@either_conda
def test_a_conda_solve_may_not_move_the_framework(shop, conda, version, build):
    shop.use(conda, "uv")
    add_conda_package(shop.channel, "pytorch", "2.0", build="cuda_0", depends=["cudnn 7.*"])
    shop.conda_install("pytorch")
    add_conda_package(shop.channel, "pytorch", version, build=build)
    shop.faults = [shop.old_cudnn()]
    assert re.match("it would (change|remove) pytorch 2.0 cuda_0", reason_for_refusing(shop))


@either_conda
def test_a_conda_solve_may_not_drop_a_package_of_the_users(shop, conda):
    shop.use(conda, "uv")
    add_conda_package(shop.channel, "mine", "1", depends=["cudnn 7.*"])
    shop.conda_install("mine")
    shop.faults = [shop.old_cudnn()]
    assert "mine" in reason_for_refusing(shop)


@pytest.mark.parametrize(
    ("framework", "package", "users_own"),
    [
        ("torch", "pytorch", "pytorch-lightning"),
        ("torch", "pytorch", "torchmetrics"),
        ("torch", "pytorch", "cuda-python"),
        ("jax", "jaxlib", "jaxtyping"),
        ("tensorflow", "tensorflow", "tensorflow-probability"),
    ],
)
def test_a_framework_may_not_take_what_is_named_after_it_along(shop, framework, package, users_own):
    add_conda_package(shop.channel, package, "1", build="cuda_0")
    add_conda_package(shop.channel, users_own, "1", depends=["python", f"{package} 1.*"])
    shop.conda_install(users_own)
    (shop.prefix / "conda-meta/history").write_text("")  # as in a clone, so the solver doesn't know that it is wanted
    add_conda_package(shop.channel, package, "2", build="cuda_0")
    cure = InstallPackages("conda", (f"{package}=2",), moves_framework=framework)
    assert reason_for_refusing(shop, cure) == f"it would remove {users_own} 1 0"


@either_conda
def test_a_solve_that_spares_the_framework_is_preferred(shop, conda):
    shop.use(conda, "uv")
    add_conda_package(shop.channel, "pytorch", "2.0", build="cuda_0", depends=["cudnn"])
    shop.conda_install("pytorch")
    add_conda_package(shop.channel, "pytorch", "2.1", build="cuda_0", depends=["cudnn"])
    add_conda_package(shop.channel, "cudnn", "8.1.9", {"include/cudnn.h": "8.1.9"}, depends=["pytorch >=2.1"])
    shop.faults = [shop.old_cudnn()]
    shop.run("fix", "--yes")
    assert (shop.listed()["pytorch"], shop.listed()["cudnn"]) == ("2.0", "8.1")


@either_conda
def test_conda_pins_hold(shop, conda):
    shop.use(conda, "uv")
    (shop.prefix / "conda-meta/pinned").write_text("cudnn 7.*\n")
    shop.faults = [shop.old_cudnn()]
    assert "cudnn" in reason_for_refusing(shop)


def test_conda_pins_hold_for_pip_and_for_removals(shop):
    (shop.prefix / "conda-meta/pinned").write_bytes(b"\xef\xbb\xbfnumpy=2.0  # mine\r\ncpuonly 1\r\n")
    assert "pinned" in reason_for_refusing(shop, RemovePackages("conda", ("cpuonly",)))
    shop.faults = [shop.new_numpy()]
    assert "numpy" in reason_for_refusing(shop)


@pytest.mark.parametrize("pin", ["numpy[version='>=2']", "numpy 2.0|2.1", "numpy >=2,<3|1.0"])
@either_pip
def test_a_pin_binds_pip_however_it_is_written(shop, pip, pin):
    shop.use("micromamba", pip)
    (shop.prefix / "conda-meta/pinned").write_text(pin)
    shop.faults = [shop.new_numpy()]
    assert "numpy" in reason_for_refusing(shop)


@either_pip
def test_pip_takes_the_alternative_of_a_pin_that_fits(shop, pip):
    shop.use("micromamba", pip)
    add_wheel(shop.index, "numpy", "1.27")
    (shop.prefix / "conda-meta/pinned").write_text("numpy 1.26.*|2.0")
    shop.faults = [shop.new_numpy()]
    shop.run("fix", "--yes")
    assert shop.listed()["numpy"] == "1.26"


@either_pip
def test_pip_may_not_break_the_framework(shop, pip):
    shop.use("micromamba", pip)
    add_wheel(shop.index, "torch", "2.1", requires=["numpy>=2"])
    shop.pip_install("torch==2.1")
    shop.faults = [shop.new_numpy()]
    assert "torch 2.1 needs numpy>=2" in reason_for_refusing(shop)


@either_pip
def test_pip_heeds_what_other_packages_require(shop, pip):
    shop.use("micromamba", pip)
    add_wheel(shop.index, "numpy", "1.27")
    add_wheel(shop.index, "picky", "1", requires=["numpy!=1.27", "numpy>3; python_version < '3'"])
    add_wheel(shop.index, "opencv", "4.11", requires=["numpy"])
    add_wheel(shop.index, "opencv", "4.12", requires=["numpy>=2"])
    shop.pip_install("picky", "opencv")
    shop.faults = [shop.new_numpy()]
    shop.run("fix", "--yes")
    assert (shop.listed()["numpy"], shop.listed()["opencv"], shop.listed()["picky"]) == ("1.26", "4.11", "1")


def test_what_another_package_needs_is_not_removed(shop):
    assert "torch 2.0 needs" in reason_for_refusing(shop, RemovePackages("pip", ("numpy",)))


def test_conda_may_not_write_over_a_wheel(shop):
    add_conda_package(shop.channel, "numpy", "1.0", {"site-packages/numpy/__init__.py": ""}, "py_0", ["python"], [])
    add_conda_package(shop.channel, "greedy", "1", depends=["numpy"])
    assert "over pip's numpy 2.0" in reason_for_refusing(shop, InstallPackages("conda", ("greedy",)))


def test_a_package_with_no_list_of_files_is_not_changed(shop):
    (shop.site / "numpy-2.0.dist-info/RECORD").unlink()
    shop.faults = [shop.new_numpy()]
    assert "could not be undone" in reason_for_refusing(shop)


def test_a_file_outside_the_environment_is_not_edited(shop):
    bashrc = shop.folder / ".bashrc"
    bashrc.write_text(OLD_LINE)
    shop.faults = [fault(bashrc, "disabled", DisableScriptLine(str(bashrc), 1, OLD_LINE))]
    assert "outside the environment" in shop.json("fix", "--yes", expect=1)["refused"][0]["reason"]
    assert bashrc.read_text() == OLD_LINE


def test_a_linked_script_is_replaced_and_its_target_left_alone(shop):
    shop.faults = [shop.harmful_line()]
    shared = shop.script.rename(shop.folder / "shared.sh")
    shop.script.symlink_to(shared)
    tree, text = shop.tree(), shared.read_text()
    shop.run("fix", "--yes")
    assert shared.read_text() == text
    shop.run("undo", "--yes")
    assert shop.tree() == tree


def test_one_cure_that_cannot_be_solved_does_not_hold_up_the_others(shop):
    cures = RemovePackages("conda", ("cpuonly",)), InstallPackages("conda", ("no-such-package",))
    shop.faults = [fault(shop.prefix / "never", "", *cures), shop.new_numpy()]
    output = shop.run("fix", "--yes", expect=1).stdout
    assert "Can't cure library-missing" in output
    assert "no-such-package" in output
    assert (shop.listed()["numpy"], shop.listed()["cpuonly"]) == ("1.26", "1")


@pytest.mark.parametrize("state", ["frozen", "read-only"])
def test_a_protected_environment_is_refused_before_any_change(shop, state):
    shop.faults = [shop.new_numpy()]
    if state == "frozen":
        (shop.prefix / "conda-meta/frozen").touch()
    else:
        shop.site.chmod(0o555)
    tree = shop.tree()
    assert f"is {state}" in shop.run("fix", "--yes", expect=1).stderr
    assert "change numpy" in shop.run("fix", "--dry-run", expect=1).stdout
    assert shop.tree() == tree
