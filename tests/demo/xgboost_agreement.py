#!/usr/bin/env python3
"""Compare rowpart-gbdt with the installed XGBoost: xgboost_agreement.py PATH/TO/rowpart-gbdt

Each has to predict from the other's model file what its author predicts. Where each distinct value
has a bin, XGBoost 3.4 also has to grow the same trees. Its absolute error and quantile loss are
smoothed, so there the same trees are XGBoost 3.3's, and 3.4's loss is the one to reach. Needs
NumPy, pandas and XGBoost.
"""

import importlib
import json
import subprocess
import sys
import tempfile
import unittest
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

pandas = importlib.import_module("pandas")
xgboost = importlib.import_module("xgboost")

VERSION = tuple(int(part) for part in xgboost.__version__.split(".")[:2])
STORES_CATEGORIES = VERSION >= (3, 1)
CUTS_OFF_CATEGORIES = (3, 1) <= VERSION < (3, 4)  # those that are not ASCII

ROWS, ROUNDS, TOLERANCE = 3000, 4, 2e-5
COMMON = {"max_depth": 4, "min_child_weight": 8}
SQUARED = {"objective": "reg:squarederror"}
LOGISTIC = {"objective": "binary:logistic"}
SOFTMAX = {"objective": "multi:softprob"}
ABSOLUTE = {"objective": "reg:absoluteerror"}
QUANTILE = {"objective": "reg:quantileerror", "quantile_alpha": 0.75}
LEAF_WISE = {"grow_policy": "lossguide", "max_leaves": 13, "max_depth": 0}
VECTORS = {"multi_strategy": "multi_output_tree"}
LABELS = ["y", "y2", "y3"]

EXACT = SQUARED | {"eta": 1, "lambda": 0, "min_child_weight": 0}  # fits the labels in one round

Settings = dict[str, Any]


def make_table(objective: str, seed: int, labels: int = 1) -> Any:
    """Features of few values, some missing and two of words; labels, and a weight `w`."""
    random = np.random.default_rng(seed)
    age, dose, noise = (random.integers(0, count, ROWS) for count in (60, 12, 5))
    prefix = "t" if CUTS_OFF_CATEGORIES else "tø"
    town, shift = random.integers(0, 40, ROWS), random.integers(0, 3, ROWS)
    score = np.cos(age / 9) + dose * shift / 12 + np.sin(town * 7) + random.normal(0, 0.5, ROWS)
    table = pandas.DataFrame(
        {
            "age": age - 20.5,
            "dose": np.where(random.random(ROWS) < 0.2, np.nan, dose / 8),
            "noise": noise,
            "town": pandas.Categorical([f"{prefix}{code:02}" for code in town]),
            "shift": pandas.Categorical(np.array(["day", "late", "night"])[shift]),
            "w": random.integers(1, 9, ROWS) / 4,
        }
    )
    others = [np.cos(town * 3) + noise * dose / 20, age * shift / 40 - 0.5]
    scores = [score, *(other + random.normal(0, 0.5, ROWS) for other in others)]
    edges = [0.4] if objective == LOGISTIC["objective"] else [0, 1]
    for name, values in zip(LABELS[:labels], scores, strict=False):
        table[name] = values.round(3) if "reg:" in objective else np.digitize(values, edges)
    return table


def labels_of(table: Any) -> list[str]:
    return [name for name in LABELS if name in table]


def matrix_of(table: Any) -> Any:
    features = table.drop(columns=[*LABELS, "w"], errors="ignore")
    labels = table[labels_of(table)].to_numpy()
    return xgboost.DMatrix(features, labels, weight=table.get("w"), enable_categorical=True)


def as_codes(table: Any) -> Any:
    """For a model that does not store its categories' words."""
    codes = {name: table[name].cat.codes for name in table.select_dtypes("category")}
    return table.assign(**{name: code.where(code >= 0) for name, code in codes.items()})


