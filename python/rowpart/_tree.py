"""A grown tree, and applying it to a matrix."""

from __future__ import annotations

from . import _native
from ._borrow import borrow_predictions, by_output, contiguous_capsule
from ._context import thread_context
from ._matrix import Matrix, MatrixFields, MissingCodes, borrow_bins
from ._records import Field, Records
from ._spaces import Array, Space, space_like


class _OutputField(Field):
    """With vector leaves it is (nodes, outputs), in an array beside the records."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._beside = f"_{name}s"

    def __get__(self, tree: Records | None, owner: type) -> Array:
        if isinstance(tree, Tree) and tree.outputs > 1:
            return getattr(tree, self._beside)[: len(tree)]
        return super().__get__(tree, owner)


class Tree(Records):
    """A tree from Grower.grow(), which owns its memory and can be pickled.

    Its fields are arrays by node id, and reading one waits. The root is 0, and a leaf's children
    are NO_NODE. `value` is what a leaf adds to a prediction: its weight times eta. With several
    outputs, `value` and `weight` are (nodes, outputs), and `hessian` is the sum over them.

    Assigning to a field changes the tree, as in `tree.value = new` or `tree.missing_left = True`.

    It keeps the missing codes of the matrix that it was grown on, for a matrix that names none.
    """

    __module__ = "rowpart"  # the name in pickles
    _WORDS = 7

    parent = Field(32, "int32")
    depth = Field(36, "int32")
    gain = Field(40, "float32")
    hessian = Field(44, "float32")
    weight = _OutputField(48, "float32")
    value = _OutputField(52, "float32")

    def __init__(
        self,
        nodes: Array,
        set_words: Array,
        node_count: Array,
        missing_codes: MissingCodes = None,
        values: Array | None = None,
        weights: Array | None = None,
        row_counts: Array | None = None,
    ) -> None:
        """For Grower.grow(), and for pickles: so any new argument needs a default."""
        super().__init__(nodes, set_words, missing_codes)
        self._node_count = node_count
        self._values, self._weights, self._row_counts = values, weights, row_counts

    def __reduce__(self) -> tuple[type[Tree], tuple[Array, ...]]:
        # Pickles hold only this call, on records whose layout never changes.
        arrays = self._records, self._set_words, self._node_count, self._missing_codes
        return Tree, (*arrays, self._values, self._weights, self._row_counts)

    @property
    def outputs(self) -> int:
        return 1 if self._values is None else int(self._values.shape[1])

    @property
    def row_count(self) -> Array | None:
        """Each node's int64 number of rows, or None if its grower did not count them."""
        return None if self._row_counts is None else self._row_counts[: len(self)]

    def __len__(self) -> int:
        """The number of nodes. Waits."""
        return int(self._space.download(self._node_count)[0])

    def _used_records(self) -> Array:
        return self._records[: len(self)]

    def to(self, like: Array) -> Tree:
        """A copy for arrays of the kind and device of `like`. Waits."""
        space, download = space_like(like), self._space.download

        def move(array: Array) -> Array:
            return array if isinstance(array, int | None) else space.upload(download(array).copy())

        parts = self._used_records(), self._set_words, self._node_count, self._missing_codes
        by_node = self._values, self._weights, self._row_counts
        used = (None if array is None else array[: len(self)] for array in by_node)
        return Tree(*map(move, (*parts, *used)))

    def _borrow_tree(self, space: Space) -> tuple[object, object, object, object | None]:
        """A rowpart_tree."""
        nodes, set_words = self._borrow(space, "the tree")
        values, shape = None, (len(self._records), None)
        if self._values is not None:
            values = contiguous_capsule(space, self._values, "the tree", ("float32",), shape)
        return nodes, space.export(self._node_count), set_words, values

    def _apply(self, bins: MatrixFields, predictions: object | None, leaves: object | None) -> None:
        tree = self._borrow_tree(self._space)
        with thread_context(self._space).call(checks_data=True) as context:
            _native.apply_tree(context, tree, bins, predictions, leaves)

    def predict(self, matrix: Matrix | Array) -> Array:
        """The float32 value of each row's leaf: (rows,) for one output, else (rows, outputs)."""
        bins = borrow_bins(self._space, matrix, self._missing_codes)
        predictions = self._space.zeros(by_output(bins.shape[0], self.outputs), "float32")
        self._apply(bins, self._space.export(predictions), None)
        return predictions

    def add_leaf_values(self, matrix: Matrix | Array, predictions: Array) -> None:
        """Adds the value of each row's leaf to its float32 prediction, in place."""
        bins = borrow_bins(self._space, matrix, self._missing_codes)
        sums = borrow_predictions(self._space, predictions, bins.shape[0], self.outputs)
        if self.outputs > 1 and bins.shape[0] > 0 and sums.strides[1] != 1:
            raise ValueError("predictions must be stored by row; a Forest takes any strides")
        self._apply(bins, sums.capsule, None)

    def row_leaves(self, matrix: Matrix | Array) -> Array:
        """The int32 id of each row's leaf."""
        bins = borrow_bins(self._space, matrix, self._missing_codes)
        leaves = self._space.empty(bins.shape[:1], "int32")
        self._apply(bins, None, self._space.export(leaves))
        return leaves
