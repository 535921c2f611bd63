#!/usr/bin/env python3
"""Hold rowpart-gbdt against XGBoost 3.4: xgboost_agreement.py PATH/TO/rowpart-gbdt

Where each distinct value has a bin, the two grow the same trees. Each also has to predict from the
other's model file what its author predicts. Needs NumPy, pandas and XGBoost.
"""

import importlib
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

pandas = importlib.import_module("pandas")
xgboost = importlib.import_module("xgboost")

ROWS, ROUNDS, TOLERANCE = 3000, 4, 2e-5
COMMON = {"max_depth": 4, "min_child_weight": 8}
SQUARED = {"objective": "reg:squarederror"}
LOGISTIC = {"objective": "binary:logistic"}
SOFTMAX = {"objective": "multi:softprob"}

Settings = dict[str, Any]


def make_table(objective: str, seed: int) -> Any:
    """Features of few values, some missing and two of words; a label `y` and a weight `w`."""
    random = np.random.default_rng(seed)
    age, dose, noise = (random.integers(0, count, ROWS) for count in (60, 12, 5))
    town, shift = random.integers(0, 40, ROWS), random.integers(0, 3, ROWS)
    score = np.cos(age / 9) + dose * shift / 12 + np.sin(town * 7) + random.normal(0, 0.5, ROWS)
    table = pandas.DataFrame(
        {
            "age": age - 20.5,
            "dose": np.where(random.random(ROWS) < 0.2, np.nan, dose / 8),
            "noise": noise,
            "town": pandas.Categorical([f"tø{code:02}" for code in town]),
            "shift": pandas.Categorical(np.array(["day", "late", "night"])[shift]),
            "w": random.integers(1, 9, ROWS) / 4,
        }
    )
    if objective == SQUARED["objective"]:
        return table.assign(y=score.round(3))
    return table.assign(
        y=np.digitize(score, [0.4] if objective == LOGISTIC["objective"] else [0, 1])
    )


def matrix_of(table: Any) -> Any:
    features = table.drop(columns=["y", "w"])
    return xgboost.DMatrix(features, table["y"], weight=table["w"], enable_categorical=True)


class Agreement(unittest.TestCase):
    program = ""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.data, self.ours, self.theirs = (
            Path(folder.name, name) for name in ("data.csv", "ours.json", "theirs.json")
        )

    def run_demo(self, *arguments: object) -> "subprocess.CompletedProcess[str]":
        command = [self.program, *map(str, arguments), "--threads", "1"]
        return subprocess.run(command, capture_output=True, text=True, timeout=60)

    def demo_predictions(self, model: Path, table: Any) -> NDArray[np.float64]:
        table[table.columns[::-1]].to_csv(self.data, index=False)
        done = self.run_demo("predict", model, self.data)
        self.assertEqual(done.returncode, 0, done.stderr)
        return np.loadtxt(done.stdout.splitlines(), delimiter=",")

    def train_xgboost(self, settings: Settings, table: Any) -> Any:
        classes = {"num_class": 3} if settings["objective"] == SOFTMAX["objective"] else {}
        booster = xgboost.train(settings | classes | {"nthread": 1}, matrix_of(table), ROUNDS)
        booster.save_model(self.theirs)
        return booster

    def check(self, settings: Settings) -> None:
        settings = COMMON | settings
        table, fresh = (make_table(settings["objective"], seed) for seed in (1, 2))
        fresh["age"] *= 3.3  # between the cuts, and past both ends
        fresh.loc[::7, ["noise", "town", "shift"]] = None  # never missing in training

        table.to_csv(self.data, index=False)
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
        flags += ["--label=y", "--weight=w", f"--rounds={ROUNDS}", f"--model={self.ours}"]
        done = self.run_demo("train", self.data, *flags)
        self.assertEqual(done.returncode, 0, done.stderr)
        booster = self.train_xgboost(settings, table)

        for what, model, rows, reference in (
            ("the same trees", self.ours, table, booster),
            ("XGBoost reads ours", self.ours, fresh, xgboost.Booster(model_file=self.ours)),
            ("we read XGBoost's", self.theirs, fresh, booster),
        ):
            with self.subTest(what):
                expected = reference.predict(matrix_of(rows))
                found = self.demo_predictions(model, rows)
                np.testing.assert_allclose(found, expected, rtol=0, atol=TOLERANCE)

    def test_squared_error(self) -> None:
        self.check(SQUARED)

    def test_logistic(self) -> None:
        self.check(LOGISTIC | {"base_score": 0.3})

    def test_softmax(self) -> None:
        self.check(SOFTMAX)

    def test_penalties(self) -> None:
        self.check(SQUARED | {"lambda": 20, "alpha": 3, "gamma": 4, "max_delta_step": 0.6})

    def test_leaf_wise(self) -> None:
        self.check(LOGISTIC | {"grow_policy": "lossguide", "max_leaves": 13, "max_depth": 0})

    def test_monotone(self) -> None:
        self.check(SQUARED | {"monotone_constraints": "(-1,1,0,0,0)"})

    def test_reads_pruned_trees_and_forests(self) -> None:
        table = make_table(SQUARED["objective"], 1).drop(columns=["town", "shift"])
        for settings in {"tree_method": "exact", "gamma": 9}, {"num_parallel_tree": 3}:
            expected = self.train_xgboost(SQUARED | settings, table).predict(matrix_of(table))
            found = self.demo_predictions(self.theirs, table)
            np.testing.assert_allclose(found, expected, rtol=0, atol=TOLERANCE)

    def test_refuses_other_models_by_name(self) -> None:
        table = make_table(LOGISTIC["objective"], 1)
        table.to_csv(self.data, index=False)
        for settings, name in (
            ({"objective": "count:poisson"}, "count:poisson"),
            (LOGISTIC | {"rate_drop": 0.5}, "dropout"),
            (SOFTMAX | {"multi_strategy": "multi_output_tree"}, "multi_output_tree"),
        ):
            self.train_xgboost(settings, table.drop(columns=["town", "shift"]))
            done = self.run_demo("predict", self.theirs, self.data)
            self.assertEqual(done.returncode, 1)
            self.assertIn(name, done.stderr)


if __name__ == "__main__":
    if len(sys.argv) < 2 or not xgboost.__version__.startswith("3.4."):
        sys.exit(f"{__doc__}\nThis is XGBoost {xgboost.__version__}.")
    Agreement.program = sys.argv.pop(1)
    unittest.main()
