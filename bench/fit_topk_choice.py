#!/usr/bin/env python3
"""Fit the decision tree by which top-k picks an algorithm, and write it as a C table.

The timings come from `shapes.py --sweep --json FILE`. A pick's regret on a shape is how much
longer it takes than the best forced algorithm: 10% means 1.1 times as long.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from statistics import mean

from shapes import Case

ROOT = Path(__file__).resolve().parent.parent

# In the order in which the library moves on from a pick that cannot take k.
PICKS = {
    "warp": "RP_PICK_WARP_SORT",
    "block": "RP_PICK_BLOCK_SELECT",
    "radix": "RP_PICK_RADIX_SELECT",
}
FEATURES = (
    "RP_BY_ROWS",
    "RP_BY_COLUMNS",
    "RP_BY_K",
    "RP_BY_ELEMENTS",
    "RP_BY_COLUMNS_PER_K",
    "RP_BY_ELEMENT_BYTES",
    "RP_BY_INTERLEAVING",
)

MAX_DEPTH = 10
MAX_HELD_OUT_REGRET = 0.05

# Regret is summed in whole units, so that every machine fits the same tree.
UNITS = 10_000
# The fit counts a regret of this size double, so that it mends the worst picks first.
DOUBLED_REGRET = UNITS // 4
# What a split must save, summed over its shapes, to be more than a fit to timing noise.
SPLIT_PRICE = UNITS // 4


@dataclass(frozen=True)
class Shape:
    name: str
    features: tuple[int, ...]  # by FEATURES
    regrets: tuple[int, ...]  # by PICKS, in UNITS
    auto_regret: int  # of the choice that the library made during the sweep

    @cached_property
    def losses(self) -> tuple[int, ...]:
        return tuple(regret + regret**2 // DOUBLED_REGRET for regret in self.regrets)

    @property
    def held_out(self) -> bool:
        return hashlib.sha256(self.name.encode()).digest()[0] % 4 == 0


@dataclass(frozen=True)
class Test:
    feature: int
    threshold: int

    def passes(self, shape: Shape) -> bool:
        return shape.features[self.feature] <= self.threshold

    def divide(self, shapes: Sequence[Shape]) -> tuple[list[Shape], list[Shape]]:
        return [s for s in shapes if self.passes(s)], [s for s in shapes if not self.passes(s)]


@dataclass(frozen=True)
class Split:
    test: Test
    at_most: Tree
    above: Tree


Tree = Split | int  # a leaf is an index into PICKS


def shape_of(name: str, times: dict[str, float]) -> Shape:
    case = Case.named(name)
    rows, columns, k = case.rows, case.length, case.count
    forced = [times.get(pick) for pick in PICKS]
    best = min(filter(None, forced))

    def regret(time: float) -> int:
        return round((time / best - 1) * UNITS)

    return Shape(
        name,
        features=(
            rows,
            columns,
            k,
            rows * columns,
            columns // k,
            case.element_bytes,
            int(case.axis == 0),
        ),
        regrets=tuple(regret(next(filter(None, forced[pick:]))) for pick in range(len(PICKS))),
        auto_regret=regret(times["rowpart"]),
    )


def read_shapes(path: Path) -> list[Shape]:
    """The top-k cases in which there is a choice."""
    cases = json.loads(path.read_text())["cases"]
    return [shape_of(case["name"], case) for case in cases if "block" in case]


def losses_by_pick(shapes: Sequence[Shape]) -> list[int]:
    return [sum(shape.losses[pick] for shape in shapes) for pick in range(len(PICKS))]


def candidate_tests(shapes: Sequence[Shape]) -> Iterator[tuple[Test, int]]:
    """Every test that divides the shapes, and its loss with the best leaf on either side."""
    totals = losses_by_pick(shapes)
    for feature in range(len(FEATURES)):
        below = [0] * len(PICKS)
        ordered = sorted((shape.features[feature], shape.losses) for shape in shapes)
        for (value, losses), (next_value, _) in pairwise(ordered):
            below = [a + b for a, b in zip(below, losses, strict=True)]
            if value < next_value:
                above = [a - b for a, b in zip(totals, below, strict=True)]
                # The grid is geometric, so the midpoint is too.
                yield Test(feature, math.isqrt(value * next_value)), min(below) + min(above)


def cost_within_one_split(shapes: Sequence[Shape]) -> int:
    splits = (loss + SPLIT_PRICE for _, loss in candidate_tests(shapes))
    return min([*losses_by_pick(shapes), *splits])


def fit(shapes: Sequence[Shape], depth: int = MAX_DEPTH) -> tuple[Tree, int]:
    """A tree, and its cost: its loss on the shapes, plus the price of its splits."""
    leaf_cost, leaf = min((cost, pick) for pick, cost in enumerate(losses_by_pick(shapes)))
    candidates = list(candidate_tests(shapes)) if depth and leaf_cost > SPLIT_PRICE else []
    if not candidates:
        return leaf, leaf_cost

    def promise(candidate: tuple[Test, int]) -> tuple[int, int]:
        # Look a level ahead: a corner of the grid takes two tests, and the first may gain nothing.
        test, loss = candidate
        ahead = sum(map(cost_within_one_split, test.divide(shapes))) if depth > 1 else loss
        return ahead, loss

    test, _ = min(candidates, key=promise)
    (at_most, at_most_cost), (above, above_cost) = (
        fit(side, depth - 1) for side in test.divide(shapes)
    )
    cost = at_most_cost + above_cost + SPLIT_PRICE
    return (Split(test, at_most, above), cost) if cost < leaf_cost else (leaf, leaf_cost)


def pick_for(tree: Tree, shape: Shape) -> int:
    while isinstance(tree, Split):
        tree = tree.at_most if tree.test.passes(shape) else tree.above
    return tree


def table_of(tree: Tree) -> str:
    # Node 0 must exist even if one algorithm wins everywhere.
    nodes = [tree if isinstance(tree, Split) else Split(Test(0, 0), tree, tree)]

    def link(child: Tree) -> str:
        if isinstance(child, int):
            return list(PICKS.values())[child]
        nodes.append(child)
        return str(len(nodes) - 1)

    lines = [
        "/* Generated by bench/fit_topk_choice.py from the timings of a sweep. Do not edit. */",
        "/* clang-format off */",
    ]
    for index, node in enumerate(nodes):  # link() appends to it, so this goes level by level
        test = f"{FEATURES[node.test.feature]}, {node.test.threshold}"
        lines.append(f"/* {index:2} */ {{{test}, {link(node.at_most)}, {link(node.above)}}},")
    return "\n".join(lines) + "\n"


def report(title: str, regrets: dict[str, int]) -> float:
    """Print the mean and the worst of the regrets, which are by shape, and return the mean."""
    average = mean(regrets.values()) / UNITS
    worst = max(regrets, key=regrets.__getitem__)
    print(
        f"{title:<28}{len(regrets):4} shapes: mean regret {average:.1%},",
        f"worst {regrets[worst] / UNITS:.1%} at {worst}",
    )
    return average


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--timings", type=Path, default=ROOT / "bench/results/h100_sweep.json")
    parser.add_argument(
        "--table", type=Path, default=ROOT / "src/common/select/topk/topk_choice_table.h"
    )
    parser.add_argument(
        "--check",
        action="store_true",
        help="write nothing; fail if the table is stale or does badly on the held-out shapes",
    )
    arguments = parser.parse_args(argv)

    shapes = read_shapes(arguments.timings)
    fitted = [shape for shape in shapes if not shape.held_out]
    held_out = [shape for shape in shapes if shape.held_out]
    if not fitted or not held_out:
        sys.exit(f"{arguments.timings} has {len(shapes)} swept cases, too few to fit and hold out")

    tree, _ = fit(fitted)
    regrets = {shape.name: shape.regrets[pick_for(tree, shape)] for shape in shapes}
    report("fitted", {shape.name: regrets[shape.name] for shape in fitted})
    held_out_regret = report("held out", {shape.name: regrets[shape.name] for shape in held_out})
    report("held out, as the sweep chose", {shape.name: shape.auto_regret for shape in held_out})

    if not arguments.check:
        arguments.table.write_text(table_of(tree))
    elif arguments.table.read_text() != table_of(tree):
        sys.exit(f"{arguments.table} is not what the timings give; run this without --check")
    elif held_out_regret > MAX_HELD_OUT_REGRET:
        sys.exit(f"the held-out mean regret is above {MAX_HELD_OUT_REGRET:.0%}")


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(str(error))
