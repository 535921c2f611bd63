"""Histograms, ranking and growth, against NumPy and against each other."""

import gc
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import rowpart
from rowpart import NO_NODE, Grower, Histograms, Layout, Matrix, RowPartitioner, Split, SplitRules

COUNTS, MISSING = [5, 40, 3], 255
LAYOUT = Layout(COUNTS, categorical=[False, True, False])
SEEDS = st.integers(0, 1 << 32)


def sample(seed=0, rows=400):
    """Bins and pairs. Eighths add up exactly, in floats and in fixed point."""
    random = np.random.default_rng(seed)
    bins = random.integers(0, COUNTS, (rows, 3)).astype(np.uint8)
    gradients = random.integers(-8, 9, rows) + 6 * (bins[:, 1] % 3) - 4 * bins[:, 0].astype(int)
    bins[random.random(bins.shape) < 0.1] = MISSING
    return bins, np.stack([gradients, random.integers(4, 9, rows)], 1).astype(np.float32) / 8


def place(kind, bins, pairs):
    return Matrix(kind.put(bins), missing=MISSING), kind.put(pairs)


def histogram_of(bins, pairs):
    by_bin = [pairs[bins[:, f] == b].sum(0) for f in range(3) for b in range(COUNTS[f])]
    return np.array([pairs.sum(0), *by_bin])


def root_histogram(kind, matrix, pairs):
    partitioner = RowPartitioner(len(pairs), like=kind.like)
    scale = rowpart.choose_scale(rowpart.count_exponents(partitioner, pairs))
    return partitioner, rowpart.build_histograms(partitioner, LAYOUT, matrix, pairs, scale)


def real(kind, histograms):
    return kind.get(histograms.sums) * 2.0 ** -kind.get(histograms.scale)


def test_masked_features_have_sums_of_zero_and_no_split(kind):
    bins, host_pairs = sample()
    expected = histogram_of(bins, host_pairs)
    expected[1 + COUNTS[0] : -COUNTS[2]] = 0
    partitioner, whole = root_histogram(kind, *place(kind, bins, host_pairs))
    bins[7, 1] = COUNTS[1]  # no such bin
    arguments = partitioner, LAYOUT, *place(kind, bins, host_pairs), whole.scale
    masked = rowpart.build_histograms(*arguments, feature_mask=[True, False, True])
    assert_array_equal(real(kind, masked)[0], expected)
    assert 1 not in kind.get(rowpart.rank_splits(masked, k=50).feature)
    with pytest.raises(ValueError, match="feature_mask has the shape"):
        rowpart.build_histograms(*arguments, feature_mask=[True])

    last_only = rowpart.build_histograms(*arguments, feature_mask=[False, False, True])
    for pair in (whole, masked), (masked, whole), (masked, last_only), (last_only, masked):
        assert not kind.get(rowpart.subtract_histograms(*pair, [1]).sums).any()


@given(SEEDS, st.integers(0, 200))
def test_histograms_are_exact_sums(kind, seed, rows):
    bins, host_pairs = sample(seed, rows)
    matrix, pairs = place(kind, bins, host_pairs)
    partitioner, root = root_histogram(kind, matrix, pairs)
    assert_array_equal(real(kind, root), [histogram_of(bins, host_pairs)])

    partitioner.split(Split(0, 1, 2, 0, bin=1), matrix)
    left = rowpart.build_histograms(partitioner, LAYOUT, matrix, pairs, root.scale, [NO_NODE, 1])
    right = rowpart.subtract_histograms(root, left, [NO_NODE, 2], parent_indices=[0, 0])
    for found, side in (left, bins[:, 0] <= 1), (right, bins[:, 0] > 1):
        expected = histogram_of(bins[side], host_pairs[side])
        assert_array_equal(real(kind, found), [0 * expected, expected])


def test_a_layout_locates_its_features():
    assert (LAYOUT.features, LAYOUT.entries, LAYOUT.bins(1)) == (3, 49, slice(6, 46))
    assert pickle.loads(pickle.dumps(LAYOUT)).bins(2) == slice(46, 49)
    with pytest.raises(IndexError, match="feature is 3"):
        LAYOUT.bins(3)


def test_layouts_do_not_pile_up():
    gc.collect()
    children = rowpart._context.thread_context(rowpart._spaces.HOST).children
    before = len(children)
    for _ in range(50):
        Layout([2])
    assert len(children) <= before + 1


