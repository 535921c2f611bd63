"""A scikit-learn regressor of boosted trees, from raw floats.

    python examples/estimator.py

Its parameters have the defaults of HistGradientBoostingRegressor's. NaN is a missing value, and a
categorical feature holds whole numbers from 0. A sparse matrix stays sparse, and leaves out zeros.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import load_diabetes
from sklearn.model_selection import cross_val_score
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

import rowpart

# What the library reads in place. scikit-learn converts anything else.
FLOATS = {
    "dtype": [np.float64, np.float32],
    "ensure_all_finite": "allow-nan",
    "accept_sparse": "csr",
}


def checked_weights(sample_weight: Any, rows: int) -> Any:
    if sample_weight is None:
        return None
    weights = check_array(sample_weight, dtype=np.float32, ensure_2d=False, input_name="weights")
    if weights.shape != (rows,) or weights.min() < 0 or not weights.any():
        raise ValueError(f"sample_weight must be {rows} weights, none negative and not all zero")
    return weights


@dataclass(eq=False, repr=False, kw_only=True)
class BoostedRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts the mean, by squared error, or else a `quantile`: 0.5 is absolute error."""

    quantile: float | None = None
    learning_rate: float = 0.1
    max_iter: int = 100
    max_leaf_nodes: int = 31
    min_weight_leaf: float = 20
    l2_regularization: float = 0
    max_bins: int = 255
    categorical_features: Sequence[int] = ()

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "BoostedRegressor":
        X, y = validate_data(self, X, y, y_numeric=True, **FLOATS)
        rows, features = X.shape
        weights = checked_weights(sample_weight, rows)
        categorical = np.zeros(features, bool)
        categorical[list(self.categorical_features)] = True

        cuts = rowpart.Cuts.find(
            X, self.max_bins, weights=weights, categorical=categorical, absent_is_zero=True
        )
        bins = rowpart.Bins(X, cuts)
        grower = rowpart.Grower(
            cuts.layout,
            rows,
            rules=rowpart.SplitRules(
                reg_lambda=self.l2_regularization, min_child_weight=self.min_weight_leaf
            ),
            policy="leafwise",
            eta=self.learning_rate,
            max_depth=0,
            max_leaves=self.max_leaf_nodes,
            lends_partition=True,
        )

        # Trees hold float32 and ignore tiny gains, so they learn a standardised target.
        y = y.astype(np.float64)
        mean = np.average(y, weights=weights)
        self.scale_ = np.sqrt(np.average((y - mean) ** 2, weights=weights)) or 1.0
        self.base_ = mean
        if self.quantile is not None:
            self.base_ = np.quantile(y, self.quantile, weights=weights, method="inverted_cdf")
        errors = ((self.base_ - y) / self.scale_).astype(np.float32)  # prediction minus target

        forest = rowpart.Forest(features)
        pairs = np.empty((rows, 2), np.float32)
        pairs[:, 1] = 1 if weights is None else weights
        for _ in range(self.max_iter):
            gradients = errors
            if self.quantile is not None:  # a row that is already right pulls neither way
                gradients = ((errors > 0) - self.quantile) * (errors != 0)
            pairs[:, 0] = gradients * pairs[:, 1]
            tree = grower.grow(bins, pairs)
            leaves = grower.partition()
            if self.quantile is not None:  # the gradients give a direction, but no distance
                steps = leaves.leaf_quantiles(-errors, self.quantile, weights=weights)
                tree.value = self.learning_rate * steps
            leaves.add_leaf_values(tree.value, errors)
            forest.append(tree, cuts)
        self.forest_, self.n_iter_ = forest, len(forest)
        return self

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **FLOATS)
        return self.base_ + self.scale_ * self.forest_.predict(X).astype(np.float64)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


if __name__ == "__main__":
    scores = cross_val_score(BoostedRegressor(max_iter=30), *load_diabetes(return_X_y=True))
    print(f"R² on held-out rows of the diabetes data: {scores.mean():.3f}")
