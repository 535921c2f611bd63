"""Top-k and scan over rows of different lengths: row r is elements[offsets[r]:offsets[r + 1]].

`longest` is an upper bound on the rows' lengths. Without it, the call waits to measure them.
"""

from __future__ import annotations

import sys

from . import _native
from ._borrow import Borrowed, borrow, length_or_zero, small_array
from ._context import thread_context
from ._select import SCAN_DTYPES
from ._spaces import Array, SameArray, Space, space_of


def _ragged(
    space: Space, elements: Borrowed, offsets: Array, longest: int | None
) -> tuple[tuple[object, object, int], int]:
    """A rowpart_ragged, and its number of rows."""
    offsets = small_array(space, offsets, "offsets", ("int64", "int32"), (None,))
    if len(offsets) == 0:
        raise ValueError("offsets is empty, but must have one element more than there are rows")
    if longest is None:
        with space.current():
            widest = int((offsets[1:] - offsets[:-1]).max()) if len(offsets) > 1 else 0
        longest = max(0, min(widest, elements.shape[0]))  # the library reports bad offsets
    return (elements.capsule, space.export(offsets), longest), len(offsets) - 1


def topk_ragged(
    elements: SameArray,
    offsets: Array,
    k: int,
    *,
    largest: bool = True,
    sorted: bool = True,
    longest: int | None = None,
) -> tuple[SameArray, Array, Array]:
    """Each row's top k, as (values, indices, counts).

    Indices count from the row's start. A row shorter than k is padded with zeros and the index -1,
    and its count is the number that are real.
    """
    space = space_of(elements, "elements")
    source = borrow(space, elements, "elements", shape=(None,))
    ragged, rows = _ragged(space, source, offsets, longest)
    shape = rows, length_or_zero(k, sys.maxsize)
    values, indices = space.empty(shape, source.dtype), space.empty(shape, "int64")
    counts = space.empty((rows,), "int64")
    outputs = space.export(values), space.export(indices), space.export(counts)
    with thread_context(space).call(checks_data=True) as context:
        _native.topk_ragged(context, ragged, *outputs, k, largest, sorted)
    return values, indices, counts


def scan_ragged(elements: SameArray, offsets: Array, *, longest: int | None = None) -> SameArray:
    """scan(), starting again at each row. Elements that are in no row give 0."""
    space = space_of(elements, "elements")
    source = borrow(space, elements, "elements", SCAN_DTYPES, (None,))
    ragged, _ = _ragged(space, source, offsets, longest)
    sums: SameArray = space.zeros(source.shape, source.dtype)
    with thread_context(space).call(checks_data=True) as context:
        _native.scan_ragged(context, ragged, space.export(sums))
    return sums
