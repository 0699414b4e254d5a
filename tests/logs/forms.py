"""The ways in which one log reaches us. Each takes its text, and gives a file's bytes."""

import html
import json
import quopri
import re
import textwrap

NOISE = """\
2024-03-01 09:00:01.120000: I tensorflow/core/util/port.cc:113] oneDNN custom operations are on.
2024-03-01 09:00:01.250000: E xla/stream_executor/cuda/cuda_dnn.cc:9261] Unable to register cuDNN factory: \
Attempting to register factory for plugin cuDNN when one has already been registered
2024-03-01 09:00:02.000000: W tf2tensorrt/utils/py_utils.cc:38] TF-TRT Warning: Could not find TensorRT
2024-03-01 09:00:02.100000: W dso_loader.cc:64] Could not load dynamic library 'libnvinfer.so.7'; dlerror: \
libnvinfer.so.7: cannot open shared object file: No such file or directory
2024-03-01 09:00:03.000000: I cuda_executor.cc:901] successful NUMA node read from SysFS had negative value (-1)
2024-03-01 09:00:03.500000: I xla_gpu_device.cc:99] Not creating XLA devices, tf_xla_enable_xla_devices not set
Epoch 1/10
"""


def prefixed(prefix, text):
    return "".join(f"{prefix}{line}\n" for line in text.splitlines())


def wrapped(text, width=60):
    return "\n".join(textwrap.fill(line, width) for line in text.splitlines())


def cut(text, width):
    return "\n".join(line[start : start + width] for line in text.splitlines() for start in range(0, len(line), width))


def coloured(text):
    return re.sub(r"[^\s]+", lambda word: f"\x1b[1;31m{word[0]}\x1b[0m\x1b[K", text)


def notebook(output, source="train()"):
    cell = {"cell_type": "code", "metadata": {}, "outputs": [output], "source": source.splitlines(keepends=True)}
    return json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}, indent=1).encode()


def stream(text):
    return {"output_type": "stream", "name": "stderr", "text": text.splitlines(keepends=True)}


def highlighted(text):
    spans = re.sub(r"[^\s]+", lambda word: f'<span class="hljs-x">{html.escape(word[0])}</span>', text)
    return f"<html><body><p>Hi all,</p><pre><code>{spans}</code></pre></body></html>"


def mailed(text):
    return "<div>" + html.escape(text).replace(" ", "&nbsp;").replace("\n", "<br>\r\n") + "</div>"


FORMS = {
    "plain": str.encode,
    "colours": lambda text: coloured(text).encode(),
    "colours without their escape": lambda text: coloured(text).replace("\x1b[K", "").replace("\x1b", "").encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "wrapped at words": lambda text: wrapped(text).encode(),
    "cut at 80": lambda text: cut(text, 80).encode(),
    "cut at 37": lambda text: cut(text, 37).encode(),
    "timestamps": lambda text: prefixed("2025-02-03T04:05:06.1234567Z ", wrapped(text)).encode(),
    "ranks": lambda text: prefixed("[rank3]: ", wrapped(text)).encode(),
    "time and rank": lambda text: prefixed("[2025-02-03 04:05:06,123] [rank0]:", cut(text, 80)).encode(),
    "mpi": lambda text: prefixed("[1,0]<stderr>:", wrapped(text)).encode(),
    "srun": lambda text: prefixed(" 12: ", wrapped(text)).encode(),
    "ray": lambda text: prefixed("\x1b[36m(RayTrainWorker pid=4242)\x1b[0m ", wrapped(text)).encode(),
    "compose": lambda text: prefixed("trainer-1  | ", wrapped(text)).encode(),
    "syslog": lambda text: prefixed("Feb  3 04:05:06 node7 python[911]: ", wrapped(text)).encode(),
    "quoted reply": lambda text: prefixed("> > ", wrapped(text)).encode(),
    "box": lambda text: "\n".join(f"│ {line:60} │" for line in wrapped(text).splitlines()).encode(),
    "json": lambda text: json.dumps({"message": coloured(wrapped(text))}).encode(),
    "json twice": lambda text: json.dumps({"body": json.dumps({"message": wrapped(text)})}).encode(),
    "repr": lambda text: repr(coloured(text).encode()).encode(),
    "notebook stream": lambda text: notebook(stream(wrapped(text))),
    "notebook error": lambda text: notebook({"output_type": "error", "traceback": coloured(text).splitlines()}),
    "forum": lambda text: highlighted(text).encode(),
    "mail": lambda text: mailed(wrapped(text)).encode(),
    "quoted-printable": lambda text: quopri.encodestring(highlighted(text).encode()),
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-le": lambda text: text.encode("utf-16-le"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "invalid bytes": lambda text: b"\xff\xfe\x80 caf\xe9\n" + text.encode().replace(b" ", b" \xc3"),
    "zero bytes": lambda text: b"\0" * 5000 + text.encode(),
}