def table_of_kinds(labels: dict[Any, float]) -> Any:
    """One categorical feature, which decides the label."""
    return pandas.DataFrame(
        {"kind": pandas.Categorical([*labels]), "y": [*labels.values()], "w": 1}
    )


class DemoTest(unittest.TestCase):
    program = ""
    rounds = ROUNDS

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.data, self.ours, self.theirs = (
            Path(folder.name, name) for name in ("data.csv", "ours.json", "theirs.json")
        )

    def run_demo(self, *arguments: object) -> "subprocess.CompletedProcess[str]":
        command = [self.program, *map(str, arguments), "--threads", "1"]
        return subprocess.run(command, capture_output=True, text=True, timeout=60)

    def demo_predictions(self, model: Path, table: Any, *flags: str) -> NDArray[np.float64]:
        table[table.columns[::-1]].to_csv(self.data, index=False)
        done = self.run_demo("predict", model, self.data, *flags)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.notes = done.stderr
        return np.loadtxt(done.stdout.splitlines(), delimiter=",")

    def train_demo(self, settings: Settings, table: Any) -> None:
        table.to_csv(self.data, index=False)
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
        flags += [f"--label={','.join(labels_of(table))}"]
        flags += [f"--rounds={self.rounds}", f"--model={self.ours}"]
        flags += ["--weight=w"] if "w" in table else []
        done = self.run_demo("train", self.data, *flags)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.notes = done.stderr

    def train_xgboost(self, settings: Settings, table: Any, **options: Any) -> Any:
        classes = {"num_class": 3} if settings["objective"].startswith("multi:") else {}
        settings = {"nthread": 1, "tree_method": "hist"} | settings | classes
        booster = xgboost.train(settings, matrix_of(table), self.rounds, **options)
        booster.save_model(self.theirs)
        return booster

    def assert_close(self, found: Any, expected: Any) -> None:
        np.testing.assert_allclose(found, expected, rtol=0, atol=TOLERANCE)


