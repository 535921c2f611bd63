"""Forests, against their trees applied one by one."""

import copy
import gc
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rowpart
from rowpart import Forest, Matrix, Split

RANDOM = np.random.default_rng(0)
VALUES = RANDOM.standard_normal((2000, 4)).astype(np.float32)
VALUES[:, 3] = RANDOM.integers(0, 40, 2000)
VALUES[RANDOM.random(VALUES.shape) < 0.1] = -99
CUTS = rowpart.Cuts.find(VALUES, 32, categorical=[False, False, False, True], missing=-99)
BINS = rowpart.Bins(VALUES, CUTS)
GROWER = rowpart.Grower(CUTS.layout, 2000)
TREES = [GROWER.grow(BINS, RANDOM.random((2000, 2), np.float32)) for _ in range(6)]
LEAVES = np.stack([tree.row_leaves(BINS) for tree in TREES], axis=1)


def total(trees):
    return sum((tree.predict(BINS) for tree in trees), np.zeros(2000, np.float32))


def forest_of(kind, tests="floats", outputs=1):
    forest = Forest(4, tests=tests, outputs=outputs, like=kind.like)
    for number, tree in enumerate(TREES):
        cuts = CUTS if tests == "floats" else None
        forest.append(tree.to(kind.like), cuts, output=number % outputs)
    return forest


def test_the_trees_have_every_kind_of_test():
    for flag in "categorical", "missing_left":
        flags = np.concatenate([getattr(tree, flag)[tree.left > 0] for tree in TREES])
        assert 0 < flags.mean() < 1


def test_floats_of_any_form(kind):
    forest = forest_of(kind)
    assert (len(forest), forest.features, forest.outputs, forest.missing) == (6, 4, 1, -99)
    other_marker = np.where(VALUES == -99, 77, VALUES)
    rows, columns = np.nonzero(VALUES != -99)
    parts = VALUES[rows, columns], columns.astype(np.int32), np.searchsorted(rows, range(2001))
    for matrix in [
        kind.put(VALUES),
        kind.put(np.where(VALUES == -99, np.nan, VALUES)),
        kind.put(np.ascontiguousarray(VALUES.T, np.float64)).T,
        kind.put(np.hstack([VALUES, VALUES])),
        Matrix(kind.put(VALUES)),
        Matrix(kind.put(other_marker), missing=77),
        Matrix.csr(*map(kind.put, parts), 4),
    ]:
        assert_array_equal(kind.get(forest.predict(matrix)), total(TREES))
        assert_array_equal(kind.get(forest.row_leaves(matrix)), LEAVES)


def test_bins_with_or_without_their_missing_codes(kind):
    forest, bins = forest_of(kind, "bins"), rowpart.Bins(kind.put(VALUES), CUTS)
    for matrix in bins, bins.codes:
        assert_array_equal(kind.get(forest.predict(matrix)), total(TREES))


@pytest.mark.parametrize(("first", "count"), [(0, 2), (2, None), (-1, None), (-4, 2), (6, None)])
def test_a_range_of_trees(kind, first, count):
    forest, values, chosen = forest_of(kind), kind.put(VALUES), list(range(6))[first:][:count]
    trees = {"first_tree": first, "tree_count": count}
    assert_array_equal(kind.get(forest.predict(values, **trees)), total(TREES[i] for i in chosen))
    assert_array_equal(kind.get(forest.row_leaves(values, **trees)), LEAVES[:, chosen])


def test_several_outputs_are_added_in_place(kind):
    forest, values = forest_of(kind, outputs=3), kind.put(VALUES)
    expected = np.stack([total(TREES[output::3]) for output in range(3)], axis=1)
    assert_array_equal(kind.get(forest.predict(values)), expected)
    by_column = kind.put(np.zeros((3, 2000), np.float32)).T
    forest.add_leaf_values(values, by_column, tree_count=2)
    forest.add_leaf_values(values, by_column, first_tree=2)
    assert_array_equal(kind.get(by_column), expected)


def test_no_trees_and_no_rows(kind):
    empty = pickle.loads(pickle.dumps(Forest(4, like=kind.like)))
    assert kind.get(empty.predict(kind.put(VALUES))).tolist() == [0] * 2000
    assert kind.get(empty.row_leaves(kind.put(VALUES))).shape == (2000, 0)
    assert kind.get(forest_of(kind).row_leaves(kind.put(VALUES[:0]))).shape == (0, 6)


def test_a_tree_from_your_own_splits(kind):
    forest, values = Forest(2, like=kind.like), kind.put([[1, 0], [2, 0], [np.nan, 40], [3, 0]])
    splits = [
        Split(0, 5, 0, feature=0, threshold=2, or_equal=True),
        Split(0, 2, 1, feature=1, categories={40}),
    ]
    forest.append_splits(splits, [0, 10, 20, 0, 0, 50])
    forest.append_splits([], kind.put([0.5]))
    forest.append_splits(Split(0, 1, 2, 0, bin=0), [0, 100, 200], rowpart.Cuts([[2, 9], [1]]))
    assert kind.get(forest.row_leaves(values)).T.tolist() == [[5, 5, 1, 2], [0] * 4, [1, 2, 2, 2]]
    assert kind.get(forest.predict(values)).tolist() == [150.5, 250.5, 210.5, 220.5]

    forest.set_leaf_values(-3, range(6))
    assert kind.get(forest.predict(values, tree_count=1)).tolist() == [5, 5, 1, 2]


