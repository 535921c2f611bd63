"""Cuts, and floats encoded by them."""

import gc
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rowpart
from rowpart import Bins, Cuts

RANDOM = np.random.default_rng(0)
VALUES = RANDOM.standard_normal((3000, 20)).astype(np.float32)
PAIRS = np.stack([VALUES[:, 0] * VALUES[:, 1], np.ones(3000, np.float32)], axis=1)


def listed(cuts):
    return [each.tolist() for each in cuts]


def expected_codes(values, cuts, missing_code=255):
    columns = [
        np.where(np.isnan(column), missing_code, np.searchsorted(each[:-1], column, "right"))
        for column, each in zip(values.astype(np.float32).T, cuts, strict=True)
    ]
    return np.stack(columns, axis=1)


def test_few_values_get_a_bin_each(kind):
    values = kind.put([[1.0], [5], [1], [2]])
    cuts = Cuts.find(values)
    assert cuts[0][:2].tolist() == [2, 5]
    assert cuts[-1][2] > 5
    assert (len(cuts), cuts.layout.entries, cuts.has_missing.tolist()) == (1, 4, [False])
    assert kind.get(Bins(values, cuts).codes).tolist() == [[0], [2], [0], [1]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("view", [lambda x: x, lambda x: x[::2, 1::3], lambda x: x[:40].T])
def test_any_strides_give_the_same_cuts_and_bins(kind, dtype, view):
    values, host = view(kind.put(VALUES.astype(dtype))), view(VALUES).copy()
    cuts = Cuts.find(values, 16)
    assert listed(cuts) == listed(Cuts.find(host, 16))
    bins = Bins(values, cuts)
    assert bins.shape == host.shape
    assert_array_equal(kind.get(bins.codes), expected_codes(host, cuts))


def test_a_read_only_array_by_column_goes_in_as_a_data_frames_does():
    values = np.asfortranarray(VALUES, np.float64)
    values.flags.writeable = False
    cuts = Cuts.find(values, 10)
    counts = np.bincount(Bins(values, cuts).codes.ravel())
    assert counts.tolist() == [VALUES.size // 10] * 10


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_weight_is_as_copies_of_the_row(kind, dtype):
    weights = np.random.default_rng(1).integers(0, 4, (len(VALUES), 2))
    found = Cuts.find(kind.put(VALUES), 16, weights=kind.put(weights.astype(dtype))[:, 0])
    assert listed(found) == listed(Cuts.find(VALUES.repeat(weights[:, 0], axis=0), 16))
    assert listed(found) != listed(Cuts.find(VALUES, 16))


def mixed_cuts(kind):
    values = kind.put([[-9, 0, 1.5], [1, 3, 2.5], [2, -9, 3.5], [np.nan, 1, 4.5]])
    traits = {"categorical": [False, True, False], "monotone": [0, 0, -1]}
    return values, Cuts.find(values, [8, 8, 2], missing=-9, **traits)


MIXED_CODES = [[255, 0, 0], [0, 3, 0], [1, 255, 1], [255, 1, 1]]


def test_options_by_feature(kind):
    values, cuts = mixed_cuts(kind)
    assert [len(each) for each in cuts] == [2, 4, 2]
    assert (cuts.missing, cuts.has_missing.tolist()) == (-9, [True, True, False])
    assert kind.get(Bins(values, cuts).codes).tolist() == MIXED_CODES
    unknown = Bins(kind.put([[7.0, 4, -7]]), cuts)
    assert kind.get(unknown.codes).tolist() == [[1, 255, 0]]


@pytest.mark.parametrize("monotone", [1, -1])
def test_a_constraint_survives_a_pickle_and_reaches_the_grower(monotone):
    values, pairs = np.float32([[0], [1]]), np.float32([[1, 1], [-1, 1]])
    cuts = pickle.loads(pickle.dumps(Cuts.find(values, monotone=[monotone])))
    tree = rowpart.Grower(cuts.layout, 2).grow(Bins(values, cuts), pairs)
    assert len(tree) == (3 if monotone == 1 else 1)


def test_pickled_cuts_serve_any_device(kind):
    values, cuts = mixed_cuts(kind)
    stored = pickle.dumps(cuts)
    assert b"torch" not in stored
    assert b"cupy" not in stored
    loaded = pickle.loads(stored)
    assert listed(loaded) == listed(cuts)
    assert loaded.has_missing.tolist() == cuts.has_missing.tolist()
    assert Bins(kind.get(values), loaded).codes.tolist() == MIXED_CODES


def test_a_pickle_of_another_format_is_refused():
    state = Cuts([[1]]).__getstate__()
    with pytest.raises(ValueError, match=r"has format 3, but .* reads format 2"):
        Cuts.__new__(Cuts).__setstate__(state | {"format": 3})


def test_your_own_cuts(kind):
    cuts = Cuts([[0, 10, np.inf], range(3)], categorical=[False, True])
    bins = Bins(kind.put([[-1, 2], [0, 0], [1e30, 1], [np.nan, 3]]), cuts)
    assert kind.get(bins.codes).tolist() == [[0, 2], [1, 0], [2, 1], [255, 255]]
    with pytest.raises(ValueError, match="read-only"):
        cuts[0][0] = 20


def test_new_data_may_have_missing_values_where_the_old_had_none(kind):
    cuts, new = Cuts.find(kind.put(VALUES)), VALUES[:50].copy()
    new[::2, 0] = np.nan
    old_bins = Bins(kind.put(VALUES), cuts)
    assert kind.get(old_bins.codes).dtype == np.uint8
    with rowpart.deferred_errors():
        new_bins = Bins(kind.put(new), cuts)
    assert_array_equal(kind.get(new_bins.codes), expected_codes(new, cuts, 65535))

    tree = rowpart.Grower(cuts.layout, 3000, like=kind.like).grow(old_bins, kind.put(PAIRS))
    tree.missing_left = True
    lowest = Bins(kind.put(np.nan_to_num(new, nan=-99)), cuts)
    assert_array_equal(kind.get(tree.predict(new_bins)), kind.get(tree.predict(lowest)))


@pytest.mark.parametrize("max_bin", [255, 256, 1000])
def test_chunks_may_come_in_any_order(kind, max_bin):
    cuts, values = Cuts.find(VALUES, max_bin), VALUES.copy()
    values[2500, 3] = np.nan
    bins = Bins.zeros(len(values), cuts, like=kind.like)
    for first in 2000, 0, 1000:
        bins.encode(kind.put(values[first : first + 1000]), first)
    expected = expected_codes(values, cuts, 255 if max_bin == 255 else 65535)
    assert_array_equal(kind.get(bins.codes), expected)
    assert_array_equal(kind.get(bins._by_column._elements), expected)


def test_a_bad_chunk_changes_nothing(kind):
    bins = Bins.zeros(3, Cuts([[1, 2, 3]]), like=kind.like, all_may_be_missing=False)
    bins.encode(kind.put([[1.0], [2]]), 1)
    for bad, message in (np.nan, "missing"), (np.inf, "infinite"):
        with pytest.raises(rowpart.DataError, match=message):
            bins.encode(kind.put([[2], [bad]]))
    with pytest.raises(ValueError, match="2 rows from row 2 on do not fit"):
        bins.encode(kind.put([[0.0], [0]]), 2)
    assert kind.get(bins.codes).tolist() == [[0], [1], [2]]


@pytest.mark.parametrize("column_major", [False, True])
def test_bins_go_wherever_a_matrix_does(kind, column_major):
    values = np.where(VALUES > 1.5, np.nan, VALUES)
    cuts, pairs = Cuts.find(values, 32), kind.put(PAIRS)
    plain = rowpart.Matrix(kind.put(expected_codes(values, cuts).astype(np.uint8)), missing=255)

    def results(matrix):
        tree = rowpart.Grower(cuts.layout, 3000, like=kind.like).grow(matrix, pairs)
        partitioner = rowpart.RowPartitioner(3000, like=kind.like)
        scale = rowpart.choose_scale(rowpart.count_exponents(partitioner, pairs))
        root = rowpart.build_histograms(partitioner, cuts.layout, matrix, pairs, scale)
        partitioner.split(rowpart.Split(0, 1, 2, 5, bin=9, missing_left=True), matrix)
        return map(kind.get, (tree.predict(matrix), root.sums, partitioner.rows(1)))

    bins = Bins(kind.put(values), cuts, column_major=column_major)
    for found, expected in zip(results(bins), results(plain), strict=True):
        assert_array_equal(found, expected)


def test_the_grower_and_the_partitioner_read_the_copy_by_column():
    values, cuts = np.float32([[0], [1]]), Cuts([[1, 2]])
    bins = Bins(values, cuts)
    bins._by_column = rowpart.Matrix(np.uint8([[1], [0]]), missing=-1)
    partitioner = rowpart.RowPartitioner(2)
    partitioner.split(rowpart.Split(0, 1, 2, 0, bin=0), bins)
    grower = rowpart.Grower(cuts.layout, 2, max_depth=1, lends_partition=True)
    grower.grow(bins, np.float32([[1, 1], [-1, 1]]))
    assert partitioner.rows(1).tolist() == grower.partition().rows(1).tolist() == [1]


def test_the_codes_outlive_the_bins_and_the_cuts(kind):
    codes = Bins(kind.put(VALUES), Cuts.find(VALUES)).codes
    gc.collect()
    Bins(kind.put(-VALUES), Cuts.find(VALUES))  # would reuse freed memory
    assert_array_equal(kind.get(codes), expected_codes(VALUES, Cuts.find(VALUES)))


def test_no_rows(kind):
    values = kind.put(np.zeros((0, 2)))
    bins = Bins(values, Cuts.find(values))
    assert kind.get(bins.codes).shape == (0, 2)
    grower = rowpart.Grower(bins.cuts.layout, 0, like=values)
    assert len(grower.grow(bins, kind.put(np.zeros((0, 2), np.float32)))) == 1


def test_bad_input_is_named(kind):
    values, cuts = kind.put([[0.5, 1], [1, 2]]), Cuts([[1], [1]])
    infinite = kind.put([[0, 1], [1, np.inf]])
    for error, message, call in [
        (rowpart.DataError, "infinite", lambda: Cuts.find(infinite)),
        (rowpart.DataError, "infinite", lambda: Bins(infinite, cuts)),
        (rowpart.DataError, "weight", lambda: Cuts.find(values, weights=[1, -1])),
        (rowpart.DataError, "categor", lambda: Cuts.find(values, categorical=[True, False])),
        (rowpart.DataError, "cuts must rise", lambda: Cuts([[1, 1]])),
        (ValueError, "weights has the shape", lambda: Cuts.find(values, weights=[1])),
        (ValueError, "max_bin has the shape", lambda: Cuts.find(values, [4])),
        (ValueError, "max_bin", lambda: Cuts.find(values, 0)),
        (ValueError, "monotone has the shape", lambda: Cuts.find(values, monotone=[1])),
        (ValueError, "has_missing has the shape", lambda: Cuts([[1]], has_missing=[])),
        (ValueError, r"must have \(any, 2\)", lambda: Bins(values[:, :1], cuts)),
        (ValueError, r"must have \(any, any\)", lambda: Cuts.find(values[0])),
        (ValueError, "rows is -1", lambda: Bins.zeros(-1, cuts, like=values)),
        (TypeError, "max_bin must hold int32", lambda: Cuts.find(values, 2.5)),
        (TypeError, "must be float32 or float64", lambda: Cuts.find(kind.put([[1]]))),
        (TypeError, "cuts is Layout, not Cuts", lambda: Bins(values, cuts.layout)),
        (TypeError, "Bins cannot be pickled", lambda: pickle.dumps(Bins(values, cuts))),
        (IndexError, "feature is -3", lambda: cuts[-3]),
    ]:
        with pytest.raises(error, match=message):
            call()
