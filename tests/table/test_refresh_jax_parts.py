"""The maintainer's script for jax-parts.csv, against an index in a folder."""

import io
import json
import tarfile
import zipfile
from pathlib import Path

import pytest

from conda_gpu_env.table import load_table
from conda_gpu_env.table.rows import JaxParts
from devtools.refresh_jax_parts import main
from tests.support.pins import TABLE


@pytest.fixture
def project(tmp_path):
    """The index's folder for jax."""
    path = tmp_path / "simple/jax"
    path.mkdir(parents=True)
    return path


def list_files(project, *names):
    """Write the index's page. To download a listed file that was not made is an error."""
    files = [{"filename": name, "url": name} for name in names]
    (project / "index.html").write_text(json.dumps({"files": files}))


def make_wheel(project, version, version_py, metadata=""):
    name = f"jax-{version}-py3-none-any.whl"
    with zipfile.ZipFile(project / name, "w") as wheel:
        wheel.writestr("jax/version.py", version_py)
        wheel.writestr(f"jax-{version}.dist-info/METADATA", metadata)
    return name


def make_source(project, version, version_py):
    name = f"jax-{version}.tar.gz"
    member = tarfile.TarInfo(f"jax-{version}/jax/version.py")
    member.size = len(version_py)
    with tarfile.open(project / name, "w:gz") as source:
        source.addfile(member, io.BytesIO(version_py.encode()))
    return name


def test_new_releases_are_added_in_order_from_wheels_and_sources(project, folder, index):
    metadata = (
        "Requires-Dist: jaxlib<=90.10.0,>=90.0.0\n"
        'Requires-Dist: jax-cuda12-plugin[with-cuda]<=90.10.0,>=90.9.1; extra == "cuda12"\n'
    )
    wheel = make_wheel(project, "90.10.0", "_minimum_jaxlib_version = '90.9.0'\n", metadata)
    source = make_source(project, "90.9.0", '_minimum_jaxlib_version = "90.8.2"\n')
    list_files(project, wheel, source)
    before = Path(folder, "jax-parts.csv").read_text()
    main(["--index", index, "--folder", folder])

    added = "90.9.0,90.8.2,,primary,jax-releases\n90.10.0,90.9.0,90.9.1,primary,jax-releases\n"
    assert Path(folder, "jax-parts.csv").read_text() == before + added
    assert load_table([folder]).jax_parts == {
        **TABLE.jax_parts,
        (90, 9, 0): JaxParts(oldest_jaxlib=(90, 8, 2)),
        (90, 10, 0): JaxParts(oldest_jaxlib=(90, 9, 0), oldest_plugin=(90, 9, 1)),
    }


def test_listed_releases_early_releases_and_pre_releases_are_not_downloaded(project, folder, index):
    list_files(project, "jax-0.4.35-py3-none-any.whl", "jax-0.2.10.tar.gz", "jax-90.0.0rc1-py3-none-any.whl")
    before = Path(folder, "jax-parts.csv").read_text()
    main(["--index", index, "--folder", folder])
    assert Path(folder, "jax-parts.csv").read_text() == before


def test_a_release_that_states_no_floor_stops_the_script_and_leaves_the_file_alone(project, folder, index):
    sound = make_wheel(project, "90.0.0", "_minimum_jaxlib_version = '90.0.0'\n")
    list_files(project, sound, make_wheel(project, "90.1.0", "_version = '90.1.0'\n"))
    before = Path(folder, "jax-parts.csv").read_text()
    with pytest.raises(SystemExit, match=r"jax 90\.1\.0 does not state its oldest jaxlib"):
        main(["--index", index, "--folder", folder])
    assert Path(folder, "jax-parts.csv").read_text() == before
