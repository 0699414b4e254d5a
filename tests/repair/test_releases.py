"""`fix` moves a package only to a release whose wheel it has read, with real pip and uv on a local index."""

import json
import os
import platform
import subprocess
import sys
import tarfile
import venv

import pytest

from tests.support.kernels import with_kernels
from tests.support.prefixes import write
from tests.support.tiny_packages import add_wheel
from tests.support.tools import ROOT, tool

HOPPER = ("--driver", "580.95.05", "--gpu", "H100")
MANYLINUX = f"manylinux_2_17_{platform.machine()}"


class Shop:
    """An environment, and an index with releases of a made-up package called kern."""

    def __init__(self, folder, installer):
        self.folder = folder
        self.index = folder / "index"
        self.prefix = folder / "my env"
        venv.create(self.prefix, symlinks=True)
        (self.prefix / "conda-meta").mkdir()
        self.environ = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "UV_"))}
        self.environ |= {
            "GPU_ENV_PIP": installer,
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": self.index.as_uri(),
            "UV_DEFAULT_INDEX": self.index.as_uri(),
            "UV_NO_CONFIG": "1",
            "PATH": os.pathsep.join([str(tool("uv").parent), os.environ["PATH"]]),
        }

    def release(self, version, *targets, requires=()):
        binary = with_kernels(self.folder / "_C.so", binaries=targets, ptx=(), cuda="12.4")
        files = {"kern/__init__.py": "", "kern/_C.so": binary.read_bytes()}
        add_wheel(self.index, "kern", version, files, requires, platform=MANYLINUX)

    def install(self, *specs):
        command = [tool("uv"), "pip", "install", "--python", self.prefix / "bin/python", *specs]
        subprocess.run(command, env=self.environ, check=True, capture_output=True)

    def installed(self, name="kern"):
        (record,) = self.prefix.glob(f"lib/python*/site-packages/{name}-*.dist-info")
        return record.stem.removeprefix(f"{name}-")

    def run(self, *arguments):
        """The exit code, the JSON, and the releases that were read."""
        command = [sys.executable, "-m", "conda_gpu_env", *arguments, "-p", self.prefix, "--yes", "--json"]
        result = subprocess.run(command, cwd=ROOT, env=self.environ, capture_output=True, text=True)
        assert "Traceback" not in result.stderr, result.stderr
        read = [line.split()[-1] for line in result.stderr.splitlines() if line.startswith("> Reading kern")]
        return result.returncode, json.loads(result.stdout), read


@pytest.fixture
def shop(tmp_path, request):
    made = Shop(tmp_path, getattr(request, "param", "uv"))
    made.release("2.0", "80")
    made.install("kern==2.0")
    return made


both_installers = pytest.mark.parametrize("shop", ["pip", "uv"], indirect=True)


@both_installers
def test_a_newest_release_that_does_not_fit_is_passed_over_and_undo_goes_back(shop):
    shop.release("3.0", "80", "90")
    shop.release("3.1", "100")
    shop.release("3.1.1", "100")
    code, report, read = shop.run("fix", *HOPPER)
    assert (code, report["findings"], read, shop.installed()) == (0, [], ["3.1.1", "3.0"], "3.0")
    assert (shop.run("undo")[0], shop.installed()) == (0, "2.0")


def test_an_older_release_is_taken_where_no_newer_one_fits(shop):
    for version, target in (("1.0", "90"), ("3.0", "100"), ("4.0", "100")):
        shop.release(version, target)
    code, _, read = shop.run("fix", *HOPPER)
    assert (code, read, shop.installed()) == (0, ["4.0", "3.0", "1.0"], "1.0")


def test_after_three_releases_it_changes_nothing_and_gives_the_rebuild_command(shop):
    for version in ("0.9", "1.0", "3.0", "4.0", "5.0"):
        shop.release(version, "80")
    code, report, read = shop.run("fix", *HOPPER)
    assert (code, report["actions"], read, shop.installed()) == (1, [], ["5.0", "4.0", "1.0"], "2.0")
    (refusal,) = report["refused"]
    first, *objections, advice = refusal["reason"].splitlines()
    assert first == "No release of kern that was read fits."
    assert [line.split(",")[0] for line in objections] == ["kern 5.0", "kern 4.0", "kern 1.0"]
    assert "CUDAARCHS=90 " in advice and advice.endswith("--no-binary kern kern==2.0")


def test_a_wheel_that_cannot_be_read_is_not_installed(shop):
    add_wheel(shop.index, "kern", "3.0", {"kern/__init__.py": "", "kern/_C.so": b"\x7fELF"}, platform=MANYLINUX)
    code, report, read = shop.run("fix", *HOPPER)
    assert (code, read, shop.installed()) == (1, ["3.0"], "2.0")
    assert "kern 3.0 can't be judged" in report["refused"][0]["reason"]


def test_the_framework_does_not_move_for_it(shop):
    for version in ("2.5.1", "2.7.0"):
        files = {"torch/__init__.py": "", "torch/version.py": f"__version__ = '{version}'\ncuda = None\n"}
        add_wheel(shop.index, "torch", version, files)
    shop.install("torch==2.5.1")
    shop.release("3.0", "90", requires=["torch==2.5.1"])
    shop.release("4.0", "90", requires=["torch==2.7.0"])
    _, _, read = shop.run("fix", *HOPPER)
    assert (read, shop.installed(), shop.installed("torch")) == (["3.0"], "3.0", "2.5.1")


def test_the_release_suits_the_packages_that_need_it(shop):
    add_wheel(shop.index, "app", "1.0", requires=["kern<4"])
    shop.install("app")
    shop.release("3.0", "90")
    shop.release("4.0", "90")
    assert (shop.run("fix", *HOPPER)[0], shop.installed()) == (0, "3.0")


@both_installers
def test_no_source_package_is_built_to_find_a_release(shop):
    built = shop.folder / "was built"
    source = shop.folder / "kern-3.0"
    write(source / "pyproject.toml", '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n')
    write(source / "backend.py", f"open({str(built)!r}, 'w').close()\n")
    with tarfile.open(shop.index / "kern/kern-3.0.tar.gz", "w:gz") as archive:
        archive.add(source, source.name)
    page = shop.index / "kern/index.html"
    page.write_text(page.read_text().replace("</body>", '<a href="kern-3.0.tar.gz">kern-3.0.tar.gz</a></body>'))
    code, report, read = shop.run("fix", *HOPPER)
    assert (code, read, built.exists()) == (1, [], False)
    assert report["refused"][0]["reason"].startswith("No other release of kern has a wheel")
