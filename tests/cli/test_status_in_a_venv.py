"""Nothing of ours runs when a venv is activated, so `status` must not say that activation sets anything."""

import shutil

from conda_gpu_env.cli.main import main
from tests.support.checking import run_json
from tests.support.prefixes import tf211, write


def test_status_says_who_sets_the_variables(tmp_path, capsys):
    conda_environment, venv = tf211(tmp_path / "conda").fixed(), tf211(tmp_path / "venv")
    shutil.rmtree(venv.path / "conda-meta")
    write(venv.path / "pyvenv.cfg", f"home = {conda_environment}/bin\n")
    assert run_json(capsys, "status", "-p", conda_environment)[1]["set_by"] == "activation"
    assert run_json(capsys, "status", "-p", venv.fixed())[1]["set_by"] == "start-up hook"
    main(["status", "-p", str(venv)])
    headings = [line for line in capsys.readouterr().out.splitlines() if line[:1].isupper()]
    assert not any(line.startswith("Activation") for line in headings)
    assert any("a venv's activate script sets none of these" in line for line in headings)
