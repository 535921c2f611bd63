"""An uplift tree, which finds whom a treatment helps: python examples/uplift_tree.py

A node's uplift is its treated rows' mean outcome, less that of its control rows. A split gains the
rise in rows * uplift², which no gradient expresses, so this computes the gains itself.
"""

from typing import Any

import numpy as np

import rowpart


def uplift(sums: Any) -> Any:
    """Of sums whose last axes are (control, treated) and (outcomes, rows)."""
    means = sums[..., 0] / sums[..., 1]
    return means[..., 1] - means[..., 0]


def score(sums: Any, min_group: int) -> Any:
    rows = sums[..., 1]
    with np.errstate(invalid="ignore"):  # the 0 / 0 of an empty group
        return np.where(rows.min(-1) >= min_group, rows.sum(-1) * uplift(sums) ** 2, np.nan)


def fit(X: Any, treated: Any, outcomes: Any, depth: int, min_group: int) -> rowpart.Forest:
    """Every leaf gets at least `min_group` treated rows, and as many control rows."""
    rows, features = X.shape
    cuts = rowpart.Cuts.find(X, max_bin=64)
    bins = rowpart.Bins(X, cuts)
    pairs = np.zeros((rows, 2, 2), np.float32)  # a row counts only in its own group's plane
    pairs[np.arange(rows), treated.astype(int)] = np.stack([outcomes, np.ones(rows)], axis=1)

    max_nodes = 2 ** (depth + 1)
    partitioner = rowpart.RowPartitioner(rows, max_nodes=max_nodes)
    scale = rowpart.choose_scale(rowpart.count_exponents(partitioner, pairs))
    nodes, node_count = np.zeros(1, np.int32), np.ones(1, np.int32)
    splits, values = [], np.zeros(max_nodes)
    for level in range(depth + 1):
        histograms = rowpart.build_histograms(partitioner, cuts.layout, bins, pairs, scale, nodes)
        left, right, is_candidate = rowpart.sum_splits(histograms)
        unsplit = left[:, :1, :1]
        values[nodes] = uplift(unsplit).ravel()
        if level == depth:
            break
        gains = score(left, min_group) + score(right, min_group) - score(unsplit, min_group)
        winners = rowpart.rank_gains(histograms, np.where(is_candidate, gains, np.nan))
        batch = rowpart.make_splits(winners, node_count, max_nodes)
        partitioner.split(batch, bins)
        splits += [batch.split_at(i) for i in range(len(nodes))]
        nodes = batch.children[batch.children != rowpart.NO_NODE]

    tree = rowpart.Forest(features)
    tree.append_splits(splits, values, cuts)
    return tree


if __name__ == "__main__":
    random = np.random.default_rng(0)
    X, treated = random.random((20_000, 4)), random.random(20_000) < 0.5
    effects = 0.3 * (X[:, 1] > 0.5) * (X[:, 2] > 0.25)  # feature 0 matters, but not to the effect
    outcomes = random.random(20_000) < 0.6 * X[:, 0] + treated * effects
    found = fit(X, treated, outcomes, depth=2, min_group=200).predict(X)
    print(f"the mean error in a row's uplift is {np.abs(found - effects).mean():.3f}")
