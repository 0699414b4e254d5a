"""Logs as they really come, and damaged ones."""

import gzip
import io
import random
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conda_gpu_env.errors import InputError
from conda_gpu_env.findings import FINDING_IDS
from conda_gpu_env.logs import find_hits
from conda_gpu_env.logs.anchors import AnchorIndex
from conda_gpu_env.logs.decode import BLOCK_SIZE, read_blocks
from conda_gpu_env.logs.reason import findings_from
from conda_gpu_env.pages import load_pages
from conda_gpu_env.report.text import format_finding
from tests.logs.forms import FORMS, NOISE, notebook, stream

EXAMPLES = [(page.id, line) for page in load_pages().values() for line in page.examples]
LIBDEVICE = "INTERNAL: libdevice not found at ./libdevice.10.bc"
MISMATCH = "The detected CUDA version (12.4) mismatches the version that was used to compile\nPyTorch (11.8)."
FILLER = b"step 1 of the run went well, and so did the one after it\n"
seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def read(data):
    return findings_from(find_hits(read_blocks(io.BytesIO(data), "the log")))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_like_the_plain_one(form):
    for finding_id, line in random.Random(form).sample(EXAMPLES, 8):
        assert read(FORMS[form](f"{NOISE}{line}\n{NOISE}"))[0].id == finding_id, line
    assert read(FORMS[form](NOISE + MISMATCH))[0].summary == read(MISMATCH.encode())[0].summary


@pytest.mark.parametrize("form", ["colours", "crlf", "repr", "notebook error", "forum", "utf-16", "quoted-printable"])
def test_the_evidence_is_the_line_without_its_wrapping(form):
    assert LIBDEVICE in read(FORMS[form](f"before\n{LIBDEVICE}\nafter"))[0].evidence


def test_a_windows_path_is_not_taken_for_escapes():
    line = r"C:\Users\nina\envs\tf\nvcc.log: " + LIBDEVICE
    assert read(line.encode())[0].evidence == (line,)


@pytest.mark.parametrize("padding", [0, 3 * BLOCK_SIZE])
def test_only_a_notebooks_outputs_count(padding):
    source = '# pad [\\"]\n' * (padding // 16) + 'print("Torch not compiled with CUDA enabled")\n'
    assert [finding.id for finding in read(notebook(stream(LIBDEVICE), source))] == ["libdevice-not-found"]


def test_a_notebook_that_was_cut_short_is_still_read():
    assert read(notebook(stream(LIBDEVICE)).partition(b'"source"')[0])[0].id == "libdevice-not-found"


@pytest.mark.parametrize("form", ["colours", "json", "forum", "utf-16", "ranks"])
@pytest.mark.parametrize("filler", [FILLER, FILLER.replace(b"\n", b" ")], ids=["lines", "one line"])
def test_a_message_is_found_once_across_any_boundary(form, filler):
    message = FORMS[form](MISMATCH)
    padding = (filler * (BLOCK_SIZE // len(filler) + 1)).decode().encode("utf-16" if form == "utf-16" else "utf-8")
    for before in (2, 40, 90, 4096 + 40, 4096 + 260):
        (finding,) = read(padding[: BLOCK_SIZE - before] + message + padding)
        assert "nvcc is 12.4, and PyTorch was built with 11.8" in finding.summary
        assert len(finding.evidence) == 1


def test_a_flood_of_one_message_does_not_hide_another():
    flood = b"".join(b"libplugin%d.so: cannot open shared object file\n" % number for number in range(20_000))
    flood += b"libnvinfer.so.7: cannot open shared object file\n" * 20_000 + NOISE.encode()
    assert read(flood + b"libcudnn.so.8: cannot open shared object file")[0].id == "cudnn-missing"


def test_one_long_line_is_read_in_little_memory_and_quoted_in_part():
    log = io.BytesIO(b"x" * 12_000_000 + LIBDEVICE.encode() + b"y" * 10_000)
    tracemalloc.start()
    try:
        (hit,) = find_hits(read_blocks(log, "the log"))
        assert tracemalloc.get_traced_memory()[1] < 8_000_000
    finally:
        tracemalloc.stop()
    assert LIBDEVICE in hit.line
    assert len(hit.line) < 600


@pytest.mark.parametrize(
    ("data", "hint"),
    [
        (gzip.compress(LIBDEVICE.encode()), "zcat"),
        (b"\x89PNG\r\n\x1a\n" + LIBDEVICE.encode(), "picture"),
        (b"\x7fELF\2\1\1" + bytes(50) + LIBDEVICE.encode(), "program"),
        (random.Random(0).randbytes(5000), "binary"),
        (bytes(1000), "binary"),
        (bytes(2 * BLOCK_SIZE), "binary"),
    ],
    ids=["gzip", "png", "elf", "random", "zeros", "many zeros"],
)
def test_binary_input_is_refused(data, hint):
    with pytest.raises(InputError, match=hint):
        read(data)


@seeded
@given(st.lists(st.binary(min_size=1, max_size=30), max_size=5), st.binary(max_size=40), st.binary(max_size=40))
def test_the_index_misses_no_anchor(anchors, before, after):
    index = AnchorIndex(anchors)
    for anchor in anchors:
        assert anchor in index.candidates(before + anchor + after)


@st.composite
def damaged_logs(draw):
    lines = draw(st.lists(st.sampled_from([line for _, line in EXAMPLES]), min_size=1, max_size=3))
    data = bytearray(FORMS[draw(st.sampled_from(sorted(FORMS)))]("\n".join(lines)))
    litter = st.sampled_from([b"\x1b]0;x", b"\\ud800", b"&#x110000;", b"\xe2\x80\xae", b"\xc2\x9b", b"9" * 30, b"{"])
    for _ in range(draw(st.integers(0, 6))):
        start = draw(st.integers(0, len(data)))
        data[start : start + draw(st.integers(0, 20))] = draw(litter | st.binary(max_size=8))
    return bytes(data)


@seeded
@given(damaged_logs() | st.binary())
def test_damaged_input_gives_findings_or_a_refusal_and_no_control_sequence(data):
    try:
        findings = read(data)
    except InputError as error:
        assert "binary" in str(error)
        return
    for finding in findings:
        assert finding.id in FINDING_IDS
        assert finding.evidence
        assert not set(format_finding(finding)) & set("\x1b\x9b\a\r\u202e")
