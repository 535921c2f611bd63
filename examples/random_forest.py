"""A random forest, for classes or for one or more targets: python examples/random_forest.py"""

import os
from typing import Any

import numpy as np
from sklearn.datasets import load_diabetes, load_digits
from sklearn.model_selection import train_test_split

import rowpart

GROUP = min(8, os.cpu_count() or 1)  # trees grown side by side, each with its own memory


def grow_forest(
    X: Any,
    pairs: Any,
    outputs: int,
    trees: int = 100,
    seed: int = 0,
    unit: float = 1,
    **limits: Any,
) -> rowpart.Forest:
    """`limits` are the grower's, such as min_samples_leaf and max_depth, by default none."""
    limits.setdefault("max_depth", 0)
    rows, features = X.shape
    cuts = rowpart.Cuts.find(X, max_bin=255, absent_is_zero=True)
    bins = rowpart.Bins(X, cuts)
    grower = rowpart.Grower(
        cuts.layout,
        rows,
        outputs=outputs,
        rules=rowpart.SplitRules(reg_lambda=0, min_child_weight=0),  # a leaf is its rows' mean
        eta=unit / trees,  # so the forest's sum is the trees' mean
        max_trees=min(GROUP, trees),
        **limits,
    )
    forest = rowpart.Forest(features, outputs=outputs)
    all_seeds = np.random.default_rng(seed).integers(2**63, size=trees).tolist()
    for first in range(0, trees, GROUP):
        seeds = all_seeds[first : first + GROUP]
        bags = [rowpart.draw_bag(rows, each) for each in seeds]
        for tree in grower.grow_group(bins, [pairs] * len(seeds), bags=bags, seeds=seeds):
            forest.append(tree, cuts)
    return forest


def fit_classifier(X: Any, labels: Any, **options: Any) -> rowpart.Forest:
    """Splits by Gini impurity. The forest predicts the probability of each class, 0, 1, 2..."""
    classes = int(labels.max()) + 1
    options.setdefault("colsample_bynode", X.shape[1] ** -0.5)
    return grow_forest(X, rowpart.ClassLabels(labels, classes), classes, **options)


def fit_regressor(X: Any, y: Any, **options: Any) -> rowpart.Forest:
    """Splits by squared error. Gains are float32, so the trees learn a standardised target."""
    targets = y.reshape(len(y), -1)
    mean = targets.mean(axis=0)
    unit = (targets - mean).std() or 1.0
    pairs = np.stack([(mean - targets) / unit, np.ones(targets.shape)], axis=-1)
    forest = grow_forest(X, pairs.astype(np.float32), len(mean), unit=unit, **options)
    forest.append_splits([], mean[None])  # a tree of one leaf adds the mean back
    return forest


if __name__ == "__main__":
    X, new_X, y, new_y = train_test_split(*load_digits(return_X_y=True), random_state=0)
    guesses = fit_classifier(X, y).predict(new_X).argmax(axis=1)
    print(f"accuracy on held-out digits: {np.mean(guesses == new_y):.1%}")

    X, new_X, y, new_y = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
    errors = fit_regressor(X, y, min_samples_leaf=5).predict(new_X) - new_y
    print(f"R² on held-out rows of the diabetes data: {1 - np.mean(errors**2) / new_y.var():.3f}")