class BothDirections(DemoTest):
    def check(
        self,
        settings: Settings,
        same_in: tuple[int, int] = (3, 4),
        without: str = "",
        labels: int = 1,
    ) -> None:
        settings = COMMON | settings
        table, fresh = (make_table(settings["objective"], seed, labels) for seed in (1, 2))
        fresh["age"] *= 3.3  # between the cuts, and past both ends
        fresh.loc[::7, ["noise", "town", "shift"]] = None  # never missing in training
        table, fresh = (rows.drop(columns=without.split()) for rows in (table, fresh))

        self.train_demo(settings, table)
        booster = self.train_xgboost(settings, table)

        for what, model, rows, reference in (
            ("the same trees", self.ours, table, booster),
            ("XGBoost reads ours", self.ours, fresh, xgboost.Booster(model_file=self.ours)),
            ("we read XGBoost's", self.theirs, fresh, booster),
        ):
            if rows is table and same_in != VERSION:  # the others' rules differ in details
                continue
            with self.subTest(what):
                expected = reference.predict(matrix_of(rows))
                has_words = model == self.ours or STORES_CATEGORIES
                found = self.demo_predictions(model, rows if has_words else as_codes(rows))
                self.assert_close(found, expected)

    def test_squared_error(self) -> None:
        self.check(SQUARED)

    def test_logistic(self) -> None:
        self.check(LOGISTIC | {"base_score": 0.3})

    def test_softmax(self) -> None:
        self.check(SOFTMAX)

    def test_penalties(self) -> None:
        self.check(SQUARED | {"lambda": 20, "alpha": 3, "gamma": 4, "max_delta_step": 0.6})

    def test_leaf_wise(self) -> None:
        self.check(LOGISTIC | LEAF_WISE)

    def test_monotone(self) -> None:
        self.check(SQUARED | {"monotone_constraints": "(-1,1,0,0,0)"})

    def test_interaction_constraints(self) -> None:
        for groups in "[[0,1],[2,3]]", "[[0,1,3],[1,4],[3,4]]":
            self.check(SQUARED | {"interaction_constraints": groups})
        self.check(SOFTMAX | {"interaction_constraints": "[[0,3],[1,4]]"} | LEAF_WISE)

    def test_several_labels(self) -> None:
        self.check(SQUARED, labels=3)
        self.check(LOGISTIC, labels=2)

    @unittest.skipIf(VERSION < (2, 0), "this XGBoost has one label under absolute error")
    def test_absolute_error_of_several_labels(self) -> None:
        self.check(ABSOLUTE, same_in=(3, 3), without="town", labels=2)

    @unittest.skipIf(VERSION < (2, 0), "this XGBoost has no vector leaves")
    def test_vector_leaves(self) -> None:
        without = "town shift" if VERSION == (3, 2) else ""  # it loads those, but cannot train them
        penalties = {"lambda": 20, "alpha": 3, "gamma": 4, "max_delta_step": 0.6}
        for settings, labels in (
            (SOFTMAX, 1),
            (SOFTMAX | LEAF_WISE, 1),
            (SQUARED, 3),
            (SQUARED | penalties, 2),
            (LOGISTIC | {"min_child_weight": 30}, 3),
        ):
            with self.subTest(settings):
                self.check(settings | VECTORS, without=without, labels=labels)

    @unittest.skipIf(VERSION < (3, 4), "this XGBoost does not constrain vector leaves")
    def test_vector_leaves_under_interaction_constraints(self) -> None:
        self.check(SQUARED | VECTORS | {"interaction_constraints": "[[0,1,4],[1,2,3]]"}, labels=3)

    def test_sparse_files(self) -> None:
        random = np.random.default_rng(1)
        values = np.where(random.random((ROWS, 200)) < 0.05, random.integers(1, 5, (ROWS, 200)), 0)
        labels = values @ random.normal(size=200)
        lines = (
            " ".join([f"{y:.9g}", *(f"{i}:{row[i]}" for i in random.permutation(row.nonzero()[0]))])
            for y, row in zip(labels, values, strict=True)
        )
        self.data.write_text("\n".join(lines))
        flags = f"--rounds={ROUNDS}", "--min-child-weight=8", f"--model={self.ours}"
        self.assertEqual(self.run_demo("train", self.data, *flags).returncode, 0)
        matrix = xgboost.DMatrix(values, labels, missing=0)
        settings = {"nthread": 1, "tree_method": "hist", "min_child_weight": 8}
        xgboost.train(settings, matrix, ROUNDS).save_model(self.theirs)
        pairs = [(self.ours, self.ours), (self.theirs, self.theirs)]
        for in_demo, in_xgboost in pairs + [(self.ours, self.theirs)] * (VERSION == (3, 4)):
            found = np.loadtxt(self.run_demo("predict", in_demo, self.data).stdout.splitlines())
            self.assert_close(found, xgboost.Booster(model_file=in_xgboost).predict(matrix))

    def test_absolute_error(self) -> None:
        for without in "town", "town w":  # 3.3 ranks sets of many categories by another rule
            self.check(ABSOLUTE, same_in=(3, 3), without=without)

    @unittest.skipIf(VERSION < (2, 0), "this XGBoost has no quantile loss")
    def test_quantile_error(self) -> None:
        for without in "town", "town w":
            self.check(QUANTILE, same_in=(3, 3), without=without)

    @unittest.skipIf(VERSION < (3, 4), "this XGBoost does not smooth its losses")
    def test_exact_leaves_fit_new_rows_as_well_as_smoothed_losses(self) -> None:
        self.rounds = 60
        table, fresh = (make_table(ABSOLUTE["objective"], seed) for seed in (1, 2))
        for settings, alpha in (ABSOLUTE, 0.5), (QUANTILE, 0.75):
            self.train_demo(COMMON | settings, table)
            theirs = self.train_xgboost(COMMON | settings, table).predict(matrix_of(fresh))
            errors = fresh["y"].to_numpy() - [self.demo_predictions(self.ours, fresh), theirs]
            our_loss, their_loss = np.maximum(alpha * errors, (alpha - 1) * errors).mean(axis=1)
            self.assertLess(our_loss, 1.02 * their_loss)