def test_a_histogram_written_by_hand_is_ranked(kind):
    sums = kind.put([[[-6, 4], [0, 1], [0, 1], [-3, 1], [-3, 1]]])
    histograms = Histograms(Layout([4]), (0, 0), sums, nodes=[7])
    best = rowpart.rank_splits(histograms, 4)
    assert best.shape == (1, 4)
    assert best.split_at(0, 0) == Split(7, NO_NODE, NO_NODE, 0, bin=1)
    assert kind.get(best.node).tolist() == [[7, 7, 7, NO_NODE]]
    assert kind.get(best.bin)[0, :3].tolist() == [1, 0, 2]
    assert_allclose(kind.get(best.gain), [[12 - 7.2, 9 - 7.2, 6.75 - 7.2, 0]], atol=1e-5)
    assert kind.get(best.left_sums)[0, 0].tolist() == [0, 2]
    assert kind.get(best.right_sums)[0, 0].tolist() == [-6, 2]
    weights = [kind.get(w)[0, 0] for w in (best.weight, best.left_weight, best.right_weight)]
    assert_allclose(weights, [1.2, 0, 2], rtol=1e-6)

    def right_weights(**options):
        found = rowpart.rank_splits(histograms, 4, **options)
        return kind.get(found.right_weight)[kind.get(found.node) == 7].tolist()

    assert right_weights(best_of_each_feature=True) == [2]
    assert right_weights(feature_mask=[False]) == []
    twice = Histograms(Layout([4]), (0, 0), sums[[0, 0]])
    for mask in [[False], [True]], kind.put([[False], [True]]):
        assert kind.get(rowpart.rank_splits(twice, feature_mask=mask).node).tolist() == [[-1], [1]]
    assert max(right_weights(intervals=[(0, 1.25)])) == 1.25
    assert right_weights(rules=SplitRules(min_child_weight=2, reg_lambda=4)) == [1]
    assert right_weights(rules=SplitRules(min_child_weight=2, reg_alpha=3)) == [1]
    assert right_weights(rules=SplitRules(gamma=2)) == [2]
    assert max(right_weights(rules=SplitRules(max_delta_step=0.5))) == 0.5


@given(SEEDS)
def test_a_candidate_describes_the_split_that_it_makes(kind, seed):
    bins, host_pairs = sample(seed)
    matrix, pairs = place(kind, bins, host_pairs)
    partitioner, root = root_histogram(kind, matrix, pairs)
    candidates = rowpart.rank_splits(root, 3, best_of_each_feature=True)
    assert sorted(kind.get(candidates.feature)[0]) == [0, 1, 2]
    assert_array_equal(kind.get(candidates.categorical), kind.get(candidates.feature) == 1)
    for i in range(3):
        split = candidates.split_at(0, i)
        assert split.missing_left == kind.get(candidates.missing_left)[0, i]
        partitioner.reset()
        partitioner.split(split.with_children(1, 2), matrix)
        sums = kind.get(candidates.left_sums)[0, i] * 2.0 ** -kind.get(root.scale)
        assert_array_equal(host_pairs[kind.get(partitioner.rows(1))].sum(0), sums)


def test_the_pieces_grow_the_growers_tree(kind):
    matrix, pairs = place(kind, *sample())
    tree = Grower(LAYOUT, 400, like=pairs, max_depth=3).grow(matrix, pairs)

    node_count = kind.put(np.ones(1, np.int32))
    with rowpart.deferred_errors():
        partitioner, level = root_histogram(kind, matrix, pairs)
        for _ in range(3):
            batch = rowpart.make_splits(rowpart.rank_splits(level), node_count, 15)
            partitioner.split(batch, matrix)
            level = rowpart.build_histograms(
                partitioner, LAYOUT, matrix, pairs, level.scale, batch.children
            )
    assert kind.get(node_count).tolist() == [len(tree)] == [15]
    assert_array_equal(kind.get(partitioner.row_leaves()), kind.get(tree.row_leaves(matrix)))

    winners = rowpart.rank_splits(level)
    best = rowpart.rank_across_nodes(winners, 2)
    assert kind.get(best.gain).tolist() == sorted(kind.get(winners.gain)[:, 0], reverse=True)[:2]


