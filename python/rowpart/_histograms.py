"""The fixed-point scale, and histograms of gradient pairs."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

from . import _native
from ._borrow import (
    borrow_feature_mask,
    contiguous_capsule,
    count_axes,
    optional_capsule,
    small_array,
)
from ._context import thread_context
from ._gradients import ClassLabels, borrow_gradients, output_axis
from ._layout import Layout
from ._matrix import Matrix, MissingCodes, as_matrix, borrow_bins, copy_missing_codes
from ._partitioner import RowPartitioner
from ._spaces import Array, Shape, Space, space_of

_COUNTS_SHAPE = (2, _native.EXPONENTS)


@dataclass(frozen=True, eq=False)
class Histograms:
    """For each node, the sums of its rows' gradients and hessians by feature and bin.

    `sums` is int64, of the shape (nodes, layout.entries, 2), with each node's total first. They are
    in fixed point: the real sums are sums * 2.0**-scale. `nodes` holds each histogram's int32 node
    id, by default 0, 1, 2... A histogram whose id is NO_NODE is skipped.

    For several outputs `scale` is (outputs, 2), and `sums` is (nodes, planes, layout.entries, 2),
    with a plane for each output. With `counts_rows` it has that shape even for one output, and a
    last plane whose hessians are the counts of rows, unscaled, and whose gradients are 0.
    """

    layout: Layout
    scale: Array
    sums: Array
    nodes: Array | None = None
    counts_rows: bool = False
    # Those of the matrix that was summed, passed on to candidates and then to a batch.
    _missing_codes: MissingCodes = field(default=None, repr=False)
    _feature_mask: Array | None = field(default=None, repr=False)

    @property
    def outputs(self) -> int:
        return math.prod(self._output_axis)

    @property
    def row_counts(self) -> Array | None:
        """A view of the counts, (nodes, layout.entries), or None without `counts_rows`."""
        return self.sums[:, -1, :, 1] if self.counts_rows else None

    @property
    def _output_axis(self) -> Shape:
        return (len(self.scale),) if count_axes(self.scale) == 2 else ()

    @property
    def _plane_axis(self) -> Shape:
        return (self.outputs + 1,) if self.counts_rows else self._output_axis

    @property
    def _shape_of_one(self) -> Shape:
        return *self._plane_axis, self.layout.entries, 2

    def _scale_in(self, space: Space) -> Array:
        return small_array(space, self.scale, "scale", ("int32",), (*self._output_axis, 2))

    def _borrow_sums(self, space: Space, sums: Array, name: str, count: int | None) -> object:
        """Of these histograms, or of others that must be like them."""
        return contiguous_capsule(space, sums, name, ("int64",), (count, *self._shape_of_one))

    def _borrow(self, space: Space) -> tuple[object, object, object, object, int, bool]:
        """A rowpart_histograms, but for its layout."""
        scale = space.export(self._scale_in(space))
        sums = self._borrow_sums(space, self.sums, "sums", None)
        nodes = optional_capsule(space, self.nodes, "nodes", ("int32",), (len(self.sums),))
        mask = borrow_feature_mask(space, self._feature_mask, (self.layout.features,))
        return scale, sums, nodes, mask, self.outputs, self.counts_rows

    def _zeros_for(self, space: Space, nodes: Array) -> Histograms:
        nodes = small_array(space, nodes, "nodes", ("int32",), (None,))
        scale, sums = self._scale_in(space), space.zeros((len(nodes), *self._shape_of_one), "int64")
        return replace(self, scale=scale, sums=sums, nodes=nodes)


def count_exponents(partitioner: RowPartitioner, pairs: Array | ClassLabels) -> Array:
    """Counts the binary exponents of the pairs, for choose_scale(). The root must be unsplit.

    `pairs` is float32, with a gradient and a hessian for each row: (rows, 2), or for several
    outputs (rows, outputs, 2). Workers that share a tree add up their counts.
    """
    space = partitioner._space
    gradients = borrow_gradients(space, pairs, None)
    counts = space.empty((*output_axis(pairs), *_COUNTS_SHAPE), "int64")
    with partitioner._context.call(checks_data=True):
        _native.count_exponents(partitioner._handle, gradients, space.export(counts))
    return counts


def choose_scale(counts: Array, shifts: tuple[int, int] | None = None) -> Array:
    """The int32 shifts of gradients and hessians: x is summed as round(x * 2**shift).

    Several outputs each get their own two. Pass `shifts` to choose them yourself, for all outputs.
    That raises DataError if the sums could overflow.
    """
    space = space_of(counts, "counts")
    axis = (len(counts),) if counts.ndim == 3 else ()
    borrowed = contiguous_capsule(space, counts, "counts", ("int64",), (*axis, *_COUNTS_SHAPE))
    scale = space.empty((*axis, 2), "int32")
    wanted = None if shifts is None else tuple(shifts)
    with thread_context(space).call(checks_data=True) as context:
        _native.choose_scale(context, borrowed, math.prod(axis), space.export(scale), wanted)
    return scale


def build_histograms(
    partitioner: RowPartitioner,
    layout: Layout,
    matrix: Matrix | Array,
    pairs: Array | ClassLabels,
    scale: Array,
    nodes: Array = (0,),
    *,
    counts_rows: bool = False,
    feature_mask: Array | None = None,
) -> Histograms:
    """Sums the pairs of each of these leaves. The matrix holds uint8 or uint16 bins.

    The scale must have been chosen for these pairs. With another, the sums can overflow unnoticed.
    `counts_rows` also counts the rows, with a bag's repeats, whatever their pairs.
    `feature_mask` is false for features to leave out, whose sums are then 0.
    """
    space, context, matrix = partitioner._space, partitioner._context, as_matrix(matrix)
    bins = borrow_bins(space, matrix)
    gradients = borrow_gradients(space, pairs, bins.shape[0])
    scale = small_array(space, scale, "scale", ("int32",), (*output_axis(pairs), 2))
    codes = copy_missing_codes(space, matrix)
    if feature_mask is not None:
        mask = small_array(
            space, feature_mask, "feature_mask", ("bool", "uint8"), (layout.features,)
        )
        feature_mask = space.copy(mask, "bool")
    built = Histograms(layout, scale, None, None, counts_rows, codes, feature_mask)
    built = built._zeros_for(space, nodes)
    batch = built._borrow(space)
    with context.call(checks_data=True):
        _native.build_histograms(
            (layout._handle_on(context), *batch), partitioner._handle, bins, gradients
        )
    return built


def _check_subtractable(space: Space, parents: Histograms, children: Histograms) -> None:
    if not parents.layout._has_bins_of(children.layout):
        raise ValueError("the layouts of parents and children have different bin counts")
    if parents.counts_rows != children.counts_rows:
        raise ValueError("only one of parents and children counts rows")
    if parents.scale is not children.scale:
        parent_scale, child_scale = (
            space.download(each._scale_in(space)).tolist() for each in (parents, children)
        )
        if parent_scale != child_scale:
            raise ValueError(f"parents has the scale {parent_scale}, but children {child_scale}")


def _mask_of_both(space: Space, parents: Histograms, children: Histograms) -> Array | None:
    first, second = parents._feature_mask, children._feature_mask
    if first is None or second is None:
        return second if first is None else first
    with space.current():
        return first & second


def subtract_histograms(
    parents: Histograms, children: Histograms, nodes: Array, parent_indices: Array | None = None
) -> Histograms:
    """The histograms of the children's siblings, `nodes`, without reading any rows.

    Histogram i is parents[parent_indices[i]] - children[i]; the indices default to 0, 1, 2...
    Both must have the same bin counts, planes and scale. Comparing the scales waits for the GPU,
    unless they are the same array. A feature that is masked in either is masked in the result.
    """
    space, layout = space_of(children.sums, "children"), children.layout
    siblings = children._zeros_for(space, nodes)
    count = len(siblings.sums)
    operands = (
        siblings._borrow_sums(space, parents.sums, "parents", None),
        optional_capsule(space, parent_indices, "parent_indices", ("int32",), (count,)),
        siblings._borrow_sums(space, children.sums, "children", count),
    )
    _check_subtractable(space, parents, children)
    siblings = replace(siblings, _feature_mask=_mask_of_both(space, parents, children))
    batch = siblings._borrow(space)
    context = thread_context(space)
    with context.call(checks_data=True):
        _native.subtract_histograms((layout._handle_on(context), *batch), *operands)
    return siblings
