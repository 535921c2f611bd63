"""The fields and missing codes of trees, candidates and batches."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import rowpart
from rowpart import Grower, Layout, Matrix, RowPartitioner, SplitRules

MISSING = 255


def stump(kind, missing=MISSING):
    """A tree that predicts 0, 4 and 4 for the bins 0, 1 and missing; and those bins."""
    bins = kind.put(np.array([[0], [1], [MISSING]], np.uint8))
    pairs = kind.put(np.array([[0, 1], [-4, 1], [-4, 1]], np.float32))
    grower = Grower(Layout([2]), 3, like=bins, eta=1, rules=SplitRules(reg_lambda=0))
    return grower.grow(Matrix(bins, missing=missing), pairs), bins


def best_of_each_feature(kind):
    sums = kind.put([[[-4, 2], [0, 1], [-4, 1], [-1, 1], [-3, 1]]])
    histograms = rowpart.Histograms(Layout([2, 2], categorical=[False, True]), (0, 0), sums)
    return rowpart.rank_splits(histograms, 2, best_of_each_feature=True)


def test_assigning_to_a_field_changes_the_tree(kind):
    tree, bins = stump(kind)
    matrix = Matrix(bins, missing=MISSING)

    def predictions():
        found = kind.get(tree.predict(matrix)).tolist()
        assert kind.get(pickle.loads(pickle.dumps(tree)).predict(matrix)).tolist() == found
        return found

    tree.value = kind.put([0.0, 1.0, 2.0])
    assert predictions() == [1, 2, 2]
    tree.value *= 3
    tree.value[1] = 5
    assert predictions() == [5, 6, 6]
    tree.missing_left = True
    assert predictions() == [5, 6, 5]
    tree.missing_left = ~tree.missing_left
    assert predictions() == [5, 6, 6]
    tree.bin = 1
    assert predictions() == [5, 5, 6]


def test_assigning_to_a_flag_leaves_the_other_flags(kind):
    candidates = best_of_each_feature(kind)
    assert kind.get(candidates.categorical).tolist() == [[False, True]]
    before = [candidates.split_at(0, i) for i in range(2)]
    for is_left in True, False:
        candidates.missing_left = is_left
        expected = [replace(split, missing_left=is_left) for split in before]
        assert [candidates.split_at(0, i) for i in range(2)] == expected


def test_a_field_that_is_a_copy_refuses_writes(kind):
    if kind.name == "cupy-cuda":
        pytest.skip("CuPy has no read-only arrays")
    tree, _ = stump(kind)
    batch = rowpart.make_splits(best_of_each_feature(kind), kind.put(np.ones(1, np.int32)), 3)
    for field in tree.missing_left, tree.categorical, batch.children:
        with pytest.raises((ValueError, RuntimeError), match=r"read-only|Inplace update"):
            field[:] = True


@pytest.mark.parametrize("missing", [MISSING, [MISSING]])
def test_a_tree_keeps_its_missing_codes(kind, missing):
    tree, bins = stump(kind, missing)
    tree.missing_left = True  # as a plain bin, the missing code would go right
    for copy in tree, pickle.loads(pickle.dumps(tree)), tree.to(np.zeros(1)).to(bins):
        assert kind.get(copy.predict(bins)).tolist() == [0, 4, 0]
    assert kind.get(tree.row_leaves(Matrix(bins))).tolist() == [1, 2, 1]
    predictions = kind.put(np.ones(3, np.float32))
    tree.add_leaf_values(bins[:, [0, 0]], predictions)
    assert kind.get(predictions).tolist() == [1, 5, 1]

    assert kind.get(tree.predict(Matrix(bins, missing=1))).tolist() == [0, 0, 4]
    assert kind.get(tree.predict(Matrix(bins, missing=-1))).tolist() == [0, 4, 4]


def test_all_that_is_learnt_from_a_matrix_keeps_its_missing_codes(kind):
    bins, codes = kind.put(np.array([[0], [1], [MISSING]], np.uint8)), kind.put([MISSING])
    pairs = kind.put(np.array([[0, 1], [-4, 1], [0, 1]], np.float32))
    matrix, layout = Matrix(bins, missing=codes), Layout([2])
    partitioner = RowPartitioner(3, like=bins)
    root = rowpart.build_histograms(partitioner, layout, matrix, pairs, (0, 0))
    tree = Grower(layout, 3, like=bins).grow(matrix, pairs)
    codes[0] = -1
    assert kind.get(tree.row_leaves(bins)).tolist() == [1, 2, 1]

    winners = rowpart.rank_across_nodes(rowpart.rank_splits(root), 1)
    partitioner.split(rowpart.make_splits(winners, kind.put(np.ones(1, np.int32)), 3), bins)
    assert kind.get(partitioner.row_leaves()).tolist() == [1, 2, 1]