class OursInXGBoost(DemoTest):
    def predict(self, rows: Any) -> Any:
        matrix = xgboost.DMatrix(rows, enable_categorical=True)
        return xgboost.Booster(model_file=self.ours).predict(matrix)

    @unittest.skipUnless(STORES_CATEGORIES, "this XGBoost takes codes only")
    def test_a_frame_may_hold_some_categories_in_any_order(self) -> None:
        cases: list[list[Any]] = [["east", "north", "west"], [-5, 9, 20260311]]
        if not CUTS_OFF_CATEGORIES:
            cases += [["Bern", "Zürich", "Åre"], ["a", "zé", "zz"], ["Zug", "Zürich", "東京"]]
        for kinds in cases:
            labels = dict(zip(kinds, (1.5, 5, 9), strict=True))
            table = table_of_kinds(labels).assign(other="same", number=0)
            self.train_demo(EXACT | {"categorical": "kind"}, table)
            for held in [*([kind] for kind in kinds), kinds[::-1]]:
                with self.subTest(held):
                    frame = pandas.DataFrame({"kind": pandas.Categorical(held, categories=held)})
                    frame = frame.assign(other=pandas.Categorical(["same"] * len(held)), number=0)
                    self.assert_close(self.predict(frame), [labels[kind] for kind in held])

    def test_no_leaf_has_fewer_rows_than_asked(self) -> None:
        table = make_table(SQUARED["objective"], 1)
        self.train_demo(EXACT | {"min_samples_leaf": 20, "max_depth": 0, "subsample": 0.8}, table)
        leaves = xgboost.Booster(model_file=self.ours).predict(matrix_of(table), pred_leaf=True)
        for tree in leaves.T:
            self.assertEqual(np.unique(tree, return_counts=True)[1].min(), 20)

    def test_loads_without_a_warning(self) -> None:
        self.train_demo(SOFTMAX, make_table(SOFTMAX["objective"], 1))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            xgboost.Booster(model_file=self.ours)
        self.assertEqual([str(warning.message) for warning in caught], [])

    def test_values_beyond_the_training_range(self) -> None:
        table = pandas.DataFrame({"x": [1, 2, np.nan], "y": [1.5, 5, 9], "w": 1})
        self.train_demo(EXACT, table)
        beyond = pandas.DataFrame({"x": [-1e30, 3, 1e30]})
        self.assert_close(self.predict(beyond), [1.5, 5, 9])
        self.assert_close(self.demo_predictions(self.ours, beyond), [1.5, 5, 9])

    def test_a_name_that_xgboost_refuses_has_a_way_round(self) -> None:
        table = pandas.DataFrame({"len [mm]": [1.0, 2.0], "y": [1.5, 5], "w": 1})
        self.train_demo(EXACT, table)
        self.assertIn('rename "len [mm]", or pass validate_features=False', self.notes)
        self.assertRaises(ValueError, self.predict, table[["len [mm]"]])
        unnamed = xgboost.DMatrix(table[["len [mm]"]].to_numpy())
        booster = xgboost.Booster(model_file=self.ours)
        self.assert_close(booster.predict(unnamed, validate_features=False), [1.5, 5])


