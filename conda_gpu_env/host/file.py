"""The host file: what `host --json` prints and `--host FILE` reads. The option also takes the text of nvidia-smi."""

from __future__ import annotations

import json
import re
from typing import Any, get_args

from ..activation.reading.versions import dotted
from ..errors import InputError
from ..schema import SCHEMA
from ..table import load_table
from ..table.versions import pair
from ..text.embedded_json import json_object_in
from ..text.encoding import decode_leniently
from ..text.sources import read_start
from .model import DriverLibrary, DriverState, Gpu, Host
from .smi import failure_in_smi, host_in_smi

LARGEST_FILE = 1 << 20
_LONGEST_QUOTATION = 60
_PAIR = r"[0-9]{1,3}\.[0-9]{1,2}"
_VERSION = r"[0-9]{1,6}(\.[0-9]{1,6})*"


def host_as_json(host: Host) -> dict[str, object]:
    """The value of the JSON key `host`."""
    return {
        "state": host.state,
        "detail": host.detail,
        "driver": host.driver,
        "cuda": dotted(host.cuda) if host.cuda else None,
        "gpus": [
            {"name": gpu.name, "capability": dotted(gpu.capability) if gpu.capability else None, "uuid": gpu.uuid}
            for gpu in host.gpus
        ],
        "declared": host.declared,
        "kernel_module": host.kernel_module,
        "libcuda": host.libcuda._asdict() if host.libcuda else None,
        "wsl": host.wsl,
        "wsl_libcuda": host.wsl_libcuda,
        "container": host.container,
        "driver_off_path": host.driver_off_path,
    }


def read_host_file(path: str) -> Host:
    """The host that a file, or standard input, describes. Raises InputError, with the reason, if it is unusable."""
    try:
        content = read_start(path, LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"can't read the host file {path}: {error.strerror}") from None
    try:
        if len(content) > LARGEST_FILE:
            raise ValueError("it is larger than 1 MiB")
        text = decode_leniently(content)
        return _host_of_smi(text) or _host(_document(text))
    except (ValueError, RecursionError) as error:
        advice = "Make one with 'gpu-env host --json', or save what nvidia-smi prints"
        raise InputError(f"{path} is not a usable host file: {error}. {advice}") from None


def _host_of_smi(text: str) -> Host | None:
    """The host that the text of nvidia-smi shows. It is None for JSON, even if a login banner before it has a table."""
    if '"schema"' in text or '"host"' in text:
        return None
    table = load_table()
    host = host_in_smi(text, table)
    if host is None:
        return failure_in_smi(text)
    if host.driver and not host.cuda:  # Drivers before 410 don't print it.
        return host._replace(cuda=table.newest_cuda(host.driver))
    return host


def _document(text: str) -> dict[str, Any]:
    """The file's JSON object, once its schema is known to be one that this version reads."""
    document = json_object_in(text, preferred_key="schema")
    schema = _field(document, "schema", int)
    if schema is not None and schema > SCHEMA:
        raise ValueError(f"its schema is {schema}, and this version reads {SCHEMA}; update conda-gpu-env")
    if schema is None or _field(document, "host", dict) is None:
        raise ValueError('it needs the keys "schema" and "host"')
    return document


def _field(record: object, key: str, kind: type, pattern: str = "") -> Any:
    """A record's value for the key, or None if it has none. Raises ValueError for the wrong type or form."""
    if not isinstance(record, dict):
        raise ValueError(f"{_quoted(record)} should be an object")
    value = record.get(key)
    if value is None:
        return None
    if type(value) is kind and (not pattern or re.fullmatch(pattern, str(value))):
        return value
    message = f'"{key}" can\'t be {_quoted(value)}'
    if pattern and isinstance(value, (int, float)):
        message += ' (write a version in quotes, as "8.9")'
    raise ValueError(message)


def _quoted(value: object) -> str:
    return json.dumps(value)[:_LONGEST_QUOTATION]


def _pair(record: object, key: str) -> tuple[int, int] | None:
    """A field such as "8.9", as two numbers."""
    text = _field(record, key, str, _PAIR)
    return pair(text) if text else None


def _gpu(record: object) -> Gpu:
    return Gpu(
        name=_field(record, "name", str) or "unnamed GPU",
        capability=_pair(record, "capability"),
        uuid=_field(record, "uuid", str) or "",
    )


def _driver_library(record: object) -> DriverLibrary:
    return DriverLibrary(path=_field(record, "path", str) or "", version=_field(record, "version", str, _VERSION))


def _host(document: dict[str, Any]) -> Host:
    record = document["host"]
    libcuda = _field(record, "libcuda", dict)
    return Host(
        state=_field(record, "state", str, "|".join(get_args(DriverState))) or "ok",
        detail=_field(record, "detail", str) or "",
        driver=_field(record, "driver", str, _VERSION),
        cuda=_pair(record, "cuda"),
        gpus=tuple(_gpu(gpu) for gpu in _field(record, "gpus", list) or ()),
        declared=True,
        kernel_module=_field(record, "kernel_module", str, _VERSION),
        libcuda=_driver_library(libcuda) if libcuda else None,
        wsl=bool(_field(record, "wsl", bool)),
        wsl_libcuda=_field(record, "wsl_libcuda", str),
        container=bool(_field(record, "container", bool)),
        driver_off_path=_field(record, "driver_off_path", str),
    )
