"""The sparse matrices of SciPy, CuPy and PyTorch, against their dense twins."""

import gc
import importlib
import pickle
import sys
import types

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rowpart
from rowpart import Bins, Cuts, DataError, Forest, Grower, Matrix, RowPartitioner, Split

sparse = pytest.importorskip("scipy.sparse")
pytestmark = pytest.mark.filterwarnings("ignore:Sparse:UserWarning")  # PyTorch's are "in beta"

ROWS, FEATURES = 500, 12
RANDOM = np.random.default_rng(0)
IS_STORED = RANDOM.random((ROWS, FEATURES)) < np.linspace(0, 1, FEATURES) ** 2
IS_STORED[[0, 77, -1]] = False
VALUES = RANDOM.integers(-4, 5, (ROWS, FEATURES)) / 2  # some stored values are 0
VALUES[:, 5] = RANDOM.integers(0, 7, ROWS)
CATEGORICAL = np.arange(FEATURES) == 5
TARGETS = np.where(IS_STORED, VALUES, 1) @ RANDOM.standard_normal((FEATURES, 2))
PAIRS = np.float32(np.stack([TARGETS, np.ones((ROWS, 2))], -1))


def scipy_csr(values=VALUES):
    return sparse.csr_array((values[IS_STORED], IS_STORED.nonzero()), values.shape)


def put_csr(kind, csr):
    parts = data, indices, indptr = tuple(map(kind.put, (csr.data, csr.indices, csr.indptr)))
    if kind.is_torch:
        return kind.module.sparse_csr_tensor(
            indptr, indices, data, csr.shape, check_invariants=False
        )
    module = sparse if kind.device == "cpu" else importlib.import_module("cupyx.scipy.sparse")
    matrix = module.csr_matrix(csr.shape)
    matrix.data, matrix.indices, matrix.indptr = parts  # as they are, unchecked
    return matrix


def twin(absent_is_zero, values=VALUES):
    return np.where(IS_STORED, values, 0 if absent_is_zero else np.nan)


def shuffled(csr):
    rows = np.repeat(np.arange(csr.shape[0]), np.diff(csr.indptr))
    order = np.lexsort((np.random.default_rng(1).random(csr.nnz), rows))
    return sparse.csr_array((csr.data[order], csr.indices[order], csr.indptr), csr.shape)


def train(values, absent_is_zero=False):
    """The bytes of the cuts, of the tree, and of its predictions from floats."""
    cuts = Cuts.find(values, 6, absent_is_zero=absent_is_zero)
    tree = Grower(cuts.layout, ROWS, outputs=2).grow(Bins(values, cuts), PAIRS)
    forest = Forest(FEATURES, outputs=2)
    forest.append(tree, cuts)
    return [each.tobytes() for each in (*cuts, tree.value, forest.predict(values))]


both_meanings = pytest.mark.parametrize("absent_is_zero", [False, True])


@both_meanings
def test_cuts_and_codes(kind, absent_is_zero):
    values = np.where(RANDOM.random(VALUES.shape) < 0.05, np.nan, VALUES)
    matrix, dense = put_csr(kind, scipy_csr(values)), kind.put(twin(absent_is_zero, values))
    weights = kind.put(RANDOM.integers(0, 3, ROWS).astype(float))
    options = {"max_bin": 5, "weights": weights, "categorical": CATEGORICAL, "missing": 2}
    cuts = Cuts.find(matrix, absent_is_zero=absent_is_zero, **options)
    assert [each.tolist() for each in cuts] == [
        each.tolist() for each in Cuts.find(dense, **options)
    ]
    bins = Bins(matrix, cuts)
    assert bins.shape == (ROWS, FEATURES)
    assert_array_equal(kind.get(bins.codes), kind.get(Bins(dense, cuts).codes)[IS_STORED])


