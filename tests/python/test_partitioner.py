"""RowPartitioner, against NumPy's boolean indexing."""

import gc
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import rowpart
from rowpart import Matrix, RowPartitioner, Split

BINS = np.array([[7], [2], [9], [1], [2], [8]], np.uint8)
ROOT = Split(0, 1, 2, 0, bin=2)


def as_csr(kind, values, stored, **options):
    offsets = np.concatenate([[0], stored.sum(1).cumsum()])
    arrays = values[stored], stored.nonzero()[1].astype(np.int32), offsets
    return Matrix.csr(*map(kind.put, arrays), values.shape[1], **options)


def as_packed(kind, values, order, missing):
    bits = (values.ravel(order)[:, None] >> np.arange(6)) & 1
    string = kind.put(np.packbits(bits, bitorder="little"))
    return Matrix.packed(string, 6, values.shape, order=order, missing=missing)


# Each stores codes below 40, of which 3 is missing.
STORAGE = {
    "uint8": lambda kind, x: Matrix(kind.put(x.astype("uint8")), missing=3),
    "uint16 by column": lambda kind, x: Matrix(
        kind.put(x.T.astype("uint16", "C")).T, missing=[3, 3]
    ),
    "uint32": lambda kind, x: Matrix(kind.put(x.astype("uint32")), missing=kind.put([3, 3])),
    "packed": lambda kind, x: as_packed(kind, x, "C", 3),
    "packed by column": lambda kind, x: as_packed(kind, x, "F", np.uint8(3)),
    "sparse": lambda kind, x: as_csr(kind, x.astype("uint8"), x != 3),
    "sparse zeros": lambda kind, x: as_csr(
        kind, x.astype("uint8"), x != 0, absent_is_zero=True, missing=3
    ),
    "float NaN": lambda kind, x: kind.put(np.where(x == 3, np.nan, x).astype("float32")),
    "float code": lambda kind, x: Matrix(kind.put(x.astype("float32")), missing=3.0),
}
CODES = st.integers(0, 5) | st.integers(0, 39)


def draw_split(data, ids, codes, holds_floats):
    """A split, and whether each row goes left."""
    feature, flag, missing_left = data.draw(
        st.tuples(st.integers(0, 1), st.booleans(), st.booleans())
    )
    column, limit = codes[:, feature], data.draw(CODES) - 1
    if data.draw(st.booleans()):
        members = data.draw(st.sets(CODES))
        test = {"categories": members, "categories_left": flag}
        left = np.isin(column, list(members)) == flag
    elif holds_floats:
        test, left = {"threshold": limit, "or_equal": flag}, column < limit + flag
    else:
        test, left = {"bin": limit}, column <= limit
    split = Split(*ids, feature, missing_left=missing_left, **test)
    return split, np.where(column == 3, missing_left, left)


@given(st.data(), st.sampled_from(list(STORAGE)), st.integers(1, 30), st.sampled_from([0, 1 << 31]))
def test_splits_are_stable(kind, data, storage, rows, base):
    codes = data.draw(hnp.arrays(np.int64, (rows, 2), elements=CODES, fill=st.nothing()))
    matrix = STORAGE[storage](kind, codes)
    order = data.draw(st.sampled_from(["auto", "slot", "row"]))
    shares = data.draw(st.booleans())
    partitioner = RowPartitioner(40, like=kind.like, test_order=order, shares_buffer=shares)
    bag = data.draw(st.none() | st.lists(st.integers(0, rows - 1), max_size=40))
    leaves = {0: np.arange(rows) if bag is None else np.array(bag, np.int64)}
    if bag is None:
        partitioner.reset(rows, base_row=base)
    else:
        partitioner.reset_to_bag(kind.put(leaves[0] + base), base_row=base)

    for _ in range(2):
        batch = []
        for node in list(leaves):
            ids = node, 2 * node + 1, 2 * node + 2
            split, left = draw_split(data, ids, codes, storage.startswith("float"))
            batch.append(split)
            held = leaves.pop(node)
            leaves[split.left], leaves[split.right] = held[left[held]], held[~left[held]]
        partitioner.split(batch, matrix)

    assert partitioner.leaves() == list(leaves)
    by_row = np.full(rows, rowpart.NO_NODE)
    for node, held in leaves.items():
        assert kind.get(partitioner.rows(node)).tolist() == (held + base).tolist()
        assert partitioner.count(node) == len(held)
        by_row[held] = node
    in_order = np.concatenate(list(leaves.values()))
    assert kind.get(partitioner.rows()).tolist() == (in_order + base).tolist()
    assert kind.get(partitioner.positions()).tolist() == by_row[in_order].tolist()
    assert kind.get(partitioner.row_leaves(rows)).tolist() == by_row.tolist()


