"""Growing a whole tree in one call."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Literal

from . import _native
from ._borrow import borrow_bag, borrow_feature_mask, borrow_pairs, contiguous_capsule
from ._context import Context, errors_are_deferred, thread_context
from ._layout import Layout
from ._matrix import Matrix, borrow_bins, copy_missing_codes
from ._ranking import SplitRules, rule_fields
from ._spaces import Array, Shape, Space, space_like
from ._tree import Tree

Reduction = Literal["sum", "max"]
Reduce = Callable[[Array, Reduction], object]


def _all_reduce(space: Space, reduce: Reduce, address: int, count: int, how: Reduction) -> None:
    """Calls the hook on a copy, which it may keep."""
    values = space.empty((count,), "int64")
    copier = thread_context(space)  # the grower's own context is in the middle of a call
    with copier.call() as context:
        _native.copy_from(context, address, space.export(values))
    result = reduce(values, how)
    if result is not None and result is not values:
        raise TypeError(f"reduce must work in place, but returned {type(result).__qualname__}")
    reduced = contiguous_capsule(space, values, "the reduced array", ("int64",), (count,))
    with copier.call() as context:
        _native.copy_to(context, address, reduced)


class Grower:
    """Grows trees on up to `max_rows` rows, from arrays of the kind and device of `like`.

    "depthwise" splits by rising node id, and "leafwise" by falling gain. `eta` is the learning
    rate. A `max_depth` or `max_leaves` of 0 is no limit. `histogram_bytes` is the most memory for
    histograms: it changes the speed, never the tree.

    `reduce` makes this one of several workers, which hold different rows and grow the same tree.
    reduce(values, "sum" or "max") is an all-reduce of an int64 vector, in place and in the order of
    the current stream. All workers must create their growers and grow their trees together.
    """

    def __init__(
        self,
        layout: Layout,
        max_rows: int,
        *,
        like: Array | None = None,
        rules: SplitRules | None = None,
        policy: Literal["depthwise", "leafwise"] = "depthwise",
        eta: float = 0.3,
        max_depth: int = 6,
        max_leaves: int = 0,
        histogram_bytes: int = 512 << 20,
        reduce: Reduce | None = None,
    ) -> None:
        if policy not in ("depthwise", "leafwise"):
            raise ValueError(f"policy is {policy!r}, but must be 'depthwise' or 'leafwise'")
        if histogram_bytes < 0:
            raise ValueError(f"histogram_bytes is {histogram_bytes}, which is negative")
        self._features = layout.features
        self._space = space_like(like)
        self._context = Context(self._space)
        self._hook = None if reduce is None else partial(_all_reduce, self._space, reduce)
        options = rule_fields(rules), policy == "leafwise", eta, max_depth, max_leaves
        with self._context.call():
            self._handle = _native.create_grower(
                layout._create_on(self._context), max_rows, *options, histogram_bytes, self._hook
            )
            self._context.children["grower"] = self._handle

    @property
    def waits(self) -> bool:
        """Whether it allows trees so large that grow() must wait, even in deferred_errors()."""
        return _native.grower_waits(self._handle)

    def _copy_out(self, address: int, shape: Shape, dtype: str) -> Array:
        array = self._space.empty(shape, dtype)
        _native.copy_from(self._context.handle, address, self._space.export(array))
        return array

    def grow(
        self,
        matrix: Matrix | Array,
        pairs: Array,
        *,
        bag: Array | None = None,
        feature_mask: Array | None = None,
        column_major: Matrix | Array | None = None,
    ) -> Tree:
        """Grows a tree on dense uint8 or uint16 bins.

        `pairs` is float32, with a gradient and a hessian for each row. `bag` names the rows to
        use, and may repeat them. `feature_mask` is false for features to leave out. `column_major`
        is the same matrix stored by column, which makes partitioning faster.
        """
        space = self._space
        bins, missing_codes = borrow_bins(space, matrix), copy_missing_codes(space, matrix)
        training_set = (
            bins,
            None if column_major is None else borrow_bins(space, column_major, missing_codes),
            borrow_pairs(space, pairs, bins.shape[0]),
            None if bag is None else borrow_bag(space, bag),
            borrow_feature_mask(space, feature_mask, (self._features,)),
        )
        with self._context.call(checks_data=True):
            counter, (nodes, capacity), (words, word_count) = _native.grow_tree(
                self._handle, *training_set
            )
            node_count = self._copy_out(counter, (1,), "int32")
            # If the call waits anyway, read the node count and copy only the nodes in use.
            if self.waits or not errors_are_deferred():
                capacity = max(1, int(space.download(node_count)[0]))
            return Tree(
                self._copy_out(nodes, (capacity, Tree._WORDS), "int64"),
                self._copy_out(words, (word_count,), "int32"),
                node_count,
                missing_codes,
            )
