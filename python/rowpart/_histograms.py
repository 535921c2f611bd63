"""The fixed-point scale, and histograms of gradient pairs."""

from __future__ import annotations

from dataclasses import dataclass, field

from . import _native
from ._borrow import borrow_pairs, contiguous_capsule, optional_capsule, small_array, small_capsule
from ._context import thread_context
from ._layout import Layout
from ._matrix import Matrix, MissingCodes, borrow_bins, copy_missing_codes
from ._partitioner import RowPartitioner
from ._spaces import Array, Space, space_of

_COUNTS_SHAPE = (2, _native.EXPONENTS)


@dataclass(frozen=True, eq=False)
class Histograms:
    """For each node, the sums of its rows' gradients and hessians by feature and bin.

    `sums` is int64, of the shape (nodes, layout.entries, 2), with each node's total first. They are
    in fixed point: the real sums are sums * 2.0**-scale. `nodes` holds each histogram's int32 node
    id, by default 0, 1, 2... A histogram whose id is NO_NODE is skipped.
    """

    layout: Layout
    scale: Array
    sums: Array
    nodes: Array | None = None
    # Those of the matrix that was summed, passed on to candidates and then to a batch.
    _missing_codes: MissingCodes = field(default=None, repr=False)

    def _borrow_sums(self, space: Space, layout: Layout, name: str, count: int | None) -> object:
        return contiguous_capsule(space, self.sums, name, ("int64",), (count, layout.entries, 2))

    def _borrow(self, space: Space) -> tuple[object, object, object | None]:
        """The capsules of the scale, the sums and the nodes."""
        sums = self._borrow_sums(space, self.layout, "sums", None)
        nodes = optional_capsule(space, self.nodes, "nodes", ("int32",), (len(self.sums),))
        return small_capsule(space, self.scale, "scale", ("int32",), (2,)), sums, nodes


def _zero_histograms(
    space: Space, layout: Layout, scale: Array, nodes: Array, missing_codes: MissingCodes
) -> Histograms:
    nodes = small_array(space, nodes, "nodes", ("int32",), (None,))
    scale = small_array(space, scale, "scale", ("int32",), (2,))
    sums = space.zeros((len(nodes), layout.entries, 2), "int64")
    return Histograms(layout, scale, sums, nodes, missing_codes)


def count_exponents(partitioner: RowPartitioner, pairs: Array) -> Array:
    """Counts the binary exponents of the pairs, for choose_scale(). The root must be unsplit.

    `pairs` is float32, with a gradient and a hessian for each row. Workers that share a tree add up
    their counts.
    """
    space = partitioner._space
    borrowed, counts = borrow_pairs(space, pairs, None), space.empty(_COUNTS_SHAPE, "int64")
    with partitioner._context.call(checks_data=True):
        _native.count_exponents(partitioner._handle, borrowed, space.export(counts))
    return counts


def choose_scale(counts: Array, shifts: tuple[int, int] | None = None) -> Array:
    """The int32 shifts of gradients and hessians: x is summed as round(x * 2**shift).

    Pass `shifts` to choose them yourself. That raises DataError if the sums could overflow.
    """
    space = space_of(counts, "counts")
    borrowed = contiguous_capsule(space, counts, "counts", ("int64",), _COUNTS_SHAPE)
    scale = space.empty((2,), "int32")
    wanted = None if shifts is None else tuple(shifts)
    with thread_context(space).call(checks_data=True) as context:
        _native.choose_scale(context, borrowed, space.export(scale), wanted)
    return scale


def build_histograms(
    partitioner: RowPartitioner,
    layout: Layout,
    matrix: Matrix | Array,
    pairs: Array,
    scale: Array,
    nodes: Array = (0,),
) -> Histograms:
    """Sums the pairs of each of these leaves. The matrix is dense, of uint8 or uint16 bins.

    The scale must have been chosen for these pairs. With another, the sums can overflow unnoticed.
    """
    space, context = partitioner._space, partitioner._context
    bins = borrow_bins(space, matrix)
    borrowed = borrow_pairs(space, pairs, bins.shape[0])
    built = _zero_histograms(space, layout, scale, nodes, copy_missing_codes(space, matrix))
    batch = built._borrow(space)
    with context.call(checks_data=True):
        _native.build_histograms(
            (layout._handle_on(context), *batch), partitioner._handle, bins, borrowed
        )
    return built


def _check_subtractable(space: Space, parents: Histograms, children: Histograms) -> None:
    if not parents.layout._has_bins_of(children.layout):
        raise ValueError("the layouts of parents and children have different bin counts")
    if parents.scale is not children.scale:
        parent_scale, child_scale = (
            space.download(small_array(space, scale, "scale", ("int32",), (2,))).tolist()
            for scale in (parents.scale, children.scale)
        )
        if parent_scale != child_scale:
            raise ValueError(f"parents has the scale {parent_scale}, but children {child_scale}")


def subtract_histograms(
    parents: Histograms, children: Histograms, nodes: Array, parent_indices: Array | None = None
) -> Histograms:
    """The histograms of the children's siblings, `nodes`, without reading any rows.

    Histogram i is parents[parent_indices[i]] - children[i]; the indices default to 0, 1, 2...
    Both must have the same bin counts and scale. Comparing the scales waits for the GPU, unless
    they are the same array.
    """
    space, layout = space_of(children.sums, "children"), children.layout
    siblings = _zero_histograms(space, layout, children.scale, nodes, children._missing_codes)
    count, batch = len(siblings.sums), siblings._borrow(space)
    operands = (
        parents._borrow_sums(space, layout, "parents", None),
        optional_capsule(space, parent_indices, "parent_indices", ("int32",), (count,)),
        children._borrow_sums(space, layout, "children", count),
    )
    _check_subtractable(space, parents, children)
    context = thread_context(space)
    with context.call(checks_data=True):
        _native.subtract_histograms((layout._handle_on(context), *batch), *operands)
    return siblings
