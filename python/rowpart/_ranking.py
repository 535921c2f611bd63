"""Ranking the ways to split a node, by the rules of XGBoost's CPU `hist`."""

from __future__ import annotations

import math
import operator
from dataclasses import astuple, dataclass

import numpy as np

from . import _native
from ._borrow import borrow_feature_mask, contiguous_capsule, length_or_zero, optional_capsule
from ._context import thread_context
from ._histograms import Histograms
from ._layout import Layout
from ._matrix import MissingCodes
from ._records import Batch, Field, Records
from ._spaces import Array, Space, space_of


@dataclass(frozen=True, kw_only=True)
class SplitRules:
    """XGBoost's parameters, under its names and with its defaults.

    `plain_category_order` sorts categories by -G / H, without the penalties, as XGBoost 3.5 does.
    """

    reg_lambda: float = 1.0
    reg_alpha: float = 0.0
    gamma: float = 0.0
    min_child_weight: float = 1.0
    max_delta_step: float = 0.0
    max_cat_to_onehot: int = 4
    max_cat_threshold: int = 64
    plain_category_order: bool = False


def rule_fields(rules: SplitRules | None) -> tuple[float, ...]:
    """A rowpart_split_rules."""
    return astuple(SplitRules() if rules is None else rules)


class Candidates(Records):
    """Ways to split nodes, best first. Their children are NO_NODE, until they are given ids.

    If a node has fewer than k legal splits, the remaining records describe the unsplit node, with
    NO_NODE as `node` and a gain of 0.

    The sums are in fixed point, and no weight has a learning rate applied. The fields hold those of
    output 0. If the histograms have planes, rank_splits() also sets `child_sums`, of the shape
    (nodes, k, 2, planes, 2), and `child_weights`, (nodes, k, 2, outputs), with the left child
    first. rank_gains() sets `table_index`. Otherwise, and after rank_across_nodes(), these three
    are None.
    """

    _WORDS = 10

    left_sums = Field(32, "int64", 2)
    right_sums = Field(48, "int64", 2)
    gain = Field(64, "float32")
    weight = Field(68, "float32")
    left_weight = Field(72, "float32")
    right_weight = Field(76, "float32")

    child_sums: Array | None = None
    child_weights: Array | None = None
    table_index: Array | None = None


def empty_candidates(
    space: Space, layout: Layout, nodes: int, k: int, missing_codes: MissingCodes
) -> Candidates:
    if not 1 <= operator.index(k) <= _native.MAX_CANDIDATES:
        raise ValueError(f"k is {k}, but must be from 1 to {_native.MAX_CANDIDATES}")
    records = space.empty((nodes, k, Candidates._WORDS), "int64")
    set_words = space.empty((nodes * operator.index(k) * layout._set_words,), "int32")
    return Candidates(records, set_words, missing_codes)


def rank_splits(
    histograms: Histograms,
    k: int = 1,
    *,
    rules: SplitRules | None = None,
    min_samples_leaf: int = 0,
    best_of_each_feature: bool = False,
    feature_mask: Array | None = None,
    intervals: Array | None = None,
    negative_hessians: bool = False,
) -> Candidates:
    """Each node's k best legal splits, in the shape (nodes, k).

    `feature_mask` is false for features to leave out, and may have a row for each node. `intervals`
    is float32: the lowest and the highest weight that monotone constraints allow in each node.
    A `min_samples_leaf` above 1 needs histograms that count rows.

    A feature whose bins' hessians add up to more than the total raises DataError. That can be right
    only if some rows have negative hessians: `negative_hessians` turns the check off.
    """
    space, layout = space_of(histograms.sums, "sums"), histograms.layout
    batch, count = histograms._borrow(space), len(histograms.sums)
    is_by_node = feature_mask is not None and np.ndim(feature_mask) == 2
    mask_shape = (count, layout.features) if is_by_node else (layout.features,)
    options = (
        rule_fields(rules),
        min_samples_leaf,
        best_of_each_feature,
        negative_hessians,
        borrow_feature_mask(space, feature_mask, mask_shape),
        optional_capsule(space, intervals, "intervals", ("float32",), (count, 2)),
    )
    best = empty_candidates(space, layout, count, k, histograms._missing_codes)
    if histograms._plane_axis:
        best.child_sums = space.empty((count, k, 2, *histograms._plane_axis, 2), "int64")
        best.child_weights = space.empty((count, k, 2, histograms.outputs), "float32")
    arrays = best._records, best._set_words, best.child_sums, best.child_weights
    results = (None if array is None else space.export(array) for array in arrays)
    context = thread_context(space)
    with context.call(checks_data=True):
        _native.rank_splits((layout._handle_on(context), *batch), *options, *results)
    return best


def rank_across_nodes(candidates: Candidates, k: int) -> Candidates:
    """The best k of all these candidates: by gain, then by lower node."""
    space = candidates._space
    source, _ = candidates._borrow(space, "candidates")
    best = space.empty((length_or_zero(k, math.prod(candidates.shape)), Candidates._WORDS), "int64")
    with thread_context(space).call() as context:
        _native.rank_across_nodes(context, source, k, space.export(best))
    return Candidates(best, candidates._set_words, candidates._missing_codes)


def make_splits(winners: Candidates, node_count: Array, max_nodes: int) -> Batch:
    """Turns winners, one for each node, into a batch without leaving the device.

    `node_count` is an int32 array of one element, 1 for a new tree, and is updated in place. Each
    winner that gains more than 1e-6 gets the next two ids, as long as they are below `max_nodes`.
    """
    space = winners._space
    source, _ = winners._borrow(space, "winners")
    counter = contiguous_capsule(space, node_count, "node_count", ("int32",), (1,), writes=True)
    splits = space.empty((math.prod(winners.shape), Batch._WORDS), "int64")
    with thread_context(space).call(checks_data=True) as context:
        _native.make_splits(context, source, counter, max_nodes, space.export(splits))
    return Batch(splits, winners._set_words, winners._missing_codes)