@both_meanings
def test_the_partitioner(kind, absent_is_zero):
    matrix, dense = put_csr(kind, scipy_csr()), twin(absent_is_zero)
    cuts = Cuts.find(dense, absent_is_zero=absent_is_zero)
    floats = Matrix.sparse(matrix, absent_is_zero=True) if absent_is_zero else matrix
    for rows, test in (floats, {"threshold": cuts[7][2]}), (Bins(matrix, cuts), {"bin": 2}):
        partitioner = RowPartitioner(ROWS, like=kind.like)
        partitioner.split(Split(0, 1, 2, 7, missing_left=True, **test), rows)
        assert_array_equal(kind.get(partitioner.row_leaves()), 1 + (dense[:, 7] >= cuts[7][2]))


@both_meanings
def test_histograms(kind, absent_is_zero):
    matrix, dense = put_csr(kind, scipy_csr()), kind.put(twin(absent_is_zero))
    cuts, pairs = Cuts.find(matrix, absent_is_zero=absent_is_zero), kind.put(PAIRS)
    partitioner = RowPartitioner(ROWS, like=dense)
    scale = rowpart.choose_scale(rowpart.count_exponents(partitioner, pairs))
    partitioner.split(Split(0, 1, 2, 9, bin=3), Bins(dense, cuts))
    found, expected = (
        rowpart.build_histograms(
            partitioner, cuts.layout, Bins(each, cuts), pairs, scale, [2, 1], counts_rows=True
        )
        for each in (matrix, dense)
    )
    assert_array_equal(kind.get(found.sums), kind.get(expected.sums))


@both_meanings
@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize(
    "options",
    [{}, {"policy": "leafwise", "max_depth": 0, "min_samples_leaf": 3, "colsample_bynode": 0.5}],
)
def test_growth_and_prediction(kind, absent_is_zero, outputs, options):
    matrix, dense = put_csr(kind, scipy_csr()), kind.put(twin(absent_is_zero))
    cuts = Cuts.find(matrix, categorical=CATEGORICAL, absent_is_zero=absent_is_zero)
    grower = Grower(cuts.layout, ROWS, like=dense, outputs=outputs, **options)
    pairs, bag = kind.put(PAIRS[:, :outputs]), rowpart.draw_bag(ROWS, 0, like=dense)
    bins = Bins(put_csr(kind, scipy_csr()), cuts)
    gc.collect()  # the bins have their own columns and offsets
    tree, expected = (
        grower.grow(each, pairs, bag=bag, seed=1) for each in (bins, Bins(dense, cuts))
    )
    assert len(tree) > 30
    assert [tree.split_at(i) for i in range(len(tree))] == [
        expected.split_at(i) for i in range(len(expected))
    ]
    assert_array_equal(kind.get(tree.value), kind.get(expected.value))

    forest, on_bins = (
        Forest(FEATURES, outputs=outputs, tests=tests, like=dense) for tests in ("floats", "bins")
    )
    forest.append(tree, cuts)
    on_bins.append(tree)
    for found in tree.predict(bins), on_bins.predict(bins), forest.predict(matrix):
        assert_array_equal(kind.get(found), kind.get(forest.predict(dense)))


def test_what_is_absent_passes_from_cuts_to_forests_unless_a_matrix_says():
    matrix = scipy_csr()
    cuts = pickle.loads(pickle.dumps(Cuts.find(Matrix.sparse(matrix, absent_is_zero=True))))
    forest = Forest(FEATURES)
    forest.append_splits(Split(0, 1, 2, 7, bin=5), [0, 1, 2], cuts)
    forest = pickle.loads(pickle.dumps(forest))
    as_zero, as_missing = forest.predict(twin(True)), forest.predict(twin(False))
    assert cuts.absent_is_zero and (as_zero != as_missing).any()
    assert_array_equal(forest.predict(matrix), as_zero)
    assert_array_equal(forest.predict(Matrix.sparse(matrix)), as_zero)
    assert_array_equal(forest.predict(Matrix.sparse(matrix, absent_is_zero=False)), as_missing)


