"""Top-k, partition, sort and scan along an axis.

NaNs are equal and greatest, the two zeros are equal, and ties go to the lower index in both
directions. Indices are int64. `axis=None` flattens the input.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal, SupportsIndex

from numpy.lib.array_utils import normalize_axis_index

from . import _native
from ._borrow import borrow, host_array, length_or_zero, unusable
from ._context import thread_context
from ._spaces import HOST, Array, SameArray, SupportsDLPack, space_of

Ranks = SupportsIndex | Sequence[SupportsIndex] | SupportsDLPack
Algorithm = Literal["auto", "warp_sort", "block_select", "radix_select"]
ALGORITHMS = {"auto": 0, "warp_sort": 1, "block_select": 2, "radix_select": 3}
SCAN_DTYPES = ("int32", "int64", "uint32", "uint64")


class _Rows:
    """An input, seen as the 1-D rows along one of its axes."""

    def __init__(self, array: Array, axis: int | None, name: str = "x") -> None:
        self.space = space = space_of(array, name)
        array = space.base_view(array)
        if axis is None:
            with space.current():
                array, axis = array.reshape(-1), 0
        self.array = array
        self.tracks_gradient = space.tracks_gradient(array)
        try:
            self.capsule = space.export_for_call(array)
            self.shape = _native.describe(self.capsule)[1]
        except (BufferError, RuntimeError) as error:
            raise unusable(array, name, error) from None
        self.axis = normalize_axis_index(axis, len(self.shape))
        self.length = self.shape[self.axis]

    def select(
        self,
        call: Callable[..., None],
        *arguments: object,
        length: int | None = None,
        wants_values: bool = True,
        wants_indices: bool = True,
    ) -> tuple[Array, Array]:
        """Returns (values, indices). One that is not wanted may be None."""
        space, shape, axis = self.space, self.shape, self.axis
        if length is not None:
            shape = (*shape[:axis], length, *shape[axis + 1 :])
        gathers = wants_values and self.tracks_gradient  # gather() is differentiable
        values = indices = to_values = to_indices = None
        if wants_values and not gathers:
            values, to_values = space.new_output(shape, self.array.dtype)
        if wants_indices or gathers:
            indices, to_indices = space.new_output(shape, "int64")
        thread_context(space).run(call, self.capsule, to_values, to_indices, axis, *arguments)
        return self.array.gather(axis, indices) if gathers else values, indices


def _ranks(kth: Array) -> tuple[object, int, bool]:
    """The capsule, the count, and whether `kth` is a single number."""
    if hasattr(kth, "tolist"):
        kth = kth.tolist()
    is_single = not isinstance(kth, Sequence)
    ranks = host_array([kth] if is_single else kth, "kth", "int64")
    return HOST.export(ranks), len(ranks), is_single


def topk(
    x: SameArray,
    k: int,
    axis: int | None = -1,
    largest: bool = True,
    sorted: bool = True,
    *,
    algorithm: Algorithm = "auto",
) -> tuple[SameArray, Array]:
    """The k largest or smallest along an axis, as (values, indices).

    They come best first or, unless `sorted`, by rising index. All algorithms give the same
    answer; one that is forced raises if it cannot take k.
    """
    if algorithm not in ALGORITHMS:
        raise ValueError(f"algorithm is {algorithm!r}, but must be one of {', '.join(ALGORITHMS)}")
    rows = _Rows(x, axis)
    length = length_or_zero(k, rows.length)
    return rows.select(_native.topk, k, largest, sorted, ALGORITHMS[algorithm], length=length)


def sort(x: SameArray, axis: int | None = -1, descending: bool = False) -> SameArray:
    """A sorted copy. The sort is stable in both directions.

    NaN is greatest, so a descending sort puts it first, as PyTorch does and NumPy does not.
    """
    values: SameArray = _Rows(x, axis).select(_native.sort, descending, wants_indices=False)[0]
    return values


def argsort(x: SupportsDLPack, axis: int | None = -1, descending: bool = False) -> Array:
    """The indices of sort()'s elements."""
    return _Rows(x, axis).select(_native.sort, descending, wants_values=False)[1]


def sort_by_key(
    keys: SameArray, payload: SupportsDLPack, axis: int | None = -1, descending: bool = False
) -> tuple[SameArray, Array]:
    """Sorted keys, and a payload of their shape and any type in the same order."""
    rows, carried = _Rows(keys, axis, "keys"), _Rows(payload, axis, "payload")
    space, shape = rows.space, rows.shape
    if carried.space is not space:
        raise TypeError(f"payload is in {carried.space}, but keys is in {space}")
    if carried.shape != shape:
        raise ValueError(f"payload has the shape {carried.shape}, but keys has {shape}")
    if rows.tracks_gradient or carried.tracks_gradient:
        values, indices = rows.select(_native.sort, descending)
        return values, carried.array.gather(rows.axis, indices)

    values, moved = space.empty(shape, rows.array.dtype), space.empty(shape, carried.array.dtype)
    arrays = rows.capsule, space.export(values), space.export(moved)
    thread_context(space).run(_native.sort, *arrays, rows.axis, descending, carried.capsule)
    return values, moved


def partition(x: SameArray, kth: Ranks, axis: int | None = -1) -> SameArray:
    """NumPy's partition, made stable.

    The elements less than the k-th value, those equal to it, then the greater ones, each group in
    input order; several ranks make more such groups, around each of their values.
    """
    rows = _Rows(x, axis)
    values: SameArray = rows.select(_native.partition, _ranks(kth)[0], wants_indices=False)[0]
    return values


def argpartition(x: SupportsDLPack, kth: Ranks, axis: int | None = -1) -> Array:
    """The indices of partition()'s elements."""
    return _Rows(x, axis).select(_native.partition, _ranks(kth)[0], wants_values=False)[1]


def kth_value(x: SameArray, kth: Ranks, axis: int | None = -1) -> tuple[SameArray, Array]:
    """What sort() would put at each rank, as (values, indices). 0 is the smallest, -1 the largest.

    A single rank drops the axis. With a sequence of ranks, the axis has one element for each.
    """
    rows = _Rows(x, axis)
    ranks, count, is_single = _ranks(kth)
    values, indices = rows.select(_native.kth_value, ranks, length=count)
    if is_single:
        return values.squeeze(rows.axis), indices.squeeze(rows.axis)
    return values, indices


def scan(x: SameArray, axis: int | None = -1) -> SameArray:
    """Inclusive prefix sums of 32 or 64-bit integers. They keep the type, and wrap around."""
    rows = _Rows(x, axis)
    space, source = rows.space, borrow(rows.space, rows.array, "x", SCAN_DTYPES)
    sums: SameArray = space.empty(source.shape, source.dtype)
    thread_context(space).run(_native.scan, source.capsule, space.export(sums), rows.axis)
    return sums
