"""The caller's own criterion."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rowpart
from rowpart import NO_NODE, Layout, Matrix, RowPartitioner, Split

NAN = np.nan


def root_of(kind, layout, matrix, pairs):
    partitioner = RowPartitioner(matrix.shape[0], like=kind.like)
    scale = rowpart.choose_scale(rowpart.count_exponents(partitioner, pairs))
    return partitioner, rowpart.build_histograms(partitioner, layout, matrix, pairs, scale)


def test_the_table_of_a_small_node(kind):
    bins = kind.put(np.uint8([[0], [2], [255]]))
    pairs = kind.put(np.float32([[1, 1], [2, 1], [4, 1]]))
    partitioner, root = root_of(kind, Layout([3]), Matrix(bins, missing=255), pairs)
    left, right, is_candidate = map(kind.get, rowpart.sum_splits(root))
    assert left[0, :, :, 0].tolist() == [[7, 1, 1, 3], [7, 4, 5, 5]]
    assert (left + right == [7, 3]).all()
    assert is_candidate[0].tolist() == [[False, True, False, True], [False, True, False, True]]

    winners = rowpart.rank_gains(root, [[[9, 1, 1, 1], [9, 1, 1, 2]]])
    assert left[0].reshape(-1, 2)[kind.get(winners.table_index)[0, 0]].tolist() == [5, 2]
    partitioner.split(rowpart.make_splits(winners, kind.put(np.ones(1, np.int32)), 3), bins)
    assert kind.get(partitioner.row_leaves()).tolist() == [1, 2, 1]  # it kept the missing code


def test_gains_written_by_hand(kind):
    layout = Layout([2, 2], categorical=[False, True])
    gains = [[[0, 3, np.inf, NAN, 5], [0, NAN, 3, NAN, NAN]], [[NAN] * 5] * 2]
    found = rowpart.rank_gains(layout, kind.put(gains), 4)
    assert [found.split_at(0, place) for place in range(3)] == [
        Split(0, NO_NODE, NO_NODE, 1, categories={1}),
        Split(0, NO_NODE, NO_NODE, 0, bin=0),
        Split(0, NO_NODE, NO_NODE, 0, bin=0, missing_left=True),
    ]
    assert kind.get(found.gain).tolist() == [[5, 3, 3, 0], [0] * 4]
    assert kind.get(found.node).tolist() == [[0, 0, 0, NO_NODE], [NO_NODE] * 4]
    for message, bad, k in [("gains has the shape", [[0.0] * 4] * 2, 1), ("k is 0", gains, 0)]:
        with pytest.raises(ValueError, match=message):
            rowpart.rank_gains(layout, kind.put(bad), k)


def test_one_table_serves_all_nodes(kind):
    sums = kind.put(np.zeros((3, 3, 2), np.int64))
    histograms = rowpart.Histograms(Layout([2]), (0, 0), sums, [5, NO_NODE, 2])
    found = rowpart.rank_gains(histograms, [[0, 1, 2], [NAN] * 3])
    assert kind.get(found.node).ravel().tolist() == [5, NO_NODE, 2]
    assert kind.get(found.bin)[[0, 2], 0].tolist() == [1, 1]


@pytest.mark.parametrize("seed", range(5))
def test_entropy_gives_scikit_learns_split(kind, seed):
    trees = pytest.importorskip("sklearn.tree")
    random = np.random.default_rng(seed)
    bins, labels = random.integers(0, 7, (400, 6), np.uint8), random.integers(0, 4, 400)
    weights = random.random(400, np.float32)
    given = rowpart.ClassLabels(kind.put(labels), 4, weights=kind.put(weights))
    _, root = root_of(kind, Layout([7] * 6), kind.put(bins), given)
    left, right, is_candidate = map(kind.get, rowpart.sum_splits(root))

    def weighted_entropy(sums):
        with np.errstate(all="ignore"):
            return np.nansum(sums[..., 0] * np.log2(-sums[..., 0] / sums[..., 1]), axis=-1)

    gains = weighted_entropy(left[:, :1, :1]) - weighted_entropy(left) - weighted_entropy(right)
    found = rowpart.rank_gains(root, kind.put(np.where(is_candidate, gains, NAN)))

    model = trees.DecisionTreeClassifier(criterion="entropy", max_depth=1)
    theirs = model.fit(bins, labels, weights).tree_
    split = found.split_at(0, 0)
    assert (split.feature, split.bin + 0.5) == (theirs.feature[0], theirs.threshold[0])
    fall = theirs.impurity * theirs.weighted_n_node_samples @ [1, -1, -1]
    assert kind.get(found.gain)[0, 0] == pytest.approx(fall, rel=1e-4)


def log_rank(times, had_event, is_left):
    excess = variance = 0
    for time in set(times[had_event]):
        at_risk, fails = times >= time, had_event & (times == time)
        n, d, share = at_risk.sum(), fails.sum(), is_left[at_risk].mean()
        excess += (fails & is_left).sum() - d * share
        variance += d * share * (1 - share) * (n - d) / max(n - 1, 1)
    return excess**2 / variance


@pytest.mark.parametrize("seed", range(3))
def test_log_rank_gives_the_brute_force_splits(kind, seed):
    random = np.random.default_rng(seed)
    bins = random.integers(0, 5, (300, 4), np.uint8)
    times = np.minimum(random.geometric(0.1 + 0.1 * (bins[:, 2] > 1)), 12)
    had_event = random.random(300) < 0.7
    bins[random.random(bins.shape) < 0.1] = 255
    steps = np.arange(1, 13)
    pairs = np.stack([had_event[:, None] & (times[:, None] == steps), times[:, None] >= steps], -1)
    matrix = Matrix(kind.put(bins), missing=255)
    _, root = root_of(kind, Layout([5] * 4), matrix, kind.put(np.float32(pairs)))

    left, _, is_candidate = map(kind.get, rowpart.sum_splits(root))
    events, at_risk = left[0, 0, 0].T
    share = left[..., 1] / at_risk
    variance = events * share * (1 - share) * (at_risk - events) / np.maximum(at_risk - 1, 1)
    with np.errstate(invalid="ignore"):
        gains = (left[..., 0] - events * share).sum(-1) ** 2 / variance.sum(-1)
    found = rowpart.rank_gains(root, kind.put(np.where(is_candidate, gains, NAN)), 5)

    def goes_left(feature, last, missing_left):
        return np.where(bins[:, feature] == 255, missing_left, bins[:, feature] <= last)

    splits = [(f, b - side, side) for f in range(4) for b in range(5) for side in (0, 1)]
    expected = {split: log_rank(times, had_event, goes_left(*split)) for split in splits}
    best = sorted(expected, key=expected.get, reverse=True)[:5]
    fields = [kind.get(field)[0] for field in (found.feature, found.bin, found.missing_left)]
    assert_array_equal(np.transpose(fields), best)
    assert_allclose(kind.get(found.gain)[0], [expected[split] for split in best], 1e-6)
