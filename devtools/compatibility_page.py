"""Rewrite the tables of docs/compatibility.md from the data: python -m devtools.compatibility_page"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from conda_gpu_env.activation.reading.versions import dotted, numbers
from conda_gpu_env.table import LISTED_FRAMEWORKS, BuildRow, Table, load_table
from conda_gpu_env.table.evidence import FIGURES
from conda_gpu_env.table.rows import Row
from conda_gpu_env.table.versions import span

PAGE = Path(__file__).parents[1] / "docs/compatibility.md"
MARK = "<!-- Below here, devtools/compatibility_page.py writes the page. -->\n"


def page() -> str:
    """The text of the page: its present introduction, and then fresh tables."""
    introduction = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    return introduction + MARK + "".join(tables(load_table(overrides=())))


def tables(table: Table) -> Iterator[str]:
    """Each section of the page, in order."""
    yield _cuda_section(table)
    yield _cudnn_section(table)
    yield _faults_section(table)
    for framework, title in LISTED_FRAMEWORKS.items():
        yield _builds_section(f"{title} wheels", table.builds(framework, "pypi"))
    for framework, title in LISTED_FRAMEWORKS.items():
        yield _builds_section(f"{title} on conda-forge", table.builds(framework, "conda"))
    yield _editions_section(table)
    yield _packages_section(table)
    yield _section("Sources", ("Key", "Source"), [(row["key"], row["where"]) for _, row in table.rows_of("sources")])


def _section(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A heading and a table, in Markdown."""
    rule = ["---"] * len(columns)
    lines = [f"| {' | '.join(cells)} |\n" for cells in (columns, rule, *rows)]
    return f"\n## {title}\n\n" + "".join(lines)


def _cuda_section(table: Table) -> str:
    rows = []
    for release in sorted(table.cuda_releases.values(), reverse=True):
        capabilities = span(release.ptxas_targets[0], release.ptxas_targets[-1])
        isa = dotted(release.ptx_isa) if release.ptx_isa else "unknown"
        drivers = (release.min_driver, release.shipped_driver, release.min_driver_windows)
        rows.append((dotted(release.version), *drivers, isa, capabilities))
    titles = ("Oldest Linux driver", "Oldest Linux driver for its PTX", "Oldest Windows driver")
    columns = ("CUDA", *titles, "PTX ISA", "Capabilities")
    return _section("CUDA", columns, rows)


def _cudnn_section(table: Table) -> str:
    rows = [(dotted(first), dotted(floor)) for first, floor in table.cudnn_floors]
    return _section("cuDNN", ("From cuDNN", "Oldest capability"), rows)


def _faults_section(table: Table) -> str:
    rows = []
    for _, row in table.rows_of("faults"):
        clause = row["summary"]
        rows.append((_releases(row), f"{clause[0].upper()}{clause[1:]}.", row["hooks_cure"]))
    return _section("Releases with known faults", ("Release", "Fault", "Cured by the [hooks](activation.md)"), rows)


def _editions_section(table: Table) -> str:
    rows = [
        (_releases(row), row["variant"], row["edition"], row["architectures"], row["libraries"], row["evidence"])
        for _, row in table.rows_of("editions")
    ]
    columns = ("Releases", "Variant", "Edition", "Capabilities", "Libraries", "Evidence")
    return _section("Wheels that differ on another platform or index", columns, rows)


def _packages_section(table: Table) -> str:
    keys = ("package", "first", "last", "needs", "optional", "exact_cuda", "ended", "evidence")
    rows = [[row[key] for key in keys] for _, row in table.rows_of("packages")]
    columns = ("Package", "From", "To", "Also needs", "Can do without", "Exact CUDA", "Has ended", "Evidence")
    return _section("Other GPU packages", columns, rows)


def _releases(row: Row) -> str:
    """The releases that a row is about, such as "TensorFlow 2.16.1 to 2.16.2"."""
    return f"{LISTED_FRAMEWORKS[row['framework']]} {span(numbers(row['first']), numbers(row['last']))}"


def _builds_section(title: str, builds: list[BuildRow]) -> str:
    """The builds, the newest first. Successive builds of a variant that have the same cells share a row."""
    by_variant = sorted(builds, key=lambda build: (build.variant, build.first))
    runs = [list(run) for _, run in itertools.groupby(by_variant, _build_cells)]
    runs.sort(key=lambda run: (run[0].first, run[0].cuda), reverse=True)
    rows = [(span(run[0].first, run[-1].last), *_build_cells(run[0])) for run in runs]
    columns = ("Releases", "Variant", "CUDA", "Oldest cuDNN", "Capabilities", "Missing upper bounds", "Evidence")
    return _section(title, columns, rows)


def _build_cells(build: BuildRow) -> tuple[str, ...]:
    """The cells of a build's row, after its releases."""
    return (
        f"{build.variant} (own index)" if build.index_url else build.variant,
        dotted(build.cuda),
        dotted(build.cudnn[:2]),
        _capabilities(build),
        " ".join(f"`{name}{cap}`" for name, cap in build.caps.items()),
        _evidence(build),
    )


def _capabilities(build: BuildRow) -> str:
    binary = build.architectures.binary
    ptx = build.architectures.ptx
    return " ".join(f"{dotted(capability)}+PTX" if capability in ptx else dotted(capability) for capability in binary)


def _evidence(build: BuildRow) -> str:
    """The build's evidence, with the unconfirmed figures if only some are."""
    unconfirmed = [figure for figure in FIGURES if figure in build.unconfirmed]
    if 0 < len(unconfirmed) < len(FIGURES):
        return f"{build.evidence}; unconfirmed: {', '.join(unconfirmed)}"
    return build.evidence


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