def test_new_rows_may_have_missing_values_that_the_cuts_never_saw():
    cuts, values = (
        Cuts([np.arange(256)], absent_is_zero=True),
        sparse.csr_array([[np.nan], [0], [999]]),
    )
    assert Bins(values[1:], cuts).codes.tolist() == [255]
    assert Bins(values, cuts).codes.tolist() == [65535, 255]


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr"])
@pytest.mark.parametrize("family", ["array", "matrix"])
def test_scipys_formats(form, family):
    assert train(getattr(sparse, f"{form}_{family}")(scipy_csr()), True) == train(twin(True))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "uint8", "bool"])
@pytest.mark.parametrize("index_dtype", ["int32", "int64"])
def test_types_of_values_and_of_indices(dtype, index_dtype):
    values = np.abs(VALUES * 1.1).astype(dtype)
    matrix = scipy_csr(values)
    matrix.indices, matrix.indptr = (
        matrix.indices.astype(index_dtype),
        matrix.indptr.astype(index_dtype),
    )
    assert train(matrix) == train(twin(False, values))


def test_a_sparse_matrix_of_bins():
    codes, layout = np.uint8(2 * VALUES + 4), rowpart.Layout([17] * FEATURES)
    grower = Grower(layout, ROWS, outputs=2)
    dense = Matrix(np.where(IS_STORED, codes, 255), missing=255)
    tree = grower.grow(scipy_csr(codes), PAIRS)
    assert_array_equal(tree.predict(scipy_csr(codes)), grower.grow(dense, PAIRS).predict(dense))


def test_cuts_keep_the_mean_entries_of_a_row_so_the_cpu_needs_no_histogram():
    cuts = pickle.loads(pickle.dumps(Cuts.find(scipy_csr(), 6)))
    assert cuts.layout.row_entries == IS_STORED.sum() // ROWS
    assert Cuts.find(twin(False), 6).layout.row_entries == 0
    bins = Bins(scipy_csr(), cuts)
    trees = [
        Grower(cuts.layout, ROWS, outputs=2, histogram_bytes=budget).grow(bins, PAIRS)
        for budget in (0, None)
    ]
    assert_array_equal(trees[0].predict(bins), trees[1].predict(bins))


def test_unsorted_indices_work_and_stay_as_they_are():
    matrix = shuffled(scipy_csr())
    before = pickle.dumps(matrix)
    assert train(matrix) == train(twin(False))
    assert pickle.dumps(matrix) == before
    matrix.has_canonical_format = True  # as after the caller has written to the indices
    assert train(matrix) == train(twin(False))


def test_repeated_entries_add_up_as_in_scipy():
    matrix = sparse.csr_array(([1.0, 5, 2], [1, 0, 1], [0, 3]), (1, 2))
    for each in matrix, matrix.tocoo(), matrix.tocsc():
        assert Bins(each, Cuts([range(1, 9)] * 2)).codes.tolist() == [5, 3]
        assert each.nnz == 3


@both_meanings
@pytest.mark.parametrize("rows", [0, 4])
def test_no_entries(kind, rows, absent_is_zero):
    matrix = put_csr(kind, sparse.csr_array((rows, 3)))
    cuts = Cuts.find(matrix, absent_is_zero=absent_is_zero)
    pairs = kind.put(np.ones((rows, 2), np.float32))
    forest = Forest(3, like=pairs)
    forest.append(
        Grower(cuts.layout, rows, like=pairs, eta=5).grow(Bins(matrix, cuts), pairs), cuts
    )
    assert kind.get(forest.predict(matrix)).tolist() == [-4] * rows


