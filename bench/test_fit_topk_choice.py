"""fit_topk_choice.py on made-up timings, judged by walking the table as the library does."""

import contextlib
import io
import itertools
import json
import re
import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path

import fit_topk_choice
from shapes import Case

MAX_K = {"warp": 256, "block": 2048, "radix": 2**63}
GRID = [
    (rows, columns, k)
    for rows, columns, k in itertools.product(
        (1, 10, 100, 1000, 10000), (2**7, 2**10, 2**13, 2**16, 2**19), (1, 8, 64, 512, 4096)
    )
    if k <= columns
]

Winner = Callable[[int, int, int], str]


def name_of(rows: int, columns: int, k: int) -> str:
    return f"topk/{rows}x{columns}/{k}"


def first_able(algorithm: str, k: int) -> str:
    order = list(MAX_K)
    return next(later for later in order[order.index(algorithm) :] if k <= MAX_K[later])


def walk(table: str, rows: int, columns: int, k: int, width: int = 4, axis: int = 1) -> str:
    features = {
        "ROWS": rows,
        "COLUMNS": columns,
        "K": k,
        "ELEMENTS": rows * columns,
        "COLUMNS_PER_K": columns // k,
        "ELEMENT_BYTES": width,
        "INTERLEAVING": 1 - axis,
    }
    nodes = re.findall(r"\{RP_BY_(\w+), (\d+), (\w+), (\w+)\},", table)
    link = "0"
    while link.isdigit():
        feature, threshold, at_most, above = nodes[int(link)]
        link = at_most if features[feature] <= int(threshold) else above
    return first_able(link.split("_")[2].lower(), k)


class FitTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.timings = Path(folder.name, "sweep.json")
        self.table = Path(folder.name, "table.h")

    def run_script(self, *flags: str) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            fit_topk_choice.main([f"--timings={self.timings}", f"--table={self.table}", *flags])

    def fit(self, winner: Winner) -> str:
        """Returns the table for a sweep in which the losers take twice the winner's time."""
        cases = []
        for rows, columns, k in GRID:
            times = {algorithm: 20 for algorithm, most in MAX_K.items() if k <= most}
            times[first_able(winner(rows, columns, k), k)] = 10
            cases.append({"name": name_of(rows, columns, k), "rowpart": 20, **times})
        self.timings.write_text(json.dumps({"cases": cases}))
        self.run_script()
        return self.table.read_text()

    def assert_learns(self, winner: Winner, nodes: int) -> None:
        table = self.fit(winner)
        self.assertEqual(table.count("RP_BY_"), nodes)
        for rows, columns, k in GRID:
            self.assertEqual(walk(table, rows, columns, k), first_able(winner(rows, columns, k), k))
        self.run_script("--check")

    def test_learns_a_rule_on_a_derived_feature(self) -> None:
        def winner(rows: int, columns: int, k: int) -> str:
            if columns // k <= 16:
                return "radix"
            return "warp" if rows <= 10 else "block"

        self.assert_learns(winner, nodes=2)

    def test_learns_a_rule_whose_first_test_gains_nothing(self) -> None:
        self.assert_learns(
            lambda rows, columns, _: "block" if (rows <= 10) == (columns <= 2**13) else "radix",
            nodes=3,
        )

    def test_learns_a_rule_on_the_width_and_the_layout(self) -> None:
        kinds = {("bfloat16", 2, 1): "block", ("float32", 4, 1): "warp", ("float32", 4, 0): "radix"}
        cases = [
            {"name": Case("topk", rows, columns, k, dtype, axis).name, "rowpart": 20}
            | {algorithm: 10 if algorithm == winner else 20 for algorithm in MAX_K}
            for (dtype, _, axis), winner in kinds.items()
            for rows, columns, k in GRID
            if k <= MAX_K["warp"]
        ]
        self.timings.write_text(json.dumps({"cases": cases}))
        self.run_script()
        for (_, width, axis), winner in kinds.items():
            self.assertEqual(walk(self.table.read_text(), 50, 5000, 5, width, axis), winner)

    def test_spends_no_node_on_the_limits_of_k(self) -> None:
        self.assert_learns(lambda *_: "warp", nodes=1)

    def test_held_out_shapes_judge_the_tree_but_do_not_shape_it(self) -> None:
        def winner(rows: int, columns: int, k: int) -> str:
            shape = fit_topk_choice.shape_of(name_of(rows, columns, k), {"rowpart": 1, "radix": 1})
            return "warp" if shape.held_out else "radix"

        self.assertEqual(self.fit(lambda *_: "radix"), self.fit(winner))
        with self.assertRaisesRegex(SystemExit, "regret is above 5%"):
            self.run_script("--check")

    def test_check_refuses_a_stale_table_and_leaves_it(self) -> None:
        stale = self.fit(lambda *_: "warp")
        self.fit(lambda *_: "radix")
        self.table.write_text(stale)
        with self.assertRaisesRegex(SystemExit, "not what the timings give"):
            self.run_script("--check")
        self.assertEqual(self.table.read_text(), stale)

    def test_refuses_timings_without_a_sweep(self) -> None:
        self.timings.write_text(json.dumps({"cases": [{"name": "sort/1x100", "rowpart": 1}]}))
        with self.assertRaisesRegex(SystemExit, "has 0 swept cases"):
            self.run_script()


if __name__ == "__main__":
    unittest.main()