def test_flags_and_leaf_values(kind):
    partitioner = RowPartitioner(6, like=kind.like, max_nodes=1, positions=False)
    partitioner.reserve(3)
    assert (partitioner.max_rows, partitioner.max_nodes) == (6, 3)
    partitioner.split_by_flags(Split(0, 0, 2), kind.put(BINS[:, 0] <= 2))
    assert kind.get(partitioner.row_leaves()).tolist() == [2, 0, 2, 0, 0, 2]
    predictions = kind.put(np.ones((6, 2), np.float32))
    partitioner.add_leaf_values([10, 0, 20], predictions[:, 1])
    assert kind.get(predictions).T.tolist() == [[1] * 6, [21, 11, 21, 11, 11, 21]]
    with pytest.raises(RuntimeError, match="positions off"):
        partitioner.positions()


@pytest.mark.parametrize("by_column", [False, True])
@pytest.mark.parametrize(("rows", "outputs"), [(6, 3), (6, 1), (1, 3), (0, 3)])
def test_leaves_of_several_outputs(kind, rows, outputs, by_column):
    partitioner = RowPartitioner(rows, like=kind.like)
    partitioner.split(ROOT, kind.put(BINS))
    values = np.arange(3 * outputs, dtype=np.float32).reshape(3, outputs)
    whole = kind.put(np.ones((4, rows) if by_column else (rows, 4), np.float32))
    whole = whole.T if by_column else whole
    partitioner.add_leaf_values(kind.put(values.T.copy()).T, whole[:, :outputs])
    partitioner.add_leaf_values(values.tolist(), whole[:, :outputs])
    expected = np.ones((rows, 4))
    expected[:, :outputs] += 2 * values[[2, 1, 2, 1, 1, 2][:rows]]
    assert kind.get(whole).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("values", "predictions", "message"),
    [
        ((1, 2), (6, 3), r"values has the shape \(1, 2\), but must have \(any, 3\)"),
        ((1,), (6, 1), "values has the shape"),
        ((1, 1), (6,), "values has the shape"),
        ((1, 1, 1), (6, 1, 1), "must have 1 or 2 axes"),
        ((1, 0), (6, 0), "outputs is 0"),
        ((1, 2), (5, 2), "row 5"),
    ],
)
def test_leaf_values_must_fit_the_predictions(kind, values, predictions, message):
    values, predictions = (kind.put(np.ones(shape, np.float32)) for shape in (values, predictions))
    with pytest.raises(ValueError, match=message):
        RowPartitioner(6, like=kind.like).add_leaf_values(values, predictions)
    assert (kind.get(predictions) == 1).all()


def test_outputs_that_overlap_are_refused():
    predictions = np.lib.stride_tricks.as_strided(np.zeros(7, np.float32), (6, 2), (4, 4))
    with pytest.raises(ValueError, match="neither row after row"):
        RowPartitioner(6).add_leaf_values([[1, 2]], predictions)


def test_a_reset_to_leaves_can_be_split_further(kind):
    partitioner, leaves = RowPartitioner(9, like=kind.like), [2, 0, -1, 2, 0, 2]
    partitioner.reset_to_leaves(kind.put(np.int32(leaves)), 4, base_row=10)
    assert partitioner.leaves() == [0, 1, 2, 3]
    assert kind.get(partitioner.rows()).tolist() == [11, 14, 10, 13, 15]
    with pytest.raises(rowpart.DataError):
        partitioner.reset_to_leaves([4], 4)
    assert kind.get(partitioner.row_leaves()).tolist() == leaves
    partitioner.split(Split(2, 4, 5, 0, bin=7), kind.put(BINS))
    assert kind.get(partitioner.rows(4)).tolist() == [10, 13]


def test_a_stored_reset_writes_the_rows_at_once(kind):
    partitioner = RowPartitioner(3, like=kind.like)
    stale = partitioner.rows(copy=False)
    partitioner.reset(base_row=7, stored=True)
    assert partitioner.count(0) == 3
    assert kind.get(stale).tolist() == [7, 8, 9]


def test_rows_can_grow_once_no_view_is_left(kind):
    partitioner = RowPartitioner(6, like=kind.like)
    partitioner.split(ROOT, kind.put(BINS))
    part_of_a_view = partitioner.rows(copy=False)[:2]
    partitioner.reserve_rows(3)
    with pytest.raises(BufferError, match="while a view"):
        partitioner.reserve_rows(9)
    assert (partitioner.max_rows, kind.get(part_of_a_view).tolist()) == (6, [1, 3])
    del part_of_a_view
    partitioner.reserve_rows(9)
    assert kind.get(partitioner.row_leaves()).tolist() == [2, 1, 2, 1, 1, 2]
    partitioner.reset()
    assert partitioner.max_rows == partitioner.count(0) == 9