@given(SEEDS, st.sampled_from(["depthwise", "leafwise"]), st.sampled_from([0, 4]))
def test_a_tree_holds_newton_steps_and_is_the_same_everywhere(kind, seed, policy, max_depth):
    bins, host_pairs = sample(seed)
    matrix, pairs = place(kind, bins, host_pairs)
    bag = np.random.default_rng(seed).integers(0, 400, 300)
    options = {"policy": policy, "eta": 0.5, "max_depth": max_depth, "max_leaves": 6}
    tree = Grower(LAYOUT, 400, like=pairs, **options).grow(matrix, pairs, bag=kind.put(bag))

    leaves, is_leaf = kind.get(tree.row_leaves(matrix)), kind.get(tree.left) == NO_NODE
    assert is_leaf.sum() == 6
    for leaf in np.flatnonzero(is_leaf):
        gradient, hessian = host_pairs[bag][leaves[bag] == leaf].sum(0)
        assert kind.get(tree.hessian)[leaf] == hessian
        assert_allclose(kind.get(tree.weight)[leaf], -gradient / (hessian + 1), rtol=1e-6)
    assert_array_equal(kind.get(tree.gain) == 0, is_leaf)
    assert_array_equal(
        kind.get(tree.depth)[1:], kind.get(tree.depth)[kind.get(tree.parent)[1:]] + 1
    )
    assert_array_equal(kind.get(tree.predict(matrix)), kind.get(tree.weight)[leaves] / 2)

    on_host = Grower(LAYOUT, 400, **options).grow(
        Matrix(bins, missing=MISSING), host_pairs, bag=bag
    )
    assert_array_equal(kind.get(tree.value), on_host.value)


def test_a_tree_outlives_its_grower_and_travels(kind):
    bins, host_pairs = sample()
    matrix, pairs = place(kind, bins, host_pairs)
    grower = Grower(LAYOUT, 400, like=pairs)
    with rowpart.deferred_errors():
        tree = grower.grow(matrix, pairs)
    expected = kind.get(tree.predict(matrix))
    grower.grow(matrix, pairs * 2, feature_mask=[False, False, True])
    del grower

    predictions = kind.put(np.ones((400, 2), np.float32))
    pickle.loads(pickle.dumps(tree)).add_leaf_values(matrix, predictions[:, 1])
    assert_array_equal(kind.get(predictions).T, [np.ones(400), 1 + expected])
    assert_array_equal(tree.to(bins).predict(Matrix(bins, missing=MISSING)), expected)

    replay = RowPartitioner(400, like=pairs)
    for node in np.flatnonzero(kind.get(tree.left) != NO_NODE).tolist():
        replay.split(tree.split_at(node), matrix)
    replayed = kind.put(np.zeros(400, np.float32))
    replay.add_leaf_values(tree.value, replayed)
    assert_array_equal(kind.get(replayed), expected)


def test_the_growers_options_reach_it(kind):
    bins, host_pairs = sample()
    matrix, pairs = place(kind, bins, host_pairs)
    grower = Grower(LAYOUT, 400, like=pairs)
    expected = kind.get(grower.grow(matrix, pairs).value)
    frugal = Grower(LAYOUT, 400, like=pairs, histogram_bytes=5 * 16 * LAYOUT.entries)
    assert frugal.waits == (kind.device == "cpu")  # five are enough for a GPU
    assert not grower.waits
    columns = Matrix(kind.put(bins.T.copy()).T, missing=MISSING)
    assert_array_equal(kind.get(frugal.grow(matrix, pairs, column_major=columns).value), expected)

    assert len(grower.grow(matrix, pairs, bag=[])) == 1
    masked = grower.grow(matrix, pairs, feature_mask=kind.put([False, False, True]))
    assert set(kind.get(masked.feature)[kind.get(masked.left) != NO_NODE]) == {2}

    steps = kind.put(np.array([[b, 0, 0] for b in range(5)], np.uint8))
    for sign in (1, -1):
        monotone = Grower(Layout(COUNTS, monotone=[sign, 0, 0]), 400, like=pairs)
        rises = sign * np.diff(kind.get(monotone.grow(matrix, pairs).predict(steps)))
        assert (rises >= 0).all()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda g, x, p: g.grow(x, p[:-1]), ValueError, r"pairs .* must have \(400, 2\)"),
        (lambda g, x, p: g.grow(x, p * np.nan), rowpart.DataError, "row 0 is NaN"),
        (lambda g, x, p: g.grow(x + 5, p), rowpart.DataError, "bin"),
        (lambda g, x, p: g.grow(x[:, :2], p), ValueError, "has 2 features"),
        (lambda g, x, p: g.grow(p, p), TypeError, "needs bins"),
        (lambda g, x, p: g.grow(x[::2], p[::2]), ValueError, "pairs must be C-contiguous"),
        (lambda g, x, p: g.grow(x, p, bag=[400]), rowpart.DataError, "400"),
        (lambda g, x, p: g.grow(x, p, column_major=x[1:]), ValueError, "column_major is 399"),
        (lambda g, x, p: g.grow(x, p, feature_mask=[True]), ValueError, "feature_mask has"),
        (lambda g, x, p: g.grow(x, p).predict(x[:, :0]), rowpart.DataError, "feature"),
        (lambda g, x, p: g.grow(x, p).add_leaf_values(x, p[1:, 0]), ValueError, "predictions has"),
        (lambda g, x, p: g.grow(x, p).split_at(0, 0), IndexError, "one record"),
        (lambda g, x, p: Grower(LAYOUT, 1, policy="best"), ValueError, "policy is 'best'"),
        (lambda g, x, p: Grower(LAYOUT, 1, eta=-1), ValueError, "eta is -1"),
        (lambda g, x, p: Layout([2, 0]), ValueError, "feature 1 has 0 bins"),
        (lambda g, x, p: Layout([2, 2], monotone=[1]), ValueError, "monotone has the shape"),
    ],
)
def test_a_grower_survives_bad_input(kind, call, error, message):
    bins, pairs = sample()
    bins, pairs = kind.put(bins % 3), kind.put(pairs)
    grower = Grower(LAYOUT, 400, like=pairs)
    expected = kind.get(grower.grow(bins, pairs).value)
    with pytest.raises(error, match=message):
        call(grower, bins, pairs)
    assert_array_equal(kind.get(grower.grow(bins, pairs).value), expected)


