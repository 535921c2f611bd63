"""Top-k, partition, sort and scan, against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_array_equal

import rowpart

WIDE_INTEGERS = ["int32", "int64", "uint32", "uint64"]
DTYPES = [
    *WIDE_INTEGERS,
    "bool",
    "int8",
    "uint8",
    "int16",
    "uint16",
    "float16",
    "float32",
    "float64",
]


def assert_same_bits(got, expected):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    assert got.tobytes() == expected.tobytes()


def stable_order(x, axis, descending):
    if not descending:
        return np.argsort(x, axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)


def draw_rows(data, kind, dtypes=DTYPES, min_side=0):
    """The same strided view in NumPy and in `kind`, and an axis."""
    shape = data.draw(hnp.array_shapes(min_dims=1, max_dims=3, min_side=min_side, max_side=9))
    host = data.draw(hnp.arrays(st.sampled_from(dtypes), shape))
    steps = [1, 2] if kind.is_torch else [1, 2, -1, -3]
    view = tuple(slice(None, None, data.draw(st.sampled_from(steps))) for _ in shape)
    axes = st.integers(-len(shape), len(shape) - 1)
    swap = 0, data.draw(axes)
    return host[view].swapaxes(*swap), kind.put(host)[view].swapaxes(*swap), data.draw(axes)


@given(st.data(), st.booleans())
def test_sorts_are_stable_in_both_directions(kind, data, descending):
    host, x, axis = draw_rows(data, kind)
    order = stable_order(host, axis, descending)
    assert_same_bits(kind.get(rowpart.argsort(x, axis, descending)), order)
    values = kind.get(rowpart.sort(x, axis, descending))
    assert_same_bits(values, np.take_along_axis(host, order, axis))

    payload = data.draw(hnp.arrays(st.sampled_from(DTYPES), host.shape))
    keys, moved = rowpart.sort_by_key(x, kind.put(payload), axis, descending)
    assert_same_bits(kind.get(keys), values)
    assert_same_bits(kind.get(moved), np.take_along_axis(payload, order, axis))


@given(st.data(), st.booleans(), st.booleans())
def test_topk_is_the_start_of_a_stable_sort(kind, data, largest, is_sorted):
    host, x, axis = draw_rows(data, kind)
    k = data.draw(st.integers(0, host.shape[axis]))
    expected = stable_order(host, axis, largest).take(np.arange(k), axis)
    if not is_sorted:
        expected.sort(axis)
    values, indices = rowpart.topk(x, k, axis, largest, is_sorted)
    assert_same_bits(kind.get(indices), expected)
    assert_same_bits(kind.get(values), np.take_along_axis(host, expected, axis))


def test_every_algorithm_gives_the_same_topk(kind):
    host = np.random.default_rng(0).integers(0, 50, (3, 1000), np.int16)
    x, expected = kind.put(host), stable_order(host, 1, True)[:, :20]
    for algorithm in ("warp_sort", "block_select", "radix_select"):
        assert_same_bits(kind.get(rowpart.topk(x, 20, algorithm=algorithm)[1]), expected)
    with pytest.raises(RuntimeError, match="warp sort takes up to 256"):
        rowpart.topk(x, 257, algorithm="warp_sort")
    with pytest.raises(ValueError, match="algorithm is 'heap'"):
        rowpart.topk(x, 1, algorithm="heap")


def stable_partition(row, kth):
    pivots = np.sort(row)[kth]
    pivots.sort()
    groups = np.searchsorted(pivots, row, "left") + np.searchsorted(pivots, row, "right")
    return np.argsort(groups, kind="stable")


@given(st.data())
def test_partition_is_stable_and_kth_value_agrees(kind, data):
    host, x, axis = draw_rows(data, kind, min_side=1)
    rank = st.integers(-host.shape[axis], host.shape[axis] - 1)
    kth = data.draw(rank | st.lists(rank, min_size=1, max_size=4))
    order = np.apply_along_axis(stable_partition, axis, host, np.atleast_1d(kth))
    assert_same_bits(kind.get(rowpart.argpartition(x, kth, axis)), order)
    values = kind.get(rowpart.partition(x, kth, axis))
    assert_same_bits(values, np.take_along_axis(host, order, axis))
    assert_array_equal(values.take(kth, axis), np.partition(host, kth, axis).take(kth, axis))

    order = stable_order(host, axis, False)
    values, indices = rowpart.kth_value(x, kth, axis)
    assert_same_bits(kind.get(indices), order.take(kth, axis))
    assert_same_bits(kind.get(values), np.take_along_axis(host, order, axis).take(kth, axis))


@given(st.data())
def test_scan_wraps_like_cumsum(kind, data):
    host, x, axis = draw_rows(data, kind, WIDE_INTEGERS)
    assert_same_bits(kind.get(rowpart.scan(x, axis)), np.cumsum(host, axis, host.dtype))


@given(st.lists(st.lists(st.integers(-5, 5), max_size=9), max_size=6), st.integers(0, 5))
def test_ragged_rows_are_each_treated_alone(kind, rows, k):
    elements = kind.put(np.array([value for row in rows for value in row], np.int32))
    offsets = kind.put(np.cumsum([0, *map(len, rows)]))
    sums = kind.get(rowpart.scan_ragged(elements, offsets))
    assert sums.tolist() == [total for row in rows for total in np.cumsum(row)]

    values, indices, counts = map(kind.get, rowpart.topk_ragged(elements, offsets, k))
    assert counts.tolist() == [min(k, len(row)) for row in rows]
    for row, its_values, its_indices in zip(rows, values, indices, strict=True):
        best = stable_order(np.array(row), 0, True)[:k].tolist()
        assert its_indices.tolist() == best + [-1] * (k - len(best))
        assert its_values.tolist() == [row[i] for i in best] + [0] * (k - len(best))


def test_long_rows(kind):
    host = np.random.default_rng(0).integers(0, 5000, (3, 100_000)).astype(np.float32)
    x = kind.put(host)
    assert_array_equal(kind.get(rowpart.topk(x, 300)[1]), stable_order(host, 1, True)[:, :300])
    assert_array_equal(kind.get(rowpart.sort(x)), np.sort(host))
    assert_array_equal(kind.get(rowpart.partition(x, 777))[:, 777], np.sort(host)[:, 777])


def test_defaults_and_keywords(kind):
    x = kind.put([[3, 2, 3], [2, 1, 4]])
    assert [kind.get(part).tolist() for part in rowpart.topk(x, k=2)] == [
        [[3, 3], [4, 2]],
        [[0, 2], [2, 0]],
    ]
    assert kind.get(rowpart.sort(x, axis=None, descending=True)).tolist() == [4, 3, 3, 2, 2, 1]
    assert kind.get(rowpart.argsort(x)).tolist() == [[1, 0, 2], [1, 0, 2]]
    assert kind.get(rowpart.partition(x, kth=kind.put([0]))).tolist() == [[2, 3, 3], [1, 2, 4]]
    assert kind.get(rowpart.kth_value(x, np.int8(-1))[0]).tolist() == [3, 4]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: rowpart.topk(x, 4), ValueError, "k is 4, but must be from 0 to 3"),
        (lambda x: rowpart.topk(x, -1), ValueError, "k is -1"),
        (lambda x: rowpart.topk(x, 1 << 60), ValueError, f"k is {1 << 60}"),
        (lambda x: rowpart.topk(x, 1.0), TypeError, "integer"),
        (lambda x: rowpart.sort(x, axis=1), np.exceptions.AxisError, "axis 1"),
        (lambda x: rowpart.sort(x[:1].reshape(())), np.exceptions.AxisError, "dimension 0"),
        (lambda x: rowpart.partition(x, 3), ValueError, "is 3, but a row has 3"),
        (lambda x: rowpart.partition(x, 0.5), TypeError, "kth must hold int64"),
        (lambda x: rowpart.partition(x, 1 << 70), ValueError, "kth must hold int64"),
        (lambda x: rowpart.scan(x), TypeError, "x is float64, but must be int32 or"),
        (lambda x: rowpart.sort_by_key(x, x[:2]), ValueError, r"payload has the shape \(2,\)"),
        (lambda x: rowpart.topk_ragged(x, [0, 4], 1), rowpart.DataError, "4"),
        (lambda x: rowpart.topk_ragged(x, [2, 1], 1), rowpart.DataError, "end 1 is before"),
        (lambda x: rowpart.topk_ragged(x, [0, 3], 1, longest=2), rowpart.DataError, "2"),
        (lambda x: rowpart.topk_ragged(x, [], 1), ValueError, "offsets is empty"),
    ],
)
def test_bad_arguments_are_named(kind, call, error, message):
    x = kind.put([3.0, 1.0, 2.0])
    with pytest.raises(error, match=message):
        call(x)
    assert kind.get(rowpart.topk_ragged(x, [0, 3], 1)[0]).tolist() == [[3.0]]
