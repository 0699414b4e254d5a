"""Rewrite the tables of docs/compatibility.md from the data: python -m devtools.compatibility_page"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from conda_gpu_env.activation.reading.versions import Version, dotted, numbers
from conda_gpu_env.table import LISTED_FRAMEWORKS, BuildRow, Table, load_table
from conda_gpu_env.table.evidence import FIGURES
from conda_gpu_env.table.rows import Origin

PAGE = Path(__file__).parents[1] / "docs/compatibility.md"
MARK = "<!-- Below here, devtools/compatibility_page.py writes the page. -->\n"


def _section(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (f"| {' | '.join(cells)} |\n" for cells in (columns, ["---"] * len(columns), *rows))
    return f"\n## {title}\n\n" + "".join(lines)


def _span(first: Version, last: Version) -> str:
    return dotted(first) if first == last else f"{dotted(first)} to {dotted(last)}"


def _capabilities(build: BuildRow) -> str:
    binary, ptx = build.architectures
    return " ".join(f"{dotted(capability)}+PTX" if capability in ptx else dotted(capability) for capability in binary)


def _evidence(build: BuildRow) -> str:
    doubts = [figure for figure in FIGURES if figure in build.unconfirmed]
    return f"{build.evidence}; unconfirmed: {', '.join(doubts)}" if 0 < len(doubts) < len(FIGURES) else build.evidence


def _needs(build: BuildRow) -> tuple[str, ...]:
    return (
        build.variant + " (own index)" * bool(build.index_url),
        dotted(build.cuda),
        dotted(build.cudnn[:2]),
        _capabilities(build),
        " ".join(f"`{name}{cap}`" for name, cap in build.caps.items()),
        _evidence(build),
    )


def _build_rows(table: Table, framework: str, origin: Origin) -> Iterator[Sequence[str]]:
    """Successive rows of a variant that need the same are shown as one."""
    builds = sorted(table.builds(framework, origin), key=lambda build: (build.variant, build.first))
    runs = [list(run) for _, run in itertools.groupby(builds, _needs)]
    for run in sorted(runs, key=lambda run: (run[0].first, run[0].cuda), reverse=True):
        yield (_span(run[0].first, run[-1].last), *_needs(run[0]))


def tables(table: Table) -> Iterator[str]:
    cudas = (
        (dotted(row.version), row.min_driver, row.shipped_driver, _span(row.ptxas_targets[0], row.ptxas_targets[-1]))
        for row in reversed(list(table.cuda_releases.values()))
    )
    yield _section("CUDA", ("CUDA", "Oldest Linux driver", "Oldest driver for its PTX", "Capabilities"), cudas)
    floors = ((dotted(first), dotted(floor)) for first, floor in table.cudnn_floors)
    yield _section("cuDNN", ("From cuDNN", "Oldest capability"), floors)
    faults = (
        (
            f"{LISTED_FRAMEWORKS[row['framework']]} {' to '.join(dict.fromkeys((row['first'], row['last'])))}",
            f"{row['summary'][0].upper()}{row['summary'][1:]}.",
            row["hooks_cure"],
        )
        for _, row in table.rows_of("faults")
    )
    yield _section("Releases with known faults", ("Release", "Fault", "Cured by the [hooks](activation.md)"), faults)
    columns = ("Releases", "Variant", "CUDA", "Oldest cuDNN", "Capabilities", "Missing upper bounds", "Evidence")
    origins: dict[Origin, str] = {"pypi": "wheels", "conda": "on conda-forge"}
    for (origin, where), (framework, title) in itertools.product(origins.items(), LISTED_FRAMEWORKS.items()):
        yield _section(f"{title} {where}", columns, _build_rows(table, framework, origin))
    editions = (
        (
            f"{LISTED_FRAMEWORKS[row['framework']]} {_span(numbers(row['first']), numbers(row['last']))}",
            *(row[column] for column in ("variant", "edition", "architectures", "libraries", "evidence")),
        )
        for _, row in table.rows_of("editions")
    )
    headings = ("Releases", "Variant", "Edition", "Capabilities", "Libraries", "Evidence")
    yield _section("Wheels that differ on another platform or index", headings, editions)
    yield _section("Sources", ("Key", "Source"), ((row["key"], row["where"]) for _, row in table.rows_of("sources")))


def page() -> str:
    introduction = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    return introduction + MARK + "".join(tables(load_table(overrides=())))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
