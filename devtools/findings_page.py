"""Writes docs/findings.md from the pages and the signatures: python -m devtools.findings_page"""

import re
import textwrap
from pathlib import Path

from conda_gpu_env.findings import FAMILIES
from conda_gpu_env.logs.signatures import load_catalogue
from conda_gpu_env.pages import Page, load_pages

PATH = Path(__file__).resolve().parent.parent / "docs" / "findings.md"
HEAD = """\
# Findings

<!-- Made from conda_gpu_env/data/pages.ini and data/logs/ by `python -m devtools.findings_page`. Edit those. -->

Every finding has a stable id, and `gpu-env explain ID` prints its page. They are listed in the order of a report:
causes stand before what they can cause. To find an error line's page, search this one for its words, or give the log to
[`explain`](explain.md).
"""


def render() -> str:
    pages = load_pages()
    rows = [f"| {family} | {', '.join(f'[`{id}`](#{id})' for id in ids)} |" for family, ids in FAMILIES.items()]
    parts = [HEAD.rstrip(), "\n".join(["| Family | Ids |", "|---|---|", *rows])]
    for family, ids in FAMILIES.items():
        parts += [f"## {family}", *(part for finding_id in ids for part in _section(pages[finding_id]))]
    return "\n\n".join(parts) + "\n"


def _section(page: Page) -> list[str]:
    parts = [f"### {page.id}", _wrapped(f"**{page.title}.** {page.cause}"), _wrapped(f"**Cure.** {page.cure}")]
    if page.examples:
        parts.append(_quoted(page.examples))
    if wordings := _wordings(page):
        parts += ["<details><summary>Other wordings</summary>", _quoted(wordings), "</details>"]
    return parts


def _wordings(page: Page) -> list[str]:
    """The messages whose likeliest cause this is, but for those that an example shows."""
    signatures = (signature for signature in load_catalogue().signatures if signature.causes[:1] == (page.id,))
    messages = (re.sub(r"<[a-z_]+>", "...", message) for signature in signatures for message in signature.messages)
    return [message for message in dict.fromkeys(messages) if not any(message in line for line in page.examples)]


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 120, break_long_words=False, break_on_hyphens=False)


def _quoted(lines) -> str:
    return "\n".join(["```text", *lines, "```"])


if __name__ == "__main__":
    PATH.write_text(render(), encoding="utf-8")
