"""What `status` shows."""

import os
import shutil

from conda_gpu_env.cli.main import main
from tests.support.checking import run_json
from tests.support.kernels import with_kernels
from tests.support.prefixes import Prefix, cudnn_files, system_toolkit, tf211, torch25, write


def test_status_says_who_sets_the_variables(tmp_path, capsys):
    """No hook runs when a venv is activated, so `status` must not say that activation sets anything."""
    conda_environment, venv = tf211(tmp_path / "conda").fixed(), tf211(tmp_path / "venv")
    shutil.rmtree(venv.path / "conda-meta")
    write(venv.path / "pyvenv.cfg", f"home = {conda_environment}/bin\n")
    assert run_json(capsys, "status", "-p", conda_environment)[1]["set_by"] == "activation"
    assert run_json(capsys, "status", "-p", venv.fixed())[1]["set_by"] == "start-up hook"
    main(["status", "-p", str(venv)])
    headings = [line for line in capsys.readouterr().out.splitlines() if line[:1].isupper()]
    assert not any(line.startswith("Activation") for line in headings)
    assert any("a venv's activate script sets none of these" in line for line in headings)


def test_status_shows_who_wins_and_who_lost(tmp_path, capsys, monkeypatch):
    prefix = torch25(tmp_path / "env")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(system_toolkit(tmp_path / "cuda", "12.1") / "lib64"))
    (build,) = run_json(capsys, "status", "-v", "-p", prefix)[1]["builds"]
    entry = next(entry for entry in build["libraries"] if entry["name"] == "libnvJitLink.so.12")
    assert (entry["winner"]["via"], entry["winner"]["version"]) == ("LD_LIBRARY_PATH", "12.1.1")
    assert [(loser["package"], loser["via"]) for loser in entry["losers"]] == [("nvidia-nvjitlink-cu12", "RUNPATH")]
    assert main(["status", "-v", "-p", str(prefix)]) == 0
    assert f"wins  {tmp_path}/cuda/lib64/libnvJitLink.so.12 (12.1.1, LD_LIBRARY_PATH)" in capsys.readouterr().out


def test_status_gives_the_systems_two_roots_before_any_framework(tmp_path, capsys, system_root):
    cuda = system_toolkit(system_root / "usr/local/cuda", "12.4")
    cudnn_files(system_root / f"usr/lib/{os.uname().machine}-linux-gnu", "9.1.0")
    roots = run_json(capsys, "status", "-p", Prefix(tmp_path))[1]["roots"]
    assert roots["system"] == {"cuda": str(cuda), "compiler": True, "cudnn": str(system_root / "usr")}


def test_a_damaged_record_is_named_by_status(tmp_path, capsys):
    record = write(tf211(tmp_path).path / "conda-meta/cudnn-8.1.0.77-h0_0.json", '{"name": "cud')
    assert main(["status", "-p", str(tmp_path)]) == 0
    assert f"{record}: it is not a whole JSON object" in capsys.readouterr().out


def test_status_lists_the_other_gpu_packages_with_the_binaries_in_use(tmp_path, capsys):
    prefix = torch25(tmp_path)
    main(["status", "-p", str(prefix)])
    assert "Other GPU packages" not in capsys.readouterr().out

    files = [
        with_kernels(prefix.site / "bits/libbits_cuda118.so", ["60"], [], cuda="11.8"),
        with_kernels(prefix.site / "bits/libbits_cuda124.so", ["80", "90a"], ["80:8.4"], cuda="12.4"),
    ]
    prefix.distribution("bits", "0.45", ["torch"], files)
    prefix.conda_record("mol", "8.0", depends=["cuda-version >=12"])
    bits, mol = run_json(capsys, "status", "-p", prefix)[1]["gpu_packages"]
    assert bits == {
        "name": "bits",
        "version": "0.45",
        "installer": "pip",
        "cuda": "12.4",
        "architectures": {"machine_code": ["8.0", "9.0"], "ptx": ["8.0"]},
        "why_not_judged": None,
    }
    assert (mol["cuda"], mol["architectures"], mol["why_not_judged"]) == (None, None, "it has no compiled GPU code")
    main(["status", "-p", str(prefix)])
    assert (
        "Other GPU packages\n"
        "  bits 0.45 from pip, built for CUDA 12.4\n"
        "    machine code for 8.0, 9.0; PTX for 8.0\n"
        "  mol 8.0 from conda, not judged because it has no compiled GPU code\n"
    ) in capsys.readouterr().out


def test_status_says_why_a_damaged_package_is_not_judged(tmp_path, capsys):
    prefix = Prefix(tmp_path)
    files = [with_kernels(prefix.site / "bits/a.so"), write(prefix.site / "bits/b.so", "not a library")]
    code, document = run_json(capsys, "status", "-p", prefix.distribution("bits", "0.45", files=files))
    (bits,) = document["gpu_packages"]
    assert (code, bits["architectures"]) == (0, None)
    assert bits["why_not_judged"].startswith("b.so can't be read")
