"""Several outputs, class labels and row counts: from histograms to forests."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rowpart
from rowpart import ClassLabels, Forest, Grower, Layout, Matrix, RowPartitioner, Split, SplitRules

ROWS, OUTPUTS = 600, 3
RANDOM = np.random.default_rng(0)
LAYOUT = Layout([5, 5, 5])
BINS = RANDOM.integers(0, 5, (ROWS, 3), np.uint8)
# Whole numbers, which every scale sums exactly. Each output has its own magnitude.
PAIRS = np.float32(RANDOM.integers((-9, 1), 10, (ROWS, OUTPUTS, 2)) * [[1], [32], [1024]])
LABELS = (BINS[:, 0] + RANDOM.integers(0, 2, ROWS)) % OUTPUTS
WEIGHTS = RANDOM.integers(0, 4, ROWS).astype(np.float32)


def one_hot_pairs(weights):
    return np.float32(np.stack([-np.eye(OUTPUTS)[LABELS], np.ones((ROWS, OUTPUTS))], -1) * weights)


def reference(pairs, rows):
    """(outputs, entries, 2)"""
    members = [rows] + [rows[BINS[rows, f] == b] for f in range(3) for b in range(5)]
    return np.stack([pairs[each].sum(0, np.float64) for each in members], 1)


def root_of(kind, pairs, bag=None, **options):
    partitioner = RowPartitioner(ROWS, like=kind.like)
    if bag is not None:
        partitioner.reset_to_bag(kind.put(bag))
    scale = rowpart.choose_scale(rowpart.count_exponents(partitioner, pairs))
    bins = kind.put(BINS)
    return partitioner, rowpart.build_histograms(partitioner, LAYOUT, bins, pairs, scale, **options)


def real_sums(kind, histograms):
    sums = kind.get(histograms.sums)[:, : histograms.outputs]
    return sums * 2.0 ** -kind.get(histograms.scale).reshape(-1, 1, 2)


def grow(kind, pairs, **options):
    grower = Grower(LAYOUT, ROWS, like=kind.like, **{"outputs": OUTPUTS} | options)
    return grower.grow(kind.put(BINS), pairs)


def test_histograms_and_their_subtraction(kind):
    bag, pairs = RANDOM.integers(0, ROWS, 500), kind.put(PAIRS)
    partitioner, root = root_of(kind, pairs, bag, counts_rows=True)
    bins = kind.put(BINS)
    partitioner.split(Split(0, 1, 2, 1, bin=1), bins)
    left = rowpart.build_histograms(
        partitioner, LAYOUT, bins, pairs, root.scale, [1], counts_rows=True
    )
    right = rowpart.subtract_histograms(root, left, [2])
    for found, rows in (root, bag), (left, bag[BINS[bag, 1] <= 1]), (right, bag[BINS[bag, 1] > 1]):
        assert_array_equal(real_sums(kind, found)[0], reference(PAIRS, rows))
        assert_array_equal(kind.get(found.row_counts)[0], reference(np.ones((ROWS, 1)), rows)[0])


def test_one_output_can_count_rows(kind):
    _, plain = root_of(kind, kind.put(PAIRS[:, 0]))
    _, counted = root_of(kind, kind.put(PAIRS[:, 0]), counts_rows=True)
    assert plain.row_counts is None
    assert_array_equal(kind.get(counted.sums)[:, 0], kind.get(plain.sums))
    assert kind.get(counted.row_counts)[0, 0] == ROWS
    with pytest.raises(ValueError, match="parents"):
        rowpart.subtract_histograms(plain, counted, [1])
    with pytest.raises(ValueError, match="min_samples_leaf"):
        rowpart.rank_splits(plain, min_samples_leaf=2)


def test_pairs_are_read_in_place_by_row_or_by_output(kind):
    by_output = kind.put(PAIRS.transpose(1, 0, 2).copy()).swapaxes(0, 1)
    spaced = kind.put(PAIRS.repeat(2, axis=1))[:, ::2]
    for pairs in by_output, spaced:
        assert_array_equal(
            real_sums(kind, root_of(kind, pairs)[1])[0], reference(PAIRS, np.arange(ROWS))
        )


def test_your_own_shifts_hold_for_every_output(kind):
    counts = rowpart.count_exponents(RowPartitioner(ROWS, like=kind.like), kind.put(PAIRS))
    assert kind.get(rowpart.choose_scale(counts, (3, 4))).tolist() == [[3, 4]] * OUTPUTS
    with pytest.raises(rowpart.DataError):  # too high for the last output alone
        rowpart.choose_scale(counts, (42, 0))


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint8"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_class_labels_stand_for_one_hot_pairs(kind, dtype, is_weighted):
    weights = kind.put(WEIGHTS.astype(float)) if is_weighted else None
    labels = ClassLabels(kind.put(LABELS.astype(dtype)), OUTPUTS, weights=weights)
    pairs = one_hot_pairs(WEIGHTS[:, None, None] if is_weighted else 1)
    assert_array_equal(
        real_sums(kind, root_of(kind, labels)[1])[0], reference(pairs, np.arange(ROWS))
    )
    assert_array_equal(
        kind.get(grow(kind, labels).value), kind.get(grow(kind, kind.put(pairs)).value)
    )


def test_ranking_adds_up_the_gains_of_all_outputs(kind):
    _, root = root_of(kind, kind.put(PAIRS), counts_rows=True)
    found = rowpart.rank_splits(root, 15, min_samples_leaf=200)

    def sides(feature, last):
        is_left = BINS[:, feature] <= last
        return np.stack([PAIRS[side].sum(0, np.float64) for side in (is_left, ~is_left)])

    def score(sums):
        return (sums[..., 0] ** 2 / (sums[..., 1] + 1)).sum()

    legal = [(f, b) for f in range(3) for b in range(5) if 200 <= (BINS[:, f] <= b).sum() <= 400]
    legal.sort(key=lambda split: -score(sides(*split)))
    assert (kind.get(found.node) == 0).sum() == len(legal) == 6
    for place, split in enumerate(legal):
        assert (found.split_at(0, place).feature, found.split_at(0, place).bin) == split
        sums, expected = kind.get(found.child_sums)[0, place], sides(*split)
        assert_array_equal(sums[:, :-1] * 2.0 ** -kind.get(root.scale), expected)
        assert sums[0, -1, 1] == (BINS[:, split[0]] <= split[1]).sum()
        weights = -expected[..., 0] / (expected[..., 1] + 1)
        assert_allclose(kind.get(found.child_weights)[0, place], weights, 1e-6)


def test_histograms_of_several_outputs_by_hand(kind):
    plane = [[0, 2], [-1, 1], [1, 1]]
    histograms = rowpart.Histograms(Layout([2]), [[0, 0], [0, 0]], kind.put([[plane, plane]]))
    found = rowpart.rank_splits(histograms, rules=SplitRules(reg_lambda=0))
    assert kind.get(found.gain).tolist() == [[4]]


def test_a_vector_leaf_holds_the_step_of_each_output(kind):
    tree, bins = grow(kind, kind.put(PAIRS), min_samples_leaf=30, eta=0.5), kind.put(BINS)
    leaves, predictions = kind.get(tree.row_leaves(bins)), kind.get(tree.predict(bins))
    assert tree.outputs == OUTPUTS and len(set(leaves)) > 5
    for leaf in set(leaves):
        gradient, hessian = PAIRS[leaves == leaf].sum(0, np.float64).T
        assert_allclose(kind.get(tree.weight)[leaf], -gradient / (hessian + 1), 1e-6)
        assert kind.get(tree.row_count)[leaf] == (leaves == leaf).sum() >= 30
    assert_array_equal(predictions, kind.get(tree.weight)[leaves] / 2)
    assert kind.get(tree.predict(bins[:1])).tolist() == predictions[:1].tolist()
    assert tree.predict(bins[:0]).shape == (0, OUTPUTS)

    tree.value *= 2
    wide = kind.put(np.ones((ROWS, OUTPUTS + 1), np.float32))
    tree.add_leaf_values(bins, wide[:, 1:])
    assert_array_equal(kind.get(wide), np.c_[np.ones(ROWS), 1 + 2 * predictions])


@pytest.mark.parametrize("outputs", [1, OUTPUTS])
def test_a_tree_is_pickled_and_moved_whole(kind, outputs):
    with rowpart.deferred_errors():  # so that it has room for more nodes than it uses
        tree = grow(kind, kind.put(PAIRS[:, :outputs]), outputs=outputs, min_samples_leaf=50)
    for copy in pickle.loads(pickle.dumps(tree)), tree.to(BINS).to(kind.like):
        for field in "value", "weight", "row_count":
            assert len(getattr(copy, field)) == len(tree)
            assert_array_equal(kind.get(getattr(copy, field)), kind.get(getattr(tree, field)))
        assert_array_equal(*(kind.get(each.predict(kind.put(BINS))) for each in (copy, tree)))


def test_a_forest_mixes_vector_and_scalar_leaves(kind):
    bins = kind.put(BINS)
    vector, scalar = grow(kind, kind.put(PAIRS)), grow(kind, kind.put(PAIRS[:, 0]), outputs=1)
    assert scalar.row_count is None
    forest = Forest(3, outputs=4, tests="bins", like=bins)
    forest.reserve(3, len(vector) + len(scalar) + 3, values=len(vector) * OUTPUTS + 6)
    forest.append(vector, output=1)
    forest.append(scalar)
    forest.append_splits(Split(0, 1, 2, 0, bin=1), [[0, 0], [9, 9], [9, 9]], output=2)
    forest.set_leaf_values(-1, kind.put([[0.0, 0], [1, 2], [3, 4]]))
    expected = np.c_[kind.get(scalar.predict(bins)), kind.get(vector.predict(bins))]
    expected[:, 2:] += np.where(BINS[:, :1] <= 1, [1, 2], [3, 4])
    for each in forest, pickle.loads(pickle.dumps(forest)), forest.to(BINS).to(bins):
        assert_array_equal(kind.get(each.predict(bins)), expected)


def test_a_thousand_classes_need_no_budget():
    layout, labels = Layout([255] * 27), np.arange(2000) % 1000
    bins = np.zeros((2000, 27), np.uint8)
    bins[:, 5] = labels >= 500
    options = {"outputs": 1000, "eta": 1, "rules": SplitRules(reg_lambda=0), "counts_rows": True}
    with pytest.raises(ValueError, match="histogram_bytes"):
        Grower(layout, 2000, histogram_bytes=512 << 20, **options)
    tree = Grower(layout, 2000, **options).grow(bins, ClassLabels(labels, 1000))
    assert_array_equal(tree.predict(bins[:1])[0], np.float32([1 / 500] * 500 + [0] * 500))


def test_bad_input_is_named(kind):
    pairs, labels, bins = kind.put(PAIRS), kind.put(LABELS), kind.put(BINS)
    tree, forest = grow(kind, pairs), Forest(3, outputs=2, tests="bins", like=bins)
    by_column = kind.put(np.zeros((OUTPUTS, ROWS), np.float32)).T
    too_high = kind.put(np.int32(np.where(np.arange(ROWS) == 7, OUTPUTS, LABELS)))
    split_pairs = kind.put(PAIRS.transpose(2, 0, 1).copy()).swapaxes(0, 1).swapaxes(1, 2)
    partitioner, monotone = RowPartitioner(ROWS, like=bins), Layout([5], monotone=[1])
    for message, call in [
        ("outputs", lambda: grow(kind, pairs, outputs=2)),
        ("outputs", lambda: grow(kind, kind.put(PAIRS[:, 0]))),
        ("outputs is 0", lambda: grow(kind, pairs[:, :0])),
        ("outputs is -1", lambda: grow(kind, pairs, outputs=-1)),
        ("pairs has the shape", lambda: grow(kind, pairs[1:])),
        ("pairs has the strides", lambda: grow(kind, split_pairs)),
        ("599 labels", lambda: grow(kind, ClassLabels(labels[1:], OUTPUTS))),
        ("classes is 0", lambda: grow(kind, ClassLabels(labels, 0))),
        ("labels holds 4294967296", lambda: grow(kind, ClassLabels(labels + 2**32, OUTPUTS))),
        ("row 7", lambda: grow(kind, ClassLabels(too_high, OUTPUTS))),
        ("weight", lambda: grow(kind, ClassLabels(labels, OUTPUTS, weights=kind.put(-WEIGHTS)))),
        (
            "scale has the shape",
            lambda: rowpart.build_histograms(partitioner, LAYOUT, bins, pairs, (0, 0)),
        ),
        ("predictions has the shape", lambda: tree.add_leaf_values(bins, by_column[:, 0])),
        ("stored by row", lambda: tree.add_leaf_values(Matrix(bins), by_column)),
        ("output", lambda: forest.append(tree)),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(RuntimeError, match="monotone"):
        Grower(monotone, ROWS, outputs=2, like=bins)