def test_pages_that_share_a_buffer_keep_their_own_rows(kind):
    first = RowPartitioner(2, like=kind.like, shares_buffer=True)
    second = RowPartitioner(4, like=kind.like, shares_buffer=first)
    second.reset(base_row=2)
    for page, bins in (first, BINS[:2]), (second, BINS[2:]):
        page.split(ROOT, kind.put(bins))
    for page, bins in (first, BINS[:2]), (second, BINS[2:]):
        page.split(Split(2, 3, 4, 0, bin=8), kind.put(bins))
    view = first.rows(copy=False)
    del first
    assert (kind.get(view).tolist(), kind.get(second.rows()).tolist()) == ([1, 0], [3, 4, 5, 2])


def test_options_are_checked():
    with pytest.raises(ValueError, match="test_order is 'column'"):
        RowPartitioner(1, test_order="column")
    with pytest.raises(TypeError, match="shares_buffer is str"):
        RowPartitioner(1, shares_buffer="yes")
    with pytest.raises(ValueError, match="made without shares_buffer"):
        RowPartitioner(1, shares_buffer=RowPartitioner(1))


def test_a_buffer_is_shared_within_one_framework(torch_kind):
    with pytest.raises(TypeError, match="but like is in"):
        RowPartitioner(1, like=torch_kind.like, shares_buffer=RowPartitioner(1, shares_buffer=True))


def test_a_matrix_is_read_where_it_lies(kind):
    bins = kind.put(BINS)
    matrix = Matrix(bins)
    bins[0] = 0
    partitioner = RowPartitioner(6, like=bins)
    partitioner.split(ROOT, matrix)
    assert kind.get(partitioner.rows(1)).tolist() == [0, 1, 3, 4]


def test_a_copy_outlasts_later_splits_and_a_view_shares_memory(kind):
    partitioner = RowPartitioner(6, like=kind.like)
    copy, view = partitioner.rows(), partitioner.rows(copy=False)
    partitioner.split(ROOT, kind.put(BINS))
    partitioner.reserve(5000)
    assert kind.address(partitioner.rows(copy=False)) == kind.address(view)
    assert kind.address(partitioner.rows(2, copy=False)) == kind.address(view) + 3 * 4
    assert kind.get(view).tolist() == [1, 3, 4, 0, 2, 5]
    assert kind.get(copy).tolist() == [0, 1, 2, 3, 4, 5]
    assert kind.get(partitioner.positions(copy=False)).tolist() == [1, 1, 1, 2, 2, 2]
    with pytest.raises(ValueError, match="the bag is a view"):
        partitioner.reset_to_bag(view)


def test_a_view_keeps_its_owner_alive_and_no_longer(kind):
    rows = 3_000_000  # so large that freeing it unmaps it
    partitioner = RowPartitioner(rows, like=kind.like)
    owner, view = weakref.ref(partitioner._context), partitioner.rows(copy=False)[-2:]
    del partitioner
    gc.collect()
    assert owner() is not None
    assert kind.get(view).tolist() == [rows - 2, rows - 1]
    del view
    assert owner() is None


