"""What users have stored, spelt out as each format's first version wrote it. Add to these; never change one."""

import hashlib
import json

from conda_gpu_env.activation.variables import record
from conda_gpu_env.table import load_table
from tests.support.checking import run_json
from tests.support.prefixes import Prefix, tf211, write
from tests.support.shells import Session, ours

HOST = ("--driver", "535.104.05", "--gpu", "8.6")


def test_journal_1(tmp_path, capsys):
    script = "etc/conda/activate.d/env_vars.sh"
    before, after = "export XLA_FLAGS=oops\n", "true # disabled by gpu-env fix: export XLA_FLAGS=oops\n"
    prefix = Prefix(tmp_path, python=None).script(after).conda_record("cudnn", "8.1", files=["lib/libcudnn.so.8"])
    write(tmp_path / "lib/libcudnn.so.8")
    write(tmp_path / "var/gpu-env-fix/1/step-2/0-env_vars.sh", before)
    added = ["conda-meta/cudnn-8.1-h0_0.json", "lib/libcudnn.so.8"]
    common = {"outgoing": [], "history": None, "hooks": False, "settled": True}
    install = {
        "number": 1,
        "summaries": ["conda: install cudnn 8.1 h0_0"],
        "backup": {"saved": [], "absent": added, "new_folders": ["lib"], "older_debris": []},
        "incoming": [["conda", "cudnn", "8.1", "h0_0"]],
        "digests": {},
    }
    edit = {
        "number": 2,
        "summaries": ["disable line 1"],
        "backup": {"saved": [script], "absent": [], "new_folders": [], "older_debris": []},
        "incoming": [],
        "digests": {script: [hashlib.sha256(text.encode()).hexdigest() for text in (before, after)]},
    }
    journal = {"format": 1, "packages": install["incoming"], "site": "", "closed": True}
    journal["entries"] = [common | install, common | edit]
    write(tmp_path / "var/gpu-env-fix/1/journal.json", json.dumps(journal))

    assert run_json(capsys, "undo", "-p", prefix, "--yes")[0] == 0
    assert (tmp_path / script).read_text() == before
    assert not any((tmp_path / path).exists() for path in added)


def test_journal_2(tmp_path, capsys):
    before, after = "[dependencies]\n", '[dependencies]\ncudnn = "8.1.*"\n'
    prefix = Prefix(tmp_path / ".pixi/envs/default", python=None)
    manifest = write(tmp_path / "pixi.toml", after)
    write(prefix.path / "var/gpu-env-fix/1/step-1/project-0-pixi.toml", before)
    digests = [hashlib.sha256(text.encode()).hexdigest() for text in (before, after)]
    entry = {
        "number": 1,
        "summaries": ["pixi: update pixi.toml"],
        "backup": {"saved": [], "absent": [], "new_folders": [], "older_debris": []},
        "project_files": [["../../../pixi.toml", *digests]],
    }
    entry |= {"outgoing": [], "incoming": [], "digests": {}, "history": None, "hooks": False, "settled": True}
    journal = json.dumps({"format": 2, "packages": [], "site": "", "closed": True, "entries": [entry]})

    write(prefix.path / "var/gpu-env-fix/1/journal.json", journal.replace("../pixi.toml", "../notes.txt"))
    assert "is not a project's manifest" in run_json(capsys, "undo", "-p", prefix, "--yes")[1]["error"]
    write(prefix.path / "var/gpu-env-fix/1/journal.json", journal)
    assert run_json(capsys, "undo", "-p", prefix, "--yes")[0] == 0
    assert manifest.read_text() == before


def test_shell_record_1(tmp_path):
    stored = {
        "_GPU_ENV_RECORD": "1",
        "_GPU_ENV_PREFIX": "/env",
        "_GPU_ENV_ADDED_LD_LIBRARY_PATH": "/view/lib64",
        "_GPU_ENV_BEFORE_LD_LIBRARY_PATH": "/own",
        "LD_LIBRARY_PATH": "/later:/view/lib64:/own",
        "_GPU_ENV_ADDED_XLA_FLAGS": "--xla_gpu_cuda_data_dir=/view",
        "XLA_FLAGS": "--xla_gpu_cuda_data_dir=/view",
        "_GPU_ENV_ADDED_CUDA_HOME": "/view",
        "_GPU_ENV_BEFORE_CUDA_HOME": "",
        "CUDA_HOME": "/view",
    }
    session = Session("dash", tmp_path)
    session.deactivate(tf211(tmp_path / "env").hooks(), ["zz-gpu-env-hooks"])
    after = session.look()
    session.run(**stored)
    assert ours(after) == record.undone(stored) == {"LD_LIBRARY_PATH": "/later:/own", "CUDA_HOME": ""}


def test_pinned_block_1(tmp_path, capsys):
    block = "# >>> conda-gpu-env pins, format 1 (rewritten by 'pins --write') >>>\n"
    block += "cudnn=7.6\n# <<< conda-gpu-env pins <<<\n"
    pinned = write(Prefix(tmp_path).path / "conda-meta/pinned", f"first 1.*\n{block}last 2.*\n")
    assert run_json(capsys, "pins", "tf=2.11", "--write", "-p", tmp_path, *HOST)[0] == 0
    first, *between, last = pinned.read_text().splitlines()
    assert (first, last) == ("first 1.*", "last 2.*")
    assert [line[:9] for line in between if line.startswith("cudnn")] == ["cudnn=8.1"]


def test_host_file_1(tmp_path, capsys):
    host = {"state": "ok", "detail": "", "driver": "535.104.05", "cuda": "12.2", "declared": True}
    host |= {"gpus": [{"name": "A100", "capability": "8.0", "uuid": "GPU-1"}], "kernel_module": "535.104.05"}
    host |= {"libcuda": {"path": "/lib/libcuda.so.1", "version": "535.104.05"}}
    host |= {"wsl": False, "wsl_libcuda": None, "container": True}
    path = write(tmp_path / "node.json", json.dumps({"schema": 1, "findings": [], "host": host}))
    assert run_json(capsys, "host", "--host", path)[1]["host"].items() >= host.items()


def test_table_override_1(tmp_path):
    rows = "# format 1\nname,capability\nLab Card,8.6\n"
    table = load_table(overrides=(str(write(tmp_path / "gpus.csv", rows).parent),))
    assert table.capability("Lab Card") == (8, 6)
