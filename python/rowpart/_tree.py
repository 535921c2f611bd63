"""A grown tree, and applying it to a matrix."""

from __future__ import annotations

from . import _native
from ._borrow import borrow_predictions
from ._context import thread_context
from ._matrix import Matrix, MatrixFields, MissingCodes, borrow_bins
from ._records import Field, Records
from ._spaces import Array, Space, space_like


class Tree(Records):
    """A tree from Grower.grow(), which owns its memory and can be pickled.

    Its fields are arrays by node id, and reading one waits. The root is 0, and a leaf's children
    are NO_NODE. `value` is what a leaf adds to a prediction: its weight times eta.

    Assigning to a field changes the tree, as in `tree.value = new` or `tree.missing_left = True`.

    It keeps the missing codes of the matrix that it was grown on, for a matrix that names none.
    """

    __module__ = "rowpart"  # the name in pickles
    _WORDS = 7

    parent = Field(32, "int32")
    depth = Field(36, "int32")
    gain = Field(40, "float32")
    hessian = Field(44, "float32")
    weight = Field(48, "float32")
    value = Field(52, "float32")

    def __init__(
        self, nodes: Array, set_words: Array, node_count: Array, missing_codes: MissingCodes = None
    ) -> None:
        """For Grower.grow(), and for pickles: so any new argument needs a default."""
        super().__init__(nodes, set_words, missing_codes)
        self._node_count = node_count

    def __reduce__(self) -> tuple[type[Tree], tuple[Array, Array, Array, MissingCodes]]:
        # Pickles hold only this call, on records whose layout never changes.
        return Tree, (self._records, self._set_words, self._node_count, self._missing_codes)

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
        return Tree(*map(move, parts))

    def _borrow_tree(self, space: Space) -> tuple[object, object, object]:
        """A rowpart_tree."""
        nodes, set_words = self._borrow(space, "the tree")
        return nodes, space.export(self._node_count), set_words

    def _apply(self, bins: MatrixFields, predictions: object | None, leaves: object | None) -> None:
        tree = self._borrow_tree(self._space)
        with thread_context(self._space).call(checks_data=True) as context:
            _native.apply_tree(context, tree, bins, predictions, leaves)

    def predict(self, matrix: Matrix | Array) -> Array:
        """The float32 value of each row's leaf."""
        bins = borrow_bins(self._space, matrix, self._missing_codes)
        predictions = self._space.zeros(bins.shape[:1], "float32")
        self._apply(bins, self._space.export(predictions), None)
        return predictions

    def add_leaf_values(self, matrix: Matrix | Array, predictions: Array) -> None:
        """Adds the value of each row's leaf to its float32 prediction, in place."""
        bins = borrow_bins(self._space, matrix, self._missing_codes)
        self._apply(bins, borrow_predictions(self._space, predictions, bins.shape[0]), None)

    def row_leaves(self, matrix: Matrix | Array) -> Array:
        """The int32 id of each row's leaf."""
        bins = borrow_bins(self._space, matrix, self._missing_codes)
        leaves = self._space.empty(bins.shape[:1], "int32")
        self._apply(bins, None, self._space.export(leaves))
        return leaves