@pytest.mark.parametrize(
    ("columns", "offsets", "message"),
    [
        ([0, 1, 2], [0, 2, 1, 3], "row 1: it ends at offset 1 but begins at 2"),
        ([0, 1, 2], [0, 1, 2, 1 << 30], "row 2: it ends at offset"),
        ([0, 1, 2], [-1, 1, 2, 3], "row 0: its offset -1 is negative"),
        ([0, 3, 2], [0, 1, 2, 3], "row 1: column 3 is out of range"),
        ([0, 1, -1], [0, 1, 2, 3], "row 2: column -1 is out of range"),
        ([0, 1, 1 << 32], [0, 1, 2, 3], "row 2: column .* is out of range"),
    ],
)
def test_malformed_csr_is_refused_by_row(kind, columns, offsets, message):
    parts = {"indices": np.array(columns), "indptr": np.array(offsets)}
    matrix = put_csr(kind, types.SimpleNamespace(data=np.ones(3), shape=(3, 3), **parts))
    for call in (
        Matrix.sparse,
        Cuts.find,
        lambda rows: Bins(rows, Cuts([[1]] * 3)),
        lambda rows: RowPartitioner(3, like=kind.like).split(Split(0, 1, 2, 0, threshold=1), rows),
        Forest(3, like=kind.like).predict,
    ):
        with pytest.raises(DataError, match=message):
            call(matrix)


def test_other_bad_input_is_named():
    matrix, cuts = scipy_csr(), Cuts.find(VALUES)
    short = scipy_csr()
    short.indptr = short.indptr[:-1]
    for error, message, call in [
        (
            DataError,
            "row 1: feature 0 is infinite",
            lambda: Cuts.find(sparse.csr_array([[0], [1e300]])),
        ),
        (ValueError, "row_offsets has the shape", lambda: Cuts.find(short)),
        (ValueError, "must have 2 axes", lambda: Cuts.find(sparse.coo_array([1.0, 0]))),
        (ValueError, "values has the shape", lambda: Bins(matrix[:, 1:], cuts)),
        (ValueError, "missing_value is 3", lambda: Bins(Matrix.sparse(matrix, missing=3), cuts)),
        (TypeError, "complex", lambda: Cuts.find(matrix * 1j)),
        (TypeError, r"Matrix.sparse\(\)", lambda: Matrix(matrix)),
        (TypeError, "not sparse", lambda: Matrix.sparse(VALUES)),
        (TypeError, "dense Matrix", lambda: Cuts.find(Matrix(np.float32(VALUES)))),
        (TypeError, "needs bins", lambda: Grower(cuts.layout, ROWS, outputs=2).grow(matrix, PAIRS)),
        (RuntimeError, "sparse bins", lambda: Bins(matrix, cuts).encode(VALUES)),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_pytorchs_other_layouts_and_its_refusals(torch_kind):
    dense = torch_kind.put(twin(True))
    cuts = Cuts.find(dense, absent_is_zero=True)
    expected = torch_kind.get(Bins(dense, cuts).codes)[twin(True) != 0]
    for tensor in dense.to_sparse(), dense.to_sparse_csc(), dense.to_sparse_csr().bfloat16():
        assert_array_equal(torch_kind.get(Bins(tensor, cuts).codes), expected)
    with pytest.raises(DataError, match=r"row \d+: column \d+ is out of order"):
        Cuts.find(put_csr(torch_kind, shuffled(scipy_csr())))
    with pytest.raises(TypeError, match="requires grad"):
        Cuts.find(dense.to_sparse_csr().requires_grad_())
    with pytest.raises(TypeError, match="is in torch"):
        Grower(cuts.layout, ROWS, outputs=2).grow(Bins(dense.to_sparse_csr(), cuts), PAIRS)


def test_a_stand_in_for_cupys_matrices(monkeypatch):
    """It is no SciPy class, and has only what CuPy's have. Its arrays are NumPy's."""

    class StandIn:
        def __init__(self, csr):
            self.data, self.indices, self.indptr = csr.data, csr.indices, csr.indptr
            self.shape, self.sum_duplicates = csr.shape, csr.sum_duplicates
            self.copy, self.tocsr = lambda: StandIn(csr.copy()), lambda: self

    module = types.SimpleNamespace(issparse=lambda matrix: isinstance(matrix, StandIn))
    monkeypatch.setitem(sys.modules, "cupyx.scipy.sparse", module)
    assert train(StandIn(shuffled(scipy_csr()))) == train(twin(False))
