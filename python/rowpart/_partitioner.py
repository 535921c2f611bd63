"""The row partitioner."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Literal
from weakref import WeakSet, WeakValueDictionary

from . import _native
from ._borrow import (
    borrow,
    borrow_bag,
    borrow_floats,
    borrow_weights,
    contiguous_capsule,
    length_or_zero,
    small_array,
    small_capsule,
)
from ._context import Context
from ._matrix import Matrix, as_matrix, borrow_matrix
from ._records import Batch
from ._reduce import Reduce, native_hook
from ._spaces import HOST, Array, Space, space_like
from ._split import Split, Test, encode

Splits = Split | Iterable[Split] | Batch

_TEST_ORDERS = ("auto", "slot", "row")  # by rowpart_test_order


class _ViewOwner:
    """Lives as long as a view of a partitioner's memory does, or any slice of that view."""

    def __init__(self, context: Context) -> None:
        self.context = context


def _context_for(space: Space, shares_buffer: bool | RowPartitioner) -> Context:
    if isinstance(shares_buffer, bool):
        return Context(space)
    if not isinstance(shares_buffer, RowPartitioner):
        kind = type(shares_buffer).__name__
        raise TypeError(f"shares_buffer is {kind}, not bool or RowPartitioner")
    if not shares_buffer._shares_buffer:
        raise ValueError("shares_buffer is a partitioner that was made without shares_buffer")
    if shares_buffer._space is not space:
        raise TypeError(f"shares_buffer is in {shares_buffer._space}, but like is in {space}")
    return shares_buffer._context


