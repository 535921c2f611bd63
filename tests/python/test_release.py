"""What 0.1 pickled still opens, and predicts as it did."""

import pickle
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal

import rowpart

STORED = pickle.loads((Path(__file__).parents[1] / "release/0.1/models/tree.pickle").read_bytes())


def test_an_old_tree_predicts_the_same(kind):
    tree, bins = STORED["tree"].to(kind.like), kind.put(STORED["bins"])
    matrix = rowpart.Matrix(bins, missing=255)
    assert_array_equal(kind.get(tree.predict(matrix)), STORED["predictions"])
    assert_array_equal(kind.get(tree.row_leaves(matrix)), STORED["leaves"])
    assert_array_equal(kind.get(tree.predict(bins)), STORED["bare_predictions"])
    assert tree.split_at(0) == STORED["root"]


def test_an_old_layout_and_matrix_can_be_used():
    layout, matrix = STORED["layout"], STORED["matrix"]
    assert_array_equal(STORED["tree"].predict(matrix), STORED["predictions"])
    assert layout.bins(2) == slice(49, 52)
    tree = rowpart.Grower(layout, 200).grow(matrix, np.ones((200, 2), np.float32))
    assert tree.hessian.tolist() == [200]
