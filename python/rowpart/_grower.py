"""Growing a whole tree, or a group of them, in one call."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain
from typing import Literal

from . import _native
from ._borrow import borrow_bag, borrow_feature_mask, borrow_seed, host_array
from ._context import Context, errors_are_deferred
from ._gradients import ClassLabels, GradientFields, borrow_gradients
from ._layout import Layout
from ._matrix import Matrix, MissingCodes, as_matrix, borrow_bins, copy_missing_codes
from ._partitioner import LentPartitioner, RowPartitioner
from ._ranking import SplitRules, rule_fields
from ._reduce import Reduce, native_hook
from ._spaces import HOST, Array, space_like
from ._tree import Tree

_DEFAULT_HISTOGRAM_BYTES = 512 << 20
_FEWEST_HISTOGRAMS = 5  # that any tree can be grown with
_ENTRY_BYTES = 16


def _borrow_groups(groups: Iterable[Iterable[int]]) -> tuple[object, object]:
    """The groups' offsets, and their features back to back."""
    try:
        listed = [list(group) for group in groups]
    except TypeError:
        raise TypeError(
            "interaction_constraints must be groups of features, like [[0, 1], [2]]"
        ) from None
    offsets = host_array(accumulate(map(len, listed), initial=0), "the offsets", "int64")
    features = host_array(chain(*listed), "interaction_constraints", "int32")
    return HOST.export(offsets), HOST.export(features)


def _for_each_tree(items: Sequence[Array] | None, name: str, count: int) -> Sequence[Array]:
    if items is not None and len(items) != count:
        raise ValueError(f"{name} has {len(items)} items, but pairs has {count}")
    return [None] * count if items is None else items


