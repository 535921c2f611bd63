"""Several trees in one call."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rowpart

RANDOM = np.random.default_rng(0)
LAYOUT = rowpart.Layout([16] * 5)
BINS = RANDOM.integers(0, 16, (600, 5), np.uint8)
PAIRS = RANDOM.random((5, 600, 2), np.float32) - np.float32([0.5, 0])
MASKS = [None, [1, 0, 1, 1, 0], None, [0, 0, 0, 1, 1], None]


@pytest.mark.parametrize("options", [{}, {"policy": "leafwise", "max_leaves": 9}, {"max_depth": 0}])
def test_each_tree_is_the_one_grown_alone(kind, options):
    options = options | {"like": kind.like, "colsample_bynode": 0.7}
    bins, pairs = kind.put(BINS), kind.put(PAIRS)
    bags = [None] + [rowpart.draw_bag(600, seed, like=kind.like) for seed in range(4)]
    grower = rowpart.Grower(LAYOUT, 600, max_trees=6, **options)
    trees = grower.grow_group(bins, pairs, bags=bags, feature_masks=MASKS, seeds=range(5))
    grower.grow(bins, pairs[4], seed=9)  # the trees are copies
    assert len(trees) == 5
    lone = rowpart.Grower(LAYOUT, 600, **options)
    for i, tree in enumerate(trees):
        alone = lone.grow(bins, pairs[i], bag=bags[i], feature_mask=MASKS[i], seed=i)
        assert len(tree) == len(alone) > 3
        assert_array_equal(kind.get(tree.row_leaves(bins)), kind.get(alone.row_leaves(bins)))
        assert_array_equal(kind.get(tree.value), kind.get(alone.value))


def test_each_tree_lends_its_partition_until_the_next_group(kind):
    bins, pairs = kind.put(BINS), kind.put(PAIRS)
    grower = rowpart.Grower(LAYOUT, 600, like=kind.like, max_trees=5, lends_partition=True)
    for i, tree in enumerate(grower.grow_group(bins, pairs[:3])):
        leaves = grower.partition(i).row_leaves()
        assert_array_equal(kind.get(leaves), kind.get(tree.row_leaves(bins)))
    with pytest.raises(IndexError, match="tree is 3, but the latest group has 3"):
        grower.partition(3)
    last = grower.partition(2)
    grower.grow(bins, pairs[0])
    with pytest.raises(RuntimeError, match="earlier tree"):
        last.row_leaves()


def test_bad_groups_are_refused_and_the_grower_goes_on(kind):
    bins, pairs = kind.put(BINS), kind.put(PAIRS)
    grower = rowpart.Grower(LAYOUT, 600, like=kind.like, max_trees=2)
    bad = PAIRS[1].copy()
    bad[41] = np.nan
    for error, message, group, options in [
        (ValueError, "count of trees is 3", pairs[:3], {}),
        (ValueError, "count of trees is 0", [], {}),
        (ValueError, "seeds has 1 items, but pairs has 2", pairs[:2], {"seeds": [1]}),
        (rowpart.DataError, "row 41", [pairs[0], kind.put(bad)], {}),
    ]:
        with pytest.raises(error, match=message):
            grower.grow_group(bins, group, **options)
    assert all(len(tree) > 3 for tree in grower.grow_group(bins, pairs[:2]))
    with pytest.raises(ValueError, match="max_trees is 0"):
        rowpart.Grower(LAYOUT, 600, max_trees=0)
