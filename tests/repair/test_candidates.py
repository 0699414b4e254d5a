"""A cure offers several builds, and the plan takes the best that can be had, on one CUDA major."""

import os

import pytest

from conda_gpu_env.cures import InstallPackages, RemovePackages
from conda_gpu_env.rules.replacement import replacements_for
from conda_gpu_env.table import load_table
from tests.support.checking import host_with
from tests.support.server import closed_port
from tests.support.tiny_packages import add_conda_package, add_wheel
from tests.support.workshop import fault

either_conda = pytest.mark.parametrize("conda", ["conda", "micromamba"])
either_pip = pytest.mark.parametrize("pip", ["pip", "uv"])
PACKAGES = {"torch": "pytorch", "jax": "jaxlib"}


def stock(shop, framework, *builds):
    for build in builds:
        depends = [] if build == "cpu" else [f"cuda-version {build[4:6]}.*", f"__cuda >={build[4:6]}"]
        add_conda_package(shop.channel, PACKAGES[framework], "2", build=f"{build}_0", depends=depends)
    for major in ("12", "13"):
        add_conda_package(shop.channel, "cuda-version", f"{major}.0")


def wants(shop, framework, *builds):
    """A fault that any of these builds cures, the best first."""
    name = PACKAGES[framework]
    best, *others = (
        InstallPackages("conda", (f"{name}=2=*{build}*",), moves_framework=framework, cuda=int(build[4:6]))
        for build in builds
    )
    cure = best._replace(fallbacks=tuple((other,) for other in others))
    return fault(shop.prefix / "share" / name, "cuda", cure, id="cpu-build")


def builds_installed(shop):
    return [(shop.prefix / "share" / name).read_text().split()[1] for name in PACKAGES.values()]


@either_conda
def test_a_build_that_the_mirror_lacks_gives_way_to_the_next(shop, conda):
    shop.use(conda, "uv")
    stock(shop, "torch", "cpu", "cuda129")
    shop.conda_install("pytorch=2=cpu_0")
    shop.faults = [wants(shop, "torch", "cuda130", "cuda129")]
    output = shop.run("fix", "--yes").stdout
    assert "The solver refused conda's pytorch=2=*cuda130*; the plan takes conda's pytorch=2=*cuda129*." in output


@either_conda
def test_the_solver_finds_the_one_release_that_a_sparse_mirror_holds(shop, conda):
    shop.use(conda, "uv")
    add_conda_package(shop.channel, "pytorch", "2.10.0", build="cpu_0")
    add_conda_package(shop.channel, "pytorch", "2.6.0", build="cuda126_0")
    shop.conda_install("pytorch=2.10.0")
    best, *others = replacements_for(load_table(), "torch", "2.10.0", "conda", "3.12", host_with())
    cure = best._replace(fallbacks=tuple((other,) for other in others))
    shop.faults = [fault(shop.prefix / "share/pytorch", "cuda", cure)]
    shop.run("fix", "--yes")
    assert shop.listed()["pytorch"] == "2.6.0"


@pytest.mark.parametrize("lacks_13", ["torch", "jax"])
def test_two_frameworks_fall_back_together(shop, lacks_13):
    for framework in PACKAGES:
        stock(shop, framework, "cpu", "cuda129", *([] if framework == lacks_13 else ["cuda130"]))
    shop.conda_install("pytorch=2=cpu_0", "jaxlib=2=cpu_0")
    shop.faults = [wants(shop, framework, "cuda130", "cuda129") for framework in PACKAGES]
    shop.run("fix", "--yes")
    assert builds_installed(shop) == ["cuda129_0", "cuda129_0"]


def test_wheels_for_two_majors_are_not_mixed_although_pip_would_allow_it(shop):
    def wheel_for(framework, major):
        return InstallPackages("pip", (f"{framework}-cu{major}",), moves_framework=framework, cuda=major)

    for name in ("first-cu12", "second-cu12", "second-cu13"):
        add_wheel(shop.index, name, "1", {f"{name.partition('-')[0]}.py": name})
    cures = {name: wheel_for(name, 13)._replace(fallbacks=((wheel_for(name, 12),),)) for name in ("first", "second")}
    shop.faults = [fault(shop.site / f"{name}.py", "", cure) for name, cure in cures.items()]
    shop.run("fix", "--yes")
    assert {"first-cu12", "second-cu12"} == {name for name in shop.listed() if name.startswith(("first", "second"))}


def test_one_framework_is_cured_where_the_other_cannot_be(shop):
    stock(shop, "torch", "cpu")
    stock(shop, "jax", "cpu", "cuda129")
    shop.conda_install("pytorch=2=cpu_0", "jaxlib=2=cpu_0")
    shop.faults = [wants(shop, framework, "cuda130", "cuda129") for framework in PACKAGES]
    (refusal,) = shop.json("fix", "--yes", expect=1)["refused"]
    assert "conda's pytorch=2=*cuda129* could not be installed either, because the solver refused." in refusal["reason"]
    assert builds_installed(shop) == ["cpu_0", "cuda129_0"]


@either_conda
def test_a_measured_driver_is_handed_to_the_solver(shop, stand_in_driver, conda):
    shop.use(conda, "uv")
    stock(shop, "torch", "cpu", "cuda130")
    shop.conda_install("pytorch=2=cpu_0")
    shop.faults = [wants(shop, "torch", "cuda130")]
    stand_in_driver("580.95.05", cuda="13.0")
    shop.host = []
    shop.environ = {**os.environ, **shop.environ, "CONDA_OVERRIDE_CUDA": ""}  # which is what brought the CPU build
    shop.run("fix", "--yes")
    assert "cuda130" in (shop.prefix / "share/pytorch").read_text()