def test_numpy_views_are_read_only():
    assert not RowPartitioner(2).rows(copy=False).flags.writeable


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda p, x: p.split(Split(1, 2, 3, 0, bin=0), x), rowpart.BatchError, "node 1"),
        (lambda p, x: p.split([ROOT, ROOT], x), rowpart.BatchError, "split record 1"),
        (lambda p, x: p.split(Split(0, 1, 2, 1, bin=0), x), rowpart.BatchError, "feature 1"),
        (lambda p, x: p.split(ROOT, x[:5]), rowpart.DataError, "5"),
        (lambda p, x: p.split(ROOT, x[:, 0]), ValueError, r"must have \(any, any\)"),
        (lambda p, x: p.split(Split(0, 1, 2, 0, threshold=1), x), ValueError, "either bin or"),
        (lambda p, x: p.split(Split(0, 1, 2, bin=1), x), ValueError, "needs a feature"),
        (lambda p, x: p.split(Split(1 << 32, 1, 2, 0, bin=1), x), ValueError, "split record 0"),
        (lambda p, x: p.split(Split(0, 1, 2, 0, categories=[-1]), x), ValueError, "categories"),
        (lambda p, x: p.split([(0, 1, 2)], x), TypeError, "tuple, not Split"),
        (lambda p, x: p.split(ROOT, Matrix(x, missing=[1, 2])), ValueError, "missing has the"),
        (lambda p, x: p.split(ROOT, Matrix(x, missing=0.5)), TypeError, "missing must hold"),
        (lambda p, x: p.split(ROOT, Matrix.packed(x[:, 0], 9, (6, 1))), ValueError, "needs 7"),
        (lambda p, x: p.split_by_flags(ROOT, x[:5, 0]), rowpart.DataError, "5"),
        (lambda p, x: p.split_by_flags(ROOT, x[::2, 0]), ValueError, "C-contiguous"),
        (lambda p, x: p.add_leaf_values([1], x[:, 0]), TypeError, "uint8, but must be float32"),
        (lambda p, x: p.row_leaves(5), rowpart.DataError, "5"),
        (lambda p, x: p.row_leaves(1 << 50), ValueError, "rows is"),
        (lambda p, x: p.rows(1), ValueError, "node 1 is not in the tree"),
        (lambda p, x: p.count(1), ValueError, "node 1 is not in the tree"),
        (lambda p, x: p.reset(7), ValueError, "rows is 7"),
        (lambda p, x: p.reserve_rows(-1), ValueError, "max_rows is -1"),
        (lambda p, x: p.reset_to_leaves([0] * 7, 1), ValueError, "rows is 7"),
        (lambda p, x: p.reset_to_leaves([0], 0), ValueError, "leaf_count is 0"),
        (lambda p, x: p.reset_to_leaves([0, 2], 2), rowpart.DataError, "2"),
        (lambda p, x: p.reset_to_leaves(x[:, 0], 10), TypeError, "uint8, but must be int32"),
        (lambda p, x: p.reset_to_bag([0] * 7), ValueError, "count is 7"),
        (lambda p, x: p.reset_to_bag([-1]), ValueError, "bag must hold uint32"),
        (lambda p, x: p.reset_to_bag(rowpart.argsort(x[:, 0]) - 1), ValueError, "bag holds -1"),
    ],
)
def test_a_refused_call_changes_nothing(kind, call, error, message):
    partitioner, bins = RowPartitioner(6, like=kind.like), kind.put(BINS)
    with pytest.raises(error, match=message):
        call(partitioner, bins)
    partitioner.split(ROOT, bins)
    assert kind.get(partitioner.rows()).tolist() == [1, 3, 4, 0, 2, 5]


@pytest.mark.parametrize(
    ("columns", "offsets", "message"),
    [
        ([0, 1, 0], [0, 2, 4], "row 1.*count of entries is 3"),
        ([0, 1, 0], [-1, 2, 3], "row 0.*negative"),
        ([0, 1, 0], [], "row_offsets is empty"),
        ([0, 1, 0], [0, 2, 1], "row 1.*begins at 2"),
        ([0, 1, 0], [0, 1, 3], "row 1.*out of order"),
        ([0, 2, 0], [0, 2, 3], "row 0.*column 2 is out of range"),
        ([0, 1], [0, 2, 3], "columns has the shape"),
    ],
)
def test_a_sparse_matrix_is_checked(kind, columns, offsets, message):
    with pytest.raises(ValueError, match=message):
        Matrix.csr(kind.put(BINS[:3, 0]), kind.put(np.int32(columns)), offsets, 2)


def test_a_sparse_matrix_keeps_the_indices_that_it_checked(kind):
    columns, offsets = kind.put(np.zeros(6, np.int32)), kind.put(np.arange(7))
    matrix = Matrix.csr(kind.put(BINS[:, 0]), columns, offsets, 1)
    columns += 1 << 30
    offsets += 1 << 40
    partitioner = RowPartitioner(6, like=offsets)
    partitioner.split(ROOT, matrix)
    assert kind.get(partitioner.rows(1)).tolist() == [1, 3, 4]


def test_deferred_errors_surface_at_the_end_and_stay_with_their_owner(kind):
    bins = kind.put(BINS)
    first, good, second = (RowPartitioner(6, like=bins) for _ in range(3))
    with pytest.raises(rowpart.BatchError, match="node 7"), rowpart.deferred_errors():
        with rowpart.deferred_errors():
            first.split(Split(7, 1, 2, 0, bin=0), bins)
        second.split(Split(8, 1, 2, 0, bin=0), bins)
        first.split(ROOT, bins)
        good.split(ROOT, bins)
    assert [each.leaves() for each in (first, good, second)] == [[0], [1, 2], [0]]
    with pytest.raises(rowpart.BatchError):
        good.split(ROOT, bins)
