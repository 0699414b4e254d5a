"""Writes docs/findings.md from the pages and the signatures: python -m devtools.findings_page"""

import re
import textwrap
from collections.abc import Iterable
from pathlib import Path

from conda_gpu_env.findings import FAMILIES
from conda_gpu_env.logs.signatures import load_catalogue
from conda_gpu_env.pages import Page, load_pages

PATH = Path(__file__).resolve().parent.parent / "docs" / "findings.md"
_PLACEHOLDER = re.compile(r"<[a-z_]+>")
HEAD = """\
# Findings

<!-- Made from conda_gpu_env/data/pages.ini and data/logs/ by `python -m devtools.findings_page`. Edit those. -->

A *finding* is one kind of fault that `check` and `explain` can report. This page gives each one's cause, its cure, and
the error lines that it produces. To find yours, search this page for a few words of your error, or give the whole log
to [`explain`](explain.md). Every finding has an id that doesn't change, and you can print its entry in a terminal:

```sh
gpu-env explain libdevice-not-found
```

The findings are listed in the order of a report, so a fault comes before the faults that it can cause.
"""


def render() -> str:
    """The text of docs/findings.md."""
    pages = load_pages()
    paragraphs = [HEAD.rstrip(), _contents()]
    for family, ids in FAMILIES.items():
        paragraphs.append(f"## {family}")
        for finding_id in ids:
            paragraphs += _section(pages[finding_id])
    return "\n\n".join(paragraphs) + "\n"


def _contents() -> str:
    """A table of the families, with a link to each finding."""
    lines = ["| Family | Ids |", "|---|---|"]
    for family, ids in FAMILIES.items():
        links = ", ".join(f"[`{finding_id}`](#{finding_id})" for finding_id in ids)
        lines.append(f"| {family} | {links} |")
    return "\n".join(lines)


def _section(page: Page) -> list[str]:
    """The paragraphs about one finding."""
    parts = [f"### {page.id}", _wrapped(f"**{page.title}.** {page.cause}"), _wrapped(f"**Cure.** {page.cure}")]
    if page.examples:
        parts.append(_quoted(page.examples))
    if wordings := _wordings(page):
        parts += ["<details><summary>Other wordings</summary>", _quoted(wordings), "</details>"]
    return parts


def _wordings(page: Page) -> list[str]:
    """The messages whose likeliest cause is this finding, except those that an example shows."""
    messages = []
    for signature in load_catalogue().signatures:
        if signature.causes and signature.causes[0] == page.id:
            messages += [_PLACEHOLDER.sub("...", message) for message in signature.messages]
    return [message for message in dict.fromkeys(messages) if not any(message in line for line in page.examples)]


def _wrapped(text: str) -> str:
    return textwrap.fill(text, width=120, break_long_words=False, break_on_hyphens=False)


def _quoted(lines: Iterable[str]) -> str:
    return "\n".join(["```text", *lines, "```"])


if __name__ == "__main__":
    PATH.write_text(render(), encoding="utf-8")
