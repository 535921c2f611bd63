"""An oblivious tree, as in CatBoost: python examples/oblivious_tree.py

All the nodes of a level make the same split: the one whose gains add up to the most.
"""

from typing import Any

import numpy as np

import rowpart


def fit(X: Any, y: Any, depth: int, l2: float = 1.0) -> rowpart.Forest:
    """Squared error. `l2`, above 0, shrinks the leaves' values, and gives an empty leaf 0."""
    rows, features = X.shape
    cuts = rowpart.Cuts.find(X, max_bin=64)
    bins = rowpart.Bins(X, cuts)
    pairs = np.stack([-y, np.ones(rows)], axis=1).astype(np.float32)

    def score(sums: Any) -> Any:
        return sums[..., 0] ** 2 / (sums[..., 1] + l2)

    max_nodes = 2 ** (depth + 1)
    partitioner = rowpart.RowPartitioner(rows, max_nodes=max_nodes)
    scale = rowpart.choose_scale(rowpart.count_exponents(partitioner, pairs))
    nodes, node_count = np.zeros(1, np.int32), np.ones(1, np.int32)
    splits, values = [], np.zeros(max_nodes)
    for level in range(depth + 1):
        histograms = rowpart.build_histograms(partitioner, cuts.layout, bins, pairs, scale, nodes)
        left, right, _ = rowpart.sum_splits(histograms)
        unsplit = left[:, :1, :1]
        values[nodes] = (-unsplit[..., 0] / (unsplit[..., 1] + l2)).ravel()
        if level == depth:
            break
        # A split may leave one side of a node empty. That node gains 0, and gets an empty child.
        gains = (score(left) + score(right) - score(unsplit)).sum(axis=0)
        batch = rowpart.make_splits(rowpart.rank_gains(histograms, gains), node_count, max_nodes)
        partitioner.split(batch, bins)
        splits += [batch.split_at(i) for i in range(len(nodes))]
        nodes = batch.children[batch.children != rowpart.NO_NODE]  # none if no split gains

    tree = rowpart.Forest(features)
    tree.append_splits(splits, values, cuts)
    return tree


if __name__ == "__main__":
    X = np.random.default_rng(0).random((10_000, 5))
    y = 2.0 * (X[:, 0] > 0.5) + (X[:, 3] > 0.25) * (X[:, 4] > 0.75)
    errors = fit(X, y, depth=3).predict(X) - y
    print(f"three splits explain {1 - np.mean(errors**2) / y.var():.1%} of the variance")