def from_an_index(url, *fallbacks):
    """Two builds on an index of their own, and then the fallbacks."""
    best, second = (
        InstallPackages("pip", (f"torch==2.0+cu{cuda}",), moves_framework="torch", index_url=f"{url}/cu{cuda}", cuda=12)
        for cuda in (128, 126)
    )
    return best._replace(fallbacks=((second,), *fallbacks))


@either_pip
def test_an_index_out_of_reach_is_one_line_and_pypi_is_offered(shop, pip):
    shop.use("micromamba", pip)
    add_wheel(shop.index, "torch", "1.9")
    on_pypi = InstallPackages("pip", ("torch==1.9",), moves_framework="torch", cuda=12)
    with closed_port() as nowhere:
        shop.faults = [fault(shop.site / "torch/__init__.py", "1.9", from_an_index(nowhere, (on_pypi,)))]
        output = shop.run("fix", "--yes").stdout
    (line,) = [line for line in output.splitlines() if nowhere in line]
    assert line.startswith(f"pip's torch==2.0+cu128 needs {nowhere}/cu128")
    assert line.endswith("which can't be reached, because the connection failed; the plan takes pip's torch==1.9.")
    assert "THIS CHANGES YOUR FRAMEWORK (pip: change torch 2.0 to 1.9)" in output
    assert not any("cu126" in change for change in shop.changes())  # the same host was not waited for twice


@either_pip
def test_with_no_network_a_channel_that_still_solves_does_not_replace_pips_build(shop, pip):
    shop.use("micromamba", pip)
    files = {"site-packages/torch/__init__.py": "conda"}
    add_conda_package(shop.channel, "pytorch", "1.8", files, "cuda120_py_0", ["python"], [])
    on_pypi = InstallPackages("pip", ("torch==1.9",), moves_framework="torch", cuda=12)
    on_conda = InstallPackages("conda", ("pytorch=1.8=*cuda120*",), moves_framework="torch", cuda=12)
    tree = shop.tree()
    with closed_port() as own_index, closed_port() as pypi:
        shop.use_index(f"{pypi}/simple")
        cure = from_an_index(own_index, (on_pypi,), (RemovePackages("pip", ("torch",), "torch"), on_conda))
        shop.faults = [fault(shop.site / "torch/__init__.py", "conda", cure)]
        result = shop.run("fix", "--yes", expect=1)
    assert result.stdout.count(f"can't reach {pypi}/simple") == 1
    assert "conda's pytorch" not in result.stdout + result.stderr
    assert shop.tree() == tree


def test_a_refusal_says_why_the_fallbacks_failed_and_does_not_advise_fix(shop):
    add_wheel(shop.index, "torch", "1.9")
    add_wheel(shop.index, "lightning", "1", requires=["torch>=2"])
    shop.pip_install("lightning")
    best, *others = (
        InstallPackages("pip", (f"torch=={version}",), moves_framework="torch", cuda=12)
        for version in ("1.10", "1.9", "1.8", "1.7")
    )
    cure = best._replace(fallbacks=tuple((other,) for other in others))
    broken = fault(shop.site / "torch/__init__.py", "1.9", cure)
    shop.faults = [broken._replace(finding=broken.finding._replace(remedy="Run: gpu-env fix"))]
    output = shop.run("fix", "--yes", expect=1).stdout
    guarded, unsolved = [line.strip() for line in output.splitlines() if "could not be installed either" in line]
    assert guarded.startswith("pip's torch==1.9 could")
    assert guarded.endswith("lightning 1 needs torch>=2.")
    assert unsolved.startswith("pip's torch==1.8, pip's torch==1.7 could")
    assert unsolved.endswith("because the solver refused.")
    assert broken.finding.summary in output
    assert "Run: gpu-env fix" not in output


def test_activation_is_advised_only_where_it_may_help(shop):
    shop.faults = [shop.new_numpy()]
    repaired = shop.run("fix", "--yes").stdout.splitlines()[-1]
    assert repaired.startswith("Activate the environment again for this to take effect. To take it back: ")
    shop.faults = []
    shop.prefix = shop.folder / "empty"
    (shop.prefix / "conda-meta").mkdir(parents=True)
    (shop.prefix / "conda-meta/history").touch()
    output = shop.run("fix", "--yes").stdout
    assert "Judged: no package." in output
    assert output.splitlines()[-1].startswith("To take it back: ")


@pytest.mark.parametrize(("needed", "cured"), [("numpy", True), ("numpy>=2", False)])
def test_conda_forges_build_takes_over_with_its_dependencies(shop, needed, cured):
    add_conda_package(
        shop.channel, "numpy", "1.9", {"site-packages/numpy/__init__.py": "conda"}, "py_0", ["python"], []
    )
    files = {"site-packages/torch/__init__.py": "conda"}
    add_conda_package(shop.channel, "pytorch", "2.0", files, "cuda120_py_0", ["python", "numpy"], [])
    add_wheel(shop.index, "lightning", "1", requires=["torch>=2", needed])
    shop.pip_install("lightning")
    on_conda = InstallPackages("conda", ("pytorch=2.0=*cuda120*",), moves_framework="torch", cuda=12)
    tree = shop.tree()
    with closed_port() as nowhere:
        cure = from_an_index(nowhere, (RemovePackages("pip", ("torch",), "torch"), on_conda))
        shop.faults = [fault(shop.site / "torch/__init__.py", "conda", cure)]
        output = shop.run("fix", "--yes", expect=0 if cured else 1).stdout
    if cured:
        assert "THIS CHANGES YOUR FRAMEWORK" in output
        assert (shop.site / "numpy/__init__.py").read_text() == "conda"
        assert [path.name for path in shop.site.glob("[nt][uo]*.dist-info")] == []
        shop.run("undo", "--yes")
    assert shop.tree() == tree