class RowPartitioner:
    """Which rows are in which node of a growing tree. Splits are stable on both sides.

    It has room for `max_rows` rows, and starts with all of them in node 0. It takes and returns
    arrays of the kind and device of `like`, or NumPy's. Node ids are below `max_nodes`. Without
    `positions` it takes 4 bytes a row less.

    `test_order` changes the speed, never the result. "slot" tests rows node by node. "row" reads
    the matrix from start to end where it can, which takes 2.125 bytes a row more. "auto" takes
    that memory too, and chooses.

    Partitioners for pages of data can share their second buffer of row ids. Pass True as
    `shares_buffer` for the first, and that partitioner for the others. They test by slot, their
    calls run one at a time, and their memory is freed when the last of them is gone.

    Matrices, flags and per-row results are indexed by row id minus the `base_row` of the reset.
    """

    _shares_buffer = False

    def __init__(
        self,
        max_rows: int,
        *,
        like: Array | None = None,
        max_nodes: int = 1024,
        positions: bool = True,
        test_order: Literal["auto", "slot", "row"] = "auto",
        shares_buffer: bool | RowPartitioner = False,
    ) -> None:
        if test_order not in _TEST_ORDERS:
            raise ValueError(f"test_order is {test_order!r}, but must be 'auto', 'slot' or 'row'")
        self._set_up(_context_for(space_like(like), shares_buffer), max_rows)
        self._shares_buffer = shares_buffer is not False
        options = positions, max_nodes, _TEST_ORDERS.index(test_order), self._shares_buffer
        with self._context.call() as context:
            handle = _native.create_partitioner(context, max_rows, *options)
            self._own_handle = self._context.children[handle] = handle

    def _set_up(self, context: Context, max_rows: int) -> None:
        self._space: Space = context.space
        self._context = context
        self._max_rows = self._rows = max_rows
        self._views: WeakValueDictionary[int, Array] = WeakValueDictionary()  # by id()
        self._view_owners: WeakSet[_ViewOwner] = WeakSet()

    @property
    def _handle(self) -> _native.Handle:
        return self._own_handle

    @property
    def max_rows(self) -> int:
        return self._max_rows

    @property
    def max_nodes(self) -> int:
        with self._context.call():
            return _native.max_nodes(self._handle)

    def reserve(self, max_nodes: int) -> None:
        """Raises max_nodes, and keeps the tree."""
        with self._context.call():
            _native.reserve(self._handle, max_nodes)

    def reserve_rows(self, max_rows: int) -> None:
        """Raises max_rows, and keeps the tree. That moves the rows, so no view may be left."""
        with self._context.call():
            if max_rows > self._max_rows and self._view_owners:
                raise BufferError("max_rows cannot grow while a view made with copy=False exists")
            _native.reserve_rows(self._handle, max_rows)
            self._max_rows = max(self._max_rows, max_rows)

    def _mark_views_stale(self) -> None:
        for view in self._views.values():
            self._space.mark_modified(view)
        self._views.clear()

    def reset(self, rows: int | None = None, *, base_row: int = 0, stored: bool = False) -> None:
        """Starts a tree whose node 0 holds `rows` rows, or max_rows, from `base_row` on.

        With `stored` their ids are written at once, and not only when rows() asks for them.
        """
        rows = self._max_rows if rows is None else rows
        with self._context.call():
            _native.reset(self._handle, rows, base_row, stored)
            self._mark_views_stale()
            self._rows = rows

    def reset_to_bag(self, bag: Array, *, base_row: int = 0) -> None:
        """Starts a tree whose node 0 holds a copy of `bag`: row ids in any order, with repeats."""
        rows = borrow_bag(self._space, bag)
        with self._context.call():
            _native.reset_to_bag(self._handle, rows, base_row)
            self._mark_views_stale()
            self._rows = self._max_rows

    def reset_to_leaves(self, leaves: Array, leaf_count: int, *, base_row: int = 0) -> None:
        """Starts from each row's int32 leaf, as row_leaves() gives it. NO_NODE leaves a row out.

        Nodes 0 to leaf_count - 1 all become leaves, each with its rows rising.
        """
        by_row = small_array(self._space, leaves, "leaves", ("int32",), (None,))
        capsule = self._space.export(by_row)
        with self._context.call(checks_data=True):
            _native.reset_to_leaves(self._handle, capsule, leaf_count, base_row)
            self._mark_views_stale()
        self._rows = len(by_row)

    def _borrow_batch(self, splits: Splits, test: Test | None) -> tuple[object, object, bool]:
        if isinstance(splits, Batch):
            if test == "threshold":
                raise TypeError("the matrix is float32, but a Batch tests bins")
            return *splits._borrow(self._space, "the batch"), True
        records, set_words = encode([splits] if isinstance(splits, Split) else splits, test)
        return HOST.export(records), HOST.export(set_words), False

    def split(self, splits: Splits, matrix: Matrix | Array) -> None:
        """Splits each leaf by its test. After a BatchError none of them has been split."""
        missing_codes = splits._missing_codes if isinstance(splits, Batch) else None
        matrix = as_matrix(matrix)
        fields, holds_floats = borrow_matrix(
            self._space, matrix._by_column or matrix, missing_codes
        )
        batch = self._borrow_batch(splits, "threshold" if holds_floats else "bin")
        with self._context.call(checks_data=True):
            _native.split(self._handle, batch, fields)
            self._mark_views_stale()

    def split_by_flags(self, splits: Splits, goes_left: Array) -> None:
        """Like split(), but `goes_left`, a bool or uint8 for each row, decides the side."""
        flags = contiguous_capsule(self._space, goes_left, "goes_left", ("bool", "uint8"), (None,))
        batch = self._borrow_batch(splits, None)
        with self._context.call(checks_data=True):
            _native.split_by_flags(self._handle, batch, flags)
            self._mark_views_stale()

    def _read_slots(self, find: Callable[[], tuple[int, int]], dtype: str, copy: bool) -> Array:
        with self._context.call():
            address, length = find()
            if not copy and length:
                # The buffers neither move nor go while the owner lives, so a stale view is safe.
                owner = _ViewOwner(self._context)
                self._view_owners.add(owner)
                view = self._space.view(owner, address, length, dtype)
                self._views[id(view)] = view
                return view
            return self._context.copy_out(address, (length,), dtype)

    def rows(self, node: int | None = None, *, copy: bool = True) -> Array:
        """The uint32 row ids of a node, or of the whole tree, leaf by leaf. Waits.

        Without `copy` it is a view, which keeps the partitioner's memory alive and must not be
        written to. It is valid until the next split or reset, or the next call of rows() or
        positions() that covers more than one leaf.
        """
        if node is None:
            return self._read_slots(lambda: _native.all_rows(self._handle), "uint32", copy)
        return self._read_slots(lambda: _native.node_rows(self._handle, node), "uint32", copy)

    def positions(self, *, copy: bool = True) -> Array:
        """The int32 leaf of each element of rows(). Waits."""
        return self._read_slots(lambda: _native.positions(self._handle), "int32", copy)

    def count(self, node: int) -> int:
        """How many rows a node has. Waits."""
        with self._context.call():
            return _native.count_rows(self._handle, node)

    def leaves(self) -> list[int]:
        """The ids of the leaves, rising, empty ones included. Waits."""
        with self._context.call():
            leaves = HOST.empty((_native.max_nodes(self._handle),), "int32")
            count = _native.copy_leaves(self._handle, HOST.export(leaves))
        return [int(leaf) for leaf in leaves[:count]]

    def row_leaves(self, rows: int | None = None) -> Array:
        """The int32 leaf of each row, or NO_NODE for one outside the bag.

        `rows` is the result's length. The default is the reset's, or max_rows for a bag.
        """
        rows = self._rows if rows is None else rows
        if length_or_zero(rows, _native.MAX_ROWS + 1) != rows:
            raise ValueError(f"rows is {rows}, but must be from 0 to {_native.MAX_ROWS + 1}")
        leaves = self._space.empty((rows,), "int32")
        with self._context.call(checks_data=True):
            _native.row_leaves(self._handle, self._space.export(leaves))
        return leaves

    def add_leaf_values(self, values: Array, predictions: Array) -> None:
        """Adds values[leaf] to each row's float32 prediction, in place.

        For leaves of K outputs, `values` is (nodes, K) and `predictions` is (rows, K), by row or
        by column. A row that the bag repeats gets its value once.
        """
        by_row = borrow(self._space, predictions, "predictions", ("float32",), writes=True)
        if len(by_row.shape) not in (1, 2):
            raise ValueError(f"predictions has the shape {by_row.shape}, but must have 1 or 2 axes")
        shape = (None, *by_row.shape[1:])
        by_node = small_capsule(self._space, values, "values", ("float32",), shape)
        with self._context.call(checks_data=True):
            _native.add_leaf_values(self._handle, by_node, by_row.capsule)

    def _default_node_count(self) -> int:
        return self.max_nodes

    def leaf_quantiles(
        self,
        values: Array,
        alpha: float = 0.5,
        *,
        weights: Array | None = None,
        node_count: int | None = None,
        reduce: Reduce | None = None,
    ) -> Array:
        """Each leaf's quantile of `values`, which is by row: a float32 for each node id.

        It is NumPy's method "weibull", or with `weights` "inverted_cdf". A node that is no leaf, or
        has no rows or no weight, gets NaN. The result is `node_count` long: by default max_nodes,
        or for a grower's partition as long as its tree's arrays.

        With `reduce`, as in Grower, workers get the quantiles of all their rows together. All must
        make the call, with the same alpha and node_count.
        """
        space = self._space
        by_row = borrow_floats(space, values, "values", None)
        options = alpha, borrow_weights(space, weights, len(values)), native_hook(space, reduce)
        count = self._default_node_count() if node_count is None else node_count
        if not length_or_zero(count, _native.MAX_NODES):
            raise ValueError(f"node_count is {count}, but must be from 1 to {_native.MAX_NODES}")
        quantiles = space.empty((count,), "float32")
        with self._context.call(checks_data=True):
            _native.leaf_quantiles(self._handle, by_row, *options, space.export(quantiles))
        return quantiles


class LentPartitioner(RowPartitioner):
    """A grower's own partitioner, for the time of one tree. Its context keeps the grower alive."""

    def __init__(
        self, context: Context, tree: int, max_rows: int, rows: int, node_count: int
    ) -> None:
        self._set_up(context, max_rows)
        self._tree = tree
        self._rows, self._node_count = rows, node_count
        self._has_expired = False

    def _expire(self) -> None:
        self._has_expired = True
        self._mark_views_stale()

    @property
    def _handle(self) -> _native.Handle:
        if self._has_expired:
            raise RuntimeError("this partition is of an earlier tree; call partition() again")
        return self._context.children["partitioner", self._tree]

    def _default_node_count(self) -> int:
        return self._node_count

    def reserve_rows(self, max_rows: int) -> None:
        # Views from earlier trees may still point to the rows.
        raise RuntimeError("a grower's partition cannot grow; give the grower more max_rows")
