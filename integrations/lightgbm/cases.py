"""The training runs that write_models.py checks and time_partitioners.py times."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

lightgbm = importlib.import_module("lightgbm")

FEATURES = 28
Table = NDArray[np.float64]
Parameters = dict[str, Any]


def normal(random: np.random.Generator, rows: int) -> Table:
    return random.normal(size=(rows, FEATURES))


def categories(random: np.random.Generator, rows: int) -> Table:
    """From 3 to 84 of them, and some missing."""
    table = np.floor(random.random((rows, FEATURES)) ** 2 * np.arange(3, 3 * FEATURES + 1, 3))
    return np.where(random.random(table.shape) < 0.02, np.nan, table)


def replacing(value: float, lowest_share: float, highest_share: float) -> Callable[..., Table]:
    """Normal values, with a share replaced that rises from the first feature to the last."""

    def make(random: np.random.Generator, rows: int) -> Table:
        shares = np.linspace(lowest_share, highest_share, FEATURES)
        return np.where(random.random((rows, FEATURES)) < shares, value, normal(random, rows))

    return make


def exclusive(random: np.random.Generator, rows: int) -> Table:
    """A row has one value in each run of four features, so that LightGBM bundles them."""
    chosen = random.integers(4, size=(rows, FEATURES // 4)).repeat(4, axis=1)
    values = np.where(random.random(chosen.shape) < 0.1, np.nan, normal(random, rows))
    return np.where(chosen == np.arange(FEATURES) % 4, values, 0)


@dataclass(frozen=True)
class Case:
    name: str
    parameters: Parameters = field(default_factory=dict)
    table: Callable[[np.random.Generator, int], Table] = normal
    columns: tuple[str, ...] = ("dense 8-bit",)  # kinds that its trees must split by
    # What some tree must start from. A subset is a copy of the bag's rows, numbered from 0.
    start: Literal["all rows", "a bag", "a subset", "given leaves"] = "all rows"
    grows_leaves: bool = False  # num_leaves rises during training

    @property
    def refits(self) -> bool:
        return self.start == "given leaves"

    def all_parameters(self, leaves: int, threads: int) -> Parameters:
        # Left alone, LightGBM picks its histogram code by timing it, and the sums differ.
        repeatable = {"deterministic": True, "force_col_wise": True, "seed": 1}
        return repeatable | {"num_leaves": leaves, "num_threads": threads} | self.parameters

    def data(self, rows: int, seed: int = 0) -> tuple[Table, Table]:
        """Every feature bears on the label, and so does its being missing."""
        random = np.random.default_rng(seed)
        table = self.table(random, rows)
        effects = np.sin(np.nan_to_num(table, nan=-1) + np.arange(FEATURES))
        return table, effects.sum(axis=1) + effects[:, 0] * effects[:, 1] + random.normal(size=rows)

    def dataset(self, rows: int, parameters: Parameters) -> Any:
        categorical = list(range(FEATURES)) if self.table is categories else []
        table, label = self.data(rows)
        return lightgbm.Dataset(table, label, params=parameters, categorical_feature=categorical)


BAGGING = {"bagging_fraction": 0.8, "bagging_freq": 1}
SUBSET = {"bagging_fraction": 0.4, "bagging_freq": 1}
# GOSS starts to sample after 1 / learning_rate rounds.
GOSS = {"data_sample_strategy": "goss", "learning_rate": 0.6}
# Only a multi-value group has sparse columns. It takes features that overlap too much to bundle.
SPARSE = replacing(0, 0.85, 0.99)

TIMED_CASES = [
    Case("dense"),
    Case("bagging", BAGGING, start="a bag"),
    Case("bagging-subset", SUBSET, start="a subset"),
    Case("goss", GOSS, start="a subset"),
    Case("categories", table=categories, columns=("dense 4-bit", "dense 8-bit")),
    Case("missing", table=replacing(np.nan, 0.05, 0.6)),
    Case("4-bit", {"max_bin": 15}, columns=("dense 4-bit",)),
    Case("16-bit", {"max_bin": 1023}, columns=("dense 16-bit",)),
    Case("bundled", table=exclusive, columns=("dense 16-bit",)),
    Case("sparse", table=SPARSE, columns=("sparse 8-bit",)),
    Case("partly-sparse", table=replacing(0, 0.62, 0.98), columns=("dense 8-bit", "sparse 8-bit")),
    Case("linear", {"linear_tree": True}),
    Case("refit", start="given leaves"),
]

CASES = [
    *TIMED_CASES,
    Case("row-wise", {"force_col_wise": False, "force_row_wise": True}),
    Case("goss-no-subset", GOSS | {"top_rate": 0.4, "other_rate": 0.3}, start="a bag"),
    Case("more-leaves", grows_leaves=True),
    Case("zero-as-missing", {"zero_as_missing": True}, replacing(0, 0.05, 0.6)),
    Case("bundled-8-bit", {"max_bin": 63}, exclusive),
    Case("bundled-zero-as-missing", {"zero_as_missing": True}, exclusive, ("dense 16-bit",)),
    Case("mostly-missing", table=replacing(np.nan, 0.6, 0.9), columns=("sparse 8-bit",)),
    Case("sparse-16-bit", {"max_bin": 1023}, SPARSE, ("sparse 16-bit",)),
    Case("very-sparse", table=replacing(0, 0.95, 0.998), columns=("sparse 8-bit",)),
    Case("sparse-bagging", BAGGING, SPARSE, ("sparse 8-bit",), start="a bag"),
    Case("sparse-subset", SUBSET, SPARSE, ("sparse 8-bit",), start="a subset"),
    Case("linear-bagging", {"linear_tree": True} | BAGGING, start="a bag"),
    Case("linear-refit", {"linear_tree": True}, start="given leaves"),
    # These read a leaf's rows in places of their own.
    Case("renewed-leaves", {"objective": "l1"} | BAGGING, start="a bag"),
    Case("quantized", {"use_quantized_grad": True, "quant_train_renew_leaf": True}),
    Case("feature-costs", {"cegb_penalty_feature_lazy": [0.001] * FEATURES}),
]
