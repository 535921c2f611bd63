"""The grower's finished partition, and each leaf's quantile."""

import gc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rowpart

RANDOM = np.random.default_rng(0)
LAYOUT = rowpart.Layout([16] * 3)
BINS = RANDOM.integers(0, 16, (900, 3), np.uint8)
PAIRS = RANDOM.random((900, 2), np.float32) - np.float32([0.5, 0])
VALUES = RANDOM.standard_normal(900).astype(np.float32)
WEIGHTS = RANDOM.integers(1, 5, 900).astype(np.float32)


def grown(kind, **options):
    grower = rowpart.Grower(LAYOUT, 1000, like=kind.like, lends_partition=True, **options)
    return grower, grower.grow(kind.put(BINS), kind.put(PAIRS))


@pytest.mark.parametrize("options", [{}, {"policy": "leafwise", "max_leaves": 9}, {"max_depth": 0}])
def test_the_partition_is_the_trees(kind, options):
    grower, tree = grown(kind, **options)
    partition, bins = grower.partition(), kind.put(BINS)
    leaves = kind.get(tree.row_leaves(bins))
    assert_array_equal(kind.get(partition.row_leaves()), leaves)
    assert_array_equal(kind.get(partition.rows(leaves[0])), np.flatnonzero(leaves == leaves[0]))
    predictions = kind.put(np.zeros(900, np.float32))
    partition.add_leaf_values(tree.value, predictions)
    assert_array_equal(kind.get(predictions), kind.get(tree.predict(bins)))


@pytest.mark.parametrize("alpha", [0, 0.3, 0.5, 1])
@pytest.mark.parametrize("weighted", [False, True])
def test_quantiles_are_numpys(kind, alpha, weighted):
    grower, tree = grown(kind, max_depth=3)
    leaves, expected = kind.get(tree.row_leaves(kind.put(BINS))), np.full(len(tree), np.nan)
    for leaf in np.unique(leaves):
        rows = leaves == leaf
        how = {"weights": WEIGHTS[rows], "method": "inverted_cdf"} if weighted else {}
        expected[leaf] = np.quantile(VALUES[rows], alpha, **{"method": "weibull"} | how)
    weights = kind.put(WEIGHTS) if weighted else None
    for dtype in np.float32, np.float64:
        values = kind.put(VALUES.astype(dtype))
        found = grower.partition().leaf_quantiles(values, alpha, weights=weights)
        assert_allclose(kind.get(found), expected, atol=1e-6)


def test_quantiles_of_your_own_partitioner(kind):
    partitioner = rowpart.RowPartitioner(4, like=kind.like, max_nodes=4)
    partitioner.split_by_flags(rowpart.Split(0, 1, 2), kind.put([True, True, False, True]))
    values = kind.put([1.0, 2, 4, 8])
    assert_array_equal(kind.get(partitioner.leaf_quantiles(values)), [np.nan, 2, 4, np.nan])
    for error, message, options in [
        (rowpart.DataError, "node_count", {"node_count": 2}),
        (rowpart.DataError, "weight", {"weights": [1, 1, -1, 1]}),
        (ValueError, "node_count is -1", {"node_count": -1}),
        (ValueError, "weights has the shape", {"weights": [1]}),
        (ValueError, "alpha is 2", {"alpha": 2}),
    ]:
        with pytest.raises(error, match=message):
            partitioner.leaf_quantiles(values, **options)
    with pytest.raises(rowpart.DataError):
        partitioner.leaf_quantiles(values[:3])


def test_a_partition_ends_with_the_next_tree(kind):
    grower, _ = grown(kind)
    old, bins = grower.partition(), kind.put(BINS)
    tree = grower.grow(bins, kind.put(PAIRS[::-1]))
    for call in old.row_leaves, old.rows, old.reset, lambda: old.leaf_quantiles(kind.put(VALUES)):
        with pytest.raises(RuntimeError, match="of an earlier tree"):
            call()
    assert_array_equal(kind.get(grower.partition().row_leaves()), kind.get(tree.row_leaves(bins)))
    with pytest.raises(RuntimeError, match="cannot grow"):
        grower.partition().reserve_rows(5000)


def test_a_partition_and_its_views_keep_the_grower_alive(kind):
    partition = grown(kind)[0].partition()
    gc.collect()
    expected = kind.get(partition.rows())
    assert sorted(expected) == list(range(900))
    view = partition.rows(copy=False)
    del partition
    gc.collect()
    grown(kind, max_depth=1)  # would reuse freed memory
    assert_array_equal(kind.get(view), expected)


def test_there_is_no_partition_without_a_tree(kind):
    with pytest.raises(ValueError, match="without lends_partition"):
        rowpart.Grower(LAYOUT, 1, like=kind.like).partition()
    failed, _ = grown(kind)
    with pytest.raises(rowpart.DataError):
        failed.grow(kind.put(BINS), kind.put(PAIRS * np.nan))
    for grower in failed, rowpart.Grower(LAYOUT, 1, like=kind.like, lends_partition=True):
        with pytest.raises(RuntimeError, match="no finished tree"):
            grower.partition()
