"""The maintainer's script, against an index in a folder."""

import json

from conda_gpu_env.table import load_table
from devtools.refresh_table import main
from tests.support.pins import TABLE


def test_releases_are_added_withdrawn_or_kept(tmp_path, folder, index, capsys):
    wheels = {
        "torch-9.0.0-cp312-cp312-manylinux_2_28_x86_64.whl": False,
        "torch-9.0.0-cp313-cp313-manylinux_2_28_x86_64.whl": False,
        "torch-9.0.0-pp39-pypy39_pp73-manylinux_2_28_x86_64.whl": False,
        "torch-9.1.0rc1-cp313-cp313-manylinux_2_28_x86_64.whl": False,
        "torch-2.5.0-cp312-cp312-manylinux1_x86_64.whl": "broken",
    }
    files = [{"filename": name, "url": name, "yanked": yanked} for name, yanked in wheels.items()]
    (tmp_path / "simple/torch").mkdir(parents=True)
    (tmp_path / "simple/torch/index.html").write_text(json.dumps({"files": files}))
    (tmp_path / f"simple/torch/{files[0]['url']}.metadata").write_text("Requires-Dist: nvidia-cudnn-cu14==10.0\n")
    main(["--index", index, "--folder", folder])

    rows = (tmp_path / "table/releases.csv").read_text().splitlines()
    assert [row for row in rows if row.startswith(("torch,9", "torch,2.5.0"))] == ["torch,9.0.0,3.12-3.13,,,pypi-index"]
    assert len(rows) == len(TABLE.rows_of("releases")) + 2
    output = capsys.readouterr()
    assert "torch 9.0.0 needs a row in torch.csv:\n  nvidia-cudnn-cu14==10.0" in output.out
    assert "tensorflow: kept as it was" in output.err


def test_conda_builds_come_from_repodata(tmp_path, folder):
    depends = ["cuda-version >=13.1,<14", "libcudnn >=9.20.0.48,<10.0a0", "python_abi 3.14.* *_cp314"]
    records = {
        "a": {"name": "pytorch", "version": "9.0.0", "build": "cuda131_mkl_py314_h0_300", "depends": depends},
        "b": {"name": "pytorch", "version": "9.1.0", "build": "cpu_mkl_py314_h0_100", "depends": depends[2:]},
    }
    (tmp_path / "repodata.json").write_text(json.dumps({"packages.conda": records}))
    main(["--repodata", f"linux-64={tmp_path / 'repodata.json'}", "--folder", folder])

    table = load_table([folder])
    build = table.build("torch", "9.0.0", origin="conda")
    assert (build.cuda, build.cudnn) == ((13, 1), (9, 20, 0, 48))
    assert table.releases(build)[0].pythons["linux-64"] == ((3, 14),)
    assert table.build("torch", "9.1.0", origin="conda") is None


def test_a_cap_on_cudnn_is_not_taken_for_a_floor(tmp_path, folder):
    depends = ["cuda-version >=12.9,<13", "cudnn <9.11", "python_abi 3.12.* *_cp312"]
    record = {"name": "pytorch", "version": "2.8.0", "build": "cuda129_mkl_py312_h0_300", "depends": depends}
    (tmp_path / "repodata.json").write_text(json.dumps({"packages.conda": {"a": record}}))
    main(["--repodata", f"linux-64={tmp_path / 'repodata.json'}", "--folder", folder])
    assert load_table([folder]).build("torch", "2.8.0", origin="conda").cudnn == (9,)
