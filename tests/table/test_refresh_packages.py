"""The maintainer's script for packages.csv, against an index in a folder."""

import json
from pathlib import Path

import pytest

from conda_gpu_env.table import load_table
from devtools.refresh_packages import main

INACTIVE = "Classifier: Development Status :: 7 - Inactive\n"


@pytest.fixture
def publish(tmp_path):
    """Call it to list a project, with its status and the metadata of each release."""

    def write(name, status="active", releases=()):
        project = tmp_path / "simple" / name
        project.mkdir(parents=True)
        files = []
        for version, metadata in dict(releases).items():
            wheel = f"{name}-{version}-py3-none-any.whl"
            (project / f"{wheel}.metadata").write_text(metadata)
            files.append({"filename": wheel, "url": wheel})
        (project / "index.html").write_text(json.dumps({"files": files, "project-status": {"status": status}}))

    return write


def test_archived_and_inactive_projects_get_a_row(publish, folder, index):
    publish("shelved", "archived")
    publish("idle", releases={"1.10": INACTIVE, "1.9": "", "2.0rc1": ""})
    publish("revived", releases={"1.0": INACTIVE, "2.0": ""})
    main(["--index", index, "--folder", folder, "Shelved", "idle", "revived"])
    table = load_table([folder]).confirmed
    assert table.package_facts("shelved", "1.0").ended == "its authors have marked it as archived"
    assert table.package_facts("idle", "1.0").ended == "its authors have marked it as inactive"
    assert table.package_facts("revived", "1.0").ended == ""


def test_a_row_keeps_its_other_facts(publish, folder, index):
    publish("bitsandbytes", "deprecated")
    main(["--index", index, "--folder", folder, "bitsandbytes"])
    facts = load_table([folder]).package_facts("bitsandbytes", "0.45.5")
    assert facts.exact_cuda
    assert facts.ended == "its authors have marked it as deprecated"


def test_a_written_clause_and_an_absent_project_leave_the_file_alone(publish, folder, index, capsys):
    publish("torchtext", "archived")
    before = Path(folder, "packages.csv").read_text()
    main(["--index", index, "--folder", folder, "torchtext", "absent"])
    assert Path(folder, "packages.csv").read_text() == before
    assert "absent: kept as it was" in capsys.readouterr().err
