"""`host`: this host's driver and GPUs. With --json, the file that `--host` reads."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator, Mapping

from ..activation.reading.versions import dotted
from ..findings import exit_code, root_cause_first
from ..host.file import host_as_json
from ..host.model import Host
from ..host.visibility import visible_gpus
from ..report.document import print_document
from ..report.terminal import say
from ..report.text import print_findings
from ..rules.host import host_findings
from .host_options import add_host_options, host_from


def configure(parser: argparse.ArgumentParser) -> None:
    add_host_options(parser)


def run(options: argparse.Namespace) -> int:
    host = host_from(options)
    findings = root_cause_first(host_findings(host, os.environ, options.require_gpu))
    if options.json:
        print_document(findings, host=host_as_json(host))
    else:
        for label, text in _rows(host, os.environ):
            say(f"{label:8} {text}")
        if findings:
            say()
        print_findings(findings, options.quiet)
    return exit_code(findings)


def _rows(host: Host, variables: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    state = "" if host.state == "ok" else f"({host.state})"
    yield (
        "Driver",
        " ".join(filter(None, (host.driver, state))) or ("not given" if host.declared else "of unknown version"),
    )
    if host.kernel_module and host.kernel_module != host.driver:
        yield "Kernel", f"module {host.kernel_module}"
    if host.cuda:
        yield "CUDA", dotted(host.cuda)
    if host.libcuda:
        yield "libcuda", host.libcuda.path
    visible = visible_gpus(host, variables)
    for index, gpu in enumerate(host.gpus):
        capability = f"capability {dotted(gpu.capability) if gpu.capability else 'unknown'}"
        hidden = "" if gpu in visible else "hidden by CUDA_VISIBLE_DEVICES"
        yield f"GPU {index}", ", ".join(filter(None, (gpu.name, "" if capability in gpu.name else capability, hidden)))
    if host.wsl or host.container:
        yield "Inside", " and ".join(["a container"] * host.container + ["WSL2"] * host.wsl)