def test_histogram_calls_check_their_sizes(kind):
    matrix, pairs = place(kind, *sample())
    partitioner, root = root_histogram(kind, matrix, pairs)
    counts, winners = rowpart.count_exponents(partitioner, pairs), rowpart.rank_splits(root)
    assert kind.get(rowpart.choose_scale(counts, (3, 4))).tolist() == [3, 4]
    other = Histograms(Layout([2]), root.scale, root.sums)
    for call, message in [
        (lambda: rowpart.choose_scale(counts[:1]), "counts has the shape"),
        (lambda: rowpart.choose_scale(counts, (99, 0)), "could overflow"),
        (lambda: rowpart.count_exponents(partitioner, pairs[1:]), "399"),
        (lambda: rowpart.build_histograms(partitioner, LAYOUT, matrix, pairs[1:], (0, 0)), "pairs"),
        (lambda: rowpart.build_histograms(partitioner, LAYOUT, matrix, pairs, [0]), "scale has"),
        (lambda: rowpart.build_histograms(partitioner, LAYOUT, matrix, pairs, (0, 0), [1]), "leaf"),
        (lambda: rowpart.subtract_histograms(root, root, [1, 2]), "children has the shape"),
        (lambda: rowpart.subtract_histograms(root, root, [1], [1]), "parent index 1"),
        (lambda: rowpart.rank_splits(other), "sums has the shape"),
        (lambda: rowpart.rank_splits(Histograms(LAYOUT, (0, 0), root.sums, [])), "nodes has"),
        (lambda: rowpart.rank_splits(root, intervals=[(0, 1)] * 2), "intervals has"),
        (lambda: rowpart.rank_splits(root, 0), "k is 0"),
        (lambda: rowpart.rank_across_nodes(winners, 2), "k is 2"),
        (lambda: rowpart.make_splits(winners, root.scale, 3), "node_count has the shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_a_bare_column_major_copy_has_the_missing_codes_of_its_matrix(kind):
    bins, host_pairs = sample()
    matrix, pairs = place(kind, bins, host_pairs)
    grower = Grower(LAYOUT, 400, like=pairs)
    tree = grower.grow(matrix, pairs, column_major=kind.put(bins.T.copy()).T)
    assert_array_equal(kind.get(tree.value), kind.get(grower.grow(matrix, pairs).value))


def test_only_histograms_of_one_scale_and_layout_are_subtracted(kind):
    sums = kind.put([[[4, 4], [1, 1], [1, 1], [2, 2]]])
    parents = Histograms(Layout([1, 2]), kind.put(np.array([3, 4], np.int32)), 3 * sums)
    siblings = rowpart.subtract_histograms(parents, Histograms(Layout([1, 2]), (3, 4), sums), [2])
    assert_array_equal(kind.get(siblings.sums), 2 * kind.get(sums))
    for layout, scale, message in [
        (parents.layout, (2, 4), r"the scale \[3, 4\], but children \[2, 4\]"),
        (parents.layout, (3, 5), r"the scale \[3, 4\], but children \[3, 5\]"),
        (Layout([2, 1]), parents.scale, "different bin counts"),
    ]:
        with pytest.raises(ValueError, match=message):
            rowpart.subtract_histograms(parents, Histograms(layout, scale, sums), [2])


def test_bins_whose_hessians_exceed_the_total_are_an_error(kind):
    histograms = Histograms(Layout([2]), (0, 0), kind.put([[[-4, 3], [0, 2], [-4, 2]]]))
    with pytest.raises(rowpart.DataError, match="more than the total"):
        rowpart.rank_splits(histograms)
    assert rowpart.rank_splits(histograms, negative_hessians=True).split_at(0, 0).bin == 0
