"""Trees that predict together."""

from __future__ import annotations

import math
import operator
from typing import Literal

import numpy as np

from . import _native
from ._borrow import (
    borrow_floats,
    borrow_predictions,
    by_output,
    contiguous_capsule,
    count_axes,
    length_or_zero,
)
from ._context import Context
from ._cuts import Cuts, check_cuts
from ._matrix import Matrix, MatrixFields, MissingCodes, borrow_bins, borrow_float_rows
from ._partitioner import Splits
from ._pickles import State, check_format, versioned
from ._records import Batch
from ._spaces import HOST, Array, space_like
from ._split import Split, encode
from ._tree import Tree

_ALL_TREES = -1
_MAX_TREES = 2**31 - 1
# The arrays of a rowpart_forest_table: their names, their dtypes and the shapes of their records.
_TABLE = (
    ("trees", "int64", (5,)),
    ("nodes", "int64", (Tree._WORDS,)),
    ("set_words", "uint32", ()),
    ("values", "float32", ()),
)
_ONLY_COUNTS = (None,) * len(_TABLE)


class Forest:
    """Trees for rows of `features` features, in arrays of the kind and device of `like`.

    It predicts from what it `tests`, floats or bins. A tree adds to one of a row's `outputs`, or
    with vector leaves to several in a row. Trees are numbered from 0, and -1 is the last.

    Among floats NaN is missing, and so is the attribute `missing`, unless a Matrix names another.
    Appending a tree with cuts that name one sets it, and later cuts must agree. A forest on bins
    keeps the missing codes of its latest tree, for a matrix that names none. In the same way the
    attribute `absent_is_zero` is taken from cuts, and holds for a sparse matrix of floats that does
    not say.

    It can be pickled, and comes back on the same kind of array and device.
    """

    def __init__(
        self,
        features: int,
        *,
        outputs: int = 1,
        tests: Literal["floats", "bins"] = "floats",
        missing: float = math.nan,
        absent_is_zero: bool = False,
        like: Array | None = None,
    ) -> None:
        if tests not in ("floats", "bins"):
            raise ValueError(f"tests is {tests!r}, but must be 'floats' or 'bins'")
        self._features, self._outputs = operator.index(features), operator.index(outputs)
        self._tests = tests
        self.missing, self.absent_is_zero = float(missing), bool(absent_is_zero)
        self._missing_codes: MissingCodes = None
        self._missing_of_cuts = math.nan  # which later cuts must agree with
        self._space = space_like(like)
        self._context = Context(self._space)
        with self._context.call() as context:
            self._handle = _native.create_forest(context, features, outputs, tests == "floats")

    @property
    def features(self) -> int:
        return self._features

    @property
    def outputs(self) -> int:
        return self._outputs

    @property
    def tests(self) -> Literal["floats", "bins"]:
        return self._tests

    def __len__(self) -> int:
        """The number of trees. Waits."""
        with self._context.call():
            return _native.download_forest(self._handle, _ONLY_COUNTS)[0]

    def _append_options(self, output: int, cuts: Cuts | None) -> tuple[int, _native.Handle | None]:
        """Call this inside the context's call()."""
        if cuts is None:
            return output, None
        check_cuts(cuts)
        return output, self._context.child_for(cuts, cuts._create_on)

    def _keep_missing(self, cuts: Cuts | None, codes: MissingCodes) -> None:
        if cuts is not None and not math.isnan(cuts.missing):
            self.missing = self._missing_of_cuts = cuts.missing
        if cuts is not None and cuts.absent_is_zero:
            self.absent_is_zero = True
        if self._tests == "bins" and codes is not None:
            self._missing_codes = codes

    def _borrow_values(self, values: Array) -> object:
        shape = (None, None) if count_axes(values) == 2 else (None,)
        return borrow_floats(self._space, values, "values", *shape)

    def append(self, tree: Tree, cuts: Cuts | None = None, *, output: int = 0) -> None:
        """Copies a grown tree to the end. A forest on floats needs the cuts of the tree's bins."""
        if not isinstance(tree, Tree):
            raise TypeError(f"tree is {type(tree).__qualname__}, not Tree")
        if cuts is None and self._tests == "floats":
            raise TypeError("the tree tests bins, so a forest that tests floats needs its cuts")
        borrowed = tree._borrow_tree(self._space)
        with self._context.call(checks_data=True):
            _native.append_tree(self._handle, borrowed, self._append_options(output, cuts))
        self._keep_missing(cuts, tree._missing_codes)

    def append_splits(
        self, splits: Splits, values: Array, cuts: Cuts | None = None, *, output: int = 0
    ) -> None:
        """Appends the tree that a partitioner makes of `splits`: all since its reset, in order.

        The leaf with id i gets values[i], which is a row of them for vector leaves. Splits test
        what the forest does, or bins with `cuts`.
        """
        space, tests_bins = self._space, cuts is not None or self._tests == "bins"
        if isinstance(splits, Batch):
            if not tests_bins:
                raise TypeError("a Batch tests bins, so a forest that tests floats needs its cuts")
            (records, set_words), codes = splits._borrow(space, "the batch"), splits._missing_codes
        else:
            listed = [splits] if isinstance(splits, Split) else splits
            arrays, codes = encode(listed, "bin" if tests_bins else "threshold"), None
            records, set_words = (space.export(space.upload(array)) for array in arrays)
        by_id = self._borrow_values(values)
        with self._context.call(checks_data=True):
            options = self._append_options(output, cuts)
            _native.append_splits(self._handle, (records, set_words, True), by_id, options)
        self._keep_missing(cuts, codes)

    def reserve(self, trees: int, nodes: int, set_words: int = 0, values: int = 0) -> None:
        """Makes room for more trees, with this many nodes and 32-bit words of sets in all. Waits.

        Trees with vector leaves also take `values`: their nodes times their outputs. In
        deferred_errors() those appends then never wait, and can be captured in a CUDA graph.
        """
        with self._context.call():
            _native.reserve_forest(self._handle, trees, nodes, set_words, values)

    def set_leaf_values(self, tree: int, values: Array) -> None:
        """Gives each leaf of one tree the value values[id], or that row of values."""
        by_id = self._borrow_values(values)
        with self._context.call(checks_data=True):
            _native.set_leaf_values(self._handle, tree, by_id)

    def _borrow_rows(self, rows: Matrix | Array) -> tuple[MatrixFields | object, int]:
        """A rowpart_matrix or a rowpart_array, and its number of rows."""
        if self._tests == "bins":
            fields = borrow_bins(self._space, rows, self._missing_codes)
            return fields, fields.shape[0]
        floats = borrow_float_rows(rows, "the matrix", self.absent_is_zero, self._space)
        return floats.source, floats.shape[0]

    def _walk(
        self,
        rows: MatrixFields | object,
        first_tree: int,
        tree_count: int | None,
        predictions: object | None,
        leaves: object | None,
    ) -> None:
        trees = first_tree, _ALL_TREES if tree_count is None else _checked_count(tree_count)
        # The whole forest is always a valid range, so there is no error to wait for.
        with self._context.call(checks_data=trees != (0, _ALL_TREES)):
            _native.predict(self._handle, rows, *trees, self.missing, predictions, leaves)

    def predict(
        self, matrix: Matrix | Array, *, first_tree: int = 0, tree_count: int | None = None
    ) -> Array:
        """The float32 sums of each row's leaves: (rows,) for one output, else (rows, outputs).

        Floats are a float32 or float64 array with any strides, a sparse matrix, or a Matrix. By
        default all trees from `first_tree` on are used.
        """
        rows, count = self._borrow_rows(matrix)
        predictions = self._space.zeros(by_output(count, self._outputs), "float32")
        self._walk(rows, first_tree, tree_count, self._space.export(predictions), None)
        return predictions

    def add_leaf_values(
        self,
        matrix: Matrix | Array,
        predictions: Array,
        *,
        first_tree: int = 0,
        tree_count: int | None = None,
    ) -> None:
        """Like predict(), but adds to float32 `predictions` in place, tree after tree."""
        rows, count = self._borrow_rows(matrix)
        sums = borrow_predictions(self._space, predictions, count, self._outputs)
        self._walk(rows, first_tree, tree_count, sums.capsule, None)

    def row_leaves(
        self, matrix: Matrix | Array, *, first_tree: int = 0, tree_count: int | None = None
    ) -> Array:
        """The int32 id of each row's leaf in each tree: (rows, trees).

        It waits to count the trees, unless `tree_count` is given or `first_tree` is negative.
        """
        rows, count = self._borrow_rows(matrix)
        if tree_count is None:
            tree_count = -first_tree if first_tree < 0 else max(0, len(self) - first_tree)
        leaves = self._space.empty((count, _checked_count(tree_count)), "int32")
        self._walk(rows, first_tree, tree_count, None, self._space.export(leaves))
        return leaves

    def to(self, like: Array) -> Forest:
        """A copy for arrays of the kind and device of `like`. Waits."""
        forest = Forest.__new__(Forest)
        forest.__setstate__(self.__getstate__() | {"like": like})
        return forest

    def __getstate__(self) -> State:
        with self._context.call():
            counts = _native.download_forest(self._handle, _ONLY_COUNTS)
            table = {
                name: np.empty((count, *record), dtype)
                for count, (name, dtype, record) in zip(counts, _TABLE, strict=True)
            }
            _native.download_forest(self._handle, tuple(map(HOST.export, table.values())))
        codes = self._missing_codes
        return versioned(
            features=self._features,
            outputs=self._outputs,
            tests=self._tests,
            missing=self.missing,
            missing_of_cuts=self._missing_of_cuts,
            absent_is_zero=self.absent_is_zero,
            missing_codes=codes if isinstance(codes, int | None) else self._space.download(codes),
            like=self._space.empty((0,), "float32"),
            **table,
        )

    def __setstate__(self, state: State) -> None:
        check_format(state, "a Forest")
        options = {
            name: state[name] for name in ("outputs", "tests", "missing", "absent_is_zero", "like")
        }
        Forest.__init__(self, state["features"], **options)
        codes, self._missing_of_cuts = state["missing_codes"], state["missing_of_cuts"]
        is_scalar = isinstance(codes, int | None)
        self._missing_codes = codes if is_scalar else self._space.upload(codes.copy())
        table = tuple(
            contiguous_capsule(HOST, state[name], name, (dtype,), (None, *record))
            for name, dtype, record in _TABLE
        )
        with self._context.call():
            _native.upload_forest(
                self._handle, table, self._tests == "floats", self._missing_of_cuts
            )


def _checked_count(tree_count: int) -> int:
    if length_or_zero(tree_count, _MAX_TREES) != tree_count:
        raise ValueError(f"tree_count is {tree_count}, but must be from 0 to {_MAX_TREES}")
    return tree_count
