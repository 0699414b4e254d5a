"""A command's JSON is found among other lines, and a part of it is never taken for the whole."""

import json
import textwrap

import pytest

from conda_gpu_env.text.embedded_json import json_object_in

DOCUMENT = {"schema": 1, "gpus": [{"name": "A100"}]}
PRINTED = json.dumps(DOCUMENT, indent=2)


@pytest.mark.parametrize("banner", ["", "srun: job 7 {gpu}", "{motd}", '{"half', '[\n  {"plugin": 1}\n]'])
def test_banners_are_passed_over(banner):
    assert json_object_in(f"{banner}\n{PRINTED}\nConnection closed.") == DOCUMENT


def test_a_key_tells_an_indented_object_from_json_in_a_banner():
    text = '{"motd": "welcome"}\n' + textwrap.indent(PRINTED, "    ")
    assert json_object_in(text, preferred_key="schema") == DOCUMENT
    assert json_object_in(text, preferred_key="absent") == {"motd": "welcome"}


def test_an_empty_object_counts():
    assert json_object_in("notice\n{}\n") == {}


@pytest.mark.parametrize(
    ("text", "reason"), [(PRINTED[:-1], "Expecting"), (PRINTED.replace(",", ""), "line 3"), ("[]", "no JSON object")]
)
def test_a_damaged_object_is_refused(text, reason):
    with pytest.raises(ValueError, match=reason):
        json_object_in(text)
