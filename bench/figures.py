#!/usr/bin/env python3
"""Write the tables of docs/performance.md, the README's headline rows and docs/speed.svg.

They come from the JSON files of bench/results. In a page, the script replaces what lies between a
line <!-- figures: NAME --> and the next line <!-- end -->, and leaves the rest as it is.
"""

import argparse
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from statistics import median

from chart import draw_chart
from comparisons import APART, Comparison, Row, Value, read_comparisons

BLOCK = re.compile(r"^(<!-- figures: (.+?) -->\n)(?:(?!<!-- ).*\n)*(<!-- end -->)$", re.MULTILINE)
CHART_PANELS = (("partitioner", "training"), ("topk", "sort", "python"))
HEADLINES = (
    ("partition 10M rows to depth 8, default options", "partitioner", "replay/10m/8"),
    ("the same, on a row-major matrix", "partitioner", "rowmajor/10m/8"),
    ("a boosting round on 10M x 28, depth 8", "training", "train/10m"),
    ("the same, leaf-wise to 255 leaves", "training", "train/10m-leafwise"),
    ("a round on sparse 500,000 x 50,000, depth 8", "training", "train/words"),
    ("`xgboost.train` on 10M x 28 with rowpart inside, a round", "inside xgboost", "train/10m"),
    ("a tree of a random forest on 500,000 x 54, depth 16", "forest", "forest/covtype"),
    ("predict 1M rows through 100 trees", "prediction", "predict/1m"),
    ("top 256 of 1,000 rows of 500,000", "topk", "topk/1000x500000/256"),
    ("partition at a rank, 100,000 rows of 1,024", "sort", "partition/100000x1024"),
    ("stable sort of 1,000 rows of 100,000", "sort", "sort/1000x100000"),
)
PEERS_IN_A_HEADLINE = 2


def show(value: Value, is_time: bool = True) -> str:
    """A time has three significant digits, or all of its whole ones; a loss has five decimals."""
    if isinstance(value, str):
        return value
    if not is_time:
        return f"{value:.5f}"
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def markdown(columns: list[str], alignment: str, rows: Iterable[list[str]]) -> str:
    """The alignment has an l or an r for each column."""
    header, *body = ("| " + " | ".join(cells) + " |\n" for cells in [columns, *rows])
    rule = "".join("|--:" if side == "r" else "|---" for side in alignment) + "|\n"
    return "".join([header, rule, *body]).replace("|  ", "| ")


def columns_of(groups: Iterable[dict[str, Value]]) -> list[str]:
    return list(dict.fromkeys(column for group in groups for column in group))


def table(comparison: Comparison) -> str:
    before = columns_of(row.before for row in comparison.rows)
    peers = columns_of(row.peers for row in comparison.rows)
    after = columns_of(row.after for row in comparison.rows)
    columns = [*before, "rowpart", *peers, *after]

    def cells(row: Row) -> list[str]:
        values = row.before | {"rowpart": row.ours} | row.peers | row.after
        shown = {column: show(value, comparison.is_time) for column, value in values.items()}
        shown |= {peer: f"**{shown[peer]}**" for peer in row.winners}
        return [f"`{row.case}`", *(shown.get(column, "") for column in columns)]

    alignment = "l" * (1 + len(before)) + "r" * (len(columns) - len(before))
    body = markdown(["Case", *columns], alignment, map(cells, comparison.rows))
    return f"{body}\n*{comparison.unit}; {comparison.source}*\n"


def summary(comparison: Comparison) -> str:
    """For too many cases to list: the peer's time over rowpart's, by call and axis."""
    ratios: dict[tuple[str, str], list[float]] = {}
    for row in comparison.rows:
        kind = f"`{row.case.split('/')[0]}`", "0" if row.case.endswith("/axis0") else "last"
        ratios.setdefault(kind, []).append(row.peers_by_rank[0][1] / float(row.ours))
    rows = (
        [*kind, f"{len(own):,}", *(show(pick(own)) for pick in (min, median, max))]
        for kind, own in ratios.items()
    )
    body = markdown(["Call", "Axis", "Cases", "least", "median", "most"], "llrrrr", rows)
    return f"{body}\n*the peer's time over rowpart's; {comparison.source}*\n"


def peer_wins(comparisons: Iterable[Comparison]) -> str:
    rows = []
    for comparison in comparisons:
        for row in (row for row in comparison.rows if row.winners):
            peer, figure = row.peers_by_rank[0]
            share = "" if isinstance(row.ours, str) else f"{figure / row.ours:.3f}"
            figures = [show(value, comparison.is_time) for value in (row.ours, figure)]
            measure = f"{comparison.title}, {comparison.unit}"
            rows.append([f"`{row.case}`", measure, peer, *figures, share])
    columns = ["Case", "Measure", "Best peer", "rowpart", "peer", "peer / rowpart"]
    return markdown(columns, "lllrrr", rows)


def headlines(comparisons: dict[str, Comparison]) -> str:
    rows = []
    for description, name, case in HEADLINES:
        comparison = comparisons[name]
        row = {row.case: row for row in comparison.rows}[case]
        scale = 1e-3 if comparison.unit == "µs" else 1
        ours = row.ours if isinstance(row.ours, str) else f"{show(scale * row.ours)} ms"
        peers = row.peers_by_rank[:PEERS_IN_A_HEADLINE]
        theirs = "; ".join(f"{peer}: {show(scale * figure)} ms" for peer, figure in peers)
        rows.append([description, ours, theirs])
    contested = [
        row
        for panel in CHART_PANELS
        for name in panel
        for row in comparisons[name].rows
        if row.peers_by_rank
    ]
    lost = sum(bool(row.winners) for row in contested)
    verdict = f"A peer wins {lost} of the {len(contested)} cases in the chart."
    body = markdown(["", "rowpart", "The fastest peers"], "lrl", rows)
    return f"{body}\n{APART} marks a figure from a separate run.\n{verdict}\n"


def fill(page: Path, blocks: dict[str, str]) -> str:
    text = page.read_text(encoding="utf-8")
    found = [match[2] for match in BLOCK.finditer(text)]
    if sorted(found) != sorted(blocks):
        sys.exit(f"{page} must mark each of {sorted(blocks)} once, but marks {sorted(found)}")
    return BLOCK.sub(lambda match: f"{match[1]}\n{blocks[match[2]]}\n{match[3]}", text)


def wanted_files(root: Path) -> dict[Path, str]:
    comparisons = read_comparisons(root / "bench/results")
    tables = {
        name: (summary if name == "sweep" else table)(comparison)
        for name, comparison in comparisons.items()
    }
    panels = [[comparisons[name] for name in panel] for panel in CHART_PANELS]
    page, readme = root / "docs/performance.md", root / "README.md"
    return {
        page: fill(page, tables | {"peer wins": peer_wins(comparisons.values())}),
        readme: fill(readme, {"headlines": headlines(comparisons)}),
        root / "docs/speed.svg": draw_chart(panels),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--check", action="store_true", help="write nothing; fail if one differs")
    parser.add_argument("--root", type=Path, default=Path(__file__).resolve().parent.parent)
    options = parser.parse_args()

    files = wanted_files(options.root)
    if options.check:
        stale = [str(path) for path, text in files.items() if path.read_text("utf-8") != text]
        if stale:
            sys.exit(f"bench/results disagrees with {', '.join(stale)}; run bench/figures.py")
    else:
        for path, text in files.items():
            path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(str(error))
