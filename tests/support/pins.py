"""Calling `pins` and the file rules, in this process."""

from conda_gpu_env.envfile.correction import correct, findings_in
from conda_gpu_env.envfile.reading import read_env_file
from conda_gpu_env.host.model import Gpu, Host
from conda_gpu_env.rules.machine import machine_of
from conda_gpu_env.table import load_table
from conda_gpu_env.text.documents import Document

TABLE = load_table(overrides=())


def host(driver="535.104.05", *gpus):
    found = tuple(Gpu(name, TABLE.capability(name)) for name in gpus or ["RTX 3090"])
    return Host("ok", driver, TABLE.newest_cuda(driver), found, declared=True)


def machine(driver="535.104.05", *gpus, platform="linux-64"):
    return machine_of(TABLE, host(driver, *gpus), platform)


def environment(conda=(), pip=(), channel="conda-forge"):
    lines = ["channels:", f"  - {channel}", "dependencies:", *(f"  - {spec}" for spec in conda)]
    return "\n".join(lines + ["  - pip", "  - pip:"] * bool(pip) + [f"      - {spec}" for spec in pip]) + "\n"


def contents_of(text, where, name="environment.yml"):
    return read_env_file(Document(name, text), where.platform)


def findings_of(text, where, name="environment.yml"):
    return findings_in(TABLE, contents_of(text, where, name), where)


def errors_of(text, where, name="environment.yml"):
    return sorted(finding.id for finding in findings_of(text, where, name) if finding.severity == "error")


def fixed(text, where, name="environment.yml"):
    return correct(TABLE, contents_of(text, where, name), where)[0].document.text