class Grower:
    """Grows trees on up to `max_rows` rows, from arrays of the kind and device of `like`.

    "depthwise" splits by rising node id, and "leafwise" by falling gain. `eta` is the learning
    rate. A `max_depth` or `max_leaves` of 0 is no limit. `histogram_bytes` is the most memory for
    histograms: it changes the speed, never the tree. The default is 512 MiB, or the least that
    works if that is more. A node splits only if it gains more than `negligible_gain`.

    More than one of `outputs` gives vector leaves. `min_samples_leaf` is the fewest rows in a leaf,
    with a bag's repeats, whatever their weights. Above 1 it implies `counts_rows`, which gives
    trees their `row_count`, and costs as much as one more output.

    `colsample_bylevel` is the share of the tree's features that a level may use, and
    `colsample_bynode` the share of those that a node may. Under `interaction_constraints` a node
    may use the features on its path, and those of each group that contains all of them.

    `reduce` makes this one of several workers, which hold different rows and grow the same tree.
    reduce(values, "sum" or "max") is an all-reduce of an int64 vector, in place and in the order of
    the current stream. All workers must create their growers and grow their trees together.

    `may_wait` lets a GPU wait after leaf-wise steps. It then stops as soon as the tree is finished,
    and one reduction serves many leaves.

    `max_trees` is the most trees of one grow_group(). Each takes as much memory as a whole grower.

    `lends_partition` is for partition(). Growth is then a little slower, and the tree the same.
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
        negligible_gain: float = 1e-6,
        outputs: int = 1,
        min_samples_leaf: int = 0,
        counts_rows: bool = False,
        colsample_bylevel: float = 1.0,
        colsample_bynode: float = 1.0,
        interaction_constraints: Iterable[Iterable[int]] = (),
        histogram_bytes: int | None = None,
        reduce: Reduce | None = None,
        may_wait: bool = False,
        max_trees: int = 1,
        lends_partition: bool = False,
    ) -> None:
        if policy not in ("depthwise", "leafwise"):
            raise ValueError(f"policy is {policy!r}, but must be 'depthwise' or 'leafwise'")
        if histogram_bytes is None:
            planes = operator.index(outputs) + bool(counts_rows or min_samples_leaf > 1)
            least = _FEWEST_HISTOGRAMS * planes * layout.entries * _ENTRY_BYTES
            histogram_bytes = max(_DEFAULT_HISTOGRAM_BYTES, least)
        if histogram_bytes < 0:
            raise ValueError(f"histogram_bytes is {histogram_bytes}, which is negative")
        self._features, self._outputs = layout.features, outputs
        self._samples_features = min(colsample_bylevel, colsample_bynode) < 1
        self._space = space_like(like)
        self._context = Context(self._space)
        self._hook = native_hook(self._space, reduce)
        options = rule_fields(rules), policy == "leafwise", eta, max_depth, max_leaves
        groups = _borrow_groups(interaction_constraints)
        with self._context.call():
            self._handle = _native.create_grower(
                layout._create_on(self._context),
                max_rows,
                *options,
                histogram_bytes,
                self._hook,
                may_wait,
                max_trees,
                lends_partition,
                (outputs, min_samples_leaf, counts_rows, negligible_gain),
                (colsample_bylevel, colsample_bynode, *groups),
            )
            self._context.children["grower"] = self._handle
            # Kept, because a handle may be destroyed only when nothing else uses its context.
            for tree in range(max_trees if lends_partition else 0):
                lent = _native.grower_partitioner(self._handle, tree)
                self._context.children["partitioner", tree] = lent
        self._max_rows, self._lends_partition = max_rows, lends_partition
        self._lent: dict[int, LentPartitioner] = {}

    @property
    def waits(self) -> bool:
        """Whether it allows trees so large that grow() must wait, even in deferred_errors()."""
        return _native.grower_waits(self._handle)

    def partition(self, tree: int = 0) -> RowPartitioner:
        """The rows of the latest tree by node, under the tree's ids. It needs `lends_partition`.

        `tree` is its place in the latest group. The result is a partitioner without positions,
        which raises RuntimeError once more trees are grown.
        """
        if not self._lends_partition:
            raise ValueError("this grower was made without lends_partition")
        if not self._lent:
            raise RuntimeError("there is no partition, as the grower has no finished tree")
        if tree not in self._lent:
            raise IndexError(f"tree is {tree}, but the latest group has {len(self._lent)}")
        return self._lent[tree]

    def grow(
        self,
        matrix: Matrix | Array,
        pairs: Array | ClassLabels,
        *,
        bag: Array | None = None,
        feature_mask: Array | None = None,
        column_major: Matrix | Array | None = None,
        seed: int | Array | None = None,
    ) -> Tree:
        """Grows a tree on uint8 or uint16 bins, dense or sparse.

        `pairs` is float32, with a gradient and a hessian for each row: (rows, 2), or for several
        outputs (rows, outputs, 2). `bag` names the rows to use, and may repeat them. `feature_mask`
        is false for features to leave out. `column_major` is the same matrix stored by column,
        which makes partitioning faster. Bins have their own.

        A grower that samples features needs a `seed`: a number, or an int64 array of one element.
        """
        return self.grow_group(
            matrix,
            [pairs],
            bags=[bag],
            feature_masks=[feature_mask],
            column_major=column_major,
            seeds=[seed],
        )[0]

    def grow_group(
        self,
        matrix: Matrix | Array,
        pairs: Sequence[Array | ClassLabels],
        *,
        bags: Sequence[Array | None] | None = None,
        feature_masks: Sequence[Array | None] | None = None,
        column_major: Matrix | Array | None = None,
        seeds: Sequence[int | Array | None] | None = None,
    ) -> list[Tree]:
        """Grows up to `max_trees` trees, each as grow() would.

        `pairs`, `bags`, `feature_masks` and `seeds` have an item for each tree. The trees grow side
        by side, unless there is a reduce hook or a GPU's grower waits.
        """
        space, matrix = self._space, as_matrix(matrix)
        bins, missing_codes = borrow_bins(space, matrix), copy_missing_codes(space, matrix)
        if column_major is None:
            column_major = matrix._by_column
        columns = None if column_major is None else borrow_bins(space, column_major, missing_codes)
        rows, count = bins.shape[0], len(pairs)
        sets = tuple(
            self._borrow_set(rows, *fields)
            for fields in zip(
                pairs,
                _for_each_tree(bags, "bags", count),
                _for_each_tree(feature_masks, "feature_masks", count),
                _for_each_tree(seeds, "seeds", count),
                strict=True,
            )
        )
        with self._context.call(checks_data=True):
            while self._lent:
                self._lent.popitem()[1]._expire()
            grown = _native.grow_trees(self._handle, bins, columns, sets)
            return [self._take_tree(*each, rows, missing_codes) for each in enumerate(grown)]

    def _borrow_set(
        self,
        rows: int,
        pairs: Array | ClassLabels,
        bag: Array | None,
        feature_mask: Array | None,
        seed: int | Array | None,
    ) -> tuple[GradientFields, object, object, object]:
        if seed is None and self._samples_features:
            raise TypeError("this grower samples features, so each tree needs its own seed")
        space = self._space
        return (
            borrow_gradients(space, pairs, rows),
            None if bag is None else borrow_bag(space, bag),
            borrow_feature_mask(space, feature_mask, (self._features,)),
            None if seed is None else borrow_seed(space, seed),
        )

    def _take_tree(
        self, place: int, grown: _native.GrownTree, rows: int, missing_codes: MissingCodes
    ) -> Tree:
        """Copies a tree out of the grower, and notes its partition. Call this inside call()."""
        context = self._context
        counter, (nodes, capacity), (words, word_count), (values, weights, row_counts) = grown
        node_count = context.copy_out(counter, (1,), "int32")
        # If the call waits anyway, read the node count and copy only the nodes in use.
        if self.waits or not errors_are_deferred():
            capacity = int(self._space.download(node_count)[0])
        if capacity and self._lends_partition:  # a failed tree has no nodes
            self._lent[place] = LentPartitioner(context, place, self._max_rows, rows, capacity)
        length = max(1, capacity)
        vectors = (length, self._outputs), "float32"
        return Tree(
            context.copy_out(nodes, (length, Tree._WORDS), "int64"),
            context.copy_out(words, (word_count,), "int32"),
            node_count,
            missing_codes,
            context.copy_out(values, *vectors) if values else None,
            context.copy_out(weights, *vectors) if weights else None,
            context.copy_out(row_counts, (length,), "int64") if row_counts else None,
        )
