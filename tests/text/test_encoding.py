"""One sniffer serves logs, environment files, host files and the table."""

import codecs

import pytest

from conda_gpu_env.text.encoding import decode_leniently, exact_encoding, likely_encodings

LATIN = "# caf\xe9\r\njax==0.4.35\r\n"
CHINESE = "jax # " + "\u4e0a\u6d77" * 50


@pytest.mark.parametrize("text", [LATIN, CHINESE], ids=["latin", "chinese"])
@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["unmarked", "marked"])
@pytest.mark.parametrize("name", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_each_form_of_unicode_is_read(name, mark, text):
    raw = (mark + text).encode(name)
    assert exact_encoding(raw) == (name, mark.encode(name))
    assert decode_leniently(raw) == text


@pytest.mark.parametrize(
    ("raw", "name"),
    [(b"", "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (b"\x93jax\x94", "cp1252"), (b"jax \x81", "latin-1")],
)
def test_empty_and_single_byte_files(raw, name):
    assert exact_encoding(raw).name == name


@pytest.mark.parametrize("start", [b"\0", b"a\0", bytes(5000), codecs.BOM_UTF16_LE])
def test_stray_bytes_do_not_make_a_log_wide(start):
    assert likely_encodings(start + b"libdevice not found\n")[0].name == "utf-8"


def test_a_file_in_two_encodings_is_read_as_far_as_it_can_be_but_never_taken_for_exact():
    raw = b"numpy\n" + LATIN.encode("utf-16-le")
    assert decode_leniently(raw).endswith(LATIN)
    assert exact_encoding(raw) is None


def test_an_invalid_byte_costs_one_character():
    assert decode_leniently(b"caf\xc3\xa9 \xff") == "caf\xe9 \ufffd"
