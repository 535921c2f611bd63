"""Bootstrap bags, and the features that a node may use."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rowpart import NO_NODE, Grower, Layout, draw_bag

RANDOM = np.random.default_rng(0)
BINS = RANDOM.integers(0, 8, (2000, 8), np.uint8)
PAIRS = np.float32(np.c_[RANDOM.standard_normal(2000), np.ones(2000)])


def grow(kind, seed=None, **options):
    grower = Grower(Layout([8] * 8), len(BINS), like=kind.like, **options)
    return grower.grow(kind.put(BINS), kind.put(PAIRS), seed=seed).to(BINS)


def test_a_bag_depends_on_its_seed_alone(kind):
    bag = kind.get(draw_bag(10_000, 2**64 - 1, like=kind.like))
    assert bag.dtype == np.uint32 and len(bag) == 10_000 and bag.max() < 10_000
    assert_array_equal(bag, np.sort(bag))
    assert len(set(bag)) == pytest.approx(10_000 * (1 - 1 / np.e), rel=0.02)
    assert_array_equal(kind.get(draw_bag(10_000, kind.put([-1]), like=kind.like)), bag)
    assert_array_equal(draw_bag(10_000, np.uint64(2**64 - 1)), bag)
    assert (draw_bag(10_000, 1) != bag).any()
    assert len(draw_bag(10, 1, draws=0, like=kind.like)) == 0


def test_the_bags_of_shards_make_up_the_whole(kind):
    parts = [
        kind.get(draw_bag(100, 5, draws=250, shard=shard, like=kind.like)) + shard.start
        for shard in (range(0), range(30), range(30, 100))
    ]
    assert_array_equal(np.concatenate(parts), draw_bag(100, 5, draws=250))


def test_a_level_uses_only_its_sample(kind):
    tree = grow(kind, 1, colsample_bylevel=0.25)
    by_level = [set(tree.feature[(tree.depth == d) & (tree.left != NO_NODE)]) for d in range(6)]
    assert max(map(len, by_level)) == 2 < len(set.union(*by_level))


def test_the_samples_of_nodes_follow_the_seed(kind):
    def features(seed):
        return grow(kind, seed, colsample_bynode=0.125).feature.tolist()

    assert features(3) == features(kind.put([3])) != features(4)
    assert len({features(seed)[0] for seed in range(60)}) == 8


def test_a_path_stays_within_a_group(kind):
    groups = [{0, 1, 2}, {2, 3}, {4, 5, 6, 7}]
    tree = grow(kind, interaction_constraints=iter(groups))
    paths = {0: set()}
    for node in np.flatnonzero(tree.left != NO_NODE):
        paths[tree.left[node]] = paths[tree.right[node]] = paths[node] | {tree.feature[node]}
    assert all(any(path <= group for group in groups) for path in paths.values())
    assert max(map(len, paths.values())) > 1


def test_bad_input_is_named(kind):
    for error, message, call in [
        (TypeError, "its own seed", lambda: grow(kind, colsample_bynode=0.5)),
        (TypeError, "seed must hold", lambda: grow(kind, 0.5)),
        (ValueError, "seed must hold", lambda: grow(kind, -1)),
        (ValueError, "colsample_bylevel", lambda: grow(kind, 0, colsample_bylevel=0)),
        (ValueError, "min_samples_leaf", lambda: grow(kind, min_samples_leaf=-1)),
        (ValueError, "8", lambda: grow(kind, interaction_constraints=[[0, 8]])),
        (TypeError, "groups of features", lambda: grow(kind, interaction_constraints=[0, 1])),
        (TypeError, "int32", lambda: grow(kind, interaction_constraints="[[0, 1]]")),
        (ValueError, "rows is 0", lambda: draw_bag(0, 0)),
        (ValueError, "draws is -1", lambda: draw_bag(5, 0, draws=-1)),
        (ValueError, "row_count", lambda: draw_bag(5, 0, shard=range(3, 6))),
        (ValueError, "step of 1", lambda: draw_bag(5, 0, shard=range(0, 5, 2))),
    ]:
        with pytest.raises(error, match=message):
            call()
