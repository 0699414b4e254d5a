"""Invariants over every signature and page, and the docs that are made from them."""

import re

import pytest

from conda_gpu_env.findings import FINDING_IDS, SEVERITIES
from conda_gpu_env.logs import diagnose_text, find_hits
from conda_gpu_env.logs.scan import scan
from conda_gpu_env.logs.signatures import load_catalogue
from conda_gpu_env.pages import load_pages
from devtools import findings_page
from tests.support.tools import ROOT

CATALOGUE = load_catalogue()
NEVER_IN_A_LOG = {"driver-not-on-path", "fix-unfinished", "load-failed", "not-verified", "check-skipped"}
WORKED_OUT_CLUES = {"old-gpu", "new-gpu", "library-listed"}
RULES = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "conda_gpu_env/logs/shapes").glob("*.py"))
VALUES = {
    "code": "804",
    "architectures": "sm_80 sm_90",
    "word": "SPARSE",
}


def test_every_finding_has_a_page_and_no_page_is_astray():
    assert sorted(load_pages()) == sorted(FINDING_IDS)


def test_the_docs_are_made_from_the_pages():
    assert findings_page.PATH.read_text(encoding="utf-8") == findings_page.render(), "run devtools.findings_page"


@pytest.mark.parametrize("finding_id", FINDING_IDS)
def test_a_page_is_documented_and_quotes_lines_that_lead_to_it(finding_id):
    page, docs = load_pages()[finding_id], findings_page.PATH.read_text(encoding="utf-8")
    assert f"\n### {finding_id}\n" in docs
    assert bool(page.examples) == (finding_id not in NEVER_IN_A_LOG)
    for line in page.examples:
        assert diagnose_text(line)[0].id == finding_id, line
        assert line in docs


def test_pages_refer_only_to_findings_that_exist():
    referred = {name for page in load_pages().values() for name in re.findall(r"see `(.+?)`", page.cure)}
    assert referred
    assert referred <= set(FINDING_IDS)


def test_every_signature_is_whole():
    clues = {signature.name for signature in CATALOGUE.signatures if not signature.causes} | WORKED_OUT_CLUES
    for signature in CATALOGUE.signatures:
        assert signature.sources or not signature.messages, signature.name
        assert signature.messages or signature.libraries or f'"{signature.name}"' in RULES, signature.name
        assert signature.says or not signature.causes, signature.name
        assert signature.severity in (None, *SEVERITIES), signature.name
        named = {*signature.causes, *signature.follows, *(id for _, ids in signature.conditions for id in ids)}
        assert named <= {*FINDING_IDS, "*"}, signature.name
        assert {clue for clue, _ in signature.conditions} <= clues, signature.name
        for field in re.findall(r"\{(.*?)\}", signature.detail):
            assert f'"{field}"' in RULES or f"<{field}>" in "".join(signature.messages), signature.name


def test_no_error_number_has_two_meanings():
    codes = [code for signature in CATALOGUE.signatures for code in signature.codes]
    assert len(codes) == len(set(codes))


def test_every_wording_is_found_wherever_it_falls():
    """The scan samples the text, so a message is tried at each offset within the sampling's period."""
    messages = [(signature, message) for signature in CATALOGUE.signatures for message in signature.messages]
    for signature, message in messages:
        line = re.sub(r"<([a-z_]+)>", lambda field: VALUES.get(field[1], "86"), message)
        only_this = CATALOGUE._replace(templates=tuple(t for t in CATALOGUE.templates if t.signature is signature))
        for offset in range(8):
            assert scan([f"{'q' * offset} {line} q".encode()], only_this), (signature.name, message)


def test_every_listed_library_and_number_reaches_its_signature():
    for signature in CATALOGUE.signatures:
        names = [name.replace("*", "").replace("#", ".7" if ".so" in name else "7") for name in signature.libraries]
        lines = [f"Could not load library {name}!" for name in names] + [f"CUDA error {n}" for n in signature.codes]
        for line in lines:
            assert signature in [hit.signature for hit in find_hits([line.encode()])], line
