"""Runs figures.py on a copy of the pages and results, with the results changed."""

import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

BENCH = Path(__file__).resolve().parent
PAGE, README, CHART = "docs/performance.md", "README.md", "docs/speed.svg"


class FiguresTest(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.root)
        for folder in ("bench/results", "docs"):
            shutil.copytree(BENCH.parent / folder, self.root / folder)
        shutil.copy(BENCH.parent / README, self.root)
        self.assertEqual(self.run_script().stderr, "")

    def run_script(self, *flags: str) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-B", str(BENCH / "figures.py"), f"--root={self.root}", *flags]
        return subprocess.run(command, capture_output=True, text=True)

    def read(self, name: str) -> str:
        return (self.root / name).read_text(encoding="utf-8")

    def put_cases(self, report_name: str, *cases: Any) -> None:
        path = self.root / f"bench/results/{report_name}.json"
        report = json.loads(path.read_text())
        by_name = {case["name"]: case for case in [*report["cases"], *cases]}
        path.write_text(json.dumps(report | {"cases": list(by_name.values())}))

    def put_training(self, ours: Any, xgboost: Any, *falcata: Any, **parameters: Any) -> None:
        usual = {"max_depth": 8, "max_leaves": 0, "max_bin": 256, "colsample_bytree": 1}
        trainers = {"rowpart": ours, "xgboost": xgboost}
        trainers |= {f"falcata/{mode}": figures for mode, figures in enumerate(falcata)}
        case = {"name": "train/new", "data": "9 x 9", "rounds": 7, "trainers": trainers}
        case["parameters"] = usual | {"objective": "binary:logistic"} | parameters
        self.put_cases("h100_train", case)
        self.assertEqual(self.run_script().stderr, "")

    def wins_in(self, case: str) -> list[list[str]]:
        """The last three cells of the case's rows under "Where a peer wins"."""
        table = self.read(PAGE).split("<!-- figures: peer wins -->")[1].split("<!-- end -->")[0]
        rows = (line.split("|")[-4:-1] for line in table.splitlines() if f"`{case}`" in line)
        return [[cell.strip() for cell in row] for row in rows]

    def test_check_names_each_stale_file_and_writes_nothing(self) -> None:
        before = [self.read(name) for name in (PAGE, README, CHART)]
        self.put_cases("h100_partitioner", {"name": "replay/10m/8/positions", "rowpart": 777})
        done = self.run_script("--check")
        self.assertEqual(done.returncode, 1)
        for name, text in zip((PAGE, README, CHART), before, strict=True):
            self.assertIn(name, done.stderr)
            self.assertEqual(self.read(name), text)
        self.run_script()
        self.assertEqual(self.run_script("--check").returncode, 0)
        self.assertIn("default options | 777 ms |", self.read(README))

    def test_a_new_case_is_judged_with_positions_on(self) -> None:
        self.put_cases(
            "h100_partitioner",
            {"name": "new/<1>", "rowpart": 1, "cub": 2, "thrust": 8},
            {"name": "new/<1>/positions", "rowpart": 4},
        )
        self.run_script()
        self.assertIn("| `new/<1>` | 4.00 | | **2.00** | 8.00 | 1.00 | |", self.read(PAGE))
        self.assertEqual(self.wins_in("new/<1>"), [["4.00", "2.00", "0.500"]])
        words = [
            text.text for text in ElementTree.fromstring(self.read(CHART)).iterfind(".//{*}text")
        ]
        self.assertEqual(words[words.index("new/<1>") :][:3], ["new/<1>", "0.50", "CUB"])

    def test_a_peer_has_its_fastest_mode_and_that_modes_loss(self) -> None:
        ours = {"round_ms": 3, "loss": 0.5, "binning_seconds": 1, "peak_mb": 1}
        runs = {"round_ms": 4, "loss": 0.1}, {"round_ms": 2, "loss": 0.4}, {"failed": "it crashed"}
        self.put_training(ours, {"refused": "no"}, *runs)
        self.assertIn(
            "| `train/new` | 9 x 9 | depth 8 | 3.00 | refuses | **2.00** |", self.read(PAGE)
        )
        time, loss = ["3.00", "2.00", "0.667"], ["0.50000", "0.40000", "0.800"]
        self.assertEqual(self.wins_in("train/new"), [time, loss])

        self.put_training(ours, {"refused": "no"}, *runs, objective="multi:softprob")
        self.assertEqual(self.wins_in("train/new"), [time])

    def test_a_case_that_rowpart_refuses_is_a_peers_win(self) -> None:
        self.put_training({"refused": "no"}, {"round_ms": 1234.5, "loss": 1}, {"refused": "no"})
        self.assertEqual(self.wins_in("train/new"), [["refuses", "1,234", ""]])

    def test_the_sweep_is_summed_up_but_its_losses_are_listed(self) -> None:
        times = {"new/1x1": 1, "new/2x2": 6, "new/3x3": 40}
        self.put_cases(
            "h100_sweep", *({"name": n, "rowpart": 2, "peer": t} for n, t in times.items())
        )
        self.run_script()
        self.assertIn("| `new` | last | 3 | 0.500 | 3.00 | 20.0 |", self.read(PAGE))
        self.assertEqual(self.wins_in("new/1x1"), [["2.00", "1.00", "0.500"]])
        self.assertNotIn("new/2x2", self.read(PAGE))

    def test_a_lost_end_marker_is_refused_before_any_text_is_lost(self) -> None:
        damaged = self.read(PAGE).replace("<!-- end -->", "", 1)
        (self.root / PAGE).write_text(damaged, encoding="utf-8")
        self.assertIn("must mark each", self.run_script().stderr)
        self.assertEqual(self.read(PAGE), damaged)


if __name__ == "__main__":
    unittest.main()