def test_a_tree_from_a_batch(kind):
    bins = rowpart.Bins(kind.put(VALUES), CUTS)
    pairs = kind.put(np.stack([VALUES[:, 3] % 3 - 1, np.ones(2000, np.float32)], axis=1))
    partitioner = rowpart.RowPartitioner(2000, like=kind.like)
    scale = rowpart.choose_scale(rowpart.count_exponents(partitioner, pairs))
    root = rowpart.build_histograms(partitioner, CUTS.layout, bins, pairs, scale)
    batch = rowpart.make_splits(rowpart.rank_splits(root, k=1), kind.put(np.int32([1])), 8)
    partitioner.split(batch, bins)
    forest = Forest(4, like=kind.like)
    with pytest.raises(TypeError, match="needs its cuts"):
        forest.append_splits(batch, [0, 1, 2])
    forest.append_splits(batch, [0, 1, 2], CUTS)
    assert_array_equal(
        kind.get(forest.predict(kind.put(VALUES))), kind.get(partitioner.row_leaves())
    )


@pytest.mark.parametrize("tests", ["floats", "bins"])
def test_pickles_copies_and_moves(kind, tests):
    forest, rows = forest_of(kind, tests, outputs=2), VALUES if tests == "floats" else BINS.codes
    expected = np.stack([total(TREES[::2]), total(TREES[1::2])], axis=1)
    on_host = forest.to(VALUES)
    copies = pickle.loads(pickle.dumps(forest)), copy.copy(forest), on_host.to(kind.like)
    forest.set_leaf_values(0, [0] * len(TREES[0]))
    for each in copies:
        assert_array_equal(kind.get(each.predict(kind.put(rows))), expected)
    assert_array_equal(on_host.predict(rows), expected)


def test_a_copy_still_refuses_cuts_with_another_missing_value(kind):
    forest = pickle.loads(pickle.dumps(forest_of(kind)))
    other = rowpart.Cuts(CUTS, categorical=[False, False, False, True], missing=0)
    with pytest.raises(ValueError, match="missing"):
        forest.append(TREES[0].to(kind.like), other)
    assert (len(forest), forest.missing) == (6, -99)


def test_a_damaged_or_newer_pickle_is_refused(kind):
    state = forest_of(kind).__getstate__()
    for change, message in [
        ({"format": 3}, "has format 3"),
        ({"nodes": state["nodes"][:-1]}, "tree 5"),
        ({"nodes": state["nodes"][:, :3]}, "nodes has the shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            Forest.__new__(Forest).__setstate__(state | change)


def test_trees_and_cuts_may_go_once_appended(kind):
    forest = Forest(4, like=kind.like)
    forest.reserve(6, sum(map(len, TREES)), 10_000)
    with rowpart.deferred_errors():
        for tree in TREES:
            forest.append(tree.to(kind.like), copy.copy(CUTS))
        gc.collect()
    assert_array_equal(kind.get(forest.predict(kind.put(VALUES))), total(TREES))


def test_bad_input_is_named_and_changes_nothing(kind):
    forest, on_bins, values = forest_of(kind), forest_of(kind, "bins"), kind.put(VALUES)
    tree, cyclic = TREES[0].to(kind.like), TREES[0].to(kind.like)
    cyclic.left[1], cyclic.right[1] = 0, 1
    twice, bins = [Split(0, 1, 2, 0, threshold=0)] * 2, rowpart.Bins(values, CUTS)
    short = kind.put(np.zeros(5, np.float32))
    for error, message, call in [
        (rowpart.DataError, "tree node 1.*left", lambda: forest.append(cyclic, CUTS)),
        (rowpart.BatchError, "not a leaf", lambda: forest.append_splits(twice, [0] * 3)),
        (rowpart.DataError, "leaf id", lambda: forest.set_leaf_values(0, [1])),
        (rowpart.DataError, "tree 6", lambda: forest.set_leaf_values(6, [1] * 200)),
        (rowpart.DataError, "first_tree", lambda: forest.predict(values, first_tree=7)),
        (rowpart.DataError, "tree_count", lambda: forest.row_leaves(values, tree_count=7)),
        (ValueError, "tree_count is -1", lambda: forest.predict(values, tree_count=-1)),
        (ValueError, "too few columns", lambda: forest.predict(values[:, :3])),
        (ValueError, "predictions has the shape", lambda: forest.add_leaf_values(values, short)),
        (ValueError, "output is 1", lambda: forest.append(tree, CUTS, output=1)),
        (ValueError, "cuts have 1 features", lambda: forest.append(tree, rowpart.Cuts([[1]]))),
        (ValueError, "the forest tests bins", lambda: on_bins.append(tree, CUTS)),
        (ValueError, "tests is 'codes'", lambda: Forest(4, tests="codes")),
        (TypeError, "needs its cuts", lambda: forest.append(tree)),
        (TypeError, "cuts is Layout", lambda: forest.append(tree, CUTS.layout)),
        (TypeError, "holds bins", lambda: forest.predict(bins)),
        (TypeError, "must be float32 or float64", lambda: forest.predict(bins.codes)),
        (TypeError, "needs bins", lambda: on_bins.predict(values)),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert_array_equal(kind.get(forest.predict(values)), total(TREES))


def test_arrays_of_another_kind_are_refused(torch_kind):
    forest = Forest(4, like=torch_kind.like)
    for call in lambda: forest.append(TREES[0], CUTS), lambda: forest.predict(VALUES):
        with pytest.raises(TypeError, match="is in numpy on the CPU"):
            call()
