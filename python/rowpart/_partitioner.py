"""The row partitioner."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from weakref import WeakValueDictionary

from . import _native
from ._borrow import (
    borrow_bag,
    borrow_predictions,
    contiguous_capsule,
    length_or_zero,
    small_capsule,
)
from ._context import Context
from ._matrix import Matrix, borrow_matrix
from ._records import Batch
from ._spaces import HOST, Array, space_like
from ._split import Split, Test, encode

Splits = Split | Iterable[Split] | Batch


class RowPartitioner:
    """Which rows are in which node of a growing tree. Splits are stable on both sides.

    It has room for `max_rows` rows, and starts with all of them in node 0. It takes and returns
    arrays of the kind and device of `like`, or NumPy's. Node ids are below `max_nodes`. Without
    `positions` it takes half the memory.

    Matrices, flags and per-row results are indexed by row id minus the `base_row` of the reset.
    """

    def __init__(
        self,
        max_rows: int,
        *,
        like: Array | None = None,
        max_nodes: int = 1024,
        positions: bool = True,
    ) -> None:
        self._space = space_like(like)
        self._context = Context(self._space)
        with self._context.call() as context:
            self._handle = _native.create_partitioner(context, max_rows, positions, max_nodes)
            self._context.children["partitioner"] = self._handle
        self._max_rows = self._rows = max_rows
        self._views: WeakValueDictionary[int, Array] = WeakValueDictionary()  # by id()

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

    def _mark_views_stale(self) -> None:
        for view in self._views.values():
            self._space.mark_modified(view)
        self._views.clear()

    def reset(self, rows: int | None = None, *, base_row: int = 0) -> None:
        """Starts a tree whose node 0 holds `rows` rows, or max_rows, from `base_row` on."""
        rows = self._max_rows if rows is None else rows
        with self._context.call():
            _native.reset(self._handle, rows, base_row)
            self._mark_views_stale()
            self._rows = rows

    def reset_to_bag(self, bag: Array, *, base_row: int = 0) -> None:
        """Starts a tree whose node 0 holds a copy of `bag`: row ids in any order, with repeats."""
        rows = borrow_bag(self._space, bag)
        with self._context.call():
            _native.reset_to_bag(self._handle, rows, base_row)
            self._mark_views_stale()
            self._rows = self._max_rows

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
        fields, holds_floats = borrow_matrix(self._space, matrix, missing_codes)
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
        space = self._space
        with self._context.call() as context:
            address, length = find()
            if not copy and length:
                # These buffers last as long as the partitioner, so a stale view is safe to read.
                view = space.view(self._context, address, length, dtype)
                self._views[id(view)] = view
                return view
            result = space.empty((length,), dtype)
            _native.copy_from(context, address, space.export(result))
            return result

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

        `rows` is the result's length. The default is that of reset(), or max_rows for a bag.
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

        A row that the bag repeats gets its value once.
        """
        by_node = small_capsule(self._space, values, "values", ("float32",), (None,))
        by_row = borrow_predictions(self._space, predictions, None)
        with self._context.call(checks_data=True):
            _native.add_leaf_values(self._handle, by_node, by_row)
