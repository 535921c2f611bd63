"""Splitting by the caller's own criterion."""

from __future__ import annotations

from typing import NamedTuple

from . import _native
from ._borrow import borrow_floats, count_axes, optional_capsule
from ._context import thread_context
from ._histograms import Histograms
from ._layout import Layout
from ._ranking import Candidates, empty_candidates
from ._spaces import Array, space_of


class SplitSums(NamedTuple):
    """A table of splits for each node: (nodes, 2, layout.entries), by missing_left and by entry.

                     [0]: missing values go right    [1]: missing values go left
        numeric      bins up to this one go left     bins from this one on go right
        categorical  this code alone goes right      this code alone goes right
        entry 0      the node unsplit, all on the left

    `left` and `right` hold each side's float64 sums, with the scale undone. They have an axis of
    planes if the histograms do, and then one for the gradient and the hessian. `is_candidate` is
    false where all the sums of a side are 0, and where a split only repeats another.
    """

    left: Array
    right: Array
    is_candidate: Array


def sum_splits(histograms: Histograms) -> SplitSums:
    """The sums on both sides of every split. Each side takes twice the histograms' memory."""
    space, layout = space_of(histograms.sums, "sums"), histograms.layout
    batch = histograms._borrow(space)
    table = len(histograms.sums), 2, layout.entries
    side = *table, *histograms._plane_axis, 2
    sums = SplitSums(
        space.empty(side, "float64"), space.empty(side, "float64"), space.empty(table, "bool")
    )
    context = thread_context(space)
    with context.call(checks_data=True):
        _native.sum_splits((layout._handle_on(context), *batch), *map(space.export, sums))
    return sums


def rank_gains(histograms: Histograms | Layout, gains: Array, k: int = 1) -> Candidates:
    """Each node's k splits of highest gain, in the shape (nodes, k), for make_splits().

    `gains` is (nodes, 2, entries), as in SplitSums, and is rounded to float32. NaN and infinities
    rule a split out. One table of (2, entries) gives all nodes the same splits, for an oblivious
    tree. No sums are read, so a Layout can stand for histograms of the nodes 0, 1, 2...

    A candidate has its split and its gain. Its sums and weights are 0: look those up by its
    `table_index`, which is missing_left * entries + entry.
    """
    is_shared = count_axes(gains) == 2
    if isinstance(histograms, Layout):
        space, layout, nodes, codes = space_of(gains, "gains"), histograms, None, None
        count = len(gains) if count_axes(gains) == 3 else 1
    else:
        space, layout = space_of(histograms.sums, "sums"), histograms.layout
        nodes, codes, count = histograms.nodes, histograms._missing_codes, len(histograms.sums)
    shape = (2, layout.entries) if is_shared else (count, 2, layout.entries)
    inputs = (
        borrow_floats(space, gains, "gains", *shape),
        optional_capsule(space, nodes, "nodes", ("int32",), (count,)),
    )
    best = empty_candidates(space, layout, count, k, codes)
    best.table_index = space.empty((count, k), "int32")
    results = map(space.export, (best._records, best._set_words, best.table_index))
    context = thread_context(space)
    with context.call(checks_data=True):
        _native.rank_gains(layout._handle_on(context), *inputs, *results)
    return best
