"""`host`: show this host's driver and GPUs. With --json, it prints the file that `--host` reads."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator, Mapping

from ..activation.reading.versions import dotted
from ..findings import exit_code, root_cause_first
from ..host.file import host_as_json
from ..host.model import Gpu, Host
from ..host.visibility import visible_gpus
from ..report.document import print_document
from ..report.terminal import say
from ..report.text import print_findings
from ..rules.host import host_findings
from .host_options import add_host_options, host_from


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the options of `host`."""
    add_host_options(parser)


def run(options: argparse.Namespace) -> int:
    """Show the host and its faults. The exit code is 1 if one of them is an error."""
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
    """The label and the text of each row of the table."""
    yield "Driver", _describe_driver(host)
    if host.kernel_module and host.kernel_module != host.driver:
        yield "Kernel", f"module {host.kernel_module}"
    if host.cuda:
        yield "CUDA", dotted(host.cuda)
    if host.libcuda:
        yield "libcuda", host.libcuda.path
    visible = visible_gpus(host, variables)
    for index, gpu in enumerate(host.gpus):
        yield f"GPU {index}", _describe_gpu(gpu, is_visible=gpu in visible)
    surroundings = []
    if host.container:
        surroundings.append("a container")
    if host.wsl:
        surroundings.append("WSL2")
    if surroundings:
        yield "Inside", " and ".join(surroundings)


def _describe_driver(host: Host) -> str:
    """The driver's version, with its state unless that is "ok"."""
    if host.state != "ok":
        return f"{host.driver} ({host.state})" if host.driver else f"({host.state})"
    if host.driver:
        return host.driver
    return "not given" if host.declared else "of unknown version"


def _describe_gpu(gpu: Gpu, is_visible: bool) -> str:
    parts = [gpu.name] if gpu.name else []
    capability = f"capability {dotted(gpu.capability)}" if gpu.capability else "capability unknown"
    if capability not in gpu.name:  # A GPU that was described only by its capability is named after it.
        parts.append(capability)
    if not is_visible:
        parts.append("hidden by CUDA_VISIBLE_DEVICES")
    return ", ".join(parts)
