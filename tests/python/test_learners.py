"""Whole learners, and those of the examples, against scikit-learn or brute force."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pytest.importorskip("sklearn")

import oblivious_tree
import random_forest
import uplift_tree
from sklearn.datasets import load_diabetes, load_digits
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rowpart

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(0, 6, (1500, 5)).astype(float)  # few values, so that each has its own bin
TARGETS = np.c_[X[:, 0] * X[:, 1], X[:, 2]] + RANDOM.standard_normal((1500, 2))
LABELS = np.digitize(TARGETS.sum(1), [3, 6, 12])
WEIGHTS = RANDOM.uniform(0.5, 2, 1500).astype(np.float32)  # so that no two splits tie
SPLITS = [X[:, feature] <= value for feature in range(5) for value in range(5)]


def assert_is_tree_of(model, expected, pairs, outputs):
    cuts, rules = rowpart.Cuts.find(X), rowpart.SplitRules(reg_lambda=0, min_child_weight=0)
    limits = {"max_depth": 0, "min_samples_leaf": model.min_samples_leaf, "counts_rows": True}
    grower = rowpart.Grower(cuts.layout, len(X), outputs=outputs, rules=rules, eta=1, **limits)
    bins = rowpart.Bins(X, cuts)
    tree = grower.grow(bins, pairs)
    assert_allclose(tree.predict(bins), expected, atol=1e-4)
    leaf_sizes = model.tree_.n_node_samples[model.apply(X)]
    assert_array_equal(tree.row_count[tree.row_leaves(bins)], leaf_sizes)


@pytest.mark.parametrize("min_samples_leaf", [5, 20, 100])
def test_a_gini_tree_is_scikit_learns(min_samples_leaf):
    model = DecisionTreeClassifier(min_samples_leaf=min_samples_leaf, random_state=0)
    expected = model.fit(X, LABELS, WEIGHTS).predict_proba(X)
    assert_is_tree_of(model, expected, rowpart.ClassLabels(LABELS, 4, weights=WEIGHTS), 4)


@pytest.mark.parametrize("min_samples_leaf", [5, 20, 100])
@pytest.mark.parametrize("y", [TARGETS[:, 0], TARGETS], ids=["one target", "two"])
def test_a_regression_tree_is_scikit_learns(y, min_samples_leaf):
    y = y - y.mean(0)  # gains are float32, and a large mean would drown the smallest
    model = DecisionTreeRegressor(min_samples_leaf=min_samples_leaf, random_state=0)
    pairs = np.float32(np.stack([-y, np.ones_like(y)], -1))
    assert_is_tree_of(model, model.fit(X, y).predict(X), pairs, y.ndim)


def test_a_random_forest_is_the_mean_of_scikit_learns_trees_on_its_bags():
    bags = [
        rowpart.draw_bag(len(X), seed) for seed in np.random.default_rng(0).integers(2**63, size=4)
    ]
    seen = X[sorted(set.intersection(*map(set, bags)))]  # on others, the thresholds' places matter
    limits = {"min_samples_leaf": 40}

    forest = random_forest.fit_regressor(X, TARGETS, trees=4, **limits)
    trees = [DecisionTreeRegressor(**limits).fit(X[bag], TARGETS[bag]) for bag in bags]
    assert_allclose(forest.predict(seen), np.mean([t.predict(seen) for t in trees], 0), atol=1e-4)

    forest = random_forest.fit_classifier(X, LABELS, trees=4, colsample_bynode=1, **limits)
    trees = [
        DecisionTreeClassifier(**limits, random_state=0).fit(X[bag], LABELS[bag]) for bag in bags
    ]
    expected = np.mean([tree.predict_proba(seen) for tree in trees], 0)
    assert_allclose(forest.predict(seen), expected, atol=1e-6)


@pytest.mark.parametrize(("offset", "unit"), [(1e4, 1), (0, 1e-9)])
def test_a_random_forest_learns_a_target_in_any_unit(offset, unit):
    y = TARGETS[:, 0].round()
    plain, moved = (
        random_forest.fit_regressor(X, each, trees=3, min_samples_leaf=40).predict(X)
        for each in (y, offset + unit * y)
    )
    assert_allclose((moved - offset) / unit, plain, atol=0.01)


def test_a_full_random_forest_is_as_accurate_as_scikit_learns():
    values, y = load_digits(return_X_y=True)
    ours = random_forest.fit_classifier(values[::2], y[::2]).predict(values[1::2]).argmax(1)
    model = RandomForestClassifier(random_state=0).fit(values[::2], y[::2])
    assert np.mean(ours == y[1::2]) == pytest.approx(model.score(values[1::2], y[1::2]), abs=0.015)

    values, y = load_diabetes(return_X_y=True)
    ours = random_forest.fit_regressor(values[::2], y[::2]).predict(values[1::2])
    theirs = RandomForestRegressor(random_state=0).fit(values[::2], y[::2]).predict(values[1::2])
    assert np.mean((ours - y[1::2]) ** 2) == pytest.approx(
        np.mean((theirs - y[1::2]) ** 2), rel=0.05
    )


@pytest.mark.parametrize(("depth", "min_group"), [(3, 25), (8, 100)])
def test_the_uplift_tree_is_the_brute_force_one(depth, min_group):
    treated = np.random.default_rng(1).random(len(X)) < 0.4
    outcomes = TARGETS[:, 0] + treated * TARGETS[:, 1]

    def uplift(rows):
        return outcomes[rows & treated].mean() - outcomes[rows & ~treated].mean()

    def score(rows):
        is_legal = min((rows & treated).sum(), (rows & ~treated).sum()) >= min_group
        return rows.sum() * uplift(rows) ** 2 if is_legal else -np.inf

    def predict(rows, levels):
        left = max(SPLITS, key=lambda left: score(rows & left) + score(rows & ~left))
        if levels == 0 or score(rows & left) + score(rows & ~left) <= score(rows):
            return rows * uplift(rows)
        return predict(rows & left, levels - 1) + predict(rows & ~left, levels - 1)

    expected = predict(np.ones(len(X), bool), depth)
    assert len(set(expected)) > 3
    assert_allclose(
        uplift_tree.fit(X, treated, outcomes, depth, min_group).predict(X), expected, atol=1e-4
    )


def test_the_oblivious_tree_is_the_brute_force_one():
    y, leaves = TARGETS[:, 0], np.zeros(len(X), int)

    def values(leaves):
        return np.bincount(leaves, y) / (np.bincount(leaves) + 1)

    for _ in range(5):
        deeper = [2 * leaves + left for left in SPLITS]
        leaves = max(deeper, key=lambda each: values(each) @ np.bincount(each, y))
    assert len(set(leaves)) < 32  # some are empty
    assert_allclose(oblivious_tree.fit(X, y, 5).predict(X), values(leaves)[leaves], atol=1e-4)
    assert not oblivious_tree.fit(X, 0 * y, 5).predict(X).any()