class TheirsInTheDemo(DemoTest):
    @unittest.skipUnless(STORES_CATEGORIES, "this XGBoost takes codes only")
    def test_categories_that_are_not_ascii(self) -> None:
        for kinds in ["Bern", "Genève", "Zürich"], ["Zürich", "aarau", "bern"]:
            table = table_of_kinds(dict(zip(kinds, (1, 5, 9), strict=True)))
            self.train_xgboost(EXACT, table)
            self.assert_close(self.demo_predictions(self.theirs, table), [1, 5, 9])

    def test_other_objectives(self) -> None:
        for name, labels in (
            ("multi:softmax", SOFTMAX),
            ("reg:logistic", LOGISTIC),
            ("reg:pseudohubererror", SQUARED),
        ):
            with self.subTest(name):
                table = make_table(labels["objective"], 1).drop(columns=["town", "shift"])
                expected = self.train_xgboost({"objective": name}, table).predict(matrix_of(table))
                self.assert_close(self.demo_predictions(self.theirs, table), expected)

    def test_early_stopping(self) -> None:
        table = make_table(SOFTMAX["objective"], 1).drop(columns=["town", "shift"])
        worse = [(matrix_of(table.assign(y=(table["y"] + 1) % 3)), "worse")]
        stopping = {"evals": worse, "early_stopping_rounds": 2, "verbose_eval": False}
        booster = self.train_xgboost(SOFTMAX | {"num_parallel_tree": 2}, table, **stopping)
        for flags, rounds in (["--rounds=best"], 1), (["--rounds=2"], 2), ([], 3):
            expected = booster.predict(matrix_of(table), iteration_range=(0, rounds))
            self.assert_close(self.demo_predictions(self.theirs, table, *flags), expected)
            self.assertEqual("best_iteration is 0" in self.notes, not flags)

    @unittest.skipIf(VERSION < (3, 2), "this XGBoost does not clamp")
    def test_a_base_score_at_or_near_0_or_1(self) -> None:
        table = pandas.DataFrame({"x": [1.0, 2.0], "y": 0, "w": 1})
        self.train_xgboost(LOGISTIC, table)
        model = json.loads(self.theirs.read_text())
        learner = model["learner"]
        for score in 0, 1e-9, 1 - 1e-7, 1:
            learner["learner_model_param"]["base_score"] = f"[{score:E}]"
            # A leaf that brings the margin near 0, where a difference shows.
            leaves = learner["gradient_booster"]["model"]["trees"][0]["split_conditions"]
            leaves[0] = 13.0 if score < 0.5 else -13.0
            self.theirs.write_text(json.dumps(model))
            expected = xgboost.Booster(model_file=self.theirs).predict(matrix_of(table))
            self.assert_close(self.demo_predictions(self.theirs, table), expected)

    def test_reads_pruned_trees_and_forests(self) -> None:
        table = make_table(SQUARED["objective"], 1).drop(columns=["town", "shift"])
        for settings in {"tree_method": "exact", "gamma": 9}, {"num_parallel_tree": 3}:
            expected = self.train_xgboost(SQUARED | settings, table).predict(matrix_of(table))
            self.assert_close(self.demo_predictions(self.theirs, table), expected)

    def test_refuses_other_models_by_name(self) -> None:
        table = make_table(LOGISTIC["objective"], 1)
        table.to_csv(self.data, index=False)
        cases: list[tuple[Settings, str]] = [
            ({"objective": "count:poisson"}, "count:poisson"),
            (LOGISTIC | {"booster": "dart", "rate_drop": 0.5}, "dropout"),
        ]
        if VERSION >= (2, 0):
            cases += [(QUANTILE | {"quantile_alpha": [0.1, 0.9]}, "several quantiles")]
        for settings, name in cases:
            self.train_xgboost(settings, table.drop(columns=["town", "shift"]))
            done = self.run_demo("predict", self.theirs, self.data)
            self.assertEqual(done.returncode, 1)
            self.assertIn(name, done.stderr)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print(f"XGBoost {xgboost.__version__}", flush=True)
    DemoTest.program = sys.argv.pop(1)
    unittest.main()
