"""Diagnosing a made-up environment, and running the command line in this process."""

import json
import os
from pathlib import Path

import jsonschema

import conda_gpu_env
from conda_gpu_env.cli.main import main
from conda_gpu_env.diagnosis import diagnose
from conda_gpu_env.host.model import Gpu, Host
from conda_gpu_env.table import load_table
from conda_gpu_env.target import Target

SCHEMA = json.loads(Path(conda_gpu_env.__file__).with_name("data").joinpath("output.schema.json").read_text())
SCHEMA["additionalProperties"] = False  # A user's copy must allow later keys, but ours must list all of today's.


def host_with(*capabilities, driver="580.95.05"):
    gpus = tuple(Gpu(f"GPU {number}", capability) for number, capability in enumerate(capabilities or [(8, 0)]))
    return Host("ok", driver, load_table().newest_cuda(driver), gpus)


def findings_in(prefix, host=None, **variables):
    environ = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    return diagnose(Target(str(prefix)), host or host_with(), environ).findings


def run_json(capsys, *arguments):
    """The exit code and the document, which must be all that was printed and must fit the schema."""
    code = main([*map(str, arguments), "--json"])
    document = json.loads(capsys.readouterr().out)
    jsonschema.validate(document, SCHEMA)
    return code, document
