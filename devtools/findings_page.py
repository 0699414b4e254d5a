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

A *finding* is one kind of fault that `check` and `explain` can report. This page gives each one's cause, its cure, and
the error lines that it produces. To find yours, search this page for a few words of your error, or give the whole log
to [`explain`](explain.md). Every finding has an id that doesn't change, and you can print its entry in a terminal:

```sh
gpu-env explain libdevice-not-found
```

The findings are listed in the order of a report, so a fault comes before the faults that it can cause.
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
